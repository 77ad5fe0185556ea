"""The user's entity sheet: which names it gives to an entity, and which it takes away.

A row that the user wrote means all that it says. A row of an export means only what was edited,
which its `exported` cell lets us tell, however much the store has grown since.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.datasets.reviews import packed
from factloom.io.knowledge import ALIAS_SEPARATOR, split_aliases
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet
from factloom.store import names
from factloom.store import tables as t
from factloom.store.database import delete_with, insert, insert_one, upsert
from factloom.store.names import LONGEST_NAME, Name, Role
from factloom.text.cleaning import tidy
from factloom.text.document import Entity

EXPORTED = "exported"

_COLUMNS = Columns(("name",), ("id", "type", "aliases", "articles", EXPORTED))
_EXPORTED_ALIASES = 100  # so that a row fits a spreadsheet's cells


class Row(NamedTuple):
    entity: Entity
    has_aliases: bool  # whether the sheet has that column
    is_export: bool
    exported: Entity | None  # what the export said, if the row still has that cell
    sheet: str

    @property
    def names(self) -> set[str]:
        return {self.entity.name, *self.entity.aliases}


def as_row(record: dict[str, Any]) -> dict[str, Any]:
    """An entity's record as an exported sheet has it."""
    aliases = ALIAS_SEPARATOR.join(record["aliases"][:_EXPORTED_ALIASES])
    cells = [record["id"], record["name"], record["type"], aliases]
    return record | {"aliases": aliases, EXPORTED: packed(cells)}


def read_rows(path: Path) -> list[Row]:
    """A further row of one id adds names to it."""
    rows: dict[str, Row] = {}

    def parse(cells: dict[str, str], line: int) -> list[Row]:
        is_export = bool(cells.get("articles") or cells.get(EXPORTED))
        exported = _exported(cells[EXPORTED]) if cells.get(EXPORTED) else None
        key = cells.get("id") or (exported.id if exported else "")
        where = "" if is_export else f"{path} line {line}"
        entity = _entity(key, cells["name"], cells.get("type", ""), cells.get("aliases", ""), where)
        if not entity.name:
            raise BadRow("the name is empty. Fill it in, or remove the row.")
        if len(entity.id) > LONGEST_NAME + 20:
            raise BadRow(f"the id has over {LONGEST_NAME} characters. Shorten it.")
        if exported and tidy(exported.id) == entity.id:
            entity = entity._replace(id=exported.id)
        elif not exported and (first := rows.get(entity.id)):
            spelt = dict.fromkeys((*first.entity.aliases, entity.name, *entity.aliases))
            entity = first.entity._replace(
                aliases=tuple(spelt), type=first.entity.type or entity.type
            )
            exported, is_export = first.exported, first.is_export
        return [Row(entity, "aliases" in cells, is_export, exported, path.name)]

    for row in parse_rows(read_sheet(path, _COLUMNS), parse, path):
        rows[(row.exported or row.entity).id] = row
    return list(rows.values())


def _entity(key: str, name: str, entity_type: str, aliases: str, where: str = "") -> Entity:
    key, name, entity_type, aliases = (
        cell.replace("\0", " ") for cell in (key, name, entity_type, aliases)
    )
    spelt = tuple(split_aliases(aliases, where))
    return Entity(tidy(key) or tidy(name), tidy(name), tidy(entity_type), spelt)


def _exported(cell: str) -> Entity:
    try:
        key, name, entity_type, aliases = json.loads(cell)
        return _entity(key, name, entity_type, aliases)._replace(id=key)
    except (ValueError, TypeError, AttributeError):
        raise BadRow(f"the {EXPORTED} cell was changed. Restore it, or remove the row.") from None


def apply(db: Connection, rows: Sequence[Row]) -> set[str]:
    """Record what the rows say. Returns the entities whose mentions may have to move."""
    in_sheet, affected = {row.entity.id for row in rows}, set()
    deletions = []
    for row in rows:
        affected |= _follow_id(db, row)
        if edit := _Edit.of(db, row):
            affected |= edit.give_names(in_sheet)
            deletions.append(edit)
    for edit in deletions:  # last, since they add entities, whose ids must not be those of rows
        affected |= edit.delete_names()
    return affected


def _follow_id(db: Connection, row: Row) -> set[str]:
    """A row whose id was changed merges its entity into that one. Changing it back undoes that."""
    if not row.exported:
        return set()
    old, new, question = row.exported.id, row.entity.id, f"sheet {row.sheet}"
    earlier = (t.merges.c.entity == old) & (t.merges.c.question == question)
    others = set(db.scalars(sql.select(t.merges.c.other).where(earlier)))
    if others == {new} - {old} or not names.current(db, old):
        return set()
    db.execute(t.merges.delete().where(earlier))
    if new != old:
        insert_one(db, t.merges, question=question, entity=old, other=new, same=True)
        if not names.current(db, new):
            values = {"id": new, "name": row.entity.name, "type": row.entity.type, "listed": True}
            insert(db, t.entities, [values])
    return {old, new, *others}


class _Edit:
    """The difference between a row and what the store has for its entity."""

    def __init__(self, db: Connection, row: Row, stored: Any, base: Entity | None) -> None:
        self._db, self._row, self._stored, self._base = db, row, stored, base
        self._id = row.entity.id
        self._type = row.entity.type or (stored.type if stored else "")
        corrected = names.has_role(*names.FROM_SHEET, Role.DELETED)
        own = db.execute(t.names.select().where(t.names.c.found == self._id, corrected)).all()
        self._given = [each for each in own if each.role != Role.DELETED]
        self._deleted = [each for each in own if each.role == Role.DELETED]
        self._in_export = {base.name, *base.aliases} if base else set()
        self._is_renamed = not base or row.entity.name != base.name

    @classmethod
    def of(cls, db: Connection, row: Row) -> "_Edit | None":
        stored = db.execute(t.entities.select().where(t.entities.c.id == row.entity.id)).first()
        base = row.exported
        if row.is_export and not base and stored:  # then the names that it has are no edit
            known = names.spellings(db, stored.successor or stored.id) | {stored.name}
            name = row.entity.name if row.entity.name in known else stored.name
            aliases = tuple(alias for alias in row.entity.aliases if alias in known)
            base = Entity(stored.id, name, stored.type, aliases)
        is_gone = row.is_export and not stored  # its articles were removed after the export
        return (
            None if is_gone and (base or row.entity) == row.entity else cls(db, row, stored, base)
        )

    def _withdrawn(self) -> set[str]:
        """The names that sheets gave, and that the row takes back by leaving them out."""

        def is_withdrawn(given: Any) -> bool:
            if self._base:
                return given.sheet == self._row.sheet
            return given.role == Role.LISTED and self._row.has_aliases

        return {each.spelling for each in self._given if is_withdrawn(each)} - self._row.names

    def give_names(self, in_sheet: set[str]) -> set[str]:
        row, db = self._row, self._db
        roles = dict.fromkeys(row.names - self._in_export, Role.LISTED)
        roles |= {row.entity.name: Role.CHOSEN} if self._is_renamed else {}
        had = {(each.spelling, each.role) for each in self._given}
        new = {name: role for name, role in roles.items() if (name, role) not in had}
        restored = [
            each
            for each in self._deleted
            if each.spelling in roles or (each.spelling in row.names and each.sheet == row.sheet)
        ]
        values: dict[str, Any] = {}
        is_renamed_back = self._stored and self._stored.name in self._withdrawn()
        if self._is_renamed or is_renamed_back:
            values["name"] = row.entity.name
        if row.entity.type and not (self._base and self._base.type == row.entity.type):
            values["type"] = row.entity.type
        is_changed = any(getattr(self._stored, key, None) != values[key] for key in values)
        if new or is_changed:
            values["listed"] = True
            fresh = {"id": self._id, "name": row.entity.name, "type": self._type} | values
            adding = upsert(db, t.entities).values(fresh)
            db.execute(adding.on_conflict_do_update(index_elements=["id"], set_=values))
        delete_with(db, t.names.c.id, (each.id for each in restored))
        affected = self._bearers({*new, *(each.spelling for each in restored)})
        for name, role in new.items():
            self._take_from_earlier_sheets(name, role, in_sheet)
            spelt = Name(self._id, name, self._type)
            names.add_names(db, names.name_rows(self._id, spelt, role, row.sheet))
        return affected | {self._id} if new or restored or is_changed else set()

    def _take_from_earlier_sheets(self, name: str, role: Role, in_sheet: set[str]) -> None:
        """Another entity's own name stays its own when it becomes an alias, which is a merge."""
        roles = names.FROM_SHEET if role == Role.CHOSEN else [Role.LISTED]
        rivals = names.by_key(self._db, roles, names.sheet_keys(name, self._type)).values()
        for owner in {r.found for some in rivals for r in some if r.spelling == name} - in_sheet:
            self._withdraw(owner, name)

    def _withdraw(self, entity: str, name: str) -> None:
        own = t.names.c.found == entity, t.names.c.spelling == name
        from_sheet = names.has_role(*names.FROM_SHEET) | (t.names.c.sheet != "")
        self._db.execute(t.names.delete().where(*own, from_sheet))

    def delete_names(self) -> set[str]:
        """A deleted alias leaves the entity, and its mentions go with it."""
        dropped = set(self._base.aliases) if self._base and self._row.has_aliases else set()
        dropped = (dropped - self._row.names) | self._withdrawn()
        dropped -= {each.spelling for each in self._deleted}
        if not dropped or not (entity := names.current(self._db, self._id)):
            return set()
        affected = self._bearers(dropped) | {self._id}
        for name in sorted(dropped):
            self._withdraw(self._id, name)
            if name in names.spellings(self._db, entity) or self._merged(entity, name):
                shared: dict[str, Any] = {"entity": entity, "found": self._id, "spelling": name}
                shared |= {"role": int(Role.DELETED), "sheet": self._row.sheet}
                shared |= {"instead": self._entity_for(entity, name)}
                keys = sorted(names.sheet_keys(name, self._type))
                insert(self._db, t.names, [shared | {"key": key} for key in keys])
        return affected

    def _merged(self, entity: str, name: str) -> str | None:
        merged = t.entities.c.successor == entity, t.entities.c.name == name
        return self._db.scalar(sql.select(sql.func.min(t.entities.c.id)).where(*merged))

    def _entity_for(self, entity: str, name: str) -> str:
        """The entity that had the name before a merge, which is now undone, or else a new one."""
        if merged := self._merged(entity, name):
            self._db.execute(t.merges.delete().where(t.merges.c.entity == merged, t.merges.c.same))
            return merged
        return names.new_entity(self._db, name, entity, name=name, type=self._type)

    def _bearers(self, spellings: set[str]) -> set[str]:
        """The entities that go by any of the names, whatever their type."""
        keys = {
            names.key(name, kind) for name in spellings for kind in ("PER", "ORG", "LOC", "MISC")
        }
        rows = names.by_key(self._db, names.SPELLINGS, keys).values()
        return {entity for some in rows for row in some for entity in (row.entity, row.found)}
