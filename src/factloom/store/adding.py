"""Adding articles. Each batch is one transaction, so a kill loses only the batch in hand."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.console import progress, warn
from factloom.errors import InputError
from factloom.extraction.steps import Extractor
from factloom.io.articles import Document
from factloom.store import entities, events, facts, queries, stories
from factloom.store import tables as t
from factloom.store.database import Store, chunks, insert, insert_one
from factloom.store.findings import articles_in, digest, read
from factloom.text.tally import Tally

BATCH = 32  # articles

_COUNTS = ("new_articles", "changed", "unchanged", "reread", "reprints")
_STATE = sql.select(*(column for column in t.articles.c if column.name not in ("text", "vector")))


class Addition:
    """One run of `store add`: which articles to read, where to put them, and what was new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._counts = Counter(dict.fromkeys(_COUNTS, 0))
        self._facts: list[int] = []
        self._events: list[int] = []
        self._changed = Tally()
        self.failures: list[str] = []

    def fail(self, message: str) -> None:
        self.failures.append(message)
        warn(f"left out: {message}")

    def unread(self, path: Path, language: str = "") -> list[Document]:
        """The articles that the store lacks, or has in another form."""
        given, unread, count = articles_in(path, language, self.fail), dict[str, Document](), 0
        while some := list(islice(given, 500)):
            with self._store.reading() as db:
                stored = _stored(db, some)
            unread |= {d.id: d for d in some if not _is_same(stored.get(d.id), d)}
            count += len(some)
        if not count:
            raise InputError(f"{path} has no article that can be read. Give at least one.")
        self._counts["unchanged"] += count - len(unread)
        return list(unread.values())

    def outdated(self, versions: Sequence[str]) -> Iterator[list[Document]]:
        """Batches of the stored articles that other models read."""
        models = sql.tuple_(t.articles.c.relation_model, t.articles.c.event_model)
        others = sql.select(t.articles.c.id).where(models != sql.tuple_(*versions)).order_by("id")
        columns = sql.select(*t.articles.c["name", "text", "language", "date", "title"])
        with self._store.reading() as db:
            ids = db.scalars(others).all()
        for some in progress(list(chunks(ids, BATCH)), "rereading", "batches", leave=False):
            with self._store.reading() as db:
                rows = db.execute(columns.where(t.articles.c.id.in_(some)).order_by("id")).all()
            yield [Document(*row[:3], date=row.date, title=row.title) for row in rows]

    def run(self, unread: Sequence[Document], extractor: Extractor, reread: bool) -> None:
        with progress(None, "adding", "articles", total=len(unread), leave=False) as bar:
            for batch in chunks(unread, BATCH):
                self.write(*read(batch, extractor))
                bar.update(len(batch))
        (relations,), events = extractor.versions("")
        for old in self.outdated((relations, events)) if reread else ():
            self.write(*read(old, extractor), rereading=True)

    def write(self, batch: list[Document], failures: list[str], rereading: bool = False) -> None:
        for message in failures:
            self.fail(message)
        with self._store.writing() as db:
            stored = _stored(db, batch)
            # Another writer may have added an article meanwhile, or changed one that we reread.
            due = [f for f in batch if _is_same(stored.get(_id(f)), f) == rereading]
            self._counts["unchanged"] += len(batch) - len(due)
            documents = [] if rereading else due
            vectors, stale = stories.vectors(db, documents, set(stored)), set()
            for n, findings in enumerate(due):
                former = stored.get(_id(findings))
                if rereading:
                    self._counts["reread"] += 1
                else:
                    self._place(db, findings, vectors[n], former)
                stale |= self._record(db, findings, same_text=rereading)
            facts.recount(db, stale)

    def _place(self, db: Connection, document: Document, vector: Any, former: Any) -> None:
        place = stories.place(db, document, vector, former)
        name, text, language = document.id, document.text, document.language
        day, title = document.date, document.title
        seen = day or (former.seen if former else date.today().isoformat())
        values = {"name": name, "text": text, "language": language, "date": day, "title": title}
        values |= {"seen": seen, "digest": _digest(document), **place._asdict()}
        if former:
            db.execute(t.articles.update().where(t.articles.c.id == former.id).values(values))
            self._changed.add(name)
        else:
            values |= {"relation_model": "", "event_model": ""}
        stories.post(db, former.id if former else insert_one(db, t.articles, **values), vector)
        self._counts["changed" if former else "new_articles"] += 1
        self._counts["reprints"] += not former and _is_reprint(db, name, place)

    def _record(self, db: Connection, findings: Document, same_text: bool) -> set[int]:
        this = t.articles.c.name == _id(findings)
        models = {
            "relation_model": "".join(findings.relation_models),
            "event_model": findings.event_model,
        }
        db.execute(t.articles.update().where(this).values(models))
        article, reading = db.execute(_STATE.where(this)).one(), findings
        found = {end.id: end for fact in reading.facts for end in (fact.head, fact.tail)}
        found = {each.entity.id: each.entity for each in reading.mentions} | found
        ids = entities.resolve(db, article, list(found.values()))
        new, stale = facts.record(db, article, findings, ids, same_text)
        self._facts += new
        self._events += events.link(db, article, findings, ids)
        cited = sql.select(t.evidence.c.head, t.evidence.c.tail)
        ends = db.execute(cited.where(t.evidence.c.article == article.id)) if stale else ()
        kept = {end for pair in ends for end in pair} - found.keys()
        own = t.mentions.delete().where(t.mentions.c.article == article.id)
        db.execute(own.where(t.mentions.c.local.not_in(kept)))
        rows = [
            {"article": article.id, "entity": ids[key], "local": key, "name": name, "type": kind}
            for key, name, kind, *_ in found.values()
        ]
        insert(db, t.mentions, rows)
        return stale

    def report(self, listed: int = 10) -> dict[str, Any]:
        """The counts, and the new facts and events that most articles tell of."""
        if self._changed:
            warn(f"changed articles took the place of those with the same id: {self._changed}.")
        with self._store.reading() as db:
            new_facts = queries.ranked_facts(db, self._facts)
            new_events = queries.ranked_events(db, self._events)
        return {
            **self._counts,
            "failed": len(self.failures),
            "new_facts": len(new_facts),
            "new_events": len(new_events),
            "top_facts": new_facts[:listed],
            "top_events": new_events[:listed],
        }


def _id(findings: Document) -> str:
    return findings.id


def _digest(document: Document) -> str:
    return digest(document.text, document.date, document.title)


def _is_same(stored: Any, document: Document) -> bool:
    return stored is not None and stored.digest == _digest(document)


def _is_reprint(db: Connection, name: str, place: stories.Place) -> bool:
    twin = sql.exists().where(t.articles.c.wording == place.wording, t.articles.c.name != name)
    return place.origin != place.wording or bool(db.scalar(sql.select(twin)))


def _stored(db: Connection, documents: Iterable[Document]) -> dict[str, Any]:
    rows = db.execute(_STATE.where(t.articles.c.name.in_([each.id for each in documents])))
    return {row.name: row for row in rows}
