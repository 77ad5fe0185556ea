"""What every reader does with a row: say where it is, and refuse or skip a bad one."""

import math
import os
import reprlib
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from factloom.errors import InputError, shown
from factloom.files import printable
from factloom.text.matching import is_whole
from factloom.text.tally import Lines

Record = TypeVar("Record")
Rows = Iterable[tuple[int, Any]]  # a line number, and what stands there or a BadRow


class Fault(NamedTuple):
    """A row that a reader refused. `message` is complete: it names the file and the row."""

    kind: Literal["schema", "span", "partition"]
    source: str
    line: int
    message: str


OnFault = Callable[[Fault], None]


class BadRow(Exception):
    """What is wrong with a row and how to fix it. The loop that reads the row adds its place."""

    def __init__(self, problem: str, kind: Literal["schema", "span", "partition"] = "schema"):
        super().__init__(problem)
        self.kind = kind


class RowError(InputError):
    """The refusal of one row, which `on_fault` could have skipped."""


class Parser(ABC, Generic[Record]):
    """Turns the rows of one file into records. `source` is empty for rows in memory."""

    def __init__(self, source: str, language: str, labelled: bool) -> None:
        self.source = printable(source)
        self.language = language
        self.labelled = labelled
        self.left_out: Counter[str] = Counter()  # what is no fault, yet gives no record
        self.doubts: dict[str, Lines] = defaultdict(Lines)  # what is kept, yet looks wrong
        self._claimed: dict[str, int] = {}

    @abstractmethod
    def parse(self, row: Any, line: int) -> Iterable[Record]:
        """The records of a row. A bad row raises BadRow before it gives any."""

    def doubt_span(self, text: str, span: tuple[int, int], name: str, line: int) -> None:
        """Note a span that cuts a word, unless its name shows that this is meant."""
        if not is_whole(text, *span) and text[span[0] : span[1]].casefold() != name.casefold():
            self.doubts["spans that start or end inside a word, as if miscounted"].add(line)

    def claim(self, key: str, what: str, line: int) -> None:
        """Refuse the second row that has a key which must be unique."""
        if key in self._claimed:
            first = f"{'on line' if self.source else 'in row'} {self._claimed[key]}"
            raise BadRow(f"the {what} {shown(key)} was already used {first}. Give each its own.")
        self._claimed[key] = line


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
