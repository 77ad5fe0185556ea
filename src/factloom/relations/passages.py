"""A bag's sentences joined into one passage, with slots that stand for its padding."""

from collections.abc import Iterable

import numpy as np

from factloom.learning.batching import Example
from factloom.learning.vocabulary import SpecialIds
from factloom.settings.relations import RelationSettings


def nearest_to_markers(sentence: np.ndarray, markers: list[int], limit: int) -> np.ndarray:
    """The places of the `limit` tokens that lie nearest to a marker."""
    if len(sentence) <= limit:
        return np.arange(len(sentence))
    places = np.flatnonzero(np.isin(sentence, markers))
    distance = np.abs(np.arange(len(sentence))[:, None] - places).min(axis=1)
    return np.sort(np.argsort(distance, kind="stable")[:limit])


def marker_places(sentence: np.ndarray, markers: list[int]) -> np.ndarray:
    """Where the head starts and ends, and where the tail does."""
    return (sentence == np.array(markers)[:, None]).argmax(axis=1)


def inside_names(sentence: np.ndarray, markers: list[int]) -> np.ndarray:
    head_start, head_end, tail_start, tail_end = marker_places(sentence, markers)
    inside = np.zeros(len(sentence), dtype=bool)
    inside[head_start:head_end] = inside[tail_start:tail_end] = True
    return inside & ~np.isin(sentence, markers)


def shown(
    sentence: np.ndarray, special: SpecialIds, settings: RelationSettings, hide_names: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The ids that the model reads of a marked sentence, and the place that each comes from."""
    places = nearest_to_markers(sentence, special.markers, settings.max_length - 2)
    ids = sentence[places]
    if hide_names:  # one blank a name, since its length would give it away
        inside = inside_names(ids, special.markers)
        kept = ~(inside & np.roll(inside, 1))
        ids, places = np.where(inside, special.blank, ids)[kept], places[kept]
    if not settings.markers:
        kept = ~np.isin(ids, special.markers)
        ids, places = ids[kept], places[kept]
    return ids, places


def split_into_passages(lengths: np.ndarray, settings: RelationSettings) -> list[slice]:
    """The sentences of each passage. One ends before the first sentence that does not fit."""
    ends = np.cumsum(np.minimum(lengths, settings.max_length - 2) + settings.separators)
    passages: list[slice] = []
    start = 0
    while start < len(ends) and len(passages) < settings.max_passages:
        room = settings.max_length - 1 + (ends[start - 1] if start else 0)
        passages.append(slice(start, start := int(np.searchsorted(ends, room, side="right"))))
    return passages


def slot_positions(length: int, settings: RelationSettings) -> np.ndarray:
    """Evenly spread positions among those that the paper would fill with padding."""
    pads = settings.max_length - length if settings.summary != "cls" else 0
    slots = pads if settings.pad_slots == "all" else min(settings.pad_slots, pads)
    return length + (2 * np.arange(slots) + 1) * pads // (2 * max(slots, 1))


def passage(
    sentences: Iterable[np.ndarray],
    special: SpecialIds,
    settings: RelationSettings,
    target: np.ndarray | None = None,
) -> Example:
    """[CLS] s1 [SEP] s2 [SEP] ... and the pad slots, of sentences that fit."""
    separator = np.full(int(settings.separators), special.separator)
    pieces = (piece for sentence in sentences for piece in (sentence, separator))
    text = np.concatenate([[special.start], *pieces])
    slots = slot_positions(len(text), settings)
    ids = np.concatenate([text, np.full(len(slots), special.pad)])
    positions = np.concatenate([np.arange(len(text)), slots])
    return Example(ids, positions, np.zeros_like(ids), len(text), target)
