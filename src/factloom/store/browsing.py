"""What the store's page shows: lists in pages, the news, stories, articles and neighbours.

It builds on `queries` and `profiles`. New always means lately published, and never lately added.
"""

import itertools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import profiles, queries
from factloom.store import tables as t
from factloom.store.facts import NAMED, SYMMETRIC
from factloom.store.queries import BEST_FIRST, FACTS, Filter, Page, Record
from factloom.text.names import kind_of

COUNTED = 10_000  # results beyond the page; counting more would be slow, and tell little

_RECENT = 200  # articles from which the news is drawn
_LATEST_FIRST = t.articles.c.date.desc(), t.articles.c.id.desc()
_EVENT_ORDER = t.events.c.last_seen.desc(), t.events.c.id  # a day's events as they were told
_ARTICLES = sql.select(
    *t.articles.c["id", "name", "title", "date", "url", "story"],
    sql.func.substr(t.articles.c.text, 1, 200).label("opening"),
)
_BUSY = 2_000  # articles that name one entity
# How a relation reads from its tail. Any other is shown with both its ends.
_INVERSES = {
    **{name: name for name in SYMMETRIC},
    **{name: f"{name} of" for name in ("chief executive officer", "chairperson")},
    **{name: f"{name} of" for name in ("head of state", "head of government")},
    **dict.fromkeys(("member of", "member of political party", "member of sports team"), "member"),
    **dict.fromkeys(("father", "mother"), "child"),
    "child": "child of",
    "country": "country of",
    "country of citizenship": "citizen",
    "employer": "employs",
    "founded by": "founder of",
    "headquarters location": "headquarters of",
    "located in the administrative territorial entity": "contains",
    "owned by": "owner of",
    "owner of": "owned by",
    "parent organization": "subsidiary",
    "subsidiary": "parent organization",
    "sues": "sued by",
}
_KEYS = ("article", "start", "end")  # of a sentence's record, which tell it from any other


class Listing(NamedTuple):
    """One page of a list."""

    items: Sequence[Any]
    page: Page
    total: int

    @property
    def has_more(self) -> bool:
        return self.total > self.page.start + len(self.items)

    @property
    def is_exact(self) -> bool:
        return self.total < _most(self.page)


class Entry(NamedTuple):
    """A sentence of a timeline, with the changes that it states and the event that it tells."""

    date: str | None
    sentence: Record
    changes: list[Record]
    events: list[Record]
    more: list["Entry"]  # further events of the same article, which would crowd out the rest


class Neighbour(NamedTuple):
    id: str
    name: str
    type: str
    facts: list[Record]  # that link it to the entity, in the profile's order


def _most(page: Page) -> int:
    return page.start + COUNTED


def _listing(db: Connection, query: Any, page: Page, *order: Any) -> Listing:
    rows = db.execute(page.of(query.order_by(*order))).all()
    bare = query.with_only_columns(sql.literal(1), maintain_column_froms=True)
    return Listing(rows, page, queries.count(db, bare, _most(page)))


def facts(db: Connection, wanted: Filter, page: Page) -> Listing:
    records = list(queries.facts(db, wanted, page, sentences=1))
    return Listing(records, page, queries.count_facts(db, wanted, _most(page)))


def marked_facts(db: Connection, page: Page) -> Listing:
    """Those that a person has called right or wrong, here or in a sheet, the latest first."""
    latest = sql.select(t.answers.c.fact, sql.func.max(t.answers.c.id).label("answer"))
    answered = latest.group_by(t.answers.c.fact).subquery()
    query = NAMED.join(answered, answered.c.fact == t.facts.c.id)
    found = _listing(db, query.where(t.facts.c.correct.is_not(None)), page, sql.desc("answer"))
    return found._replace(items=[_with_mark(db, row, 1) for row in found.items])


def _with_mark(db: Connection, row: Any, sentences: int | None) -> Record:
    return queries.fact(db, row, sentences) | {"rejected": row.correct is False}


def fact(db: Connection, fact_id: int, page: Page) -> tuple[Record, Listing] | None:
    """A fact with its `history`, even if it is marked wrong, and a page of its evidence."""
    if not (row := db.execute(NAMED.where(t.facts.c.id == fact_id)).first()):
        return None
    history = t.changes.select().where(t.changes.c.fact == fact_id).order_by(t.changes.c.date)
    record = _with_mark(db, row, _most(page)) | {"history": db.execute(history).all()}
    evidence = record["evidence"]
    return record, Listing(evidence[page.start : page.end], page, len(evidence))


def changes(db: Connection, wanted: Filter, page: Page) -> Listing:
    total = profiles.count_changes(db, wanted, _most(page), news=True)
    return Listing(change_records(db, wanted, page), page, total)


def change_records(db: Connection, wanted: Filter, page: Page) -> list[Record]:
    """Changes of status. That a fact was first reported as current is none."""
    rows = profiles.change_rows(db, wanted, page, news=True).all()
    return [profiles.change(db, row, 3) for row in rows]


def timeline(db: Connection, wanted: Filter, page: Page) -> Listing:
    counts = profiles.count_changes, queries.count_events
    total = sum(count(db, wanted, _most(page)) for count in counts)
    return Listing(timeline_records(db, wanted, page), page, total)


def timeline_records(db: Connection, wanted: Filter, page: Page) -> list[Record]:
    """An entity's changes and events. Each event has a sentence that names the entity."""
    records = profiles.timeline(db, wanted, page, sentences=3)
    for record in records:
        if record["kind"] == "event":
            record |= _coverage(db, record["id"], wanted.entity, latest=False)
    return records


def entries(records: Iterable[Record]) -> list[Entry]:
    """Changes and events by their sentences, so that one which says several things shows once."""
    found: dict[tuple[Any, ...], Entry] = {}
    for record in records:
        is_event = record["kind"] == "event"
        # A status that a person gave has no sentence once its article is removed.
        sentence: Record = record["sentence"] if is_event else next(iter(record["evidence"]), {})
        place = (sentence[each] for each in _KEYS) if sentence else ("",)
        key = record["date"], *place
        entry = found.setdefault(key, Entry(record["date"], sentence, [], [], []))
        (entry.events if is_event else entry.changes).append(record)
    # Within a day, changes come first, and an article's sentences keep their order.
    ordered = sorted(found.items(), key=lambda item: (not item[1].changes, item[0][1:]))
    shown: list[Entry] = []
    of_article: dict[tuple[Any, ...], Entry] = {}
    for key, entry in ordered:
        first = of_article.setdefault(key[:2], entry)
        (shown if entry.changes or first is entry else first.more).append(entry)
    return sorted(shown, key=lambda entry: entry.date or "", reverse=True)


def events(db: Connection, wanted: Filter, page: Page, story: int = 0) -> Listing:
    """By their latest article, so that new coverage of a running event counts as new."""
    event = t.events.c
    query = t.events.select().where(
        *queries.event_conditions(db, wanted._replace(since="")),
        *([event.last_seen >= wanted.since] if wanted.since else []),
        *([event.story == story] if story else []),
    )
    found = _listing(db, query, page, *_EVENT_ORDER)
    records = [row._asdict() | _coverage(db, row.id, wanted.entity) for row in found.items]
    return found._replace(items=records)


def _coverage(db: Connection, event: int, entity: str, latest: bool = True) -> Record:
    """The number of an event's articles, and its latest or its earliest sentence."""
    own = t.sentences.c.event == event
    articles = queries.count(db, sql.select(t.sentences.c.article).where(own).distinct())
    order = _LATEST_FIRST if latest else (t.articles.c.date == "", t.articles.c.date)
    is_title = t.sentences.c.end == 0  # which the link to the article shows anyway
    query = queries.SENTENCES.where(own).order_by(*order, is_title, t.sentences.c.start)
    if entity:
        named = sql.select(t.participants.c.sentence).where(t.participants.c.event == event)
        query = query.where(t.sentences.c.id.in_(named.where(t.participants.c.entity == entity)))
    (sentence,) = _with_names(db, db.execute(query.limit(1)).all(), entity)
    return {"articles": articles, "sentence": sentence}


def _with_names(db: Connection, rows: Sequence[Any], entity: str = "") -> list[Record]:
    """Records of an event's sentences, with the places of one entity's name if one is given."""
    named = sql.select(*t.participants.c["sentence", "start", "end", "entity"])
    spans = db.execute(named.where(t.participants.c.sentence.in_([row.id for row in rows]))).all()
    spans = [span for span in spans if span.entity == entity]
    return [
        queries.sentence(row) | {"name_pos": [[s.start, s.end] for s in spans if s[0] == row.id]}
        for row in rows
    ]


def event(db: Connection, event_id: int, page: Page) -> tuple[Any, Listing] | None:
    """An event's row, and a page of its sentences from the latest article on."""
    if not (row := db.execute(t.events.select().where(t.events.c.id == event_id)).first()):
        return None
    query = queries.SENTENCES.where(t.sentences.c.event == event_id)
    found = _listing(db, query, page, *_LATEST_FIRST, t.sentences.c.start)
    return row, found._replace(items=[queries.sentence(each) for each in found.items])


def participants(db: Connection, event_id: int, count: int) -> Sequence[Any]:
    return _most_named(db, t.participants, t.participants.c.event == event_id, count)


def articles(
    db: Connection, wanted: Filter, page: Page, story: int = 0, words: str = ""
) -> Listing:
    """The latest first. `words` must each be in the title."""
    query = _ARTICLES.where(
        *([t.articles.c.id.in_(_naming(wanted.entity))] if wanted.entity else []),
        *([t.articles.c.date >= wanted.since] if wanted.since else []),
        *([t.articles.c.story == story] if story else []),
        *(t.articles.c.title.icontains(word, autoescape=True) for word in words.split()[:8]),
    )
    return _listing(db, query, page, *_LATEST_FIRST)


def latest_articles(db: Connection, entity: Any, count: int) -> Sequence[Any]:
    """Those that name a row of ENTITIES. If many do, going down the dates finds them sooner."""
    names_it = _naming(entity.id).where(t.mentions.c.article == t.articles.c.id).exists()
    own = names_it if entity.articles > _BUSY else t.articles.c.id.in_(_naming(entity.id))
    return db.execute(_ARTICLES.where(own).order_by(*_LATEST_FIRST).limit(count)).all()


def _naming(entity: str) -> Any:
    return sql.select(t.mentions.c.article).where(t.mentions.c.entity == entity)


def article(db: Connection, name: str, with_text: bool = False) -> Any:
    query = _ARTICLES.add_columns(t.articles.c.text) if with_text else _ARTICLES
    return db.execute(query.where(t.articles.c.name == name)).first()


def headline(article: Any) -> str:
    """An article's title, or else its first words."""
    first_line = article.opening.strip().partition("\n")[0]
    lines = textwrap.wrap(first_line, 90, max_lines=1, placeholder="…")
    return article.title or "".join(lines) or article.name


def article_facts(db: Connection, article: Any, page: Page) -> Listing:
    """The facts that an article states, each with the status and the sentence that it gives."""
    own = t.evidence.c.article == article.id
    query = FACTS.where(t.facts.c.id.in_(sql.select(t.evidence.c.fact).where(own)))
    found = _listing(db, query, page, _is_background(), *BEST_FIRST)
    records = [queries.fact(db, row, 1, article=article.id) for row in found.items]
    return found._replace(
        items=[each | {"status": each["evidence"][0]["status"]} for each in records]
    )


def article_events(db: Connection, article: Any, count: int) -> Sequence[Any]:
    told = sql.select(t.sentences.c.event).where(t.sentences.c.article == article.id)
    query = t.events.select().where(t.events.c.id.in_(told)).order_by(t.events.c.id)
    return db.execute(query.limit(count)).all()


def story(db: Connection, story_id: int) -> Record | None:
    """A story's dates and number of articles. Its title is that of its first article."""
    own, day = t.articles.c.story == story_id, sql.func.nullif(t.articles.c.date, "")
    earliest = _ARTICLES.where(own).order_by(day.is_(None), t.articles.c.date, t.articles.c.id)
    if not (first := db.execute(earliest.limit(1)).first()):
        return None
    count, last = db.execute(sql.select(sql.func.count(), sql.func.max(day)).where(own)).one()
    dates = {"date": first.date, "last_seen": last or ""}
    return {"id": story_id, "title": headline(first), "articles": count} | dates


def named_in(db: Connection, count: int, *, story: int = 0, article: int = 0) -> Sequence[Any]:
    """The entities that a story or an article names most, or else the latest articles."""
    among = _recent(t.articles.c.id, *([t.articles.c.story == story] if story else []))
    own = t.mentions.c.article == article if article else t.mentions.c.article.in_(among)
    return _most_named(db, t.mentions, own, count)


def _most_named(db: Connection, table: Any, condition: Any, count: int) -> list[Any]:
    """People and organisations come before places and the rest, which any news is full of."""
    query = sql.select(*t.entities.c["id", "name", "type"]).join(table).where(condition)
    query = query.where(~t.entities.c.is_value).group_by(t.entities.c.id)
    rows = db.execute(query.order_by(sql.func.count().desc(), sql.func.min(table.c.id)))
    return sorted(rows, key=lambda row: kind_of(row.type) not in ("PER", "ORG"))[:count]


def _recent(column: Any, *conditions: Any) -> Any:
    latest = sql.select(column).where(*conditions).order_by(*_LATEST_FIRST)
    return latest.limit(_RECENT).correlate(None)


def _is_background() -> Any:
    return t.facts.c.relation.in_(sorted(profiles.BACKGROUND))


def leading_events(db: Connection, count: int) -> list[Record]:
    """One event of each of the latest stories: the first that its latest articles tell."""
    leads: dict[int, Any] = {}
    for row in db.execute(t.events.select().order_by(*_EVENT_ORDER).limit(_RECENT)):
        leads.setdefault(row.story, row)
    return [row._asdict() | _coverage(db, row.id, "") for row in list(leads.values())[:count]]


def new_facts(db: Connection, count: int) -> list[Record]:
    """Facts that the latest articles are the first to report, but for places and the like."""
    evidence, fact = t.evidence.c, t.facts.c
    stated = sql.select(evidence.fact).where(evidence.article.in_(_recent(t.articles.c.id)))
    query = FACTS.where(fact.id.in_(stated), ~_is_background(), fact.status.in_(("", "current")))
    rows = db.execute(query.order_by(fact.first_seen.desc(), *BEST_FIRST).limit(count)).all()
    return [queries.fact(db, row, 1) for row in rows]


def running_stories(db: Connection, count: int) -> list[Record]:
    """The stories of the latest articles, where they have more than one."""
    other = t.articles.alias()
    has_company = sql.exists().where(
        other.c.story == t.articles.c.story, other.c.id != t.articles.c.id
    )
    latest = dict.fromkeys(db.scalars(_recent(t.articles.c.story, has_company)))
    return [found for each in list(latest)[:count] if (found := story(db, each))]


def relation_from(entity: str, fact: Record) -> str:
    """A fact's relation as it reads from one of its ends. Empty if we have no words for that."""
    return fact["relation"] if fact["head"] == entity else _INVERSES.get(fact["relation"], "")


def neighbours(entity: str, profile: dict[str, list[Record]], count: int) -> list[Neighbour]:
    """The other ends of a profile's facts, taken from each of its parts in turn."""
    found: dict[str, Neighbour] = {}
    for record in itertools.chain(*profile.values()):
        kind = record["tail_type" if record["head"] == entity else "head_type"]
        if kind_of(kind) != "VALUE":
            new = Neighbour(record["other"], record["other_name"], kind, [])
            found.setdefault(new.id, new).facts.append(record)
    in_turn = filter(None, itertools.chain(*itertools.zip_longest(*profile.values())))
    ids = dict.fromkeys(record["other"] for record in in_turn)
    return [found[each] for each in ids if each in found][:count]


def links_among(db: Connection, entities: Sequence[str]) -> set[tuple[str, str]]:
    """The pairs of these entities that a fact links."""
    fact = t.facts.c
    # With every relation named, each triple is one step in an index, however busy an entity is.
    triples = fact.relation.in_(list(queries.relations(db))), fact.head.in_(entities)
    query = sql.select(fact.head, fact.tail).where(*triples, fact.tail.in_(entities))
    return {
        (head, tail) for head, tail in db.execute(query.where(*queries.fact_conditions(Filter())))
    }
