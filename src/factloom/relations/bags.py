"""Mentions gathered by entity pair, as token ids with the entities marked."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from factloom.console import progress
from factloom.datasets.records import NA, Id, RelationExample
from factloom.files import read_json, write_json_lines
from factloom.learning.batching import Ragged, save_array
from factloom.learning.digests import digest, short_hash
from factloom.learning.vocabulary import Offsets, Vocabulary

_CHUNK = 4096  # rows tokenised at a time

# What some mentions' parses say, as integers, given where their tokens lie.
Parser = Callable[[list[RelationExample], list[Offsets]], Iterable[Iterable[int]]]


@dataclass(frozen=True)
class Bags:
    pairs: list[tuple[Id, Id]]  # in order of first mention
    labels: list[tuple[str, ...]]  # sorted, NA among them
    sentences: Ragged  # marked token ids
    members: Ragged  # each bag's distinct sentences, in an order that only their content decides
    spoken: np.ndarray  # each sentence's language, as a place in `languages`
    languages: list[str]  # "" stands for unknown
    # By id, the type and the spellings of each entity in rows that `label` made.
    names: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    parses: Ragged | None = None  # of each sentence, for the models that read them

    def __len__(self) -> int:
        return len(self.pairs)

    def lengths(self) -> np.ndarray:
        """The tokens of each bag as one passage, however long."""
        sentences = np.diff(self.sentences.offsets)[self.members.values] + 1
        return np.add.reduceat(sentences, self.members.offsets[:-1]) + 1

    def digest(self) -> str:
        parts = [part for part in (self.sentences, self.members, self.parses) if part is not None]
        arrays = (self.spoken, *(p.values for p in parts), *(p.offsets for p in parts))
        return digest(self.labels, self.languages, *arrays)

    def save(self, folder: Path) -> None:
        lists = {key: getattr(self, key) for key in ("pairs", "labels", "languages", "names")}
        write_json_lines(folder / "bags.json", [lists])
        save_array(folder / "spoken.npy", self.spoken)
        self.sentences.save(folder, "sentences")
        self.members.save(folder, "members")
        if self.parses is not None:
            self.parses.save(folder, "parses")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / "bags.json")
        pairs, labels = ([tuple(item) for item in stored[key]] for key in ("pairs", "labels"))
        sentences, members = (Ragged.load(folder, name) for name in ("sentences", "members"))
        spoken = np.load(folder / "spoken.npy")
        parses = Ragged.load(folder, "parses") if any(folder.glob("parses.*")) else None
        languages, names = stored["languages"], stored["names"]
        return cls(pairs, labels, sentences, members, spoken, languages, names, parses)


def mark(
    ids: list[int], offsets: Offsets, mention: RelationExample, markers: Sequence[int]
) -> list[int]:
    """Put markers around the tokens that each entity touches. Nested entities nest."""
    spans = (mention.head_start, mention.head_end), (mention.tail_start, mention.tail_end)
    places = []
    for role, (start, end) in enumerate(spans):
        first = bisect_right(offsets, start, key=itemgetter(1))
        last = max(first, bisect_left(offsets, end, key=itemgetter(0)))
        # At one place, what ends comes before what starts, unless it is empty.
        places.append((first, 1, -last, role, markers[2 * role]))
        places.append((last, 0 if last > first else 2, -first, -role, markers[2 * role + 1]))
    marked = ids.copy()
    for place, *_, marker in sorted(places, reverse=True):
        marked.insert(place, marker)
    return marked


def _marked(
    mentions: Iterable[RelationExample], vocabulary: Vocabulary, parser: Parser | None
) -> Iterator[tuple[RelationExample, list[int], Iterable[int]]]:
    rows = iter(progress(mentions, "tokenising", "rows", leave=False))
    while chunk := list(islice(rows, _CHUNK)):
        texts = list(dict.fromkeys(mention.text for mention in chunk))
        encoded = dict(zip(texts, vocabulary.encode_with_offsets(texts), strict=True))
        parses = parser(chunk, [encoded[m.text][1] for m in chunk]) if parser else [()] * len(chunk)
        for mention, parse in zip(chunk, parses, strict=True):
            yield mention, mark(*encoded[mention.text], mention, vocabulary.special.markers), parse


def gather(
    mentions: Iterable[RelationExample], vocabulary: Vocabulary, parser: Parser | None = None
) -> Bags:
    numbers: dict[tuple[str, str], int] = {}
    pairs: list[tuple[Id, Id]] = []
    labels: list[tuple[str, ...]] = []
    languages: dict[str, int] = {}
    names: dict[str, tuple[str, list[str]]] = {}
    row_bags, row_hashes, spoken = array("i"), array("Q"), array("i")
    parsed: list[array] = []

    def rows() -> Iterator[array]:
        for mention, ids, parse in _marked(mentions, vocabulary, parser):
            bag = numbers.setdefault((str(mention.head), str(mention.tail)), len(pairs))
            if bag == len(pairs):
                pairs.append((mention.head, mention.tail))
                labels.append(())
            if mention.relations != labels[bag]:
                labels[bag] = tuple(sorted({*labels[bag], *mention.relations}))
            row = array("i", ids)
            row_bags.append(bag)
            spoken.append(languages.setdefault(mention.language, len(languages)))
            if mention.article:
                note_names(mention, names)
            if parser:
                parsed.append(array("i", parse))
            row_hashes.append(short_hash((row + parsed[-1] if parser else row).tobytes()))
            yield row

    sentences = Ragged.of(rows())
    members = _distinct_rows(np.asarray(row_bags), np.asarray(row_hashes), len(pairs))
    parses = Ragged.of(parsed) if parser else None
    return Bags(pairs, labels, sentences, members, np.asarray(spoken), [*languages], names, parses)


def note_names(mention: RelationExample, names: dict[str, tuple[str, list[str]]]) -> None:
    for key, kind, name in (
        (mention.head, mention.head_type, mention.text[mention.head_start : mention.head_end]),
        (mention.tail, mention.tail_type, mention.text[mention.tail_start : mention.tail_end]),
    ):
        if name not in (spellings := names.setdefault(str(key), (kind, []))[1]):
            spellings.append(name)


def knowledge_of(
    labelled: Iterable[tuple[tuple[Id, Id], Iterable[str]]], names: dict[str, tuple[str, list[str]]]
) -> dict[str, Any]:
    """What a model remembers of the rows that `label` made."""
    facts = dict.fromkeys(
        (str(head), label, str(tail))
        for (head, tail), own in labelled
        for label in own
        if label != NA
    )
    entities = [{"id": key, "type": kind, "names": own} for key, (kind, own) in names.items()]
    return {"entities": entities, "facts": list(facts)}


def _distinct_rows(bags: np.ndarray, hashes: np.ndarray, count: int) -> Ragged:
    order = np.lexsort((hashes, bags))
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = (np.diff(bags[order]) != 0) | (np.diff(hashes[order]) != 0)
    kept = order[is_new]
    return Ragged(kept, np.searchsorted(bags[kept], np.arange(count + 1)))
