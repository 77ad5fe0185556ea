"""Joining the events of an article to those of its story."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import insert, insert_one
from factloom.store.stories import Vector, cosine, stems, unit
from factloom.text.document import Document
from factloom.text.names import kind_of

THRESHOLD = 0.15  # chosen on training and validation topics, by benchmarks.store_accuracy

_ARTICLES = 50  # the latest of a story, whose sentences are compared
_SIZE_POWER = 0.3  # what a story has often told, it is likely to tell again
_TITLE = 140  # characters


def _vector(text: str) -> Vector:
    return unit({stem[:5]: 1.0 for stem, _ in stems(text)})


def link(db: Connection, article: Any, findings: Document, ids: dict[str, str]) -> list[int]:
    """Replace the article's event sentences, and return the events that are new."""
    own = t.sentences.c.article == article.id
    before = sql.select(t.sentences.c.text, t.sentences.c.event, t.events.c.story).join(t.events)
    former = db.execute(before.where(own)).all()
    inherited = {row.text: row.event for row in former if row.story == article.story}
    db.execute(t.participants.delete().where(t.participants.c.article == article.id))
    db.execute(t.sentences.delete().where(own))
    told, new = _told(db, article.story), []
    for (sentences,) in findings.events:
        texts = [findings.sentences[n].text for n in sentences]
        vectors = list(map(_vector, texts))
        event = next(filter(None, map(inherited.get, texts)), None) or _likest(vectors, told)
        if not event:
            values = {"story": article.story, "title": _title(texts[0]), "date": article.seen}
            new.append(event := insert_one(db, t.events, **values))
        later = t.events.update().where(t.events.c.id == event, t.events.c.date > article.seen)
        db.execute(later.values(date=article.seen))
        told[event] += vectors
        _write(db, {"event": event, "article": article.id}, sentences, findings, ids)
    _refresh(db, {row.event for row in former})
    return new


def _told(db: Connection, story: int) -> dict[int, list[Vector]]:
    latest = sql.select(t.articles.c.id).where(t.articles.c.story == story)
    latest = latest.order_by(t.articles.c.id.desc()).limit(_ARTICLES)
    rows = sql.select(*t.sentences.c["event", "text"]).where(t.sentences.c.article.in_(latest))
    told = defaultdict(list)
    for event, text in db.execute(rows.order_by(t.sentences.c.id)):
        told[event].append(_vector(text))
    return told


def _likest(vectors: list[Vector], told: dict[int, list[Vector]]) -> int | None:
    fits = {
        event: fmean(cosine(a, b) for a in vectors for b in others) * len(others) ** _SIZE_POWER
        for event, others in told.items()
    }
    return max((e for e in fits if fits[e] > THRESHOLD), key=fits.__getitem__, default=None)


def _title(text: str) -> str:
    cut = textwrap.wrap(text, _TITLE)
    return text if len(cut) < 2 else f"{cut[0]}…"


def _write(
    db: Connection,
    owner: dict[str, int],
    sentences: Iterable[int],
    found: Document,
    ids: dict[str, str],
) -> None:
    named, rows = found.mentions_by_sentence(), []
    for n in sentences:
        values = {key: getattr(found.sentences[n], key) for key in ("start", "end", "text")}
        shared = owner | {"sentence": insert_one(db, t.sentences, **owner, **values)}
        rows += [
            shared | {"entity": ids[entity.id], "local": entity.id, "start": start, "end": end}
            for entity, _, (start, end), *_ in named[n]
            if kind_of(entity.type) != "VALUE"
        ]
    insert(db, t.participants, rows)


def _refresh(db: Connection, events: Iterable[int]) -> None:
    """For events that may have lost the sentence that gave their title or date, or every one."""
    rows = sql.select(t.sentences.c.text, t.articles.c.seen).join(t.articles)
    rows = rows.order_by(t.articles.c.id, t.sentences.c.start)
    for event in events:
        this = t.events.c.id == event
        if left := db.execute(rows.where(t.sentences.c.event == event)).all():
            values = {"title": _title(left[0].text), "date": min(row.seen for row in left)}
            db.execute(t.events.update().where(this).values(values))
        else:
            db.execute(t.events.delete().where(this))
