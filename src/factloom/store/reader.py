"""What `factloom.open_store` returns, and the filters that it shares with `store export`."""

import datetime
from typing import Self

from sqlalchemy import Connection

from factloom.errors import InputError, nearest, shown
from factloom.io.dates import given_day
from factloom.store import profiles, queries
from factloom.store import tables as t
from factloom.store.database import Store
from factloom.store.facts import STATUSES
from factloom.store.queries import Filter, Record
from factloom.store.search import entity_named

Day = str | datetime.date | None


def filter_for(
    db: Connection,
    about: str | None = None,
    relation: str | None = None,
    status: str | None = None,
    since: Day = None,
) -> Filter:
    """A user's filters, checked, so that a slip is not taken for an empty result."""
    if status and status not in STATUSES:
        raise InputError(f"there is no status {shown(status)}. {nearest(status, STATUSES)}")
    if relation and relation not in (known := known_relations(db)):
        raise InputError(f"the store has no relation {shown(relation)}. {nearest(relation, known)}")
    entity = "" if about is None else entity_named(db, about).id
    day = given_day(str(since), "since") if since else ""
    return Filter(entity, relation or "", status or "", day)


def known_relations(db: Connection) -> set[str]:
    """Those of the store's facts, and those that its models could have found."""
    return set(queries.relations(db)).union(
        *(row.relations for row in db.execute(t.models.select()))
    )


class StoreReader:
    """A store that can only be read. Each call gives records as `store export` writes them.

    `about` is an entity's name or id, and `since` a day such as "2024-01-31".
    """

    def __init__(self, address: str) -> None:
        self._store = Store(address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def facts(
        self,
        about: str | None = None,
        relation: str | None = None,
        status: str | None = None,
        since: Day = None,
    ) -> list[Record]:
        """The best attested first. `since` keeps those that were reported on that day or later."""
        with self._store.reading() as db:
            return list(queries.facts(db, filter_for(db, about, relation, status, since)))

    def events(
        self,
        about: str | None = None,
        relation: str | None = None,
        status: str | None = None,
        since: Day = None,
    ) -> list[Record]:
        """The latest first. `relation` and `status` keep those that state such a fact."""
        with self._store.reading() as db:
            return list(queries.events(db, filter_for(db, about, relation, status, since)))

    def entities(
        self,
        about: str | None = None,
        relation: str | None = None,
        status: str | None = None,
        since: Day = None,
    ) -> list[Record]:
        """The most named first. `relation` and `status` keep those that are in such a fact."""
        with self._store.reading() as db:
            return list(queries.entities(db, filter_for(db, about, relation, status, since)))

    def profile(self, name: str) -> dict[str, list[Record]]:
        """An entity's facts under headings such as "run by" and "owned by"."""
        with self._store.reading() as db:
            return profiles.profile(db, entity_named(db, name).id)

    def timeline(self, name: str) -> list[Record]:
        """An entity's changes of status and its events, the earliest first."""
        with self._store.reading() as db:
            return profiles.timeline(db, filter_for(db, name))[::-1]
