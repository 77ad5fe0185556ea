"""Splitting an article into cleaned sentences that remember where they stood."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from factloom.text.cleaning import CleanText, clean, visible
from factloom.text.document import Document, Sentence
from factloom.text.matching import Matcher

_LINE_END = r"(?:\r\n?+|[\n\x85\u2028])"
_PARAGRAPH_BREAK = re.compile(rf"{_LINE_END}[^\S\r\n]*+{_LINE_END}\s*+|\u2029")
_LINE = re.compile(r"[^\r\n\x85\u2028]+")
_WORD = re.compile(r"\w+(?:-\w+)?")
_ITEM = re.compile(r"(?:#{1,6}|[-*•▪◦]) ")  # a heading, or an item of a list
_UNFINISHED = re.compile(  # a line that the next one must go on with
    r"(?:[-,;&(\u00ad\u2010]|(?<![\w'’])(?:an?|and|as|at|by|for|from|in|is|of|on|or|the|to|was|with"
    r"|al|con|d[aeo]s?|del|e[lmn]?|l[ao]s?|o|para|por|que|y))$"
)
_WRAP_SLACK = 0.75  # in a proportional font, a full line can be this much of the longest
_WIDEST_WRAP = 200  # characters; a longer line is a whole paragraph
_SITE_NAME = re.compile(r" \| [^|]{1,40}$| - (?:[A-Z][\w.]* ?){1,4}$")  # which ends a page's title
# The splitter keeps a quotation whole, and would take these for the start of one.
_ELISION = re.compile(  # as in '90s and 'em, unless the next such mark follows punctuation
    r"(?<!\w)['‘](?=[\da-z]|T(?:is|was)\b)(?!(?:[^'‘’]|\b['’]\b)*+(?<=[.!?,…])['’])"
)
# It would also take these capitals for initials, which end no sentence.
_NO_INITIAL = re.compile(r"(?<= )[A-Z](?= \. )|(?:(?<=\b(?:on|en|no) )|(?<=\bvia ))X(?=\. )")
# It knows few abbreviations in Spanish and Portuguese, where "Apple Inc. subió" is one sentence.
_ABBREVIATION = re.compile(
    r"\b[A-Z][A-Za-z.]{0,5}\. (?=[a-zà-ÿ]+\b)|\b(?:Corp|Inc|Ltda?|S\.A)\. (?=\()"
    r"|\b(?:Dña|Mrs?|St[ao])\. |(?<=\b(?:de|em|en) )St\. "
)
_QUOTATION_OR_INCHES = re.compile(r'(?<![\d¼-¾⅐-⅞])("[^"]*"?)|"')


def split_sentences(document: Document, names: Sequence[Matcher] = ()) -> list[Sentence]:
    """The title, and every sentence of the text. No sentence ends inside one of `names`.

    A blank line ends a sentence, and so does a line end that is not there to wrap the text.
    """
    text, title = visible(document.text, " "), clean(document.title)
    words = set(_WORD.findall(text.lower())) if re.search(r"[-\u2010]\s*[\r\n]", text) else set()
    starts = {0, *_passage_starts(document.text, text), *_after_title(text, title)}
    sentences = [
        sentence
        for start, end in pairwise([*sorted(starts), len(text)])
        for sentence in _sentences(document, start, end, names, words)
    ]
    title = _SITE_NAME.sub("", title)
    if title and title.casefold() not in " ".join(s.text for s in sentences[:3]).casefold():
        sentences.insert(0, Sentence(0, 0, title))
    return sentences


def _after_title(text: str, title: str) -> list[int]:
    """Where a text that repeats its title goes on, unless the title starts a longer sentence."""
    if not title:
        return []
    opening = CleanText(text[: 2 * len(title) + 100])
    end = len(opening.text) - len(opening.text.lstrip()) + len(title)
    following = opening.text[end : end + 2]
    if opening.text[:end].strip() != title or len(following) < 2:
        return []
    return (
        [opening.origins(end, end + 1)[0][1]]
        if following[0] == " " and following[1].isupper()
        else []
    )


def _passage_starts(written: str, text: str) -> Iterator[int]:
    """The start of each paragraph, and of each line that does not go on from the one before."""
    paragraphs = [0, *(match.end() for match in _PARAGRAPH_BREAK.finditer(text))]
    yield from paragraphs
    neighbours: set[tuple[str, str]] = set()  # the words that follow each other on some line
    for start, end in pairwise([*paragraphs, len(text)]):
        lines = [(m.start(), m[0].strip()) for m in _LINE.finditer(written, start, end)]
        lines = [(at, line) for at, line in lines if line]
        width = max((len(line) for _, line in lines), default=0)
        for (_, line), (at, following) in pairwise(lines):
            if _ITEM.match(following) or line.startswith("#"):
                yield at
            elif _stands_alone(line, following, width):
                neighbours = neighbours or _neighbours(text)
                if (line.split()[-1], "".join(_WORD.findall(following)[:1])) not in neighbours:
                    yield at


def _stands_alone(line: str, following: str, width: int) -> bool:
    """Whether a line, such as a headline, stops where the next word would have fitted."""
    first = following.split()[0]
    has_room = width > _WIDEST_WRAP or len(line) + 1 + len(first) < _WRAP_SLACK * width
    starts_anew = not next(filter(str.isalnum, first), "").islower()
    # After a full stop, the splitter knows better: it may be that of "Mr."
    return has_room and starts_anew and line[-1] != "." and not _UNFINISHED.search(line[-10:])


def _neighbours(text: str) -> set[tuple[str, str]]:
    return {("", "")}.union(*(pairwise(_WORD.findall(line)) for line in _LINE.findall(text)))


def _sentences(
    document: Document, start: int, end: int, names: Sequence[Matcher], words: Container[str]
) -> Iterator[Sentence]:
    """Those of one passage. Each spans its marks too, so that together they span the passage."""
    passage, done = CleanText(document.text[start:end], start, words), 0
    for boundary in _boundaries(passage.text, document.language or "en", names):
        piece = passage.text[done:boundary]
        stop = (
            passage.origins(boundary - 1, boundary)[0][1] if boundary < len(passage.text) else end
        )
        written = visible(document.text[start:stop], " ")
        if (text := piece.strip()) and written.strip():
            first, last = stop - len(written.lstrip()), start + len(written.rstrip())
            at = done + piece.index(text)
            is_as_written = text == document.text[first:last]
            origins = () if is_as_written else passage.origins(at, at + len(text))
            yield Sentence(first, last, text, origins)
        start, done = stop, boundary


def _boundaries(text: str, language: str, names: Sequence[Matcher]) -> list[int]:
    """Where each sentence ends, with the space after it."""
    from sentencex import get_sentence_boundaries

    marked = _QUOTATION_OR_INCHES.sub(lambda match: match[1] or "”", _ELISION.sub("’", text))
    marked = _NO_INITIAL.sub("%", marked)
    ends = [each["end_index"] for each in get_sentence_boundaries(language, marked)[:-1]]
    matches = (match for matcher in names if ends for match in matcher.find(text))
    inside = {at for start, end, _ in matches for at in range(start + 1, end)}
    inside |= {match.end() for match in _ABBREVIATION.finditer(text)}
    return [*(end for end in ends if end and end not in inside), len(text)] if text else []
