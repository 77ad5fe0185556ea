"""JSON records: one a line, in an array, or pretty-printed one after another."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from factloom.errors import InputError, shown
from factloom.files import text_lines
from factloom.io.rows import BadRow

_SPACE = re.compile(r"\s*")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_decode = json.JSONDecoder().raw_decode
_validate = json.JSONDecoder(object_pairs_hook=lambda _: None).raw_decode  # keeps no record


def json_records(
    path: Path, lines: Iterable[tuple[int, str]] | None = None
) -> Iterator[tuple[int, Any]]:
    """Each record with the line where it starts. `lines` are the file's, if it is open already.

    JSON Lines is streamed, and a broken line is yielded as a BadRow. In any other layout nothing
    shows where a broken record ends, so it raises InputError.
    """
    rest = iter(text_lines(path) if lines is None else lines)
    top = list(islice((row for row in rest if row[1].strip()), 1))
    top += islice(rest, 2)
    if not top:
        return
    if _is_json_lines([line for _, line in top]):
        yield from ((number, _record(line)) for number, line in chain(top, rest) if line.strip())
        return
    text = "\n" * (top[0][0] - 1) + "\n".join(line for _, line in chain(top, rest))
    line, counted = 1, 0
    try:
        for start, record in _records_in(text):
            line, counted = line + text.count("\n", counted, start), start
            yield line, record
    except (ValueError, RecursionError) as error:
        place = f"{path} line {getattr(error, 'lineno', line)}"
        raise InputError(f"{place}: the file {_problem(error)}") from None


def _is_json_lines(top: list[str]) -> bool:
    """Whether the first record ends on its line or, as it may be cut short, the next two do."""
    first, *others = (line.strip() for line in top)
    if first.startswith("["):
        return False
    try:
        _validate(first)
    except (ValueError, RecursionError) as error:
        if getattr(error, "pos", 0) == len(first):
            return bool(others) and all(isinstance(_record(line), dict) for line in others)
    return True


def _record(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        return BadRow(f"this record {_problem(error)}")


def _records_in(text: str) -> Iterator[tuple[int, Any]]:
    """Each value of a text, or each item of those that are arrays, with its offset."""
    at = _after(_SPACE, text, 0)
    while at < len(text):
        is_array = text[at] == "["
        _, end = _validate(text, at)
        at = _after(_SPACE, text, at + is_array)
        while at < end - is_array:
            record, stop = _decode(text, at)
            yield at, record
            at = _after(_BETWEEN_ITEMS, text, stop)
        at = _after(_SPACE, text, end)


def _after(gap: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := gap.match(text, at)) else at


def _problem(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "is nested too deeply or holds a number that is too long. Correct it."
    rest = error.doc[error.pos : error.pos + 30].partition("\n")[0]
    if not rest:
        return "is not valid JSON: it is cut short. Complete it."
    if rest.startswith("'"):
        return "is not valid JSON: it has single quotes. Write it with json.dumps, not with str."
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"is not valid JSON ({reason} at column {error.colno}: {shown(rest)}). Correct it."
