"""The user's word over the models': an entity sheet, and answers to review sheets."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.console import warn
from factloom.datasets.records import RelationExample
from factloom.datasets.reviews import answered_facts
from factloom.errors import InputError
from factloom.io.knowledge import Entity, read_knowledge
from factloom.relations.review import write_questions
from factloom.store import entities, facts, queries
from factloom.store import tables as t
from factloom.store.database import Store, chunks, upsert
from factloom.store.entities import Role
from factloom.store.findings import LONGEST_NAME
from factloom.text.tally import Tally


def correct(store: Store, sheet: Path | None, reviews: Sequence[Path]) -> dict[str, int]:
    """Apply all of it or, if a row is bad, none. Doing so again changes nothing."""
    listed = list(read_knowledge(None, sheet).entities.values())
    if long := Tally(entity.id for entity in listed if len(entity.id) > LONGEST_NAME + 20):
        raise InputError(f"{sheet}: ids of over {LONGEST_NAME} characters: {long}. Shorten them.")
    answers, said, strange = answered_facts(reviews), [], Tally()
    with store.writing() as db:
        moved = _list(db, listed)
        for ((mention, *_), relation), holds in answers:
            head, tail = _meant(db, mention, relation)
            if head and tail:
                fact, _ = facts.find_or_add(db, head, relation, tail, date.today().isoformat())
                db.execute(t.facts.update().where(t.facts.c.id == fact["id"]).values(correct=holds))
                said.append(holds)
            else:
                strange.add(f"{mention.head} {relation} {mention.tail}")
    if strange:
        warn(f"left out answers about entities that the store lacks: {strange}.")
    counts = {"confirmed": sum(said), "rejected": said.count(False)}
    return {"listed_entities": len(listed), "moved_mentions": moved} | counts


def _meant(db: Connection, mention: RelationExample, relation: str) -> list[str | None]:
    """A sheet of the store has its ids, and one of `relations extract` has an article's own."""
    head, tail = ends = [entities.current(db, each) for each in mention.pair]
    if head and tail and facts.find(db, head, relation, tail):
        return ends
    own = sql.select(t.mentions.c.entity).join(t.articles)
    own = own.where(t.articles.c.name == mention.article)
    in_article = (db.scalar(own.where(t.mentions.c.local == each)) for each in mention.pair)
    return [local or end for local, end in zip(in_article, ends, strict=True)]


def _list(db: Connection, listed: list[Entity]) -> int:
    """Give the sheet's names to its entities, and move the mentions of those names to them."""
    changed = [entity for entity in listed if _differs(db, entity)]
    keys, in_sheet = set(), {entity.id for entity in listed}
    for entity in changed:
        values = {"name": entity.name, "listed": True, "successor": None}
        values |= {"type": entity.type} if entity.type else {}
        adding = upsert(db, t.entities).values({"id": entity.id, "type": ""} | values)
        db.execute(adding.on_conflict_do_update(index_elements=["id"], set_=values))
        db.execute(t.names.delete().where(t.names.c.entity == entity.id, _IS_LISTED))
        for name in (entity.name, *entity.aliases):
            keys |= (own := entities.listed_keys(name, entity.type))
            entities.add_names(
                db, entities.name_rows(entity.id, name, entity.type, own, Role.LISTED)
            )
    rivals = [
        row
        for role in (Role.LISTED, Role.NAME, Role.ALIAS)
        for rows in entities.named(db, role, keys).values()
        for row in rows
    ]
    outdated = [r.id for r in rivals if r.role == Role.LISTED and r.entity not in in_sheet]
    for some in chunks(outdated):  # an earlier sheet's claims yield to this one's
        db.execute(t.names.delete().where(t.names.c.id.in_(some)))
    return sum(_reassign(db, each, each in in_sheet) for each in sorted({r.entity for r in rivals}))


_IS_LISTED = t.names.c.role + 0 == int(Role.LISTED)  # the sum keeps SQLite to the entity's index


def _differs(db: Connection, entity: Entity) -> bool:
    query = sql.select(t.names.c.spelling, t.entities.c.name, t.entities.c.type).join(t.entities)
    rows = db.execute(query.where(t.names.c.entity == entity.id, _IS_LISTED))
    names = (entity.name, *entity.aliases)
    stored = {(spelling, name, entity.type and kind) for spelling, name, kind in rows}
    return stored != {(name, entity.name, entity.type) for name in names}


def _reassign(db: Connection, entity: str, stays: bool) -> int:
    """If another row has the entity's own name, its other mentions follow: the two are merged."""

    def claimant(name: str, kind: str) -> str | None:
        listed = entities.named(db, Role.LISTED, entities.listed_keys(name, kind))
        claims = entities.listed_as(name, kind, listed)
        return entity if entity in claims else claims.pop() if len(claims) == 1 else None

    row = db.execute(t.entities.select().where(t.entities.c.id == entity)).one()
    heir = entity if stays else claimant(row.name, row.type) or entity
    mentions = db.execute(t.mentions.select().where(t.mentions.c.entity == entity)).all()
    targets = {pair: claimant(*pair) or heir for pair in {(m.name, m.type) for m in mentions}}
    moving = [m for m in mentions if targets[m.name, m.type] != entity]
    left = {fact for m in moving for fact in _move(db, m, targets[m.name, m.type])}
    for some in chunks(sorted(left)):  # their answers went along with their evidence
        bare = ~sql.exists().where(t.evidence.c.fact == t.facts.c.id)
        db.execute(t.facts.delete().where(t.facts.c.id.in_(some), bare))
    facts.recount(db, left)
    own = t.names.c.entity == entity
    gone = {name for (name, _), target in targets.items() if target not in (entity, heir)}
    db.execute(t.names.delete().where(own, t.names.c.spelling.in_(gone), ~_IS_LISTED))
    if heir != entity:
        merged = (t.entities.c.id == entity) | (t.entities.c.successor == entity)
        db.execute(t.entities.update().where(merged).values(successor=heir, listed=False))
        names = [
            r._asdict() for r in db.execute(sql.select(*t.names.c[1:]).where(own, ~_IS_LISTED))
        ]
        entities.add_names(db, [name | {"entity": heir} for name in names])
        db.execute(t.names.delete().where(own))
    return len(moving)


def _move(db: Connection, mention: Any, target: str) -> set[int]:
    """Returns the facts that lost or gained evidence."""
    db.execute(t.mentions.update().where(t.mentions.c.id == mention.id).values(entity=target))
    part = t.participants.c.article == mention.article, t.participants.c.local == mention.local
    db.execute(t.participants.update().where(*part).values(entity=target))
    touched = set()
    for end in ("head", "tail"):
        cites = t.evidence.c.article == mention.article, t.evidence.c[end] == mention.local
        for old in db.execute(t.facts.select().join(t.evidence).where(*cites).distinct()).all():
            ends = {"head": old.head, "tail": old.tail, end: target}
            new, _ = facts.find_or_add(db, relation=old.relation, day=old.first_seen, **ends)
            moving = t.evidence.update().where(*cites, t.evidence.c.fact == old.id)
            db.execute(moving.values(fact=new["id"]))
            unanswered = t.facts.c.id == new["id"], t.facts.c.correct.is_(None)
            db.execute(t.facts.update().where(*unanswered).values(correct=old.correct))
            touched |= {old.id, new["id"]}
    return touched


def write_review(store: Store, path: Path, size: int, about: str | None) -> None:
    """The unanswered facts with the lowest scores, of all entities or of those with a name."""
    query = queries.FACTS.where(t.facts.c.correct.is_(None))
    with store.reading() as db:
        if about is not None:
            if not (ids := [row.id for row in queries.search(db, about)]):
                raise InputError(f"{store.name} has no entity with a name like {about!r}.")
            query = query.where(t.facts.c.head.in_(ids) | t.facts.c.tail.in_(ids))
        rows = db.execute(query.order_by(t.facts.c.score, t.facts.c.id).limit(size)).all()
        asked = [queries.fact(db, row, sentences=10) for row in rows]
    write_questions(
        path, [(f["relation"], f["score"], _mentions(f)) for f in asked if f["evidence"]]
    )


def _mentions(fact: dict[str, Any]) -> list[RelationExample]:
    return [
        RelationExample(
            fact["head"], fact["tail"], e["text"], *e["head_pos"], *e["tail_pos"]
        )._replace(article=e["article"], language=e["language"])
        for e in fact["evidence"]
    ]
