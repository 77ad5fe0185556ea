"""Splitting an article into sentences that remember where they stood."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from factloom.text.cleaning import nfc, tidy, visible
from factloom.text.document import Document, Sentence
from factloom.text.matching import Matcher

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_LINE_END = re.compile(r"[\r\n]")
# The splitter keeps a quotation whole, and would take these for the start of one.
_ELISION = re.compile(  # as in '90s and 'em, unless the next such mark follows punctuation
    r"(?<!\w)['‘](?=[\da-z]|T(?:is|was)\b)(?!(?:[^'‘’]|\b['’]\b)*+(?<=[.!?,…])['’])"
)
_QUOTATION_OR_INCHES = re.compile(r'(?<![\d¼-¾⅐-⅞])("[^"]*"?)|"')
_MAX_DECOMPOSED = 4  # characters that compose into one


def split_sentences(document: Document, names: Sequence[Matcher] = ()) -> list[Sentence]:
    """Everything visible lands in one sentence. A blank line ends one; a line end does not.

    No sentence ends inside one of `names`.
    """
    text, sentences, start = visible(document.text, " "), [], 0

    def sentence(first: int, last: int) -> Sentence:
        return Sentence(first, last, tidy(document.text[first:last]))

    for stop in (*(match.end() for match in _PARAGRAPH_BREAK.finditer(text)), len(text)):
        paragraph = []
        for length in _lengths(text[start:stop], document.language or "en"):
            piece = text[start : start + length]
            if words := piece.strip():
                first = start + len(piece) - len(piece.lstrip())
                paragraph.append(sentence(first, first + len(words)))
            start += length
        if names and len(paragraph) > 1:
            whole = sentence(paragraph[0].start, paragraph[-1].end).text
            paragraph = [sentence(*span) for span in _around_names(paragraph, whole, names)]
        sentences += paragraph
    return sentences


def _around_names(
    pieces: list[Sentence], whole: str, names: Sequence[Matcher]
) -> Iterator[tuple[int, int]]:
    """The spans of the pieces of a paragraph, joined where they part inside a name."""
    matches = (match for matcher in names for match in matcher.find(whole))
    inside = {at for start, end, _ in matches for at in range(start + 1, end)}
    first, at = None, 0
    for piece in pieces:
        first = piece.start if first is None else first
        at += whole.startswith(" ", at) + len(piece.text)
        if at not in inside or piece is pieces[-1]:
            yield first, piece.end
            first = None


def _lengths(paragraph: str, language: str) -> Iterator[int]:
    """The length of each sentence with the spaces after it. They add up to the paragraph's."""
    from sentencex import get_sentence_boundaries

    composed = nfc(paragraph)
    marked = _QUOTATION_OR_INCHES.sub(lambda match: match[1] or "”", _ELISION.sub("’", composed))
    boundaries = get_sentence_boundaries(language, _LINE_END.sub(" ", marked))
    is_composed, done, done_composed = composed == paragraph, 0, 0
    for boundary in boundaries[:-1]:
        length = boundary["end_index"] - done_composed
        done_composed += length
        if not is_composed:
            length = _before_composing(paragraph[done : done + _MAX_DECOMPOSED * length], length)
        done += length
        yield length
    yield len(paragraph) - done


def _before_composing(text: str, length: int) -> int:
    """How many characters at the start of `text` compose into `length`."""
    return bisect_right(range(len(text) + 1), length, key=lambda n: len(nfc(text[:n]))) - 1
