"""An entity's profile, which groups its facts, and its timeline of changes and events."""

from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import queries
from factloom.store import tables as t
from factloom.store.facts import NAMED
from factloom.store.queries import ALL, BEST_FIRST, FACTS, Filter, Page, Record

_LEADERS = ("chief executive officer", "chairperson", "head of state", "head of government")
_OWNERS, _OWNED = ("parent organization", "owned by"), ("subsidiary", "owner of")
_MEMBERSHIPS = ("employer", "member of", "member of political party", "member of sports team")
_REGIONS = ("country", "located in the administrative territorial entity")
_FAMILY = ("spouse", "sibling", "child", "father", "mother")
_LIFE = (
    "date of birth",
    "place of birth",
    "date of death",
    "country of citizenship",
    "educated at",
)

# Each part of a profile: the relations in which the entity is the head, and those as the tail.
PROFILE = {
    "run by": (_LEADERS, ()),
    "runs": ((), _LEADERS),
    "works for or belongs to": (_MEMBERSHIPS, ()),
    "owned by": (_OWNERS, _OWNED),
    "owns": (_OWNED, _OWNERS),
    "located in": (("headquarters location", "residence", *_REGIONS), ()),
    "founding": (("founded by", "inception"), ("founded by",)),
    "life": (_LIFE, ()),
    "family": (_FAMILY, _FAMILY),
    "partners": (("partnership with",), ("partnership with",)),
    "lawsuits": (("sues",), ("sues",)),
    "people": ((), _MEMBERSHIPS),
}
# Relations whose first report is no news, since they seldom change.
BACKGROUND = frozenset(
    (*_REGIONS, *_LIFE, "headquarters location", "inception", "sibling", "child")
) | {"contains administrative territorial entity", "capital", "capital of", "continent", "location"}

_STANDING = sql.case({"planned": 1, "former": 2, "cancelled": 3}, value=t.facts.c.status, else_=0)


def profile(
    db: Connection, entity: str, count: int | None = None, sentences: int | None = None
) -> dict[str, list[Record]]:
    """The entity's facts under the headings of PROFILE and "other", up to `count` of each.

    What holds now comes first, then plans, and then what has ended. Each record also has `other`
    and `other_name`, for the end that is not this entity.
    """
    fact, parts = t.facts.c, {}
    ends = fact.head == entity, fact.tail == entity
    for heading, relations in PROFILE.items():
        sides = (
            end & fact.relation.in_(own) for end, own in zip(ends, relations, strict=True) if own
        )
        query = FACTS.where(sql.or_(*sides)).order_by(_STANDING, *BEST_FIRST)
        parts[heading] = db.execute(query.limit(count)).all()
    rest = []
    for side, end in enumerate(ends):
        shown = {relation for relations in PROFILE.values() for relation in relations[side]}
        query = FACTS.where(end, fact.relation.not_in(sorted(shown))).order_by(*BEST_FIRST)
        rest += db.execute(query.limit(count))
    parts["other"] = sorted(rest, key=lambda row: (-row.sources, -row.score))[:count]
    return {
        heading: [queries.fact(db, row, sentences) | _other_end(row, entity) for row in rows]
        for heading, rows in parts.items()
        if rows
    }


def _other_end(row: Any, entity: str) -> Record:
    end = "tail" if row.head == entity else "head"
    return {"other": getattr(row, end), "other_name": getattr(row, f"{end}_name")}


def change_rows(db: Connection, wanted: Filter, page: Page = ALL, news: bool = False) -> Any:
    """Rows of FACTS, one for each change of status, with its `date`, `became` and `previous`.

    The latest come first. With `news`, a fact's first report is left out if it is just current.
    """
    query = NAMED.add_columns(
        t.changes.c.date, t.changes.c.status.label("became"), t.changes.c.previous
    )
    query = query.join(t.changes, t.changes.c.fact == t.facts.c.id)
    query = query.where(*_change_conditions(wanted, news))
    return db.execute(page.of(query.order_by(t.changes.c.date.desc(), t.changes.c.fact.desc())))


def count_changes(
    db: Connection, wanted: Filter, most: int | None = None, news: bool = False
) -> int:
    query = sql.select(t.changes.c.fact).join(t.facts).where(*_change_conditions(wanted, news))
    return queries.count(db, query, most)


def _change_conditions(wanted: Filter, news: bool) -> list[Any]:
    change = t.changes.c
    is_first_report = (change.previous == "") & (change.status == "current")
    is_dull = (
        is_first_report if news else is_first_report & t.facts.c.relation.in_(sorted(BACKGROUND))
    )
    return [
        *queries.fact_conditions(wanted._replace(status="", since="")),
        *([change.date >= wanted.since] if wanted.since else []),
        *([change.status == wanted.status] if wanted.status else []),
        ~is_dull,
    ]


def change(db: Connection, row: Any, sentences: int | None = None) -> Record:
    """The fact as it stood after a change, with the evidence of that day."""
    record = queries.fact(db, row, sentences, day=row.date)
    record["evidence"].sort(key=lambda each: each["status"] != row.became)
    return (
        {"kind": "fact", "date": row.date or None}
        | record
        | {
            "status": row.became,
            "status_date": row.date or None,
            "previous": row.previous or None,
        }
    )


def timeline(
    db: Connection, wanted: Filter, page: Page = ALL, sentences: int | None = None
) -> list[Record]:
    """Changes of status and events, the latest first. `kind` says "fact" or "event"."""
    enough = Page(0, page.end)
    rows = [(row, True) for row in change_rows(db, wanted, enough)]
    rows += [(row, False) for row in queries.event_rows(db, wanted, enough)]
    rows.sort(key=lambda pair: pair[0].date, reverse=True)
    return [
        change(db, row, sentences)
        if is_change
        else {"kind": "event"} | queries.event(db, row, sentences)
        for row, is_change in rows[page.start : page.end]
    ]
