"""The cells of an XLSX workbook, as text."""

import datetime
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from factloom.errors import InputError

_Rows = Iterator[tuple[int, list[str]]]


@contextmanager
def worksheets(path: Path) -> Iterator[list[tuple[str, _Rows]]]:
    """The title and the numbered rows of each worksheet."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ParseError, ValueError):
        raise _unreadable(path) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None
    with closing(book):
        yield [(sheet.title, _rows(path, sheet)) for sheet in book.worksheets]


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path} is not a whole XLSX workbook. Save it again, with no password.")


def _rows(path: Path, sheet: Any) -> _Rows:
    sheet.reset_dimensions()  # some programs record a size that hides rows
    try:
        for number, row in enumerate(sheet.iter_rows(), start=1):
            yield number, [_text(cell) for cell in row]
    except (BadZipFile, ParseError):
        raise _unreadable(path) from None


def _text(cell: Any) -> str:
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
