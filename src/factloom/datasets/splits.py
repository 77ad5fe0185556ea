"""Holding data out by a stable hash, so that adding rows never moves the others."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeGuard, TypeVar

from factloom.console import note, warn
from factloom.datasets.records import Article, RelationExample

if TYPE_CHECKING:
    from factloom.settings.datasets import Split

VAL_SHARE = 0.1  # that a `train` command holds out
HELD_OUT_PAIRS = "held_out_pairs.json"  # in the folder that training reads

Record = TypeVar("Record", RelationExample, Article)
Side = TypeVar("Side")


def split_key(record: RelationExample | Article) -> str:
    """What the records that must stay on one side have in common."""
    if record.group:
        return record.group
    if isinstance(record, Article):
        return str(record.id)
    return record.article or _pair_key(record)


def _pair_key(row: RelationExample) -> str:
    # Unordered, because the bags (a, b) and (b, a) are made of the same sentences.
    return "\t".join(sorted(row.pair))


def stable_fraction(key: str) -> float:
    """A number in [0, 1) that is the same for a key on every machine and in every run."""
    digest = hashlib.sha256(key.encode()).digest()
    return (int.from_bytes(digest[:8]) >> 11) / 2**53  # a float holds 53 bits exactly


def assign(record: RelationExample | Article, val_share: float, test_share: float) -> Split:
    """A record's side. Test and validation grow from opposite ends, so neither moves the other."""
    fraction = stable_fraction(split_key(record))
    if fraction < test_share:
        return "test"
    return "val" if fraction >= 1 - val_share else "train"


def is_sampled(record: RelationExample | Article, share: float) -> bool:
    """Whether a record is in a stable sample, which is drawn apart from the splits."""
    return share >= 1 or stable_fraction(f"sample\t{split_key(record)}") < share


def is_grouped(record: RelationExample | Article) -> TypeGuard[RelationExample]:
    """Whether it is a row that goes with its article or group, and not with its entity pair."""
    return isinstance(record, RelationExample) and bool(record.article or record.group)


class Owners(Generic[Side]):
    """The one side on which each entity pair, and each sentence, may appear.

    Articles go to their sides whole, but they repeat each other's facts and sentences. A pair or a
    sentence belongs to the side of one of its articles, drawn by a stable hash, so a fact that is
    often reported is as likely to be trained on as a rare one. `add` every row, then ask `keeps`.
    """

    def __init__(self) -> None:
        self._draws: dict[int, tuple[float, Side]] = {}  # by hash, since there can be millions

    def add(self, row: RelationExample, side: Side) -> None:
        for key in (_pair_key(row), row.text):
            draw = stable_fraction(f"{split_key(row)}\t{key}")
            if draw < self._draws.get(hash(key), (1.0,))[0]:
                self._draws[hash(key)] = draw, side

    def keeps(self, row: RelationExample, side: Side) -> bool:
        return all(self._draws[hash(key)][1] == side for key in (_pair_key(row), row.text))


def separated(
    read: Callable[[], Iterable[Record]], side_of: Callable[[Record], Side]
) -> Iterator[tuple[Side, Record]]:
    """Each record with its side, but no grouped row that repeats what another side has.

    Grouped rows come last, from a second reading.
    """
    owners: Owners[Side] = Owners()
    has_groups = False
    for record in read():
        side = side_of(record)
        if is_grouped(record):
            owners.add(record, side)
            has_groups = True
        else:
            yield side, record
    for record in read() if has_groups else ():
        side = side_of(record)
        is_kept = is_grouped(record) and owners.keeps(record, side)
        if is_kept:
            yield side, record


def selection_half(val: Iterable[Record]) -> list[Record]:
    """The validation data that picks a model's epoch and threshold, and a contest's winner."""
    return _half(list(val), for_promotion=False)


def promotion_half(val: Iterable[Record]) -> list[Record]:
    """The validation data that picks nothing, and so can judge the model that was picked."""
    return _half(list(val), for_promotion=True)


def _half(records: Sequence[Record], for_promotion: bool) -> list[Record]:
    # By rank and not by a cut of the hash, so that even a few groups fill both halves.
    keys = sorted(set(map(split_key, records)), key=lambda key: stable_fraction(f"half\t{key}"))
    later = set(keys[(len(keys) + 1) // 2 :])
    owners: Owners[bool] = Owners()
    for record in records:
        if is_grouped(record):
            owners.add(record, split_key(record) in later)
    own = (record for record in records if (split_key(record) in later) == for_promotion)
    return [
        record for record in own if not is_grouped(record) or owners.keeps(record, for_promotion)
    ]


def to_fold(
    load: Callable[[Path], Iterable[Record]], tables: Sequence[Path]
) -> Iterator[tuple[str, Record]]:
    """The records that cross-validation deals into folds, each with the name of its split.

    Folds may decide a contest unless they hold test data, so the promotion half stays out of them.
    """
    may_decide = all(table.stem != "test" for table in tables)
    for table in tables:
        is_halved = may_decide and table.stem == "val"
        for record in selection_half(load(table)) if is_halved else load(table):
            yield table.stem, record


def train_and_val(
    read: Callable[[Path], Iterable[Record]], train: Path, val: Path | None
) -> tuple[Iterable[Record], Iterable[Record]]:
    """Streams of both, for a command that runs with no pipeline.

    With no validation file, a stable tenth of `train` is held out.
    """
    if val is not None:
        if val.resolve() == train.resolve():
            warn("the validation file is the training file, so its scores will flatter the model.")
        return read(train), read(val)
    if all(assign(record, VAL_SHARE, 0) == "val" for record in read(train)):  # very little data
        return read(train), ()
    note(f"No --val file: holding out {VAL_SHARE:.0%} of {train.name} for validation.")
    held_out: list[list[Record]] = []  # by a whole pass, which saves another and its warnings

    def stream(wanted: str) -> Iterator[Record]:
        if wanted == "val" and held_out:
            yield from held_out[0]
            return
        others = []
        for side, record in separated(lambda: read(train), lambda r: assign(r, VAL_SHARE, 0)):
            if side == wanted:
                yield record
            elif wanted == "train":
                others.append(record)
        held_out.append(others)

    return stream("train"), stream("val")
