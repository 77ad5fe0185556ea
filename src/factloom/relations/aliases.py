"""Other words for each relation, from a sheet or from its name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from factloom.console import warn
from factloom.errors import nearest
from factloom.io import fields
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet

_COLUMNS = Columns(("relation", "alias"))


def aliases_of(relations: Sequence[str], sheet: str | None) -> dict[str, list[str]]:
    listed = read_aliases(sheet)
    for name in sorted(listed.keys() - {*relations}):
        warn(f"{sheet}: no training row has the relation {name!r}. {nearest(name, relations)}")
    return {name: listed.get(name, [in_words(name)]) for name in relations}


def read_aliases(sheet: str | None) -> dict[str, list[str]]:
    aliases = defaultdict(list)
    if sheet:
        for name, alias in parse_rows(read_sheet(Path(sheet), _COLUMNS), _pair, Path(sheet)):
            aliases[name].append(alias)
    return aliases


def _pair(row: dict[str, str], line: int) -> list[list[str]]:
    cells = [fields.tidy(fields.string(row[name], name)) for name in _COLUMNS.required]
    if not all(cells):
        raise BadRow("a cell is empty. Give a relation and one alias, such as `born in`.")
    return [cells]


def in_words(relation: str) -> str:
    """`place of birth` for /people/person/place_of_birth, and `birth place` for dbo:birthPlace."""
    last = re.split("[/:#]", relation.strip("/"))[-1]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", last).lower()
