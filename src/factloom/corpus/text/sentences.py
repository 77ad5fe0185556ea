"""Splitting an article into sentences that remember where they stood."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from factloom.corpus.readers.fields import nfc, tidy
from factloom.corpus.text.documents import Document

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_LINE_END = re.compile(r"[\r\n]")
_MAX_DECOMPOSED = 4  # characters that compose into one


class Sentence(NamedTuple):
    article: str
    start: int  # [start, end) characters of the article's own text
    end: int
    text: str  # `tidy` of that stretch


def split_sentences(document: Document) -> list[Sentence]:
    """Everything but spaces lands in one sentence. A blank line ends one; a line end does not."""
    text, sentences, start = document.text, [], 0
    for stop in (*(match.end() for match in _PARAGRAPH_BREAK.finditer(text)), len(text)):
        for length in _lengths(text[start:stop], document.language or "en"):
            piece = text[start : start + length]
            if words := piece.strip():
                first = start + len(piece) - len(piece.lstrip())
                sentences.append(Sentence(document.id, first, first + len(words), tidy(words)))
            start += length
    return sentences


def _lengths(paragraph: str, language: str) -> Iterator[int]:
    """The length of each sentence with the spaces after it. They add up to the paragraph's."""
    from sentencex import get_sentence_boundaries

    composed = nfc(paragraph)
    boundaries = get_sentence_boundaries(language, _LINE_END.sub(" ", composed))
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
