"""What every reader does with a row: say where it is, and refuse or skip a bad one."""

import math
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar

from factloom.datasets.records import Fault, OnFault
from factloom.errors import InputError
from factloom.files import printable

Record = TypeVar("Record")
Rows = Iterable[tuple[int, Any]]  # a line number, and what stands there or a BadRow


class BadRow(Exception):
    """What is wrong with a row and how to fix it. The loop that reads the row adds its place."""

    def __init__(self, problem: str, kind: Literal["schema", "span", "partition"] = "schema"):
        super().__init__(problem)
        self.kind = kind


class RowError(InputError):
    """The refusal of one row, which `on_fault` could have passed over."""


def parse_rows(
    rows: Rows,
    parse: Callable[[Any, int], Iterable[Record]],
    path: Path | None = None,
    on_fault: OnFault | None = None,
) -> Iterator[Record]:
    """The records of each row. Rows with no `path` are in memory, and there may be none."""
    previous, on_line = 0, 0
    for line, row in rows:
        previous, on_line = line, on_line + 1 if line == previous else 1
        try:
            if isinstance(row, BadRow):
                raise row
            records = parse(row, line)
        except BadRow as bad:
            place = f"{printable(path)} line {line}" if path else f"row {line}"
            if on_line > 1:
                place += f", record {on_line}"
            if on_fault is None:
                raise RowError(f"{place}: {bad}") from None
            on_fault(Fault(bad.kind, printable(path.name) if path else "", line, f"{place}: {bad}"))
        else:
            yield from records
    if path and not previous and on_fault is None:
        raise InputError(f"{path} is empty: it has no rows. Give a file with at least one.")


def given_file(name: str | PathLike[str]) -> Path:
    """The file that a caller of `predict` named, who may have passed an article's text instead."""
    if isinstance(name, str) and not os.path.exists(name):  # noqa: PTH110 - it may be too long
        raise InputError(
            f"there is no file {reprlib.repr(name)}. `predict` takes a list of rows, or the path "
            "of a file. For plain text, call `extract`."
        )
    return Path(name)


def memory_rows(rows: Iterable[Any]) -> Rows:
    """Number a caller's rows, and make them look as if they had been read from JSON."""
    if isinstance(rows, Mapping | str | bytes) or not isinstance(rows, Iterable):
        raise InputError(f"expected a list of rows, found one {type(rows).__name__}. Pass [row].")
    return ((number, _plain(row, depth=3)) for number, row in enumerate(rows, start=1))


def _plain(value: Any, depth: int) -> Any:
    # Data frames hand over NumPy arrays and scalars, and NaN for a missing cell.
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and math.isnan(value):
        return None
    if depth and isinstance(value, Mapping):
        return {key: _plain(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [_plain(item, depth - 1) for item in value]
    return value
