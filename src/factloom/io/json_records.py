"""JSON records, streamed: one a line, pretty-printed one after another, or in an array."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from factloom.files import text_lines
from factloom.io.fields import MAX_TEXT, shown
from factloom.io.rows import BadRow

REST_UNREAD = "The rest of the file was not read."

_CHUNK = 16_384  # characters read ahead
_NOT_SPACE = re.compile(r"\S")
_decode = json.JSONDecoder().raw_decode


def json_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record of a file with the line where it starts."""
    return scan(text_lines(path))


def scan(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    """A broken record is yielded as a BadRow, and reading goes on."""
    cursor = _Cursor(lines)
    in_arrays = cursor.peek() == "["
    while first := cursor.peek():
        if in_arrays and first == "[":
            try:
                yield from _array_items(cursor)
            except BadRow as bad:
                yield cursor.line, BadRow(f"{bad} {REST_UNREAD}")
                return
        else:
            yield cursor.line, _record(cursor)


class _Cursor:
    """A place in a file, of which only some whole lines are in memory."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = iter(lines)
        self._text = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """Move to the next character that is not a space and return it; "" at the file's end."""
        while not (match := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_more():
                return ""
        self._move(match.start())
        return match[0]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def take_line(self) -> str:
        start = self._at
        self._move(self._text.index("\n", start))
        return self._text[start : self._at]

    def take_value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) or not self._read_more():
                    raise BadRow(self._explain(error)) from None
            except (RecursionError, ValueError):
                raise BadRow(
                    "this record is nested too deeply or holds a number that is too long. "
                    "Correct or remove it."
                ) from None
            else:
                self._move(end)
                return value

    def indent(self) -> int:
        return self._at - self._text.rfind("\n", 0, self._at) - 1

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        # Doubling keeps the repeated attempts at one long record linear in its length.
        start = self._at - self.indent()
        parts = [self._text[start:]]
        wanted = max(_CHUNK, len(parts[0]))
        for _, line in self._lines:
            parts.append(line + "\n")
            wanted -= len(line) + 1
            if wanted <= 0:
                break
        if len(parts) > 1:
            self._text, self._at = "".join(parts), self._at - start
        return len(parts) > 1

    def _explain(self, error: json.JSONDecodeError) -> str:
        rest = self._text[error.pos : error.pos + 30].partition("\n")[0]
        if not rest:
            return "this record is not valid JSON: it is cut short. Complete or remove it."
        line = self.line + self._text.count("\n", self._at, error.pos)
        place = f"line {line}, " * (line != self.line) + f"column {error.colno}"
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        return (
            f"this record is not valid JSON ({reason} at {place}: {shown(rest)}). "
            "Correct or remove it."
        )


def _record(cursor: _Cursor) -> Any:
    try:
        return cursor.take_value()
    except BadRow as bad:
        indent, line = cursor.indent(), cursor.take_line()
        if line.strip() != "{":
            return _python_literal(line) or bad
        while (first := cursor.peek()) and (first != "{" or cursor.indent() > indent):
            cursor.take_line()  # the rest of a pretty-printed record
        return bad


def _python_literal(line: str) -> dict[Any, Any] | None:
    """Some toolkits write `str(row)` where JSON was meant."""
    if len(line) > 2 * MAX_TEXT:  # Python's parser needs hundreds of bytes a character
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as "\\d"
            value = ast.literal_eval(line)
    except (SyntaxError, ValueError, TypeError, OverflowError, MemoryError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _array_items(cursor: _Cursor) -> Iterator[tuple[int, Any]]:
    cursor.take("[")
    while not cursor.take("]"):
        if not cursor.peek():
            problem = 'the file ends before the "]" of its JSON array. Save it again, whole.'
            yield cursor.line - 1, BadRow(problem)
            return
        yield cursor.line, cursor.take_value()
        if not cursor.take(",") and (found := cursor.peek()) not in ("]", ""):
            raise BadRow(f'the JSON array has {found!r} after a record. Put "," or "]" there.')
