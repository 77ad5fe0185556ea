"""Sheets with named columns, from CSV, TSV or XLSX. Every cell is text."""

import csv
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from factloom.console import warn
from factloom.corpus.readers.fields import shown
from factloom.corpus.readers.rows import BadRow, Rows
from factloom.corpus.text.workbooks import worksheets
from factloom.errors import InputError
from factloom.files import replacing_file, text_lines

SUFFIXES = (".csv", ".tsv", ".xlsx")

_TOP = 30  # lines in which the header must stand
_MAX_CELL = 2**31 - 1  # a cell may hold a whole article
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_QUOTING = "Put a cell that holds the separator or a quote in quotes, and double its own quotes."

_Cells = Iterable[tuple[int, Sequence[str]]]


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def in_header(self, cells: Sequence[str]) -> bool:
        return set(self.required) <= set(_keys(cells))

    def places(self, header: Sequence[str], where: str) -> dict[str, int]:
        keys = _keys(header)
        present = [name for name in (*self.required, *self.optional) if name in keys]
        if twice := [name for name in present if keys.count(name) > 1]:
            raise InputError(f"{where}: two columns are named {twice[0]!r}. Rename one.")
        for name in self.optional:
            unread = [key for key in keys if key not in present]
            if name not in keys and (close := get_close_matches(name, unread, n=1, cutoff=0.65)):
                warn(f"{where}: the column {close[0]!r} is not read. Did you mean {name!r}?")
        return {name: keys.index(name) for name in present}

    def not_found(self, path: Path, found: object) -> InputError:
        return InputError(
            f"{path} has no header with {', '.join(map(repr, self.required))}: it starts with "
            f"{shown(found)}. Name the columns in a row above the data."
        )


def read_sheet(path: Path, columns: Columns) -> Rows:
    """Each row under the header, as its line and its cells by column name."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot read {path} as a sheet. Save it as {', '.join(SUFFIXES)}.")
    if suffix == ".xlsx":
        return _from_workbook(path, columns)
    return _from_text(path, columns, "\t,;" if suffix == ".tsv" else ",;\t")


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


def _keys(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _from_text(path: Path, columns: Columns, separators: str) -> Rows:
    csv.field_size_limit(_MAX_CELL)
    lines = text_lines(path)
    top = list(islice(lines, _TOP))
    for number, line in top:
        for separator in separators:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if columns.in_header(header):
                cells = _split(path, chain(top[number:], lines), number, separator)
                return _named(cells, header, columns.places(header, f"{path} line {number}"))
    raise columns.not_found(path, next((line for _, line in top if line.strip()), ""))


def _split(path: Path, lines: Iterable[tuple[int, str]], above: int, separator: str) -> _Cells:
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader = csv.reader(
        (line + "\n" for _, line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = above + 1
    try:
        for cells in reader:
            yield number, [_unguarded(cell) for cell in cells]
            number = above + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path} line {number}: a cell opens with a quote and does not end with one. {_QUOTING}"
        ) from None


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
        if not any(map(str.strip, cells)) or _keys(cells) == keys:  # joined files repeat the header
            continue
        if any(map(str.strip, cells[len(header) :])):
            problem = f"the row has {len(cells)} cells and the header {len(header)}."
            yield line, BadRow(f"{problem} {_QUOTING}")
        else:
            yield line, {name: cells[at] if at < len(cells) else "" for name, at in places.items()}
