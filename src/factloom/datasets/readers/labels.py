"""Label maps (rel2id): a JSON object, or lines of a name and its id."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from factloom.files import text_lines
from factloom.io import fields
from factloom.io.fields import shown
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, parse_rows

_LAYOUT = 'Write a JSON object such as {"NA": 0}, or a name, a space and its id on each line.'


def read_label_map(path: Path) -> list[str]:
    """The labels in the order of their ids, with NA under its canonical name."""
    ids: dict[str, int] = {}
    names: dict[int, str] = {}

    def add(entry: tuple[Any, Any], line: int) -> list[tuple[int, str]]:
        name = fields.label(entry[0], "a label")
        number = fields.integer(entry[1], f"the id of {shown(name)}")
        if name in ids:
            raise BadRow(f"{shown(entry[0])} repeats the label {shown(name)}. Keep only one.")
        if number in names:
            both = f"{shown(names[number])} and {shown(name)}"
            raise BadRow(f"{both} both have the id {number}. Give each its own.")
        ids[name], names[number] = number, name
        return [(number, name)]

    return [name for _, name in sorted(parse_rows(_entries(path), add, path))]


def _entries(path: Path) -> Iterator[tuple[int, Any]]:
    """Each name and id with its line; all those of a JSON object have the line where it opens."""
    lines = list(text_lines(path))
    written = [(number, line.strip()) for number, line in lines if line.strip()]
    if written and written[0][1].startswith(("{", "[")):
        for number, value in json_records(path, lines):
            if isinstance(value, dict):
                yield from ((number, entry) for entry in value.items())
            elif isinstance(value, BadRow):
                yield number, value
            else:
                yield number, BadRow(f"{shown(value)} is not a label map. {_LAYOUT}")
        return
    for number, line in written:
        *name, last = line.rsplit(maxsplit=1)
        if name and last.isdecimal() and len(last) < 19:
            yield number, (name[0], int(last))
        else:
            yield number, BadRow(f"{shown(line)} is not a name and an id. {_LAYOUT}")
