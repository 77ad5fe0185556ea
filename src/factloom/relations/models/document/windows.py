"""A text as windows of whole sentences, each one input of the encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factloom.datasets.labelled import MentionSpan
from factloom.learning.batching import Example
from factloom.learning.vocabulary import SpecialIds, Vocabulary

SHAPES, REST_OF_WORD = 5, 4  # the others: lower case, Capitalised, CAPITALS, and digits or signs

_NEAREST = 4  # mention pairs that are scored for each entity pair
_MOST_PAIRS = 6000  # of a window, so that a long list of names has a bounded cost


class Tokens(NamedTuple):
    """The word pieces of a whole text."""

    ids: np.ndarray
    shapes: np.ndarray  # a small encoder reads no capitals, and they are what marks a name
    offsets: np.ndarray  # (tokens, 2): characters of its sentence
    firsts: np.ndarray  # each sentence's first token, and then the number of tokens

    def spans(self, mentions: Sequence[MentionSpan]) -> np.ndarray:
        """(mentions, 2): the [start, end) tokens that each touches."""
        spans = np.zeros((len(mentions), 2), dtype=np.int64)
        for n, mention in enumerate(mentions):
            first, last = self.firsts[mention.sentence : mention.sentence + 2]
            starts, ends = self.offsets[first:last].T
            spans[n] = ends.searchsorted(mention.start, "right"), starts.searchsorted(mention.end)
            spans[n] += first
        return spans


@dataclass(frozen=True, kw_only=True)
class Window(Example):
    first: int  # the token of the text that follows [CLS]
    shapes: np.ndarray


class WindowMentions(NamedTuple):
    """The mentions that lie inside one window."""

    indices: np.ndarray  # in the text's list of mentions
    spans: np.ndarray  # (mentions, 2): tokens of the window
    sentences: np.ndarray
    owners: np.ndarray  # each one's index in `entities`
    entities: np.ndarray
    is_reference: np.ndarray
    pairs: np.ndarray  # (pairs, 2): the head and tail mentions that are scored together


def tokenise(sentences: Sequence[str], vocabulary: Vocabulary) -> Tokens:
    ids, shapes, offsets, firsts = [], [], [], [0]
    for text, (own, spans) in zip(
        sentences, vocabulary.encode_with_offsets(sentences), strict=True
    ):
        # Some tokenisers start a token at the space before it.
        spans = [
            (start + (text[start:end][:1] == " " and end > start + 1), end) for start, end in spans
        ]
        ids += own
        offsets += spans
        shapes += [_shape(text, start) for start, _ in spans]
        firsts.append(len(ids))
    columns = np.array(ids, int), np.array(shapes, int), np.array(offsets, int).reshape(-1, 2)
    return Tokens(*columns, np.array(firsts))


def _shape(text: str, start: int) -> int:
    letter = text[start : start + 1]
    if letter.isalnum() and text[start - 1 : start].isalnum() and letter < "\u0e00":
        return REST_OF_WORD  # from Thai on, most scripts put no space between words
    if letter.isupper():
        return 2 if text[start + 1 : start + 2].isupper() else 1
    return 0 if letter.isalpha() else 3


def windows_of(tokens: Tokens, special: SpecialIds, max_length: int) -> Iterator[Window]:
    """Each window repeats the last sentence of the one before, so neighbours always meet."""
    room, total, start = max_length - 2, len(tokens.ids), 0
    while start < total:
        ends = tokens.firsts[slice(*tokens.firsts.searchsorted([start, start + room], "right"))]
        # A sentence that would leave half of the window empty is cut.
        is_whole = len(ends) and (ends[-1] == total or ends[-1] - start > room // 2)
        end = int(ends[-1]) if is_whole else start + room
        ids = np.r_[special.start, tokens.ids[start:end], special.separator]
        shapes = np.r_[3, tokens.shapes[start:end], 3]
        steps = np.arange(len(ids))
        yield Window(ids, steps, np.zeros_like(ids), len(ids), first=start, shapes=shapes)
        last = int(ends[-2]) if is_whole and len(ends) > 1 else 0
        start = total if end == total else max(last, end - room // 4)


def mentions_in(
    window: Window, mentions: Sequence[MentionSpan], spans: np.ndarray, *, whole_sentences: bool
) -> WindowMentions:
    """`spans` are the mentions' tokens in the whole text.

    With `whole_sentences`, every two mentions of one sentence are a pair, beside the nearest ones.
    """
    own = spans - window.first + 1
    kept = np.flatnonzero((own[:, 0] > 0) & (own[:, 0] < own[:, 1]) & (own[:, 1] < len(window)))
    inside = [
        (mentions[n].sentence, mentions[n].entity, mentions[n].is_reference) for n in kept.tolist()
    ]
    sentences, named, is_reference = np.array(inside, np.int64).reshape(-1, 3).T
    entities, owners = np.unique(named, return_inverse=True)
    pairs = _nearest_pairs(own[kept, 0], sentences, owners, whole_sentences)
    return WindowMentions(kept, own[kept], sentences, owners, entities, is_reference > 0, pairs)


def _nearest_pairs(
    starts: np.ndarray, sentences: np.ndarray, owners: np.ndarray, whole_sentences: bool
) -> np.ndarray:
    """The closest few mention pairs of each ordered pair of entities."""
    heads, tails = np.nonzero(owners[:, None] != owners)
    cells = owners[heads] * len(owners) + owners[tails]
    apart = np.abs(sentences[heads] - sentences[tails])
    distance = np.abs(starts[heads] - starts[tails])
    order = np.lexsort((distance, apart, cells))
    ranks = np.arange(len(order)) - cells[order].searchsorted(cells[order])
    kept = order[(ranks < _NEAREST) | (whole_sentences & (apart[order] == 0))]
    kept = kept[np.argsort(distance[kept], kind="stable")[:_MOST_PAIRS]]
    return np.stack([heads[kept], tails[kept]], axis=1)
