"""Sheets with named columns, from CSV, TSV or XLSX. Every cell is text."""

import csv
import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from factloom.console import warn
from factloom.errors import InputError, shown
from factloom.files import open_text, replacing_file, text_lines
from factloom.io.rows import BadRow, Rows
from factloom.text.cleaning import nfc, visible

SUFFIXES = (".csv", ".tsv", ".xlsx")
QUOTING = "Put a cell that holds the separator or a quote in quotes, and double its own quotes."

_TOP = 30  # lines in which the header must stand
_MAX_CELL = 2**31 - 1  # a cell may hold a whole article
_MAX_UNPACKED = 50_000_000  # bytes of a workbook, or else so many times its packed size:
_MAX_PACKING = 100
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_WORD_GAPS = re.compile(r"[\s_.-]+")

_Cells = Iterable[tuple[int, Sequence[str] | BadRow]]
Places = dict[str, list[int]]  # where each column may stand in a row, the best place first


class _NoHeader(InputError):
    pass


class Columns(NamedTuple):
    """The columns that a reader wants. Their names match in any case."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    # Read where a column's own name is absent. `pub_date` also matches `pubDate` and `Pub date`.
    synonyms: Mapping[str, tuple[str, ...]] = {}
    captions: tuple[str, ...] = ()  # of the optional ones, those that a sheet may have twice

    def places(self, header: Iterable[object]) -> Places:
        keys = _keys(map(str, header))
        joined = [_WORD_GAPS.sub("", key) for key in keys]
        found = {}
        for name in (*self.required, *self.optional):
            others = [_WORD_GAPS.sub("", other) for other in self.synonyms.get(name, ())]
            if name in keys:
                found[name] = [keys.index(name)]
            elif places := [joined.index(other) for other in others if other in joined]:
                found[name] = places
        return found

    def in_header(self, header: Iterable[object]) -> bool:
        return set(self.required) <= self.places(header).keys()

    def checked_places(self, header: Sequence[str], where: str) -> Places:
        """`places`, after refusing a repeated name and pointing out a misspelt one."""
        keys, places = _keys(header), self.places(header)
        for name in (name for name in places if keys.count(name) > 1):
            if name not in self.captions:
                raise InputError(f"{where}: two columns are named {name!r}. Rename one.")
            warn(f"{where}: two columns are named {name!r}. Reading the first.")
        read = {keys[at] for each in places.values() for at in each}
        unread = [key for key in keys if key not in read]
        for name in self.optional:
            if name not in places and (close := get_close_matches(name, unread, n=1, cutoff=0.65)):
                warn(f"{where}: the column {close[0]!r} is not read. Did you mean {name!r}?")
        return places

    def not_found(self, path: Path, found: object) -> InputError:
        return _NoHeader(
            f"{path} has no header with {', '.join(map(repr, self.required))}: it starts with "
            f"{shown(found)}. Name or rename the columns so, in a row above the data."
        )


def by_column(values: Sequence[Any], places: Places) -> dict[str, Any]:
    """A row's value for each column: the first that is filled in, if it has several places."""
    return {
        name: next((values[at] for at in each if values[at] not in (None, "")), values[each[0]])
        for name, each in places.items()
    }


def read_sheet(path: Path, columns: Columns) -> Rows:
    """Each row under the header, as its line and its cells by column name."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot read {path} as a sheet. Save it as {', '.join(SUFFIXES)}.")
    if suffix == ".xlsx":
        return _from_workbook(path, columns)
    return _from_text(path, columns, "\t,;" if suffix == ".tsv" else ",;\t")


def has_header(path: Path, columns: Columns) -> bool:
    """Whether a file is a sheet with these columns. One that cannot be read raises InputError."""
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


def unpacked_size(path: Path) -> int:
    """The bytes in a ZIP archive, such as an Office file. `zipfile` never gives more than these."""
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _keys(cells: Iterable[str]) -> list[str]:
    return [nfc(visible(cell)).strip().lower() for cell in cells]


def _from_text(path: Path, columns: Columns, separators: str) -> Rows:
    csv.field_size_limit(_MAX_CELL)
    with open_text(path) as stream:
        top = list(islice(stream, _TOP))
        number, separator, header = _find_header(path, top, columns, separators)
        places = columns.checked_places(header, f"{path} line {number}")
        below = chain(top[number:], stream)
        if separator == "\t" and _is_one_row_a_line(path, number, len(header)):
            rows: _Cells = (
                (line, [_unguarded(unquoted(cell.strip())) for cell in text.split("\t")])
                for line, text in enumerate(below, start=number + 1)
            )
        else:
            rows = _csv_rows(path, below, number, separator, len(header))
        yield from _named(rows, header, places)


def _find_header(
    path: Path, top: list[str], columns: Columns, separators: str
) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its cells."""
    for number, line in enumerate(top, start=1):
        for separator in separators:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if columns.in_header(header):
                return number, separator, header
    raise columns.not_found(path, next(filter(None, map(str.strip, top)), ""))


def _is_one_row_a_line(path: Path, header_line: int, width: int) -> bool:
    """Whether a TSV file needs no quoting. Most have none, and their quotes are the text's own."""
    lines = (line for _, line in islice(text_lines(path), header_line, None) if line.strip())
    return width > 1 and path.is_file() and all(line.count("\t") == width - 1 for line in lines)


def _csv_rows(
    path: Path, lines: Iterable[str], header_line: int, separator: str, width: int
) -> _Cells:
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            # Even an empty cell past the header's may mean that a name was cut at its comma.
            telling = cells if separator == "," else cells[width:]
            if len(cells) > width and any(map(str.strip, telling)):
                problem = f"the row has {len(cells)} cells and the header {width}. {QUOTING}"
                yield line, BadRow(problem)
            else:
                yield line, [_unguarded(cell) for cell in cells]
            line = header_line + reader.line_num + 1
    except csv.Error:
        problem = "a cell opens with a quote and does not end with one."
        raise InputError(f"{path} line {line}: {problem} {QUOTING}") from None


def _from_workbook(path: Path, columns: Columns) -> Rows:
    with closing(_open_workbook(path)) as book:
        fitting, start = [], None
        for sheet in book.worksheets:
            rows = _worksheet_rows(path, sheet)
            for number, cells in islice(rows, _TOP):
                start = start or [cell for cell in cells if cell]
                if columns.in_header(cells):
                    fitting.append((sheet.title, number, cells, rows))
                    break
        if not fitting:
            raise columns.not_found(path, start or "")
        title, number, header, rows = fitting[0]
        if others := [repr(other) for other, *_ in fitting[1:]]:
            warn(f"{path}: reading the worksheet {title!r}, and not {', '.join(others)}.")
        places = columns.checked_places(header, f"{path} line {number}")
        yield from _named(((line, cells[: len(header)]) for line, cells in rows), header, places)


def _named(rows: _Cells, header: Sequence[str], places: Places) -> Rows:
    keys = _keys(header)
    for line, cells in rows:
        if isinstance(cells, BadRow):
            yield line, cells
        elif any(map(str.strip, cells)) and not _is_header(cells, keys):
            yield line, by_column([*cells, *[""] * (len(keys) - len(cells))], places)


def _is_header(cells: Sequence[str], keys: list[str]) -> bool:
    """Files that were joined repeat their header."""
    return _keys(cells[:1]) == keys[:1] and _keys(cells) == keys


def _open_workbook(path: Path) -> Any:
    from openpyxl import load_workbook

    try:
        size = unpacked_size(path)
        if size <= max(_MAX_UNPACKED, _MAX_PACKING * path.stat().st_size):
            with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
                return load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ParseError, ValueError):
        raise _unreadable(path) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None
    raise InputError(
        f"{path} unpacks to {size // 10**6:,} MB, over {_MAX_PACKING} times its size. "
        "Save it as CSV."
    )


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path} is not a whole XLSX workbook. Save it again, with no password.")


def _worksheet_rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs record a size that hides rows
    try:
        for number, row in enumerate(sheet.iter_rows(), start=1):
            yield number, [_cell_text(cell) for cell in row]
    except (BadZipFile, ParseError):
        raise _unreadable(path) from None


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # such as #REF!
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and value == int(value):
        shown_digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(shown_digits)
    return str(value)
