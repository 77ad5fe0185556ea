"""The held-out mentions that a study runs a model on."""

from collections.abc import Iterable
from pathlib import Path

from factloom.datasets.records import RelationExample
from factloom.datasets.splits import stable_fraction
from factloom.datasets.tables import labelled_split, load_examples

Pair = tuple[str, str]


def held_out(corpus: Path) -> list[RelationExample]:
    return list(load_examples(corpus / f"{labelled_split(corpus)}.parquet"))


def sample(pairs: Iterable[Pair], size: int | None) -> set[Pair]:
    """The same pairs for every model."""
    return set(sorted(pairs, key=lambda pair: stable_fraction("study\t" + "\t".join(pair)))[:size])


def of_pairs(mentions: Iterable[RelationExample], pairs: set[Pair]) -> list[RelationExample]:
    return [mention for mention in mentions if mention.pair in pairs]
