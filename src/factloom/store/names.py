"""The names of the store's entities, and where the user's corrections put each name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import delete_with, digest, insert, rows_with, upsert
from factloom.text.names import key_of, kind_of, merit, short_forms, words_of
from factloom.text.places import Country, country_named

LONGEST_NAME = 300  # characters; PostgreSQL cannot index much more
BY_RULES = "rules"  # the question of a merge that no person asked for


class Role(IntEnum):
    """How the store came by a name. The numbers are stored."""

    LISTED = 0  # an alias in the user's sheet
    NAME = 1  # an article's name for the entity, which is enough to know it by
    ALIAS = 2  # an article's name for it, which may mean something else in another article
    SHORT = 3  # a short form that an article might use
    CHOSEN = 4  # the name in the user's sheet
    DELETED = 5  # an alias that the user deleted from the entity
    VALUE = 6  # a number or a date


FROM_SHEET = (Role.LISTED, Role.CHOSEN)
SPELLINGS = (*FROM_SHEET, Role.NAME, Role.ALIAS)

WITH_ENTITY = sql.select(t.names, *t.entities.c["name", "type", "qualifier", "listed"]).join(
    t.entities
)


class Name(NamedTuple):
    """A name, and the entity to which automatic linking gave it."""

    found: str
    name: str
    type: str


def key(name: str, entity_type: str) -> str:
    return key_of(name, entity_type)[:LONGEST_NAME]


def country_of(name: str, entity_type: str) -> Country | None:
    return country_named(name) if kind_of(entity_type) == "LOC" else None


def sheet_keys(name: str, entity_type: str) -> set[str]:
    """A sheet's type need not be the model's, so both also go by the plainest key."""
    return {key(name, entity_type), key(name, "MISC")}


def types_agree(first: str, second: str) -> bool:
    return len({kind_of(first), kind_of(second)} - {"", "MISC"}) < 2


def has_role(*roles: Role) -> Any:
    """A condition for a query by entity. The sum keeps SQLite from using the index on roles."""
    return (t.names.c.role + 0).in_(list(map(int, roles)))


def by_key(db: Connection, roles: Sequence[Role], keys: Iterable[str]) -> dict[str, list[Any]]:
    """The rows of `names` under each key, each with its entity's name, type and qualifier."""
    query, found = WITH_ENTITY.where(t.names.c.role.in_(list(map(int, roles)))), defaultdict(list)
    for row in rows_with(db, query, t.names.c.key, keys):
        found[row.key].append(row)
    return found


def spellings(db: Connection, entity: str) -> set[str]:
    query = sql.select(t.names.c.spelling).where(t.names.c.entity == entity, has_role(*SPELLINGS))
    return set(db.scalars(query))


def current(db: Connection, entity: str) -> str | None:
    """The id, or that of the entity into which it was merged. None if there is no such entity."""
    row = db.execute(t.entities.select().where(t.entities.c.id == entity)).first()
    return (row.successor or row.id) if row else None


def new_entity(db: Connection, wanted_id: str, salt: str, **values: Any) -> str:
    """Add an entity and return its id, which has a suffix if another entity has the wanted one."""
    chosen = wanted_id = wanted_id[:LONGEST_NAME]
    while current(db, chosen):
        chosen = f"{wanted_id} ({digest(chosen, salt)[:6]})"
    db.execute(t.entities.insert(), {"id": chosen, "listed": False} | values)
    return chosen


class Corrections:
    """What the user's sheets say of some names, each given with its type."""

    def __init__(self, db: Connection, names: Iterable[tuple[str, str]]) -> None:
        keys = (each for pair in names for each in sheet_keys(*pair))
        self._db, self._rows = db, by_key(db, (*FROM_SHEET, Role.DELETED), keys)

    def _about(self, name: str, entity_type: str) -> list[Any]:
        return [row for each in sorted(sheet_keys(name, entity_type)) for row in self._rows[each]]

    def claims(self, name: str, entity_type: str) -> list[Any]:
        """The sheets' rows that have this name. The very spelling counts most, then the type."""
        rows = [row for row in self._about(name, entity_type) if row.role != Role.DELETED]
        rows = [row for row in rows if row.spelling == name] or rows
        return [row for row in rows if types_agree(row.type, entity_type)] or rows

    def claimants(self, name: str, entity_type: str) -> set[str]:
        return {row.entity for row in self.claims(name, entity_type)}

    def entities(self, names: Sequence[Name]) -> list[str]:
        """The entity that each name belongs to, after the user's merges and splits."""
        merged = sql.select(*t.entities.c["id", "successor"]).where(
            (t.entities.c.successor + "").is_not(None)
        )
        successors = dict(rows_with(self._db, merged, t.entities.c.id, (n.found for n in names)))
        return [self._entity(successors.get(name.found, name.found), name) for name in names]

    def _entity(self, entity: str, name: Name) -> str:
        for row in self._about(name.name, name.type):
            if row.role == Role.DELETED and row.entity == entity and _is_deleted(name, row):
                entity = current(self._db, row.instead) or entity
        claimants = self.claimants(name.name, name.type)
        return claimants.pop() if len(claimants) == 1 else entity


def _is_deleted(name: Name, row: Any) -> bool:
    """Other spellings leave with a deleted alias, unless they also spell the entity's own name."""
    return name.name == row.spelling or row.key not in sheet_keys(row.name, row.type)


def forms_of(name: str, entity_type: str) -> set[str]:
    """The keys of a name's short forms. A description, such as "Oslo police", has no acronym."""
    is_proper = not any(word.islower() and len(word) > 3 for word in name.split())
    forms = short_forms(name[:LONGEST_NAME], entity_type)
    return {form for form in forms if is_proper or not form.isupper()}


def name_rows(entity: str, name: Name, role: Role, sheet: str = "") -> list[dict[str, Any]]:
    """The rows of `names` for one spelling and for its short forms."""
    keys = sheet_keys(*name[1:]) if role in FROM_SHEET else {key(*name[1:])}
    roles = dict.fromkeys(forms_of(*name[1:]), Role.SHORT) | dict.fromkeys(keys, role)
    shared = {"entity": entity, "found": name.found, "spelling": name.name, "sheet": sheet}
    return [shared | {"key": each, "role": int(roles[each])} for each in sorted(roles)]


def add_names(db: Connection, rows: list[dict[str, Any]]) -> None:
    insert(db, t.names, rows)
    _add_words(db, {(row["entity"], row["spelling"]) for row in rows})


def _add_words(db: Connection, spelt: Iterable[tuple[str, str]]) -> None:
    pairs = {(word, entity) for entity, name in spelt for word in words_of(name[:LONGEST_NAME])}
    if rows := [{"word": word, "entity": entity} for word, entity in sorted(pairs)]:
        db.execute(upsert(db, t.words).on_conflict_do_nothing(), rows)


def index_words(db: Connection, entities: set[str]) -> None:
    """Rebuild the search index of entities that have lost or gained names."""
    delete_with(db, t.words.c.entity, entities)
    spelt = sql.select(*t.names.c["entity", "spelling"]).where(has_role(*SPELLINGS))
    _add_words(db, rows_with(db, spelt, t.names.c.entity, entities))


def forget(db: Connection, lost: dict[str, set[str]]) -> None:
    """Drop the spellings that no article gives any longer. `lost` has each entity's candidates."""
    for entity, unused in lost.items():
        own = sql.select(*t.mentions.c["name", "aliases"]).where(t.mentions.c.found == entity)
        with db.execute(own) as mentions:
            for name, aliases in mentions:
                if not (unused := unused - {name, *aliases}):
                    break
        if unused:
            _drop_spellings(db, entity, unused)


def _drop_spellings(db: Connection, entity: str, unused: set[str]) -> None:
    rows = db.execute(t.names.select().where(t.names.c.found == entity)).all()
    if not rows:  # the entity has gone too
        return
    unused = unused - {row.spelling for row in rows if row.role in FROM_SHEET}
    gone = [row for row in rows if row.spelling in unused and row.role != Role.DELETED]
    left = [row for row in rows if row.spelling not in unused and row.role in SPELLINGS]
    if not left:  # an answer keeps the entity, and a later article must be able to find it
        return
    delete_with(db, t.names.c.id, (row.id for row in gone))
    index_words(db, {row.entity for row in gone})
    this = t.entities.c.id == entity
    shown = db.execute(t.entities.select().where(this)).one()
    if shown.name in unused and not country_of(shown.name, shown.type):
        kind = kind_of(shown.type)
        best = max(left, key=lambda row: (len(row.key.split()), merit(row.spelling, kind)))
        db.execute(t.entities.update().where(this).values(name=best.spelling))
    full_names = {row.key for row in gone if row.role == Role.NAME}
    heirs = [row.id for row in left if row.key in full_names and row.role == Role.ALIAS]
    db.execute(t.names.update().where(t.names.c.id.in_(heirs)).values(role=int(Role.NAME)))


def drop_unused(db: Connection, entities: Iterable[str]) -> int:
    """Delete those that no article, fact or correction names. Returns how many were entities."""
    entities, this = set(entities), t.entities.c.id
    entities |= _end_merges_by_rules(db, entities)
    users = (
        *t.mentions.c["entity", "found"],
        *t.facts.c["head", "tail"],
        t.entities.alias().c.successor,
        t.merges.c.entity,
    )
    unused = sql.select(this, t.entities.c.is_value).where(
        ~t.entities.c.listed,
        (t.entities.c.successor + "").is_(None),
        *(~sql.exists().where(column == this) for column in users),
        ~sql.exists().where(t.names.c.entity == this, t.names.c.found != this),
        this.not_in(sql.select(t.merges.c.other)),
        this.not_in(sql.select(t.names.c.instead).where(t.names.c.role == int(Role.DELETED))),
    )
    rows = rows_with(db, unused, this, entities)
    for column in (t.words.c.entity, t.names.c.found, this):
        delete_with(db, column, (row.id for row in rows))
    return sum(not row.is_value for row in rows)


def _end_merges_by_rules(db: Connection, entities: set[str]) -> set[str]:
    """Free each entity that the rules merged and nothing now names. Returns their successors."""
    merge, this = t.merges.c, t.entities.c.id
    ended = sql.select(merge.entity, merge.other).where(
        merge.question == BY_RULES,
        merge.entity.not_in(sql.select(t.merges.alias().c.other)),
        ~sql.exists().where(t.mentions.c.found == merge.entity),
        ~sql.exists().where(
            (t.answers.c.head == merge.entity) | (t.answers.c.tail == merge.entity)
        ),
        ~sql.exists().where(this == merge.entity, t.entities.c.listed),
    )
    pairs = dict(rows_with(db, ended, merge.entity, entities))
    delete_with(db, merge.entity, pairs)
    delete_with(db, t.names.c.found, pairs)
    for entity in pairs:
        db.execute(t.entities.update().where(this == entity).values(successor=None))
    index_words(db, set(pairs.values()))
    return set(pairs.values())
