"""`store add` and `store remove`. Each batch is one transaction, so a kill loses at most one."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from heapq import nsmallest
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.console import note, progress, warn
from factloom.errors import InputError, RunError, shown
from factloom.extraction.pooling import Spool, read_ahead
from factloom.store import queries
from factloom.store import tables as t
from factloom.store.articles import Changes, Writer, is_stored, stored_under
from factloom.store.database import Store, chunks, rows_with, upsert
from factloom.store.findings import Findings, articles_in
from factloom.store.profiles import BACKGROUND
from factloom.text.document import Document
from factloom.text.tally import Tally

BATCH = 32  # articles

_COUNTS = ("new_articles", "changed", "unchanged", "reread", "reprints")

T = TypeVar("T")
Versions = Callable[[str], tuple[Sequence[str], str]]  # of the models for a language


class Batch(NamedTuple):
    documents: list[Document]
    is_rereading: bool


class Addition:
    """One run of `store add`: which articles to read, where to put them, and what has changed.

    The command and the `ingest` flow both read each of `batches`, and `write` what was found.
    """

    def __init__(self, store: Store, default_date: str = "") -> None:
        self._store, self._default_date = store, default_date
        self._changes = Changes()
        self.failures: list[str] = []

    def fail(self, message: str) -> None:
        self.failures.append(message)
        warn(f"left out: {message}")

    def unread(self, path: Path, language: str = "") -> Spool[Document]:
        """The articles that the store lacks, or has in another form. They wait on disk."""
        return read_ahead(self._unread(path, language))

    def _unread(self, path: Path, language: str) -> Iterator[Document]:
        given, seen = articles_in(path, language, self.fail), set[str]()
        for some in _batches_of(given, 500):
            with self._store.reading() as db:
                stored = stored_under(db, (each.id for each, _ in some))
            self._record_positions({(position, each.id) for each, position in some if position})
            for each, _ in some:
                if each.id in seen or is_stored(each, stored[each.id], self._default_date):
                    self._changes.counts["unchanged"] += 1
                else:
                    yield each
                seen.add(each.id)
        if not seen:
            raise InputError(f"{path} has no article that can be read. Give at least one.")

    def _record_positions(self, pairs: set[tuple[str, str]]) -> None:
        with self._store.reading() as db:
            known = rows_with(db, t.positions.select(), t.positions.c.position, dict(pairs))
        if new := pairs.difference(map(tuple, known)):
            with self._store.writing() as db:
                rows = [{"position": position, "article": name} for position, name in sorted(new)]
                db.execute(upsert(db, t.positions).on_conflict_do_nothing(), rows)

    def batches(
        self, unread: Spool[Document] | Sequence[Document], reread: Versions | None = None
    ) -> Iterator[Batch]:
        """The unread articles and then, with `reread`, the stored ones that are new to a model."""
        outdated = self._outdated(reread) if reread else []
        with progress(None, "adding", "articles", total=len(unread), leave=False) as bar:
            for documents in _batches_of(unread, BATCH):
                yield Batch(documents, is_rereading=False)
                bar.update(len(documents))
        for ids in progress(list(chunks(outdated, BATCH)), "rereading", "batches", leave=False):
            with self._store.reading() as db:
                rows = rows_with(db, t.articles.select().order_by("id"), t.articles.c.id, ids)
            if reread and (due := [row for row in rows if not _has_been_read(row, reread)]):
                yield Batch(list(map(_document, due)), is_rereading=True)

    def _outdated(self, versions: Versions) -> list[int]:
        query = sql.select(*t.articles.c["id", "language", "relation_models", "event_model"])
        with self._store.reading() as db:
            rows = db.execute(query.order_by("id")).all()
        return [row.id for row in rows if not _has_been_read(row, versions)]

    def write(self, findings: Findings, is_rereading: bool = False) -> None:
        for message in findings.failures:
            self.fail(message)
        self._write(findings, findings.documents, is_rereading)

    def _write(self, findings: Findings, documents: list[Document], is_rereading: bool) -> None:
        """If the batch cannot be written, write its articles one by one to find the bad one."""
        try:
            with self._store.writing() as db:
                _record_models(db, findings)
                writer, copies = Writer(db, findings.relations), list(map(copy, documents))
                if is_rereading:
                    writer.reread(copies)
                else:
                    writer.add(copies, self._default_date)
                changes = writer.finish()
        except (InputError, RunError, OSError, MemoryError):  # no article's fault
            raise
        except Exception as error:
            if len(documents) == 1:
                cause = getattr(error, "orig", error)  # without SQLAlchemy's copy of the statement
                self.fail(f"article {shown(documents[0].id)}: {cause!r}")
            elif not documents:
                raise
            else:
                for document in documents:
                    self._write(findings, [document], is_rereading)
        else:
            self._changes.extend(changes)

    def report(self, listed: int = 10) -> dict[str, Any]:
        """The counts, the most telling of what is new, and some of what was removed."""
        changes = self._changes
        if changes.revised:
            note(
                f"Revised articles took the place of their earlier form: {Tally(changes.revised)}."
            )
        if changes.renamed:
            note(
                f"Unrelated articles had these ids, so they got a suffix: {Tally(changes.renamed)}."
            )
        if changes.merged:
            note(f"Merged entities that the articles showed to be one: {Tally(changes.merged)}.")
        with self._store.reading() as db:
            counts, top_facts = _news(db, changes, listed)
            events = _most_reported(db, changes.new_events)
        return {
            **{name: changes.counts[name] for name in _COUNTS},
            "failed": len(self.failures),
            **counts,
            "new_events": len(events),
            **_removals(changes, listed),
            "top_facts": top_facts,
            "top_events": [f"{row.date} {row.title}".strip() for row in events[:listed]],
        }


def _batches_of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def remove(store: Store, ids: Sequence[str], listed: int = 10) -> dict[str, Any]:
    """Take articles out by the ids that commands show. If one is unknown, none is removed."""
    with store.writing() as db:
        ids = [_stored_id(db, each) for each in ids]
        rows = rows_with(db, t.articles.select(), t.articles.c.name, ids)
        if unknown := sorted(set(ids) - {row.name for row in rows}):
            raise InputError(
                f"{store.name} lacks these articles: {Tally(unknown)}. Nothing was removed. "
                "An id is shown on the article's page, and in brackets after each sentence of an "
                "exported sheet."
            )
        writer = Writer(db)
        for row in rows:
            writer.remove(row)
        changes = writer.finish()
        if others := [row.name for some in stored_under(db, ids).values() for row in some]:
            note(f"Other articles that were given the same id stay: {Tally(others)}.")
    return {"removed_articles": len(rows)} | _removals(changes, listed)


def _stored_id(db: Connection, given: str) -> str:
    """The id of the article that stood in the row `FILE#N`. Any other id stays as it is."""
    in_row = sql.select(t.positions.c.article).where(t.positions.c.position == given)
    query = sql.select(t.articles.c.name, sql.func.substr(t.articles.c.text, 1, 40))
    rows = db.execute(query.where(t.articles.c.name.in_(in_row)).order_by(t.articles.c.id)).all()
    if len(rows) > 1:
        latest = "; ".join(f"{name} {shown(start)}" for name, start in rows[:-11:-1])
        raise InputError(
            f"{len(rows):,} articles have been {shown(given)}, in different files of that name. "
            f"Nothing was removed. Give one of their ids, of which the latest are: {latest}."
        )
    return rows[0].name if rows else given


def _removals(changes: Changes, listed: int) -> dict[str, Any]:
    facts = [row for row in changes.removed_facts if row.head != row.tail]
    return {
        "removed_facts": len(facts),
        "removed_evidence": changes.counts["removed_evidence"],
        "removed_events": len(changes.removed_events),
        "removed_entities": changes.counts["removed_entities"],
        "top_removed": [queries.in_words(row) for row in facts[:listed]],
    }


def _news(db: Connection, changes: Changes, listed: int) -> tuple[dict[str, int], list[str]]:
    """How many facts are new or have another status, and the most telling of them in words."""
    new, counts = set(changes.new_facts), {"new_facts": 0, "changed_facts": 0}
    before = {fact: was for fact, was in changes.status_before.items() if was and fact not in new}
    top: list[tuple[Any, str]] = []  # each with its previous status
    change = t.changes.c
    latest = sql.select(change.previous).where(change.fact == t.facts.c.id)
    previous = latest.order_by(change.date.desc()).limit(1).scalar_subquery().label("previous")
    for some in chunks(sorted(new | before.keys())):
        rows = db.execute(queries.FACTS.add_columns(previous).where(t.facts.c.id.in_(some)))
        for row in (row for row in rows if row.id in new or before[row.id] != row.status):
            counts["new_facts" if row.id in new else "changed_facts"] += 1
            top.append((row, before.get(row.id) or row.previous or ""))
        top = nsmallest(listed, top, key=lambda pair: _rank(*pair))
    return counts, [queries.in_words(*pair) for pair in top]


def _rank(fact: Any, previous: str) -> tuple[Any, ...]:
    """Changes of status lead, then plans, then endings, and geography comes last."""
    standing = {"planned": 0, "cancelled": 0, "former": 1}.get(fact.status, 2)
    is_background = fact.relation in BACKGROUND
    return not previous, is_background, standing, -fact.sources, -fact.score, fact.id


def _most_reported(db: Connection, events: Iterable[int]) -> list[Any]:
    """Each story's most reported event comes before any story's second."""
    told = sql.select(t.events, sql.func.count(t.sentences.c.article.distinct()).label("articles"))
    rows = rows_with(db, told.join(t.sentences).group_by(*t.events.c), t.events.c.id, events)
    rows.sort(key=lambda row: (-row.articles, row.id))
    places: dict[int, Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(places[row.story]))


def _has_been_read(article: Any, versions: Versions) -> bool:
    relation_models, event_model = versions(article.language)
    have_read = json.loads(article.relation_models)
    return set(relation_models) <= set(have_read) and event_model in ("", article.event_model)


def _document(row: Any) -> Document:
    return Document(row.name, row.text, row.language, title=row.title, date=row.date, url=row.url)


def _record_models(db: Connection, findings: Findings) -> None:
    for version, relations in findings.relations.items():
        values = {"relations": sorted(relations)}
        adding = upsert(db, t.models).values({"version": version} | values)
        db.execute(adding.on_conflict_do_update(index_elements=["version"], set_=values))
    if rows := [{"relation": relation} for relation in sorted(findings.symmetric)]:
        db.execute(upsert(db, t.symmetric).on_conflict_do_nothing(), rows)
