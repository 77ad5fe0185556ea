"""Training and validation records for a command that runs with no pipeline."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from factloom.console import note, warn
from factloom.datasets.records import Article, RelationExample
from factloom.datasets.splits import assign

VAL_SHARE = 0.1

R = TypeVar("R", RelationExample, Article)


def train_and_val(
    read: Callable[[Path], Iterable[R]], train: Path, val: Path | None
) -> tuple[Iterable[R], Iterable[R]]:
    """Streams of both. With no validation file, a stable tenth of `train` is held out."""
    if val is not None:
        if val.resolve() == train.resolve():
            warn("the validation file is the training file, so its scores will flatter the model.")
        return read(train), read(val)
    if all(assign(record, VAL_SHARE, 0) == "val" for record in read(train)):  # very little data
        return read(train), ()
    note(f"No --val file: holding out {VAL_SHARE:.0%} of {train.name} for validation.")
    held_out: list[list[R]] = []  # by a whole pass, which saves another and its warnings

    def side(wanted: str) -> Iterator[R]:
        if wanted == "val" and held_out:
            yield from held_out[0]
            return
        others = []
        for record in read(train):
            if assign(record, VAL_SHARE, 0) == wanted:
                yield record
            elif wanted == "train":
                others.append(record)
        held_out.append(others)

    return side("train"), side("val")
