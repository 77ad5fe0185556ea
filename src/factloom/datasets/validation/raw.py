"""Reading a dataset's raw files into splits, with the checks that both tasks share."""

import os
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from factloom import console
from factloom.datasets.manifest import Manifest
from factloom.datasets.records import Article, RelationExample
from factloom.datasets.splits import Owners, assign, is_grouped, is_sampled
from factloom.datasets.validation.counts import Faults
from factloom.datasets.validation.expectations import (
    ExpectationSuite,
    Message,
    location,
    not_among,
    per_row,
    within,
)
from factloom.errors import InputError
from factloom.io.rows import Fault, OnFault
from factloom.settings.datasets import Split

SPLITS: tuple[Split, ...] = ("train", "val", "test")

Record = TypeVar("Record", RelationExample, Article)

_OUTCOMES = ("read", "schema", "span", "partition")
_TITLES = {
    "schema": "Every row can be read, and has the keys and types of its format.",
    "span": "Every entity span lies inside its text.",
    "partition": "The clusters of an article hold each of its sentences once.",
}
MAX_OVERLAP = 0.5  # of the smaller split


class RawDataset:
    """One pass over the files, which sends each record to its split and notes each bad row."""

    def __init__(self, raw: Path, manifest: Manifest) -> None:
        self.raw = raw
        self.manifest = manifest
        self._sources = [(name, s) for s in SPLITS for name in manifest.files.get(s, [])]
        self._sizes = [0] * len(self._sources)  # rows, good or bad
        self._outcomes = array("b")
        self._faults = {kind: Faults() for kind in _TITLES}
        self._locations = {"file": array("i"), "line": array("q"), "split": array("b")}

    @property
    def splits(self) -> tuple[Split, ...]:
        has_test = "test" in self.manifest.files or self.manifest.test_share > 0
        return SPLITS if has_test else SPLITS[:2]

    @property
    def clean(self) -> bool:
        """Whether every file was read whole. If not, sizes and shares mean nothing."""
        return all(self._sizes) and not any(self._faults.values())

    @contextmanager
    def writers(self, kind: Callable[[Path], Any], corpus: Path) -> Iterator[dict[Split, Any]]:
        with ExitStack() as stack:
            yield {s: stack.enter_context(kind(corpus / f"{s}.parquet")) for s in self.splits}

    def records(
        self, read: Callable[[Path, Split, OnFault], Iterator[Record]]
    ) -> Iterator[tuple[Split, Record]]:
        """Every good record with its split. Each becomes a row of `locations`.

        Rows of articles or groups that are split by shares come last, from a second reading, and
        without those that repeat an entity pair or a sentence of another split.
        """
        owners: Owners[Split] = Owners()
        to_reread: set[int] = set()
        for number, (name, role) in enumerate(self._sources):
            before = len(self._outcomes)
            try:
                found = read(self.raw / name, role, self._note)
                for record in console.progress(found, name, "rows"):
                    split = self._split(record, role)
                    self._outcomes.append(0)
                    if is_grouped(record) and self._is_split_by_shares(role):
                        owners.add(record, split)
                        to_reread.add(number)
                    elif self._take(number, split, record):
                        yield split, record
            except InputError as error:
                self.note_unreadable(name, error)
                to_reread.discard(number)
            self._sizes[number] = len(self._outcomes) - before
        for number in sorted(to_reread):
            name, role = self._sources[number]
            for record in read(self.raw / name, role, lambda _: None):
                split = self._split(record, role)
                is_kept = is_grouped(record) and owners.keeps(record, split)
                if is_kept and self._take(number, split, record):
                    yield split, record

    def note_unreadable(self, name: str, error: InputError) -> None:
        """Note a file that cannot be read at all."""
        self._note(Fault("schema", name, 0, str(error)))

    def locations(self, **columns: Any) -> pd.DataFrame:
        """The file, line and split of each good record, beside the given columns."""
        names = [name for name, _ in self._sources]
        table = {
            "file": pd.Categorical.from_codes(np.asarray(self._locations["file"]), names),
            "line": np.asarray(self._locations["line"]),
            "split": pd.Categorical.from_codes(np.asarray(self._locations["split"]), SPLITS),
        }
        return pd.DataFrame(table | columns)

    def suites(self, *kinds: str) -> list[ExpectationSuite]:
        """The checks for empty files, and for bad rows of the given kinds."""
        sizes = pd.DataFrame({"file": [name for name, _ in self._sources], "rows": self._sizes})
        outcomes = pd.Categorical.from_codes(np.asarray(self._outcomes), _OUTCOMES)
        files = ExpectationSuite("files", sizes)
        rows = ExpectationSuite("rows", pd.DataFrame({"outcome": outcomes}))
        empty = per_row(
            lambda row: f"{row.file} is empty: it has no rows. Fill it or leave it out."
        )
        files.require("No file is empty.", within("rows", 1), empty)
        for kind in kinds:
            rows.require(_TITLES[kind], not_among("outcome", [kind]), self._faults[kind].message)
        return [files, rows]

    def empty_split(self, row: Any) -> str:
        if row.split == "train":
            return "the train split is empty: all was held out. Add data, or lower the shares."
        return (
            f"the {row.split} split is empty: there is too little data to hold a share out. "
            f"An article or a group is held out whole. Add data, raise `{row.split}_share`, or "
            f"give `{row.split}` files."
        )

    def _is_split_by_shares(self, role: Split) -> bool:
        """Whether shares are held out of the files of this role."""
        return role == "train" and bool(self.manifest.val_share or self.manifest.test_share)

    def _split(self, record: Record, role: Split) -> Split:
        shares = self.manifest.val_share, self.manifest.test_share
        return assign(record, *shares) if self._is_split_by_shares(role) else role

    def _take(self, source: int, split: Split, record: Record) -> bool:
        """Note the record's location, unless `train_share` leaves it out."""
        if split == "train" and not is_sampled(record, self.manifest.train_share):
            return False
        self._locations["file"].append(source)
        self._locations["line"].append(record.line)
        self._locations["split"].append(SPLITS.index(split))
        return True

    def _note(self, fault: Fault) -> None:
        # The verdict is the same wherever the project lies, so it names files without their folder.
        message = fault.message.replace(f"{self.raw}{os.sep}", "", 1)
        self._outcomes.append(_OUTCOMES.index(fault.kind))
        self._faults[fault.kind].add(message)


def _overlap(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """For each two splits: how many values of `key` both have, and where the first few are."""
    distinct = rows[["file", "line", "split", key]].drop_duplicates(["split", key])
    parts = {split: distinct[distinct["split"] == split] for split in SPLITS}
    table = []
    for first, second in combinations((split for split in SPLITS if len(parts[split])), 2):
        common = parts[second][parts[second][key].isin(parts[first][key])]
        examples = common.head(3).merge(parts[first], on=key, suffixes=("", "_first"))
        locations = (
            f"{location(row)} (as {row.file_first} line {row.line_first})"
            for row in examples.itertuples()
        )
        share = len(common) / min(len(parts[first]), len(parts[second]))
        table.append((first, second, len(common), share, ", ".join(locations)))
    return pd.DataFrame(table, columns=["first", "second", "common", "share", "locations"])


def _overlap_message(what: str, advice: str) -> Message:
    def describe(row: Any) -> str:
        amount = f"{row.common:,} of their {what} ({row.share:.0%} of the smaller split)"
        return f"{row.first} and {row.second} share {amount}, such as {row.locations}. {advice}"

    return per_row(describe)


def overlap_suite(
    rows: pd.DataFrame, key: str, what: str, limit: float | None, fix: str, caution: str | None
) -> ExpectationSuite:
    """Refuse a share above `limit`, with `fix`; warn of any smaller one, with `caution`."""
    table = _overlap(rows, key)
    # What is refused is not warned of as well.
    table["tolerated"] = table["common"].where(table["share"] <= (1 if limit is None else limit), 0)
    found = ExpectationSuite(f"shared_{key}", table)
    if limit is not None:
        title = f"Two splits share at most {limit:.0%} of their {what}."
        found.require(title, within("share", high=limit), _overlap_message(what, fix))
    if caution is not None:
        title = f"Two splits share no {what} (warning)."
        found.warn_unless(title, within("tolerated", high=0), _overlap_message(what, caution))
    return found
