"""Joining the events of an article to those of its story."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from statistics import fmean
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import insert, insert_one
from factloom.store.stories import Vector, cosine, stems, unit
from factloom.text.document import Document

THRESHOLD = 0.15  # chosen on training and validation topics, by benchmarks.store_accuracy

_ARTICLES = 50  # the latest of a story, whose sentences are compared
_DAYS = 14  # articles further apart than this tell of different events
_SIZE_POWER = 0.3  # what a story has often told, it is likely to tell again
_TITLE = 140  # characters


def _vector(text: str) -> Vector:
    return unit({stem[:5]: 1.0 for stem, _ in stems(text)})


def link(
    db: Connection, article: Any, document: Document, ids: dict[str, str]
) -> tuple[list[int], list[Any]]:
    """Replace the article's event sentences. Returns the new events' ids, and the removed rows."""
    before = _clear(db, article)
    texts = [[document.sentences[n].text for n in event.sentences] for event in document.events]
    inherited = {row.text: row.event for row in before if row.story == article.story}
    chosen, new = _matched(texts, inherited, _told(db, article)), []
    mentions = document.mentions_by_sentence()
    for number, event in enumerate(document.events):
        if number in chosen:
            _widen_dates(db, chosen[number], article.date)
        else:
            days = {"date": article.date, "last_seen": article.date}
            title = _title(texts[number][0])
            chosen[number] = insert_one(db, t.events, story=article.story, title=title, **days)
            new.append(chosen[number])
        owner, rows = {"event": chosen[number], "article": article.id}, []
        for index in event.sentences:
            start, end, text, _ = document.sentences[index]
            sentence = insert_one(db, t.sentences, **owner, start=start, end=end, text=text)
            rows += [
                owner
                | {"sentence": sentence, "entity": ids[each.entity.id], "local": each.entity.id}
                | each.span._asdict()
                for each in mentions[index]
                if not each.entity.is_value
            ]
        insert(db, t.participants, rows)
    return new, _refresh(db, {row.event for row in before})


def unlink(db: Connection, article: Any) -> list[Any]:
    """Remove the article's event sentences. Returns the rows of the events that had no other."""
    return _refresh(db, {row.event for row in _clear(db, article)})


def _clear(db: Connection, article: Any) -> list[Any]:
    own = t.sentences.c.article == article.id
    told = sql.select(t.sentences.c.text, t.sentences.c.event, t.events.c.story).join(t.events)
    if before := list(db.execute(told.where(own))):
        db.execute(t.participants.delete().where(t.participants.c.article == article.id))
        db.execute(t.sentences.delete().where(own))
    return before


def _told(db: Connection, article: Any) -> dict[int, list[Vector]]:
    """The sentences of each event that the story's articles told at about this article's time."""
    latest = sql.select(*t.articles.c["id", "date"]).where(t.articles.c.story == article.story)
    others = db.execute(latest.order_by(t.articles.c.id.desc()).limit(_ARTICLES))
    near = [other for other, day in others if _days_between(day, article.date) <= _DAYS]
    rows = sql.select(*t.sentences.c["event", "text"]).where(t.sentences.c.article.in_(near))
    told = defaultdict(list)
    for event, text in db.execute(rows.order_by(t.sentences.c.id)):
        told[event].append(_vector(text))
    return told


def _days_between(first: str, second: str) -> int:
    is_known = first and second
    return abs(date.fromisoformat(first) - date.fromisoformat(second)).days if is_known else 0


def _matched(
    texts: list[list[str]], inherited: dict[str, int], told: dict[int, list[Vector]]
) -> dict[int, int]:
    """The stored event for each of the article's that has one, the best fits first.

    No two get the same, since the model has judged them to be different events.
    """
    fits = []
    for number, sentences in enumerate(texts):
        vectors = list(map(_vector, sentences))
        fits += [(float("inf"), number, inherited[s]) for s in sentences if s in inherited]
        for event, others in told.items():
            alike = fmean(cosine(a, b) for a in vectors for b in others)
            if (fit := alike * len(others) ** _SIZE_POWER) > THRESHOLD:
                fits.append((fit, number, event))
    chosen: dict[int, int] = {}
    taken = set()
    for _, number, event in sorted(fits, key=lambda fit: -fit[0]):
        if number not in chosen and event not in taken:
            chosen[number] = event
            taken.add(event)
    return chosen


def _title(text: str) -> str:
    cut = textwrap.wrap(text, _TITLE)
    return text if len(cut) < 2 else f"{cut[0]}…"


def _dates(days: Iterable[str]) -> dict[str, str]:
    known = list(filter(None, days))
    return {"date": min(known, default=""), "last_seen": max(known, default="")}


def _widen_dates(db: Connection, event: int, day: str) -> None:
    this = t.events.c.id == event
    days = db.execute(sql.select(*t.events.c["date", "last_seen"]).where(this)).one()
    db.execute(t.events.update().where(this).values(_dates([*days, day])))


def _refresh(db: Connection, events: Iterable[int]) -> list[Any]:
    """Retitle and redate events that have lost sentences. Delete and return those with none."""
    rows = sql.select(t.sentences.c.text, t.articles.c.date).join(t.articles)
    rows, removed = rows.order_by(t.articles.c.id, t.sentences.c.start), []
    for event in sorted(events):
        this = t.events.c.id == event
        if left := db.execute(rows.where(t.sentences.c.event == event)).all():
            values = {"title": _title(left[0].text)} | _dates(row.date for row in left)
            db.execute(t.events.update().where(this).values(values))
        else:
            removed += db.execute(t.events.select().where(this))
            db.execute(t.events.delete().where(this))
    return removed
