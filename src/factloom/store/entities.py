"""Which of the store's entities each name in an article means. In doubt, a new one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.io.knowledge import Entity
from factloom.store import tables as t
from factloom.store.database import chunks, insert, upsert
from factloom.store.findings import LONGEST_NAME, digest
from factloom.text.names import (
    acronym_in,
    is_couple,
    key_of,
    kind_of,
    merit,
    short_forms,
    words_of,
)

_CONTEXT, _RECENT = 10, 10  # an article's first entities, and the latest articles of each


class Role(IntEnum):
    LISTED = 0  # in the user's sheet
    NAME = 1  # enough to know the entity by
    ALIAS = 2  # an article has called it so
    SHORT = 3  # an article might


_NAMED = sql.select(t.names, *t.entities.c["name", "type", "listed"]).join(t.entities)


def key(name: str, entity_type: str) -> str:
    return key_of(name, entity_type)[:LONGEST_NAME]


def named(db: Connection, role: Role, keys: Iterable[str]) -> dict[str, list[Any]]:
    """The rows of `names` under each key, each with its entity's name and type."""
    found = defaultdict(list)
    for some in chunks(sorted(set(keys))):
        query = _NAMED.where(t.names.c.role == int(role), t.names.c.key.in_(some))
        for row in db.execute(query):
            found[row.key].append(row)
    return found


def listed_keys(name: str, entity_type: str) -> set[str]:
    """The sheet's type need not be the model's, so both also go by the plainest key."""
    return {key(name, entity_type), key(name, "MISC")}


def listed_as(name: str, entity_type: str, listed: dict[str, list[Any]]) -> set[str]:
    """The entities that the sheet gives this name. The very spelling counts most."""
    rows = [row for each in listed_keys(name, entity_type) for row in listed[each]]
    rows = [row for row in rows if row.spelling == name] or rows
    return {row.entity for row in [row for row in rows if _agree(row.type, entity_type)] or rows}


def resolve(db: Connection, article: Any, found: Sequence[Entity]) -> dict[str, str]:
    """The store's id for each of the article's own. An earlier reading's choices stand."""
    earlier = db.execute(t.mentions.select().where(t.mentions.c.article == article.id))
    former = {(row.local, row.name): row.entity for row in earlier}
    spelt = [(name, entity.type) for entity in found for name in (entity.name, *entity.aliases)]
    listed = named(db, Role.LISTED, (each for pair in spelt for each in listed_keys(*pair)))
    known = named(db, Role.NAME, (key(e.name, e.type) for e in found if not _is_lone(e)))
    ids: dict[str, str] = {}
    for entity in found:
        claims = listed_as(entity.name, entity.type, listed)
        by_alias = {c for alias in entity.aliases for c in listed_as(alias, entity.type, listed)}
        same = [] if _is_lone(entity) else known[key(entity.name, entity.type)]
        if chosen := (
            (entity.id != entity.name and current(db, entity.id))  # from the model's own sheet
            or _only(claims)
            or _only(claims & by_alias)
            or former.get((entity.id, entity.name))
            or min(
                (r.entity for r in same if _agree(r.type, entity.type) and not claims), default=""
            )
        ):
            ids[entity.id] = chosen
    roles = dict.fromkeys(ids, Role.ALIAS)
    unknown = [entity for entity in found if entity.id not in ids]
    settled = [(ids[entity.id], kind_of(entity.type)) for entity in found if entity.id in ids]
    for entity, rows in zip(unknown, _nearby(db, article, settled, unknown), strict=True):
        ids[entity.id], roles[entity.id] = _by_context(db, article, entity, rows, {*ids.values()})
    _learn(db, [(ids[entity.id], entity, roles[entity.id]) for entity in found])
    return ids


def current(db: Connection, entity: str) -> str | None:
    """The id, or that of the entity into which it was merged. None if there never was one."""
    row = db.execute(t.entities.select().where(t.entities.c.id == entity)).first()
    return (row.successor or row.id) if row else None


def _only(ids: set[str]) -> str | None:
    return next(iter(ids)) if len(ids) == 1 else None


def _agree(first: str, second: str) -> bool:
    return len({kind_of(first), kind_of(second)} - {"", "MISC"}) < 2


def _is_lone(entity: Entity) -> bool:
    """A surname or a first name by itself, which many people have."""
    return kind_of(entity.type) == "PER" and " " not in key(entity.name, entity.type)


def _own_keys(name: str, entity_type: str) -> set[str]:
    return {key(name, entity_type), acronym_in(name)} - {""}


def _nearby(
    db: Connection, article: Any, settled: list[tuple[str, str]], unknown: list[Entity]
) -> list[list[Any]]:
    """For each unknown name, the names of entities lately seen in its story or in its company."""
    if not unknown:
        return []
    company = [entity for entity, kind in settled if kind in ("PER", "ORG", "")]
    places = [entity for entity, kind in settled if kind == "LOC"]
    found = {}
    for people, context in ((True, company), (False, company + places)):
        values = dict(zip(_slots(), [*context, *[""] * _CONTEXT], strict=False))
        values |= {"story": article.story}
        keys = {
            each
            for entity in unknown
            if (kind_of(entity.type) == "PER") == people
            for each in _own_keys(entity.name, entity.type) | _forms(entity)
        }
        parts = (db.execute(_lately(), values | {"keys": some}) for some in chunks(sorted(keys)))
        found[people] = [row for part in parts for row in part]
    return [found[kind_of(entity.type) == "PER"] for entity in unknown]


def _forms(entity: Entity) -> set[str]:
    """The keys under which a shorter name for it would be known."""
    return {form.lower() for form in _short_forms(entity.name, entity.type)}


def _short_forms(name: str, entity_type: str) -> set[str]:
    """A description, such as "Athens parliament", has no acronym."""
    is_proper = not any(word.islower() and len(word) > 3 for word in name.split())
    forms = short_forms(name[:LONGEST_NAME], entity_type)
    return {form for form in forms if is_proper or not form.isupper()}


def _slots() -> list[str]:
    return [f"entity{n}" for n in range(_CONTEXT)]


@cache
def _lately() -> Any:
    with_entity = sql.select(t.mentions.c.article).order_by(t.mentions.c.article.desc())
    in_story = sql.select(t.articles.c.id).order_by(t.articles.c.id.desc())
    queries = [with_entity.where(t.mentions.c.entity == sql.bindparam(slot)) for slot in _slots()]
    queries.append(in_story.where(t.articles.c.story == sql.bindparam("story")))
    recent = sql.union(*(query.limit(_RECENT).subquery().select() for query in queries))
    seen = sql.select(t.mentions.c.entity).where(t.mentions.c.article.in_(recent))
    keys = sql.bindparam("keys", expanding=True, type_=sql.Text)
    # Joined to nothing, the key is no longer indexed, and so each entity is looked up only once.
    return _NAMED.where(t.names.c.entity.in_(seen), (t.names.c.key + "").in_(keys))


def _by_context(
    db: Connection, article: Any, entity: Entity, nearby: list[Any], taken: set[str]
) -> tuple[str, Role]:
    """The one entity nearby that it is short or long for, or the one known alias, or a new one."""
    own, forms = _own_keys(entity.name, entity.type), _forms(entity)

    def fitting(rows: Iterable[Any]) -> set[str]:
        rows = [row for row in rows if _agree(row.type, entity.type)]
        spouses = {row.entity for row in rows if is_couple([row.spelling, entity.name])}
        return {row.entity for row in rows} - spouses

    longer = fitting(row for row in nearby if row.key in own)
    if not longer and not _is_lone(entity) and not forms:
        longer = fitting(row for rows in named(db, Role.ALIAS, own).values() for row in rows)
    shorter = fitting(
        row
        for row in nearby
        if row.key in forms and key(row.name, row.type) in forms and not row.listed
    )
    chosen = _only(longer or shorter)
    if chosen and chosen not in taken:
        if longer:
            return chosen, Role.ALIAS
        db.execute(t.entities.update().where(t.entities.c.id == chosen).values(name=entity.name))
        demoted = t.names.update().where(t.names.c.entity == chosen)
        db.execute(demoted.values(role=int(Role.ALIAS)).where(t.names.c.role + 0 == int(Role.NAME)))
        return chosen, Role.NAME
    chosen = entity.id[:LONGEST_NAME]
    while current(db, chosen):
        chosen = f"{entity.id[:LONGEST_NAME]} ({digest(chosen, article.name)[:6]})"
    values = {"id": chosen, "name": entity.name, "type": entity.type, "listed": False}
    db.execute(t.entities.insert(), values)
    # A name that fits several entities must not settle on this one for later articles.
    return chosen, Role.ALIAS if _is_lone(entity) or longer else Role.NAME


def _learn(db: Connection, met: Sequence[tuple[str, Entity, Role]]) -> None:
    """Remember the spellings that are new, and show an entity by the best of its name's."""
    spelt, shown = set(), dict[str, Any]()
    for some in chunks(sorted({owner for owner, _, _ in met})):
        for row in db.execute(_NAMED.where(t.names.c.entity.in_(some))):
            spelt.add((row.entity, row.spelling))
            shown[row.entity] = row
    rows = []
    for owner, entity, role in met:
        for name in dict.fromkeys((entity.name, *entity.aliases)):
            if (owner, name) not in spelt:
                own = role if name == entity.name else Role.ALIAS
                rows += name_rows(owner, name, entity.type, {key(name, entity.type)}, own)
        if not (now := shown.get(owner)) or now.listed:
            continue
        kind = kind_of(entity.type)
        is_same = key(now.name, now.type) == key(entity.name, entity.type)
        if is_same and merit(entity.name, kind)[:2] > merit(now.name, kind)[:2]:
            db.execute(t.entities.update().where(t.entities.c.id == owner).values(name=entity.name))
    add_names(db, rows)


def name_rows(
    owner: str, name: str, entity_type: str, keys: set[str], role: Role
) -> list[dict[str, Any]]:
    roles = dict.fromkeys(_short_forms(name, entity_type), Role.SHORT) | dict.fromkeys(keys, role)
    return [
        {"entity": owner, "key": each, "spelling": name, "role": int(roles[each])}
        for each in sorted(roles)
    ]


def add_names(db: Connection, rows: list[dict[str, Any]]) -> None:
    insert(db, t.names, rows)
    spelt = {(row["entity"], row["spelling"][:LONGEST_NAME]) for row in rows}
    words = [{"word": w, "entity": owner} for owner, name in sorted(spelt) for w in words_of(name)]
    if words:
        db.execute(upsert(db, t.words).on_conflict_do_nothing(), words)
