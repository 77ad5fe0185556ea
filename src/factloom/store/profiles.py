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

_STANDING = {"planned": 1, "former": 2, "cancelled": 3}  # after what holds now
_CANDIDATES = 30  # the best attested facts of a relation, from which a short profile picks
_LEAD = 300  # characters, within which an article's leading sentences start
_MANY = 2_000  # facts of one entity


def profile(
    db: Connection, entity: str, count: int | None = None, sentences: int | None = None
) -> dict[str, list[Record]]:
    """The entity's facts under the headings of PROFILE and "other", up to `count` of each.

    What holds now comes first, then plans, and then what has ended. Each record also has `other`
    and `other_name`, for the end that is not this entity.
    """
    parts: dict[str, list[Any]] = {heading: [] for heading in (*PROFILE, "other")}
    relations = list(queries.relations(db))
    for side, end in enumerate(t.facts.c["head", "tail"]):
        headings = {name: heading for heading, sides in PROFILE.items() for name in sides[side]}
        # An index gives the best of one relation without a sort, however many an entity has.
        query = FACTS.where(end == entity, t.facts.c.relation == sql.bindparam("name"))
        query = query.order_by(*BEST_FIRST).limit(count and max(count, _CANDIDATES))
        for name in relations:
            parts[headings.get(name, "other")] += db.execute(query, {"name": name})
    for rows in parts.values():
        rows.sort(key=lambda row: (_STANDING.get(row.status, 0), -row.sources, -row.score, -row.id))
    return {
        heading: [queries.fact(db, r, sentences) | _other_end(r, entity) for r in rows[:count]]
        for heading, rows in parts.items()
        if rows
    }


def _other_end(row: Any, entity: str) -> Record:
    end = "tail" if row.head == entity else "head"
    return {"other": getattr(row, end), "other_name": getattr(row, f"{end}_name")}


def change_rows(db: Connection, wanted: Filter, page: Page = ALL, news: bool = False) -> Any:
    """Rows of FACTS, one for each change of status, with its `date`, `became` and `previous`.

    The latest come first. With `news`, a fact's first report counts only if it tells of a change.
    """
    query = NAMED.add_columns(
        t.changes.c.date, t.changes.c.status.label("became"), t.changes.c.previous
    )
    query = query.join(t.changes, t.changes.c.fact == t.facts.c.id)
    if wanted.entity and queries.count_facts(db, wanted, _MANY) == _MANY:
        # The latest changes of such an entity are found sooner by going down the dates.
        ends = (end + "" == wanted.entity for end in t.facts.c["head", "tail"])
        query, wanted = query.where(sql.or_(*ends)), wanted._replace(entity="")
    query = query.where(*_change_conditions(wanted, news))
    return db.execute(page.of(query.order_by(t.changes.c.date.desc(), t.changes.c.fact.desc())))


def count_changes(
    db: Connection, wanted: Filter, most: int | None = None, news: bool = False
) -> int:
    query = sql.select(t.changes.c.fact).join(t.facts).where(*_change_conditions(wanted, news))
    return queries.count(db, query, most)


def _change_conditions(wanted: Filter, news: bool) -> list[Any]:
    change = t.changes.c
    is_background = t.facts.c.relation.in_(sorted(BACKGROUND))
    is_dull = (change.status == "current") & is_background
    if news:
        # A resignation leads its article, and "former President Marcos" is further down.
        said = t.evidence.c
        leads = sql.exists().where(
            said.fact == change.fact, said.date == change.date, said.start < _LEAD
        )
        is_recalled = (change.status == "former") & ~leads
        is_dull = (change.status == "current") | is_background | is_recalled
    return [
        *queries.fact_conditions(wanted._replace(status="", since="")),
        *([change.date >= wanted.since] if wanted.since else []),
        *([change.status == wanted.status] if wanted.status else []),
        (change.previous != "") | ~is_dull,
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
