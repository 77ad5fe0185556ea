"""A bag as a rival reads it: its sentences side by side, each an input of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from factloom.learning.batching import Example
from factloom.learning.vocabulary import SpecialIds
from factloom.relations.passages import inside_names, marker_places

_NOISE_SHARE = 0.15  # of a sentence's other words that CIL swaps, and that it masks
_COMMON_WORDS = 100


@dataclass(frozen=True, kw_only=True)
class SentenceBag(Example):
    bounds: np.ndarray  # where each sentence starts, and where the last ends
    languages: np.ndarray  # of each sentence, as a place in the model's list
    noised: np.ndarray | None = None  # CIL's second view of `ids`

    def sentences(self, noised: bool = False) -> list[Example]:
        ids = self.noised if noised and self.noised is not None else self.ids
        return [
            Example(ids[a:b], self.positions[a:b], self.segments[a:b], b - a)
            for a, b in pairwise(self.bounds.tolist())
        ]


def sentence_bag(
    inputs: Sequence[np.ndarray], languages: np.ndarray, target: np.ndarray | None
) -> SentenceBag:
    ids = np.concatenate(inputs)
    positions = np.concatenate([np.arange(len(each)) for each in inputs])
    bounds = np.cumsum([0, *map(len, inputs)])
    return SentenceBag(
        ids, positions, np.zeros_like(ids), len(ids), target, bounds=bounds, languages=languages
    )


def framed(sentence: np.ndarray, special: SpecialIds) -> np.ndarray:
    return np.concatenate([[special.start], sentence, [special.separator]])


def names_first(sentence: np.ndarray, special: SpecialIds, max_length: int) -> np.ndarray:
    """DISTRE's input. A model that reads left to right must meet the pair before the text."""
    places, is_text = marker_places(sentence, special.markers), ~np.isin(sentence, special.markers)
    head, tail = (sentence[a:b][is_text[a:b]] for a, b in places.reshape(2, 2))
    end = [special.separator]
    whole = np.concatenate([[special.start], head, end, tail, end, sentence[is_text]])
    return np.concatenate([whole[: max_length - 1], end])


class Noise:
    """CIL's second view: the commonest words swapped for other common ones, and some masked."""

    def __init__(self, training_ids: np.ndarray, special: SpecialIds) -> None:
        self._special = special
        self._counts = np.bincount(training_ids)
        self._counts[special.markers] = 0
        self._common = np.argsort(-self._counts, kind="stable")[:_COMMON_WORDS]
        self._common = self._common[self._counts[self._common] > 0]

    def added_to(self, bag: SentenceBag, rng: np.random.Generator) -> SentenceBag:
        views = [self._view(sentence.ids, rng) for sentence in bag.sentences()]
        return replace(bag, noised=np.concatenate(views))

    def _view(self, ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        special = self._special
        fixed = np.isin(ids, [special.start, special.separator, special.blank, *special.markers])
        free = rng.permutation(np.flatnonzero(~fixed & ~inside_names(ids, special.markers)))
        count = round(_NOISE_SHARE * len(free))
        masked, rest = free[:count], free[count:]
        swapped = rest[np.argsort(-self._counts[ids[rest]], kind="stable")[:count]]
        view = ids.copy()
        view[masked], view[swapped] = special.blank, rng.choice(self._common, len(swapped))
        return view
