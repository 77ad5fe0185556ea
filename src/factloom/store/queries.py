"""Reading the store. The page, `store show`, the exports and `open_store` all ask through this.

A record is a dict that JSON can hold. A date, an address or a status that is unknown is None.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import names
from factloom.store import tables as t
from factloom.store.database import rows_with
from factloom.store.entities import ARTICLES
from factloom.store.facts import NAMED

Record = dict[str, Any]

# A fact needs a person's yes, or else evidence.
_HOLDS = sql.func.coalesce(t.facts.c.correct, t.facts.c.sources > 0) & (
    t.facts.c.head != t.facts.c.tail
)
_MANY = 2_000  # times named in events

BEST_FIRST = t.facts.c.sources.desc(), t.facts.c.score.desc(), t.facts.c.id.desc()
FACTS = NAMED.where(_HOLDS)
ENTITIES = sql.select(*t.entities.c["id", "name", "type", "qualifier"], ARTICLES).where(
    ~t.entities.c.is_value,
    (t.entities.c.successor + "").is_(None),
    sql.or_(  # an article names it, or a person has
        sql.exists().where(t.mentions.c.entity == t.entities.c.id),
        t.entities.c.listed,
        *(
            sql.exists().where(end == t.entities.c.id, t.facts.c.correct)
            for end in t.facts.c["head", "tail"]
        ),
    ),
)


class Filter(NamedTuple):
    entity: str = ""  # an id
    relation: str = ""
    status: str = ""
    since: str = ""  # a fact that was reported on this day or later, or an event of such a day
    score: float = 0  # as it is shown, to two places


class Page(NamedTuple):
    start: int = 0
    size: int | None = None  # None is all

    def of(self, query: Any) -> Any:
        return query.offset(self.start or None).limit(self.size)

    @property
    def end(self) -> int | None:
        return None if self.size is None else self.start + self.size


ALL = Page()


def entity(db: Connection, entity_id: str) -> Any:
    """The row of ENTITIES for an id, also for one that a merge has replaced; or None."""
    return db.execute(ENTITIES.where(t.entities.c.id == names.current(db, entity_id))).first()


def entity_record(db: Connection, row: Any) -> Record:
    aliases = sorted(names.spellings(db, row.id) - {row.name})
    return row._asdict() | {"qualifier": row.qualifier or None, "aliases": aliases}


def entities(db: Connection, wanted: Filter, page: Page = ALL) -> Iterator[Record]:
    """The most named first. With a relation or a status, those in the facts that have it."""
    query = ENTITIES
    if wanted.relation or wanted.status:
        ends = (
            sql.select(end).where(*fact_conditions(wanted)) for end in t.facts.c["head", "tail"]
        )
        query = query.where(t.entities.c.id.in_(sql.union(*ends)))
    else:
        query = query.where(t.entities.c.id == wanted.entity) if wanted.entity else query
        if wanted.since:
            named = sql.select(t.mentions.c.entity).join(t.articles)
            query = query.where(t.entities.c.id.in_(named.where(t.articles.c.date >= wanted.since)))
    rows = db.execute(page.of(query.order_by(sql.desc("articles"), t.entities.c.id)))
    return (entity_record(db, row) for row in rows)


def relations(db: Connection) -> Iterator[str]:
    """One step down the index for each, where DISTINCT would read every fact."""
    after, name = sql.select(sql.func.min(t.facts.c.relation)), ""
    while name := db.scalar(after.where(t.facts.c.relation > name)) or "":
        yield name


def fact_conditions(wanted: Filter) -> list[Any]:
    fact = t.facts.c
    # Joined to nothing, the relation is not looked up in an index that has the wrong order.
    relation = fact.relation if wanted.entity else fact.relation + ""
    conditions = {
        "entity": (fact.head == wanted.entity) | (fact.tail == wanted.entity),
        "relation": relation == wanted.relation,
        "status": fact.status == wanted.status,
        "since": fact.last_seen >= wanted.since,
        "score": (fact.score >= wanted.score - 0.005) | fact.correct,
    }
    return [_HOLDS, *(conditions[name] for name, value in wanted._asdict().items() if value)]


def count(db: Connection, query: Any, most: int | None = None) -> int:
    """How many rows a query has. Counting stops at `most`."""
    rows = query.limit(most).subquery()
    return db.execute(sql.select(sql.func.count()).select_from(rows)).scalar_one()


def count_facts(db: Connection, wanted: Filter, most: int | None = None) -> int:
    return count(db, sql.select(t.facts.c.id).where(*fact_conditions(wanted)), most)


def fact_rows(db: Connection, wanted: Filter, page: Page = ALL) -> Any:
    """Rows of FACTS, with the best attested first."""
    query = NAMED.where(*fact_conditions(wanted))
    if wanted.entity and page.size is not None:  # each end's index gives its best without a sort
        fits = fact_conditions(wanted._replace(entity="", relation=""))
        fits += [t.facts.c.relation == wanted.relation] if wanted.relation else []
        best = sql.select(t.facts.c.id).where(*fits).order_by(*BEST_FIRST).limit(page.end)
        ends = (best.where(end == wanted.entity) for end in t.facts.c["head", "tail"])
        query = NAMED.where(t.facts.c.id.in_(sql.union(*(e.subquery().select() for e in ends))))
    elif page.size is not None:  # the names are then looked up for this page alone
        best = sql.select(t.facts.c.id).where(*fact_conditions(wanted)).order_by(*BEST_FIRST)
        query = NAMED.where(t.facts.c.id.in_(best.limit(page.end).correlate(None)))
    return db.execute(page.of(query.order_by(*BEST_FIRST)))


def facts(
    db: Connection, wanted: Filter, page: Page = ALL, sentences: int | None = None
) -> Iterator[Record]:
    return (fact(db, row, sentences) for row in fact_rows(db, wanted, page))


_SOURCE = t.articles.c.name.label("source"), *t.articles.c["url", "language"]
_EVIDENCE = (
    sql.select(t.evidence, *_SOURCE)
    .join(t.articles)
    .where(t.evidence.c.fact == sql.bindparam("fact"))
)
SENTENCES = sql.select(t.sentences, *_SOURCE, t.articles.c.date).join(t.articles)
_SENTENCES = SENTENCES.where(t.sentences.c.event == sql.bindparam("event")).order_by(
    t.sentences.c.id
)
_PARTICIPANTS = (
    sql.select(t.participants, t.entities.c.name).join(t.entities).order_by(t.participants.c.id)
)


@lru_cache  # building it takes longer than running it
def _evidence_query(sentences: int | None, of_a_day: bool, of_an_article: bool) -> Any:
    evidence = t.evidence.c
    query = _EVIDENCE.where(evidence.date == sql.bindparam("day")) if of_a_day else _EVIDENCE
    query = query.where(evidence.article == sql.bindparam("of")) if of_an_article else query
    return query.order_by(evidence.date.desc(), evidence.id).limit(sentences)


def fact(
    db: Connection, row: Any, sentences: int | None = None, day: str | None = None, article: int = 0
) -> Record:
    """A row of FACTS with so many sentences, the latest first: any, a day's or an article's."""
    query = _evidence_query(sentences, day is not None, bool(article))
    passages: dict[tuple[int, int, int], Any] = {}
    for each in (rows := db.execute(query, {"fact": row.id, "day": day, "of": article}).all()):
        if each.answer or (each.article, each.start, each.end) not in passages:
            passages[each.article, each.start, each.end] = each  # a person's in place of a model's
    evidence = [
        sentence(each)
        | {
            "head_pos": [each.head_start, each.head_end],
            "tail_pos": [each.tail_start, each.tail_end],
        }
        | {"status": each.status or None, "language": each.language, "model": each.model}
        for each in passages.values()
    ]
    columns = ("id", "head", "relation", "tail", "head_name", "tail_name", "head_type", "tail_type")
    return {column: getattr(row, column) for column in columns} | {
        "score": row.score,
        "status": row.status or None,
        "status_date": row.status_date or None,
        "confirmed": bool(row.correct),
        "articles": row.sources,
        "first_seen": row.first_seen or None,
        "last_seen": row.last_seen or None,
        "models": sorted({each.model for each in rows}),
        "evidence": evidence,
    }


def sentence(row: Any) -> Record:
    place = {"article": row.source, "start": row.start, "end": row.end}
    return place | {"text": row.text, "date": row.date or None, "url": row.url or None}


def in_words(row: Any, previous: str = "") -> str:
    """A row of FACTS on one line, with its status unless it is current and always has been."""
    words = f"{row.head_name} | {row.relation} | {row.tail_name}"
    if previous:
        return f"{words} ({row.status or 'no status'}, was {previous})"
    return words if row.status in ("", "current") else f"{words} ({row.status})"


def event_conditions(db: Connection, wanted: Filter) -> list[Any]:
    conditions = [t.events.c.date >= wanted.since] if wanted.since else []
    if wanted.entity:
        own = sql.select(t.participants.c.event).where(t.participants.c.entity == wanted.entity)
        # One who takes part in many is found sooner by going down the dates.
        is_busy = db.scalar(own.offset(_MANY).limit(1))
        takes_part = own.where(t.participants.c.event == t.events.c.id).exists()
        conditions.append(takes_part if is_busy else t.events.c.id.in_(own))
    if wanted.relation or wanted.status:
        sentence, evidence = t.sentences.c, t.evidence.c
        states_such_a_fact = sql.exists().where(
            sentence.event == t.events.c.id,
            evidence.article == sentence.article,
            (evidence.start <= sentence.start) & (sentence.end <= evidence.end),
            t.facts.c.id == evidence.fact + 0,
            *fact_conditions(Filter(relation=wanted.relation, status=wanted.status)),
        )
        conditions.append(states_such_a_fact)
    return conditions


def count_events(db: Connection, wanted: Filter, most: int | None = None) -> int:
    return count(db, sql.select(t.events.c.id).where(*event_conditions(db, wanted)), most)


def event_rows(db: Connection, wanted: Filter, page: Page = ALL) -> Any:
    """The latest first. With a relation or a status, those whose sentences state such a fact."""
    query = t.events.select().where(*event_conditions(db, wanted))
    return db.execute(page.of(query.order_by(t.events.c.date.desc(), t.events.c.id.desc())))


def events(
    db: Connection, wanted: Filter, page: Page = ALL, sentences: int | None = None
) -> Iterator[Record]:
    return (event(db, row, sentences) for row in event_rows(db, wanted, page))


def event(db: Connection, row: Any, sentences: int | None = None) -> Record:
    """A row of `events` with its sentences and its participants, the most named first."""
    told = db.execute(_SENTENCES.limit(sentences), {"event": row.id}).all()
    named, places = Counter[tuple[str, str]](), defaultdict(list)
    for each in rows_with(db, _PARTICIPANTS, t.participants.c.sentence, (s.id for s in told)):
        named[each.entity, each.name] += 1
        places[each.sentence].append([each.start, each.end])
    return row._asdict() | {
        "date": row.date or None,
        "last_seen": row.last_seen or None,
        "participants": [name for (_, name), _ in named.most_common()],
        "participant_ids": [entity for (entity, _), _ in named.most_common()],
        "sentences": [sentence(each) | {"name_pos": places[each.id]} for each in told],
    }
