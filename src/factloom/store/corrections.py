"""The user's word over the models': entity sheets, and answers to reviews."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.datasets.reviews import MergeAnswer, read_answers
from factloom.errors import InputError
from factloom.store import answers, entity_sheet, names
from factloom.store import tables as t
from factloom.store.database import Store, insert_one, rows_with
from factloom.store.facts import Facts
from factloom.store.names import Corrections, Name, Role


def correct(store: Store, sheets: Sequence[Path], reviews: Sequence[Path]) -> dict[str, int]:
    """Apply all of it or, if a row is bad, none. Doing so again changes nothing."""
    rows = [row for sheet in sheets for row in entity_sheet.read_rows(sheet)]
    about_facts, about_merges = read_answers(reviews)
    with store.writing() as db:
        facts = Facts(db)
        affected = entity_sheet.apply(db, rows)
        affected |= {entity for each in about_merges for entity in _record_merge(db, each)}
        moved = _regroup(db, facts, affected)
        counts = answers.apply(db, facts, about_facts)
        facts.finish()
        names.drop_unused(db, (end for row in facts.removed for end in (row.head, row.tail)))
    return {"listed_entities": len(rows), "moved_mentions": moved} | counts


def answer_fact(store: Store, fact: int, correct: bool | None) -> None:
    """Record that a fact is right or wrong. None withdraws what has been said of it."""
    with store.writing() as db:
        facts = Facts(db)
        if not answers.answer(db, facts, fact, correct):
            raise InputError(
                f"{store.name} has no fact {fact}. It may have been merged or removed."
            )
        facts.finish()


def merge(db: Connection, entity: str, other: str) -> None:
    """Merge two entities by the rules. Deleting the alias in a sheet undoes it, as any merge."""
    insert_one(db, t.merges, question=names.BY_RULES, entity=entity, other=other, same=True)
    facts = Facts(db)
    _regroup(db, facts, {entity, other})
    facts.finish()


def _record_merge(db: Connection, answer: MergeAnswer) -> set[str]:
    """Returns the two entities, if the answer differs from what its sheet said before."""
    earlier = (t.merges.c.entity == answer.entity) & (t.merges.c.question == answer.question)
    pair = {answer.entity, answer.other}
    if db.scalar(sql.select(t.merges.c.same).where(earlier)) == answer.same:
        return set()
    db.execute(t.merges.delete().where(earlier))
    if answer.same is not None and all(names.current(db, entity) for entity in pair):
        insert_one(db, t.merges, **answer._asdict())
    return pair


def _regroup(db: Connection, facts: Facts, affected: set[str]) -> int:
    """Put the entities' mentions, names and answers where the corrections now say.

    Returns how many mentions moved.
    """
    if not affected:
        return 0
    family = affected | {names.current(db, entity) or entity for entity in affected}
    merged = sql.select(t.entities.c.id)
    family |= {row.id for row in rows_with(db, merged, t.entities.c.successor, family)}
    family |= _update_successors(db, family)
    family |= _move_names(db, family)
    groups = sql.select(*t.mentions.c["found", "name", "type", "entity"]).distinct()
    rows = list(
        {r for c in t.mentions.c["found", "entity"] for r in rows_with(db, groups, c, family)}
    )
    named = [Name(*row[:3]) for row in rows]
    targets = Corrections(db, (name[1:] for name in named)).entities(named)
    moving = sorted((*row, to) for row, to in zip(rows, targets, strict=True) if to != row.entity)
    count = sum(_move_mentions(db, facts, *each) for each in moving)
    answers.follow_entities(db, facts, family)
    names.index_words(db, family)
    return count


def _update_successors(db: Connection, family: set[str]) -> set[str]:
    """Work out anew which of the entities are merged. Returns those that they end up as."""

    @cache
    def row_of(entity: str) -> Any:
        return db.execute(t.entities.select().where(t.entities.c.id == entity)).first()

    @cache
    def merged_into(entity: str) -> str | None:
        said = t.merges.select().where(t.merges.c.entity == entity).order_by(t.merges.c.id)
        latest = {row.other: row.same for row in db.execute(said)}
        others = [other for other, same in latest.items() if same]
        return others[-1] if others else _claimant(db, row_of(entity))

    def last_in_chain(entity: str) -> str:
        chain = [entity]
        while other := merged_into(chain[-1]):
            if other in chain:  # each has the other's name as an alias
                return min(chain[chain.index(other) :])
            chain.append(other)
        return chain[-1]

    successors = {entity: last_in_chain(entity) for entity in sorted(family) if row_of(entity)}
    for entity, last in successors.items():
        successor = None if last == entity else last
        if successor != row_of(entity).successor:
            db.execute(
                t.entities.update().where(t.entities.c.id == entity).values(successor=successor)
            )
            untyped = t.entities.update().where(t.entities.c.id == last, t.entities.c.type == "")
            db.execute(untyped.values(type=row_of(entity).type))
    return set(successors.values())


def _claimant(db: Connection, entity: Any) -> str | None:
    """The one other entity to which a sheet gives this entity's name."""
    claims = Corrections(db, [(entity.name, entity.type)]).claims(entity.name, entity.type)
    if any(row.found == entity.id for row in claims):  # only another row's alias overrules its own
        claims = [
            row
            for row in claims
            if (row.role, row.spelling) == (Role.LISTED, entity.name)
            and names.types_agree(row.type, entity.type)
        ]
    others = {row.found for row in claims} - {entity.id}
    return others.pop() if len(others) == 1 and not entity.is_value else None


def _move_names(db: Connection, family: set[str]) -> set[str]:
    """Returns the entities that gained a name. The sheets' names move first, as they decide."""
    owner = t.entities.c.id == t.names.c.found
    query = sql.select(t.names, *t.entities.c["type", "successor"]).join(t.entities, owner)
    found = (rows_with(db, query, column, family) for column in t.names.c["found", "entity"])
    rows = list({row.id: row for some in found for row in some if row.role != Role.VALUE}.values())
    gainers = set()

    def move(row: Any, target: str) -> None:
        if target != row.entity:
            db.execute(t.names.update().where(t.names.c.id == row.id).values(entity=target))
            gainers.add(target)

    automatic = [row for row in rows if row.role not in (*names.FROM_SHEET, Role.DELETED)]
    for row in set(rows).difference(automatic):
        move(row, row.successor or row.found)
    named = [Name(row.found, row.spelling, row.type) for row in automatic]
    targets = Corrections(db, (name[1:] for name in named)).entities(named)
    for row, target in zip(automatic, targets, strict=True):
        move(row, target)
    return gainers


def _move_mentions(
    db: Connection, facts: Facts, found: str, name: str, kind: str, entity: str, target: str
) -> int:
    """Move the mentions of one name, with their evidence and their part in events."""
    mention = t.mentions.c
    these = mention.found == found, mention.name == name, mention.type == kind
    mentions = db.execute(t.mentions.select().where(*these, mention.entity + "" == entity)).all()
    cited = sql.select(t.evidence, t.facts.c.relation).join(t.facts)
    cited = cited.add_columns(t.facts.c.head.label("of_head"), t.facts.c.tail.label("of_tail"))
    for each in mentions:
        db.execute(t.mentions.update().where(mention.id == each.id).values(entity=target))
        part = t.participants.c.article == each.article, t.participants.c.local == each.local
        db.execute(t.participants.update().where(*part).values(entity=target))
        by_triple = defaultdict(list)
        own = cited.where(t.evidence.c.article == each.article, t.evidence.c.answer.is_(None))
        for row in db.execute(own):
            head, tail = (
                target if end == (each.local, entity) else end[1]
                for end in ((row.head, row.of_head), (row.tail, row.of_tail))
            )
            if (head, tail) != (row.of_head, row.of_tail):
                by_triple[head, row.relation, tail].append(row)
        for triple, rows in by_triple.items():
            facts.move_evidence(rows, *triple)
    return len(mentions)
