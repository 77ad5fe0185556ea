"""Descriptions of relations: reading them from a sheet, and filling in their wordings."""

from collections.abc import Sequence
from pathlib import Path

from factloom.errors import InputError
from factloom.io import fields
from factloom.io.fields import doubt_relations
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet
from factloom.settings.relations import BLANK, Description
from factloom.settings.section import parse
from factloom.text.names import kind_of

_COLUMNS = Columns(
    ("relation", "wording"),
    ("head_type", "tail_type"),
    {"head_type": ("head type",), "tail_type": ("tail type",)},
)


def read_descriptions(path: Path) -> list[Description]:
    def described(row: dict[str, str], line: int) -> list[Description]:
        cells = {name: fields.tidy(fields.string(cell, name)) for name, cell in row.items()}
        types = {
            key: starters_type(cells[key]) or cells[key]
            for key in _COLUMNS.optional
            if key in cells
        }
        try:
            return [parse(Description, cells | types, "")]
        except InputError as error:
            raise BadRow(str(error).splitlines()[0].removeprefix(": ")) from None

    descriptions = list(dict.fromkeys(parse_rows(read_sheet(path, _COLUMNS), described, path)))
    doubt_relations(path, (each.relation for each in descriptions))
    return descriptions


def mirrored(descriptions: Sequence[Description]) -> frozenset[str]:
    """The symmetric relations, which have one wording both ways round."""
    wordings = {(each.relation, each.wording) for each in descriptions}
    return frozenset(r for r, text in wordings if (r, filled(text, "{tail}", "{head}")) in wordings)


def filled(wording: str, head: str, tail: str) -> str:
    return BLANK.sub(lambda blank: head if blank[1] == "head" else tail, wording)


def fits(found: str, wanted: str) -> bool:
    """An entity with no type, or with one that we do not know, may be anything."""
    return not wanted or starters_type(found) in ("", wanted)


def starters_type(entity_type: str) -> str:
    """The starter's name for a type, or nothing if it has none."""
    name, kind = entity_type.upper(), kind_of(entity_type)
    if kind == "VALUE":
        return "TIME" if name in ("TIME", "DATE") else "NUM"
    return "" if kind == "MISC" != name else kind
