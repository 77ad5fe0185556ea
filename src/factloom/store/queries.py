"""Reading the store: names, facts with their evidence, and events with their sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import chunks
from factloom.store.entities import Role, key
from factloom.text.names import words_of

_MATCHES = 12  # entities that a search gives
_CANDIDATES = 1_000  # entities that it ranks, of those that share a common word
_MANY = 2_000  # times named in events

_head, _tail = t.entities.alias("heads"), t.entities.alias("tails")
_HOLDS = t.facts.c.correct.is_not(False) & (t.facts.c.head != t.facts.c.tail)
_ARTICLES = sql.select(sql.func.count()).where(t.mentions.c.entity == t.entities.c.id)

FACTS = (
    sql.select(t.facts, _head.c.name.label("head_name"), _tail.c.name.label("tail_name"))
    .join(_head, _head.c.id == t.facts.c.head)
    .join(_tail, _tail.c.id == t.facts.c.tail)
    .where(_HOLDS)
)
ENTITIES = sql.select(
    *t.entities.c["id", "name", "type"], _ARTICLES.scalar_subquery().label("articles")
).where(t.entities.c.listed | sql.exists().where(t.mentions.c.entity == t.entities.c.id))


class Filter(NamedTuple):
    entity: str = ""
    relation: str = ""
    score: float = 0
    since: str = ""  # first seen on this day or later


def search(db: Connection, typed: str) -> list[Any]:
    """Entities with a word that starts as each typed one does, with the likeliest first."""
    if not (words := words_of(typed)[:8]):
        return []

    keys = {key(typed, kind) for kind in ("PER", "ORG", "MISC")}
    spelt = t.names.c.role.in_([int(Role.LISTED), int(Role.NAME), int(Role.ALIAS)])
    exact = _most_named(db, sql.select(t.names.c.entity).where(spelt, t.names.c.key.in_(keys)))
    whole, begun = (_most_named(db, _with_words(words, end)) for end in ("", "\U0010ffff"))
    # "Merkel" means the Angela Merkel of many articles sooner than the lone Merkel of one.
    famous = [row for row in whole[:1] if exact and row.articles > 3 * exact[0].articles]
    return list(dict.fromkeys([*famous, *exact, *whole, *begun]))[:_MATCHES]


def _with_words(words: list[str], ending: str) -> Any:
    first, *others = sorted(words, key=len, reverse=True)
    query = sql.select(t.words.c.entity).where(t.words.c.word.between(first, first + ending))
    for word in others:
        other = t.words.alias()
        fits = other.c.entity == t.words.c.entity, other.c.word.between(word, word + ending)
        query = query.where(sql.exists().where(*fits))
    return query


def _most_named(db: Connection, ids: Any) -> Sequence[Any]:
    query = ENTITIES.where(t.entities.c.id.in_(ids.limit(_CANDIDATES)))
    return db.execute(query.order_by(sql.desc("articles"), t.entities.c.id).limit(_MATCHES)).all()


def aliases(db: Connection, entity: Any) -> list[str]:
    spelt = sql.select(t.names.c.spelling, t.names.c.role).where(t.names.c.entity == entity.id)
    return sorted({name for name, role in db.execute(spelt) if role != Role.SHORT} - {entity.name})


def relations(db: Connection) -> Iterator[str]:
    """One step down the index for each, where DISTINCT would read every fact."""
    after, name = sql.select(sql.func.min(t.facts.c.relation)), ""
    while name := db.scalar(after.where(t.facts.c.relation > name)) or "":
        yield name


def find_facts(db: Connection, wanted: Filter, start: int, count: int) -> Sequence[Any]:
    """An entity's facts with the best attested first, or else everyone's with the newest first."""
    # Joined to nothing, the relation is not looked up in an index that has the wrong order.
    relation = t.facts.c.relation if wanted.entity else t.facts.c.relation + ""
    fits = [
        _HOLDS,
        (t.facts.c.score >= wanted.score) | t.facts.c.correct,
        t.facts.c.first_seen >= wanted.since,
        *([relation == wanted.relation] if wanted.relation else []),
    ]
    query, order = FACTS.where(*fits), [t.facts.c.id.desc()]
    if wanted.entity:
        order = [t.facts.c.sources.desc(), t.facts.c.score.desc(), *order]
        best = sql.select(t.facts.c.id).where(*fits).order_by(*order).limit(start + count)
        ends = (best.where(end == wanted.entity) for end in (t.facts.c.head, t.facts.c.tail))
        query = FACTS.where(t.facts.c.id.in_(sql.union(*(e.subquery().select() for e in ends))))
    return db.execute(query.order_by(*order).offset(start).limit(count)).all()


def find_events(db: Connection, wanted: Filter, start: int, count: int) -> Sequence[Any]:
    """The latest first."""
    query = t.events.select().where(t.events.c.date >= wanted.since)
    if wanted.entity:
        own = sql.select(t.participants.c.event).where(t.participants.c.entity == wanted.entity)
        # One who takes part in many is found sooner by going down the dates.
        is_busy = db.scalar(own.offset(_MANY).limit(1))
        takes_part = own.where(t.participants.c.event == t.events.c.id).exists()
        query = query.where(takes_part if is_busy else t.events.c.id.in_(own))
    query = query.order_by(t.events.c.date.desc(), t.events.c.id.desc())
    return db.execute(query.offset(start).limit(count)).all()


_SOURCE = t.articles.c.name.label("source"), *t.articles.c["seen", "language"]
_EVIDENCE = (
    sql.select(t.evidence, *_SOURCE)
    .join(t.articles)
    .where(t.evidence.c.fact == sql.bindparam("fact"))
    .order_by(t.evidence.c.id)
)
_SENTENCES = (
    sql.select(t.sentences, *_SOURCE)
    .join(t.articles)
    .where(t.sentences.c.event == sql.bindparam("event"))
    .order_by(t.sentences.c.id)
)
_PARTICIPANTS = (
    sql.select(t.participants, t.entities.c.name)
    .join(t.entities)
    .where(t.participants.c.sentence.in_(sql.bindparam("sentences", expanding=True)))
    .order_by(t.participants.c.id)
)


def fact(db: Connection, row: Any, sentences: int | None = None) -> dict[str, Any]:
    """A row of FACTS in the form that `relations extract` writes, and what the store adds."""
    evidence = [
        _sentence(each)
        | {
            "head_pos": [each.head_start, each.head_end],
            "tail_pos": [each.tail_start, each.tail_end],
        }
        | {"language": each.language, "model": each.model}
        for each in db.execute(_EVIDENCE.limit(sentences), {"fact": row.id})
    ]
    columns = ("id", "head", "relation", "tail", "head_name", "tail_name", "score")
    return {column: getattr(row, column) for column in columns} | {
        "confirmed": bool(row.correct),
        "articles": row.sources,
        "first_seen": row.first_seen,
        "last_seen": row.last_seen,
        "models": sorted({each["model"] for each in evidence}),
        "evidence": evidence,
    }


def event(db: Connection, row: Any, sentences: int | None = None) -> dict[str, Any]:
    """With its participants, the most named first."""
    told = db.execute(_SENTENCES.limit(sentences), {"event": row.id}).all()
    named, places = Counter[tuple[str, str]](), defaultdict(list)
    for some in chunks([each.id for each in told]):
        for each in db.execute(_PARTICIPANTS, {"sentences": some}):
            named[each.entity, each.name] += 1
            places[each.sentence].append([each.start, each.end])
    return row._asdict() | {
        "participants": [name for (_, name), _ in named.most_common()],
        "participant_ids": [entity for (entity, _), _ in named.most_common()],
        "sentences": [_sentence(each) | {"name_pos": places[each.id]} for each in told],
    }


def _sentence(row: Any) -> dict[str, Any]:
    place = {"article": row.source, "start": row.start, "end": row.end}
    return place | {"text": row.text, "date": row.seen}


def ranked_facts(db: Connection, ids: Sequence[int]) -> list[str]:
    """Those of the facts that stand, in words, with the best attested first."""
    rows = [row for some in chunks(ids) for row in db.execute(FACTS.where(t.facts.c.id.in_(some)))]
    rows.sort(key=lambda row: (-row.sources, -row.score, row.id))
    return [f"{row.head_name} | {row.relation} | {row.tail_name}" for row in rows]


def ranked_events(db: Connection, ids: Sequence[int]) -> list[str]:
    told = sql.select(t.events, sql.func.count(t.sentences.c.article.distinct()).label("articles"))
    told = told.join(t.sentences).group_by(*t.events.c)
    rows = [row for some in chunks(ids) for row in db.execute(told.where(t.events.c.id.in_(some)))]
    rows.sort(key=lambda row: (-row.articles, row.id))
    return [f"{row.date} {row.title}" for row in rows]
