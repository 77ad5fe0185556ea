"""A fact's evidence, and what sums it up: its score, its articles, its dates and its status."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import delete_with, insert, insert_one, rows_with
from factloom.text.document import Fact

STATUSES = ("current", "planned", "former", "cancelled")  # of two on one day, the later here holds
SYMMETRIC = ("spouse", "sibling", "partnership with")  # and those that a model declares so

_BY_TRIPLE = t.facts.select().where(
    *(t.facts.c[part] == sql.bindparam(part) for part in ("head", "relation", "tail"))
)
_FROM_ORIGIN = sql.select(
    sql.exists().where(*(t.evidence.c[part] == sql.bindparam(part) for part in ("fact", "origin")))
)
_UPDATE = t.facts.update().where(t.facts.c.id == sql.bindparam("fact"))
_NO_EVIDENCE = {"score": 0.0, "sources": 0, "first_seen": "", "last_seen": ""}
_NO_STATUS = {"status": "", "status_date": ""}


class Facts:
    """The changes to facts within one transaction. `finish` brings their summaries up to date."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._symmetric = {*SYMMETRIC, *db.scalars(t.symmetric.select())}
        self._to_recount: set[int] = set()
        self._to_restate: set[int] = set()
        self._to_suspend: set[int] = set()
        self.new: list[int] = []
        self.status_before: dict[int, str] = {}  # of the facts whose status has changed
        self.removed: list[Any] = []  # their rows, with `head_name` and `tail_name`

    def find(self, head: str, relation: str, tail: str) -> Any:
        """The fact's row as a mapping, or None. A symmetric relation is found in either order."""
        orders = [(head, tail), (tail, head)] if relation in self._symmetric else [(head, tail)]
        triples = ({"head": h, "relation": relation, "tail": t} for h, t in orders)
        rows = (self._db.execute(_BY_TRIPLE, triple).mappings().first() for triple in triples)
        return next(filter(None, rows), None)

    def find_or_add(self, head: str, relation: str, tail: str) -> Any:
        """A new fact has no evidence yet."""
        return self.find(head, relation, tail) or self._add(head, relation, tail, _NO_EVIDENCE)

    def _add(self, head: str, relation: str, tail: str, figures: dict[str, Any]) -> dict[str, Any]:
        values = {"head": head, "relation": relation, "tail": tail} | figures | _NO_STATUS
        self.new.append(insert_one(self._db, t.facts, **values))
        return values | {"id": self.new[-1], "correct": None}

    def add_evidence(self, article: Any, given: Iterable[Fact], ids: dict[str, str]) -> set[int]:
        """Record an article's facts, and return their ids. `ids` has the store's for their ends."""
        rows: dict[tuple[int, int, int], dict[str, Any]] = {}
        counted = set()
        for fact in sorted(given, key=lambda fact: -fact.score):
            head, tail = ids[fact.head.id], ids[fact.tail.id]
            if not (stored := self.find(head, fact.relation, tail)):
                days = {"first_seen": article.date, "last_seen": article.date}
                figures = {"score": fact.score, "sources": 1} | days
                stored = self._add(head, fact.relation, tail, figures)
            elif stored["id"] not in counted:
                self._count(stored, article, fact.score)
                if not stored["sources"] and stored["correct"] is None:  # it was suspended
                    self.new.append(stored["id"])
                    self.settle([stored["id"]])
            counted.add(stored["id"])
            for row in _evidence_rows(fact):
                row |= {"fact": stored["id"]} | source_of(article)
                row = row if stored["head"] == head else reversed_ends(row)
                rows.setdefault((row["fact"], row["start"], row["end"]), row)
                if _may_change_status(stored, row["status"], article.date):
                    self._to_restate.add(stored["id"])
        insert(self._db, t.evidence, list(rows.values()))
        return counted

    def _count(self, stored: Any, article: Any, score: float) -> None:
        """Add to the figures, so that a fact with many articles costs no more than any other."""
        source = {"fact": stored["id"], "origin": article.origin}
        is_reprint = stored["sources"] and self._db.scalar(_FROM_ORIGIN, source)
        days = list(filter(None, (article.date, stored["first_seen"], stored["last_seen"])))
        figures = {
            "score": max(stored["score"], score),
            "sources": stored["sources"] + (not is_reprint),
            "first_seen": min(days, default=""),
            "last_seen": max(days, default=""),
        }
        self._db.execute(_UPDATE, {"fact": stored["id"]} | figures)

    def move_evidence(self, rows: Iterable[Any], head: str, relation: str, tail: str) -> int:
        """Give some rows of evidence to another fact, and return that fact's id."""
        target = self.find_or_add(head, relation, tail)
        for row in rows:
            values = {column.name: getattr(row, column.name) for column in t.evidence.c}
            values = values if target["head"] == head else reversed_ends(values)
            moving = t.evidence.update().where(t.evidence.c.id == values.pop("id"))
            self._db.execute(moving.values(values | {"fact": target["id"]}))
            self.touch([row.fact])
        self.touch([target["id"]])
        if not target["sources"]:  # it may be suspended
            self.settle([target["id"]])
        return target["id"]

    def touch(self, facts: Iterable[int]) -> None:
        """Note facts whose evidence or answers were changed by other means than `add_evidence`."""
        self._to_recount.update(facts)

    def settle(self, facts: Iterable[int]) -> None:
        """Give each fact the latest answer about its own entities, or else about merged ones."""
        db = self._db
        for fact in sorted(set(facts)):
            this = t.facts.c.id == fact
            ends = set(db.execute(sql.select(*t.facts.c["head", "tail"]).where(this)).one())
            rows = standing(db.execute(t.answers.select().where(t.answers.c.fact == fact)).all())
            last = max(rows, key=lambda row: ({row.head, row.tail} == ends, row.id), default=None)
            db.execute(t.facts.update().where(this).values(correct=last.correct if last else None))
            self.touch([fact])

    def suspend(self, facts: Iterable[int]) -> None:
        """Note facts that a yes must not keep in sight, should they be left with no evidence.

        Such a fact keeps its row and its answers, which apply again once it has evidence.
        """
        self._to_suspend.update(facts)

    def finish(self) -> None:
        """Sum up the changed facts. One with no evidence goes, unless a person has answered."""
        bare = self._recount(self._to_recount)
        answered = rows_with(self._db, sql.select(t.answers.c.fact), t.answers.c.fact, bare)
        gone = bare - {row.fact for row in answered}
        self._restate((self._to_recount | self._to_restate) - gone)
        self.removed += rows_with(self._db, NAMED, t.facts.c.id, gone)
        delete_with(self._db, t.changes.c.fact, gone)
        delete_with(self._db, t.facts.c.id, gone)
        confirmed = NAMED.where(t.facts.c.correct)
        for row in rows_with(self._db, confirmed, t.facts.c.id, bare & self._to_suspend):
            self._db.execute(_UPDATE, {"fact": row.id, "correct": None})
            self.removed.append(row)
        self._to_recount, self._to_restate, self._to_suspend = set(), set(), set()

    def _recount(self, facts: set[int]) -> set[int]:
        """Returns those that have no evidence."""
        day = sql.func.nullif(t.evidence.c.date, "")
        figures = sql.select(
            t.evidence.c.fact,
            sql.func.max(t.evidence.c.score).label("score"),
            sql.func.count(t.evidence.c.origin.distinct()).label("sources"),
            sql.func.coalesce(sql.func.min(day), "").label("first_seen"),
            sql.func.coalesce(sql.func.max(day), "").label("last_seen"),
        ).group_by(t.evidence.c.fact)
        rows = [row._asdict() for row in rows_with(self._db, figures, t.evidence.c.fact, facts)]
        bare = facts - {row["fact"] for row in rows}
        if rows := rows + [{"fact": fact} | _NO_EVIDENCE for fact in sorted(bare)]:
            self._db.execute(_UPDATE, rows)
        return bare

    def _restate(self, facts: set[int]) -> None:
        """Rebuild the history of each fact's status from its evidence."""
        days: dict[int, dict[str, str]] = defaultdict(dict)
        for fact, day, status in self._statuses(facts):
            days[fact][day] = max(status, days[fact].get(day, status), key=STATUSES.index)
        stored = sql.select(*t.facts.c["id", "status", "status_date"])
        changes, updates = [], []
        for fact, status, day in rows_with(self._db, stored, t.facts.c.id, facts):
            history = [change | {"fact": fact} for change in _changes(days[fact])]
            changes += history
            now = (history[-1]["status"], history[-1]["date"]) if history else ("", "")
            if now != (status, day):
                updates.append({"fact": fact, "status": now[0], "status_date": now[1]})
                self.status_before.setdefault(fact, status)
        delete_with(self._db, t.changes.c.fact, facts)
        insert(self._db, t.changes, changes)
        if updates:
            self._db.execute(_UPDATE, updates)

    def _statuses(self, facts: set[int]) -> list[Any]:
        """Each fact's days and statuses. A person's status for an article overrules the model's."""
        own, given = t.evidence.c, t.evidence.alias().c
        stated = sql.select(own.fact, own.date, own.status).where(own.status != "").distinct()
        answered = rows_with(self._db, sql.select(t.answers.c.fact), t.answers.c.fact, facts)
        reviewed = {row.fact for row in answered}
        is_overruled = own.answer.is_(None) & sql.exists().where(
            given.article == own.article,
            given.fact + 0 == own.fact,
            given.answer.is_not(None),
            given.status != "",
        )
        lasting = sql.select(t.answers.c.fact, *t.statuses.c["date", "status"]).join(t.statuses)
        return [
            *rows_with(self._db, lasting, t.answers.c.fact, reviewed),
            *rows_with(self._db, stated, own.fact, facts - reviewed),
            *rows_with(self._db, stated.where(~is_overruled), own.fact, reviewed),
        ]


_heads, _tails = t.entities.alias("heads"), t.entities.alias("tails")
NAMED = (  # facts with the names and types of their ends
    sql.select(t.facts, _heads.c.name.label("head_name"), _tails.c.name.label("tail_name"))
    .add_columns(_heads.c.type.label("head_type"), _tails.c.type.label("tail_type"))
    .join(_heads, _heads.c.id == t.facts.c.head)
    .join(_tails, _tails.c.id == t.facts.c.tail)
)


def standing(answers: Sequence[Any]) -> list[Any]:
    """A corrected row rejects the fact that it showed, unless a merge has made the two one."""
    confirmed = {(row.question, row.fact) for row in answers if row.correct and row.reply}
    return [row for row in answers if row.correct or (row.question, row.fact) not in confirmed]


def _changes(days: dict[str, str]) -> Iterator[dict[str, str]]:
    """An article with no date has no place in a history, so it counts only if none has a date."""
    previous = ""
    for day in sorted(days.keys() - {""} or days):
        if days[day] != previous:
            yield {"date": day, "status": days[day], "previous": previous}
            previous = days[day]


def _may_change_status(stored: Any, status: str, day: str) -> bool:
    """Whether new evidence does more than repeat the fact's status from a later day."""
    if not status or (stored["status_date"] and not day):
        return False
    return status != stored["status"] or not (
        stored["status_date"] and stored["status_date"] <= day
    )


def source_of(article: Any) -> dict[str, Any]:
    """The columns that evidence copies from its article."""
    return {"article": article.id, "origin": article.origin, "date": article.date}


def reversed_ends(row: dict[str, Any]) -> dict[str, Any]:
    """A row of evidence, for a symmetric fact that the store has in the other order."""
    swaps = [(f"head{part}", f"tail{part}") for part in ("", "_start", "_end")]
    return row | {a: row[b] for pair in swaps for a, b in (pair, pair[::-1])}


def _evidence_rows(fact: Fact) -> Iterator[dict[str, Any]]:
    for each in fact.evidence:
        yield {
            **{"head": fact.head.id, "tail": fact.tail.id, "score": fact.score},
            **{"model": fact.model, "status": each.status or ""},
            **{"start": each.start, "end": each.end, "text": each.text},
            **{"head_start": each.head.start, "head_end": each.head.end},
            **{"tail_start": each.tail.start, "tail_end": each.tail.end},
        }
