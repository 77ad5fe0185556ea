"""A text with marked names and stated facts, its variants, and its form as a DocRED document."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple

TYPES = {"P": "PER", "O": "ORG", "L": "LOC", "M": "MISC", "T": "TIME", "N": "NUM"}
SYMMETRIC = ("partnership with", "sibling", "spouse")
DOUBTFUL = "?"
# The labels' short names. "~" swaps head and tail.
RELATIONS = {
    "works": "employer",
    "member": "member of",
    "party": "member of political party",
    "plays": "member of sports team",
    "ceo": "~chief executive officer",
    "chair": "~chairperson",
    "state": "~head of state",
    "gov": "~head of government",
    "parent": "~parent organization",
    "stake": "~owned by",
    "founded": "~founded by",
    "since": "inception",
    "hq": "headquarters location",
    "of": "country",
    "lies": "country",
    "in": "located in the administrative territorial entity",
    "citizen": "country of citizenship",
    "lives": "residence",
    "born": "place of birth",
    "makes": "~manufacturer",
    "develops": "~developer",
    "spouse": "spouse",
    "sibling": "sibling",
    "child": "child",
    "sues": "sues",
    "partner": "partnership with",
    "studied": "educated at",
    "birth": "date of birth",
    "death": "date of death",
}

_MONTH = (
    "January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Jan|Feb|Aug|Sept|Oct|Nov|Dec)\.|enero|febrero|marzo|abril|mayo|junio|julio|agosto"
    "|septiembre|octubre|noviembre|diciembre|janeiro|fevereiro|março|maio|junho|julho|setembro"
    "|outubro|novembro|dezembro"
)
_WEEKDAY = (
    "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|lunes|martes|miércoles|jueves|viernes|sábado"
    "|domingo|(?:segunda|terça|quarta|quinta|sexta)-feira"
)
_YEAR = r"(?:1[5-9]|20)\d\d"
_VALUE = re.compile(
    rf"(?<![\w$€£.,])(?:(?P<T>(?:\d\d?(?:st|nd|rd|th|º)? (?:de )?)?(?:{_MONTH})"
    rf"(?: \d\d?(?:st|nd|rd|th)?\b)?(?:,? (?:de )?{_YEAR})?|{_WEEKDAY}|{_YEAR}s?(?![.,]\d))"
    r"|(?P<N>(?:(?:US|R)?[$€£] ?)?\d+(?:[.,]\d+)*"
    r"(?:bn|m|%| per ?cent| [mb]illion| millones| [mb]ilh(?:ão|ões))?))(?!\w)"
)
_CAPITALISED = re.compile(r"\b[^\W\d_a-zà-ÿ][^\W\d_]{2,}\b")


class Piece(NamedTuple):
    """A stretch of a sentence. One that mentions an entity has its key, such as P1."""

    text: str
    key: str = ""
    is_reference: bool = False


class Stated(NamedTuple):
    sentence: int
    head: str
    relation: str
    tail: str
    status: str | None  # or DOUBTFUL


@dataclass(frozen=True)
class MarkedText:
    title: str
    language: str
    sentences: list[list[Piece]]
    facts: list[Stated] = field(default_factory=list)


def stated(sentence: int, head: str, short: str, tail: str, status: str | None) -> Stated:
    if (relation := RELATIONS[short]).startswith("~"):
        head, tail = tail, head
    return Stated(sentence, head, relation.lstrip("~"), tail, status)


def pieces_of(sentence: str, mentions: Iterable[tuple[int, int, str, bool]]) -> list[Piece]:
    """Mentions are (start, end, key, is a reference). Of two that overlap, the first is kept."""
    pieces, done = [], 0
    for start, end, key, is_reference in sorted(mentions):
        if start >= done:
            pieces += [Piece(sentence[done:start]), Piece(sentence[start:end], key, is_reference)]
            done = end
    return [*pieces, Piece(sentence[done:])]


def with_values(text: MarkedText) -> MarkedText:
    """Mark the dates and numbers that are not marked yet."""

    def split(piece: Piece) -> list[Piece]:
        found = [] if piece.key else list(_VALUE.finditer(piece.text))
        marks = [(*each.span(), f"{each.lastgroup} {each[0]}", False) for each in found]
        return pieces_of(piece.text, marks) if marks else [piece]

    sentences = [[part for each in pieces for part in split(each)] for pieces in text.sentences]
    return replace(text, sentences=sentences)


def joined(texts: Sequence[MarkedText]) -> MarkedText:
    """Unrelated sentences as one text, so that names near each other are not always related."""
    sentences: list[list[Piece]] = []
    facts = []
    for n, text in enumerate(texts):
        facts += [
            Stated(at + len(sentences), f"{head}/{n}", relation, f"{tail}/{n}", status)
            for at, head, relation, tail, status in text.facts
        ]
        sentences += [
            [each._replace(key=each.key and f"{each.key}/{n}") for each in pieces]
            for pieces in text.sentences
        ]
    return replace(texts[0], sentences=sentences, facts=facts)


def variants(texts: Sequence[MarkedText], rng: Random) -> Iterator[MarkedText]:
    """The texts with other names, so that a fact cannot be learnt by its names.

    Some are also put in capitals, or get a headline in title case.
    """
    pieces = [each for text in texts for sentence in text.sentences for each in sentence]
    lower = Counter(word for each in pieces if not each.key for word in each.text.split())
    places = {word for each in pieces if each.key[:1] == "L" for word in each.text.split()}

    def is_proper(word: str) -> bool:
        return not lower[word.lower()] and word not in places and not word.isupper()

    words: dict[str, set[str]] = defaultdict(set)
    for each in (each for each in pieces if not each.is_reference):
        words[each.key[:1]].update(filter(is_proper, _CAPITALISED.findall(each.text)))
    pools = {kind: sorted(words[kind]) for kind in "POM"}
    for text in texts:
        kinds = [kind for kind in "POM" if rng.random() < (0.9 if kind == "P" else 0.5)]
        own = [each for sentence in text.sentences for each in sentence]
        # Given names stay, so that "she" still fits.
        given = (each.text.split()[0] for each in own if each.key[:1] == "P" and " " in each.text)
        swaps = {name: name for name in given}
        for each in own:
            if each.key[:1] in kinds and not each.is_reference:
                for word in filter(is_proper, _CAPITALISED.findall(each.text)):
                    swaps.setdefault(word, rng.choice(pools[each.key[0]]))
        yield _recased(_renamed(text, swaps), rng)


def _renamed(text: MarkedText, swaps: dict[str, str]) -> MarkedText:
    def swapped(piece: Piece) -> Piece:
        name = _CAPITALISED.sub(lambda word: swaps.get(word[0], word[0]), piece.text)
        return piece._replace(text=name) if piece.key else piece

    return replace(text, sentences=[list(map(swapped, pieces)) for pieces in text.sentences])


def _recased(text: MarkedText, rng: Random) -> MarkedText:
    def title_case(words: str) -> str:
        return re.sub(r"(?<![\w'’])\w", lambda letter: letter[0].upper(), words)

    def changed(count: int, change: Callable[[str], str]) -> MarkedText:
        first = [[p._replace(text=change(p.text)) for p in own] for own in text.sentences[:count]]
        return replace(text, sentences=first + text.sentences[count:])

    draw = rng.random()
    if draw < 0.08:
        return changed(len(text.sentences) if draw < 0.04 else 1, str.upper)
    return changed(1, title_case) if draw < 0.16 and text.language == "en" else text


def as_docred(text: MarkedText) -> dict[str, Any]:
    mentions: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for n, pieces in enumerate(text.sentences):
        at = 0
        for words, key, is_reference in pieces:
            if key:
                mention = {
                    "sent_id": n,
                    "pos": [at, at + len(words)],
                    "type": TYPES.get(key[0], ""),
                }
                mentions[key].append(mention | ({"reference": True} if is_reference else {}))
            at += len(words)
    number = {key: n for n, key in enumerate(mentions)}
    labels = []
    for sentence, head, relation, tail, status in text.facts:
        about = (
            {"doubtful": True} if status == DOUBTFUL else {"sent_id": sentence, "status": status}
        )
        for ends in [(head, tail), (tail, head)][: 1 + (relation in SYMMETRIC)]:
            if head != tail and head in number and tail in number:
                labels.append({"h": number[ends[0]], "r": relation, "t": number[ends[1]], **about})
    return {
        "title": text.title,
        "language": text.language,
        "sents": ["".join(piece.text for piece in pieces) for pieces in text.sentences],
        "vertexSet": list(mentions.values()),
        "labels": labels,
    }
