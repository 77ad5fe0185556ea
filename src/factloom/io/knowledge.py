"""What the user knows already: a sheet of entities and a sheet of facts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from factloom.console import warn
from factloom.io import fields
from factloom.io.fields import NA, doubt_relations, shown, tidy
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet
from factloom.text.document import Entity
from factloom.text.matching import plain
from factloom.text.tally import Tally

ALIAS_SEPARATOR = "|"

_ENTITIES = Columns(("name",), ("id", "type", "aliases"))
_FACTS = Columns(("head", "relation", "tail"))

Facts = dict[tuple[str, str], tuple[str, ...]]  # the relations of each (head id, tail id), or NA


class Knowledge(NamedTuple):
    entities: dict[str, Entity]  # by id: those of the entity sheet, and those that facts name
    facts: Facts


def read_knowledge(facts: Path | None, entities: Path | None) -> Knowledge:
    listed = _read_entities(entities) if entities else {}
    directory = _Directory(listed.values())
    known = _read_facts(facts, directory) if facts else {}
    if entities and directory.unlisted:
        warn(
            f"{facts} names entities that {entities} lacks: {Tally(directory.unlisted)}. "
            "Each is looked for as it is written."
        )
    return Knowledge(listed | {name: Entity(name, name) for name in directory.unlisted}, known)


def split_aliases(cell: str, where: str = "") -> list[str]:
    """The names in a cell: between bars, or else between semicolons or on lines of their own.

    A comma is part of many names, so it separates none. With `where`, it gets a warning.
    """
    parts = cell.split(ALIAS_SEPARATOR) if ALIAS_SEPARATOR in cell else re.split("[;\n]", cell)
    if where and len(parts) == 1 and re.search(r",(?! ?\w{1,4}\.?$)", cell.strip()):
        warn(f"{where}: {shown(cell)} is read as one alias. Aliases are separated by |.")
    return list(dict.fromkeys(filter(None, map(tidy, parts))))


def _filled(row: dict[str, str], column: str) -> str:
    if not (value := tidy(fields.string(row[column], f"the {column}"))):
        raise BadRow(f"the {column} is empty. Fill it in, or remove the row.")
    return value


def _read_entities(path: Path) -> dict[str, Entity]:
    entities: dict[str, Entity] = {}

    def parse(row: dict[str, str], line: int) -> list[Entity]:
        name, kind = _filled(row, "name"), tidy(row.get("type", ""))
        key = tidy(row.get("id", "")) or name
        first = entities.get(key, Entity(key, name))  # a further row of an id adds names to it
        if kind and first.type and kind != first.type:
            raise BadRow(
                f"{shown(key)} has the type {shown(kind)} here and {shown(first.type)} above. "
                "Give it one type, or give two entities an id each."
            )
        names = (
            *first.aliases,
            name,
            *split_aliases(row.get("aliases", ""), f"{path} line {line}"),
        )
        aliases = tuple(alias for alias in dict.fromkeys(names) if alias not in ("", first.name))
        return [Entity(key, first.name, first.type or kind, aliases)]

    for entity in parse_rows(read_sheet(path, _ENTITIES), parse, path):
        entities[entity.id] = entity
    return entities


class _Directory:
    """Which entity a cell of the facts sheet means: by its id, or else name, or else alias."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        self._ids: set[str] = set()
        self._names: dict[str, list[str]] = defaultdict(list)
        self._aliases: dict[str, list[str]] = defaultdict(list)
        self.unlisted: dict[str, None] = {}
        for entity in entities:
            self._ids.add(entity.id)
            self._names[plain(entity.name)].append(entity.id)
            for alias in set(map(plain, entity.aliases)):
                self._aliases[alias].append(entity.id)

    def id_of(self, cell: str) -> str:
        if cell in self._ids:
            return cell
        owners = self._names.get(plain(cell)) or self._aliases.get(plain(cell))
        if not owners:
            owners = self._names[plain(cell)] = [cell]
            self.unlisted[cell] = None
        if len(owners) > 1:
            raise BadRow(f"{shown(cell)} names several entities: {shown(owners)}. Write one's id.")
        return owners[0]


def _read_facts(path: Path, directory: _Directory) -> Facts:
    def parse(row: dict[str, str], line: int) -> list[tuple[str, str, str]]:
        head, relation, tail = (_filled(row, column) for column in _FACTS.required)
        return [(directory.id_of(head), fields.label(relation, "relation"), directory.id_of(tail))]

    facts: Facts = {}
    circular = Tally()
    for head, relation, tail in parse_rows(read_sheet(path, _FACTS), parse, path):
        if head == tail:
            circular.add(f"{head} {relation} {tail}")
        else:
            relations = {*facts.get((head, tail), ()), relation} - {NA}
            facts[head, tail] = tuple(sorted(relations)) or (NA,)
    if circular:
        warn(f"{path}: left out facts whose head is their tail: {circular}.")
    doubt_relations(path, (name for names in facts.values() for name in names))
    return facts
