"""Sheets with named columns, from CSV, TSV or XLSX. Every cell is text."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from factloom.console import warn
from factloom.errors import InputError
from factloom.files import replacing_file, text_lines
from factloom.io.fields import shown, visible
from factloom.io.rows import BadRow, Rows
from factloom.io.workbooks import worksheets

SUFFIXES = (".csv", ".tsv", ".xlsx")

_TOP = 30  # lines in which the header must stand
_MAX_CELL = 2**31 - 1  # a cell may hold a whole article
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
QUOTING = "Put a cell that holds the separator or a quote in quotes, and double its own quotes."

_Cells = Iterable[tuple[int, Sequence[str] | BadRow]]


class _NoHeader(InputError):
    pass


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    synonyms: Mapping[str, tuple[str, ...]] = {}  # read where a column's own name is absent
    captions: tuple[str, ...] = ()  # of the optional ones, those that a sheet may have twice

    def keys(self, header: Iterable[object]) -> list[str]:
        keys = _keys(map(str, header))
        for name, others in self.synonyms.items():
            if found := next((key for key in (name, *others) if key in keys), None):
                keys[keys.index(found)] = name
        return keys

    def in_header(self, cells: Sequence[str]) -> bool:
        return set(self.required) <= set(self.keys(cells))

    def places(self, header: Sequence[str], where: str) -> dict[str, int]:
        keys = self.keys(header)
        present = [name for name in (*self.required, *self.optional) if name in keys]
        for name in (name for name in present if keys.count(name) > 1):
            if name not in self.captions:
                raise InputError(f"{where}: two columns are named {name!r}. Rename one.")
            warn(f"{where}: two columns are named {name!r}. Reading the first.")
        for name in self.optional:
            unread = [key for key in keys if key not in present]
            if name not in keys and (close := get_close_matches(name, unread, n=1, cutoff=0.65)):
                warn(f"{where}: the column {close[0]!r} is not read. Did you mean {name!r}?")
        return {name: keys.index(name) for name in present}

    def not_found(self, path: Path, found: object) -> InputError:
        return _NoHeader(
            f"{path} has no header with {', '.join(map(repr, self.required))}: it starts with "
            f"{shown(found)}. Name or rename the columns so, in a row above the data."
        )


def read_sheet(path: Path, columns: Columns) -> Rows:
    """Each row under the header, as its line and its cells by column name."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot read {path} as a sheet. Save it as {', '.join(SUFFIXES)}.")
    if suffix == ".xlsx":
        return _from_workbook(path, columns)
    return _from_text(path, columns, "\t,;" if suffix == ".tsv" else ",;\t")


def has_header(path: Path, columns: Columns) -> bool:
    """Whether a file is a sheet with these columns."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():  # a pipe can be read only once
        return False
    try:
        next(iter(read_sheet(path, columns._replace(optional=()))), None)
    except _NoHeader:
        return False
    return True


def unquoted(cell: str) -> str:
    """Undo the quotes that a spreadsheet puts around a cell."""
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"').strip() if match else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a sheet in which no text is a formula. `read_sheet` gives the same text back."""
    # Without the byte-order mark, Excel garbles accents.
    with replacing_file(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as to:
        writer = csv.writer(to, quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        writer.writerows([_guarded(str(cell)) for cell in row] for row in rows)


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _keys(cells: Iterable[str]) -> list[str]:
    return [visible(cell).strip().lower() for cell in cells]


def _from_text(path: Path, columns: Columns, separators: str) -> Rows:
    csv.field_size_limit(_MAX_CELL)
    lines = text_lines(path)
    top = list(islice(lines, _TOP))
    for number, line in top:
        for separator in separators:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if columns.in_header(header):
                below = chain(top[number:], lines)
                cells = _split(path, below, separator, len(header), f"{separator} " in line)
                return _named(cells, header, columns.places(header, f"{path} line {number}"))
    raise columns.not_found(path, next((line for _, line in top if line.strip()), ""))


def _split(
    path: Path, lines: Iterator[tuple[int, str]], separator: str, width: int, is_spaced: bool
) -> _Cells:
    """The rows under a header of `width` cells, which may have a space after its separators."""
    taken: list[tuple[int, str]] = []  # the lines of the row in hand
    again: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line[1] + "\n"

    while True:
        taken.clear()
        try:  # Strict, or a quote that is never closed would swallow the rows below it.
            cells = next(
                csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
            )
        except StopIteration:
            return
        except csv.Error:
            cells = None
        number, first = taken[0]
        # Most programs write TSV with no quoting, so there a quote may be a sentence's own.
        are_rows = all(line.count("\t") == width - 1 > 0 for _, line in taken if line.strip())
        if separator == "\t" and (are_rows if taken[1:] else cells is None):
            cells = [unquoted(cell.strip()) for cell in first.split("\t")]
            again.extendleft(reversed(taken[1:]))
        if cells is None:
            problem = "a cell opens with a quote and does not end with one."
            raise InputError(f"{path} line {number}: {problem} {QUOTING}")
        # Empty cells past the header's are harmless, unless prose was cut at its comma.
        if len(cells) > width and (
            any(map(str.strip, cells[width:]))
            or (
                not is_spaced
                and re.search(rf"[^\s{separator}]{separator} +\w", _QUOTED.sub("", first))
            )
        ):
            yield (
                number,
                BadRow(f"the row has {len(cells)} cells and the header {width}. {QUOTING}"),
            )
        else:
            yield number, [_unguarded(cell) for cell in cells]


def _from_workbook(path: Path, columns: Columns) -> Rows:
    with worksheets(path) as sheets:
        fitting, start = [], None
        for title, rows in sheets:
            for number, cells in islice(rows, _TOP):
                start = start or [cell for cell in cells if cell]
                if columns.in_header(cells):
                    fitting.append((title, number, cells, rows))
                    break
        if not fitting:
            raise columns.not_found(path, start or "")
        title, number, header, rows = fitting[0]
        if others := [repr(other) for other, *_ in fitting[1:]]:
            warn(f"{path}: reading the worksheet {title!r}, and not {', '.join(others)}.")
        within_header = ((line, cells[: len(header)]) for line, cells in rows)
        yield from _named(within_header, header, columns.places(header, f"{path} line {number}"))


def _named(rows: _Cells, header: Sequence[str], places: dict[str, int]) -> Rows:
    keys = _keys(header)
    for line, cells in rows:
        if isinstance(cells, BadRow):
            yield line, cells
        elif any(map(str.strip, cells)) and _keys(cells) != keys:  # joined files repeat the header
            yield line, {name: cells[at] if at < len(cells) else "" for name, at in places.items()}
