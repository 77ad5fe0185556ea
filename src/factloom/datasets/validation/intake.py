"""One pass over a dataset's files: each record to its split, and each refusal noted."""

import os
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from factloom import console
from factloom.datasets.manifest import Manifest
from factloom.datasets.records import Article, RelationExample
from factloom.datasets.splits import Owners, assign, is_from_article, is_sampled
from factloom.datasets.validation.checks import Survey, each, not_among, within
from factloom.datasets.validation.faults import Faults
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


class Intake:
    def __init__(self, raw: Path, manifest: Manifest) -> None:
        self.raw = raw
        self.manifest = manifest
        self._sources = [(name, s) for s in SPLITS for name in manifest.files.get(s, [])]
        self._sizes = [0] * len(self._sources)  # rows, good or bad
        self._outcomes = array("b")
        self._faults = {kind: Faults() for kind in _TITLES}
        self._places = {"file": array("i"), "line": array("q"), "split": array("b")}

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
        """Every good record with its split. Each becomes a row of `places`.

        Rows of articles that are split by shares come last, from a second reading, and without
        those that repeat an entity pair or a sentence of another split.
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
                    if isinstance(record, RelationExample) and record.article and self._cuts(role):
                        owners.add(record, split)
                        to_reread.add(number)
                    elif self._take(number, split, record):
                        yield split, record
            except InputError as error:
                self.refuse(name, error)
                to_reread.discard(number)
            self._sizes[number] = len(self._outcomes) - before
        for number in sorted(to_reread):
            name, role = self._sources[number]
            for record in filter(is_from_article, read(self.raw / name, role, lambda _: None)):
                assert isinstance(record, RelationExample)
                split = self._split(record, role)
                if owners.keeps(record, split) and self._take(number, split, record):
                    yield split, record

    def refuse(self, name: str, error: InputError) -> None:
        """Note a file that cannot be read at all."""
        self._note(Fault("schema", name, 0, str(error)))

    def places(self, **columns: Any) -> pd.DataFrame:
        """The file, line and split of each good record, beside the given columns."""
        names = [name for name, _ in self._sources]
        table = {
            "file": pd.Categorical.from_codes(np.asarray(self._places["file"]), names),
            "line": np.asarray(self._places["line"]),
            "split": pd.Categorical.from_codes(np.asarray(self._places["split"]), SPLITS),
        }
        return pd.DataFrame(table | columns)

    def surveys(self, *kinds: str) -> list[Survey]:
        """The checks for empty files, and for bad rows of the given kinds."""
        sizes = pd.DataFrame({"file": [name for name, _ in self._sources], "rows": self._sizes})
        outcomes = pd.Categorical.from_codes(np.asarray(self._outcomes), _OUTCOMES)
        files, rows = Survey("files", sizes), Survey("rows", pd.DataFrame({"outcome": outcomes}))
        empty = each(lambda row: f"{row.file} is empty: it has no rows. Fill it or leave it out.")
        files.refuse("No file is empty.", within("rows", 1), empty)
        for kind in kinds:
            rows.refuse(_TITLES[kind], not_among("outcome", [kind]), self._faults[kind].say)
        return [files, rows]

    def empty_split(self, row: Any) -> str:
        if row.split == "train":
            return "the train split is empty: all was held out. Add data, or lower the shares."
        return (
            f"the {row.split} split is empty: there is too little data to hold a share out. "
            f"An article or a group is held out whole. Add data, raise `{row.split}_share`, or "
            f"give `{row.split}` files."
        )

    def _cuts(self, role: Split) -> bool:
        """Whether shares are held out of the files of this role."""
        return role == "train" and bool(self.manifest.val_share or self.manifest.test_share)

    def _split(self, record: Record, role: Split) -> Split:
        shares = self.manifest.val_share, self.manifest.test_share
        return assign(record, *shares) if self._cuts(role) else role

    def _take(self, source: int, split: Split, record: Record) -> bool:
        """Note the record's place, unless `train_share` leaves it out."""
        if split == "train" and not is_sampled(record, self.manifest.train_share):
            return False
        self._places["file"].append(source)
        self._places["line"].append(record.line)
        self._places["split"].append(SPLITS.index(split))
        return True

    def _note(self, fault: Fault) -> None:
        # The verdict is the same wherever the project lies, so it names files without their folder.
        message = fault.message.replace(f"{self.raw}{os.sep}", "", 1)
        self._outcomes.append(_OUTCOMES.index(fault.kind))
        self._faults[fault.kind].add(message)
