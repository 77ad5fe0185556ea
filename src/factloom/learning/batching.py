"""Token ids: their storage, examples, and their grouping into forward passes by a budget."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Example:
    """One passage or sentence pair, ready for the encoder."""

    ids: np.ndarray
    positions: np.ndarray
    segments: np.ndarray
    visible: int  # tokens after this many read the others, but are hidden from them
    target: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)


def by_token_budget(examples: Sequence[Example], budget: int) -> Iterator[list[int]]:
    """Group indices, longest first, so that a group padded to a rectangle fits the budget.

    An example that exceeds the budget by itself goes alone.
    """
    order = sorted(range(len(examples)), key=lambda i: (-len(examples[i]), -examples[i].visible))
    start = 0
    while start < len(order):
        size = max(1, budget // len(examples[order[start]]))
        yield order[start : start + size]
        start += size


@dataclass(frozen=True)
class Ragged:
    values: np.ndarray
    offsets: np.ndarray  # one more than there are rows

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> Self:
        values, offsets = array("i"), array("q", [0])
        for row in rows:
            values.extend(row)
            offsets.append(len(values))
        return cls(np.asarray(values), np.asarray(offsets))

    def save(self, folder: Path, name: str) -> None:
        folder.mkdir(exist_ok=True)
        for part, numbers in (("values", self.values), ("offsets", self.offsets)):
            save_array(folder / f"{name}.{part}.npy", numbers)

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        paths = (folder / f"{name}.{part}.npy" for part in ("values", "offsets"))
        return cls(*(np.asarray(np.load(path, mmap_mode="r")) for path in paths))


def save_array(path: Path, numbers: np.ndarray) -> None:
    """Write a .npy file. Unlike `np.save`, this says so when the disk is full."""
    with path.open("wb") as stream:
        header = np.lib.format.header_data_from_array_1_0(numbers)
        np.lib.format.write_array_header_1_0(stream, header)
        stream.write(numbers.data)
