"""A fact's evidence, and the figures that sum it up."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import chunks, insert, insert_one
from factloom.text.document import Document, Fact

_BY_TRIPLE = t.facts.select().where(
    *(t.facts.c[part] == sql.bindparam(part) for part in ("head", "relation", "tail"))
)
_FROM_ORIGIN = sql.select(
    sql.exists().where(*(t.evidence.c[part] == sql.bindparam(part) for part in ("fact", "origin")))
)
_UPDATE = t.facts.update().where(t.facts.c.id == sql.bindparam("fact"))


def find(db: Connection, head: str, relation: str, tail: str) -> Any:
    triple = {"head": head, "relation": relation, "tail": tail}
    return db.execute(_BY_TRIPLE, triple).mappings().first()


def find_or_add(db: Connection, head: str, relation: str, tail: str, day: str) -> tuple[Any, bool]:
    """The fact's row, and whether it is new. A new one has no evidence yet."""
    if row := find(db, head, relation, tail):
        return row, False
    triple: dict[str, Any] = {"head": head, "relation": relation, "tail": tail}
    values = triple | {"score": 0.0, "sources": 0, "first_seen": day, "last_seen": day}
    return values | {"id": insert_one(db, t.facts, **values)}, True


def record(
    db: Connection, article: Any, findings: Document, ids: dict[str, str], same_text: bool
) -> tuple[list[int], set[int]]:
    """Replace the article's evidence. Returns the new facts, and those that need `recount`.

    While the text is the same, a confirmed fact keeps its evidence even if the model misses it.
    """
    own = t.evidence.c.article == article.id
    former = db.execute(sql.select(t.facts.c.id, t.facts.c.correct).join(t.evidence).where(own))
    stale = {fact: bool(correct and same_text) for fact, correct in former}
    kept = {fact for fact, is_kept in stale.items() if is_kept}
    if stale:
        db.execute(t.evidence.delete().where(own, t.evidence.c.fact.not_in(kept)))
    new, rows, counted = [], [], set()
    for fact in findings.facts:
        ends = ids[fact.head.id], ids[fact.tail.id]
        row, is_new = find_or_add(db, ends[0], fact.relation, ends[1], article.seen)
        source = {"fact": row["id"], "origin": article.origin}
        if row["id"] in kept:
            db.execute(t.evidence.delete().where(own, t.evidence.c.fact == row["id"]))
        # Added to, not recounted, so that a fact with many articles costs no more than any other.
        is_told = row["id"] in counted or (not is_new and db.scalar(_FROM_ORIGIN, source))
        days = [article.seen, *((row["first_seen"], row["last_seen"]) if row["sources"] else ())]
        figures = {
            "score": max(row["score"], fact.score),
            "sources": row["sources"] + (not is_told),
        }
        seen = {"first_seen": min(days), "last_seen": max(days)}
        db.execute(_UPDATE, {"fact": row["id"]} | figures | seen)
        counted.add(row["id"])
        new += [row["id"]] * is_new
        shared = source | {"article": article.id, "model": fact.model}
        rows += [shared | each for each in _evidence(fact)]
    insert(db, t.evidence, rows)
    return new, set(stale)


def _evidence(fact: Fact) -> Iterable[dict[str, Any]]:
    for sentence in fact.evidence:
        head, tail = sentence.head, sentence.tail
        yield {
            **{"head": fact.head.id, "tail": fact.tail.id, "score": fact.score},
            **{"start": sentence.start, "end": sentence.end, "text": sentence.text},
            **{"head_start": head.start, "head_end": head.end},
            **{"tail_start": tail.start, "tail_end": tail.end},
        }


def recount(db: Connection, facts: Iterable[int]) -> None:
    """Sum up the evidence anew. A fact with none goes, unless a reviewer has answered for it."""
    figures = sql.select(
        t.evidence.c.fact,
        sql.func.max(t.evidence.c.score).label("score"),
        sql.func.count(t.evidence.c.origin.distinct()).label("sources"),
        sql.func.min(t.articles.c.seen).label("first_seen"),
        sql.func.max(t.articles.c.seen).label("last_seen"),
    )
    figures = figures.join(t.articles).group_by(t.evidence.c.fact)
    for some in chunks(sorted(facts)):
        rows = [row._asdict() for row in db.execute(figures.where(t.evidence.c.fact.in_(some)))]
        if rows:
            db.execute(_UPDATE, rows)
        bare = t.facts.c.id.in_(set(some) - {row["fact"] for row in rows})
        db.execute(t.facts.delete().where(bare, t.facts.c.correct.is_(None)))
        db.execute(t.facts.update().where(bare).values(sources=0))
