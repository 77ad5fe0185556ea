"""Joining the events of an article to those of its story, by their vectors, words and days."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.events.wording import day_named
from factloom.store import tables as t
from factloom.store.database import insert, insert_one
from factloom.store.stories import Vector, cosine, stems, unit
from factloom.text.document import Document

THRESHOLD = 0.2  # chosen, like the weights below, on training and validation stories

_ARTICLES = 50  # the latest of a story, whose sentences are compared
_DAYS = 14  # articles further apart than this tell of different events
_NEWS_DAYS = 3  # how long before its date an article's own news may have happened
_REPRINT = 0.8  # two sentences so alike report one event, whatever the dates of their articles
_SIZE_POWER = 0.3  # of the number of pairs: many sentences on one event differ more than a few
_UNLIKE = 0.15  # event vectors with a lower cosine count against a link
_STORED = np.dtype("<f2")
_TITLE = 140  # characters


class Report(NamedTuple):
    """One article's sentences about one event. Days are ordinals, and infinite where unknown."""

    texts: Sequence[str]
    words: list[Vector]
    vector: np.ndarray | None  # the event model's, unless another model or none made it
    earliest: float  # the first and the last day on which the event can have happened
    latest: float
    published: float


def _reports(
    events: Iterable[tuple[Sequence[str], np.ndarray | None]], article: Any
) -> list[Report]:
    """An article's first event is its news, and so is recent even where it names no day."""
    reports: list[Report] = []
    for texts, vector in events:
        stemmed = (stems(text, article.language) for text in texts)
        words = [unit({stem[:5]: 1.0 for stem, _ in own}) for own in stemmed]
        days = -math.inf, math.inf, math.inf
        if article.date:
            published = date.fromisoformat(article.date)
            last = published.toordinal()
            if named := next(filter(None, (day_named(text, published) for text in texts)), None):
                days = named.toordinal(), named.toordinal(), last
            else:
                days = -math.inf if reports else last - _NEWS_DAYS, last, last
        reports.append(Report(texts, words, vector, *days))
    return reports


def link(
    db: Connection, article: Any, document: Document, ids: dict[str, str]
) -> tuple[list[int], list[Any]]:
    """Replace the article's event sentences. Returns the new events' ids, and the removed rows."""
    before = _clear(db, article)
    texts = [[document.sentences[n].text for n in event.sentences] for event in document.events]
    inherited = {row.text: row.event for row in before if row.story == article.story}
    vectors = [np.array(e.vector, _STORED) if e.vector else None for e in document.events]
    reports = _reports(zip(texts, vectors, strict=True), article)
    chosen = _matched(reports, inherited, _stored_reports(db, article, document.event_model))
    mentions, new = document.mentions_by_sentence(), []
    for number, event in enumerate(document.events):
        if number in chosen:
            _widen_dates(db, chosen[number], article.date)
        else:
            days = {"date": article.date, "last_seen": article.date}
            title = _title(texts[number][0])
            chosen[number] = insert_one(db, t.events, story=article.story, title=title, **days)
            new.append(chosen[number])
        owner, rows = {"event": chosen[number], "article": article.id}, []
        if (vector := vectors[number]) is not None:
            insert(db, t.event_vectors, [owner | {"vector": vector.tobytes()}])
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
        for table in (t.participants, t.event_vectors, t.sentences):
            db.execute(table.delete().where(table.c.article == article.id))
    return before


def _stored_reports(db: Connection, article: Any, model: str) -> dict[int, list[Report]]:
    """Of each event that the story's articles reported at about this article's time."""
    columns = t.articles.c["id", "date", "language", "event_model"]
    latest = sql.select(*columns).where(t.articles.c.story == article.story)
    others = db.execute(latest.order_by(t.articles.c.id.desc()).limit(_ARTICLES))
    near = {row.id: row for row in others if _days_between(row.date, article.date) <= _DAYS}
    rows = sql.select(*t.sentences.c["article", "event", "text"]).order_by("article", "start")
    texts: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for other, event, text in db.execute(rows.where(t.sentences.c.article.in_(near))):
        texts[other][event].append(text)
    same_model = [other for other in texts if near[other].event_model == model]
    stored = db.execute(t.event_vectors.select().where(t.event_vectors.c.article.in_(same_model)))
    vectors = {(other, event): np.frombuffer(vector, _STORED) for other, event, vector in stored}
    reports = defaultdict(list)
    for other, own in texts.items():
        events = ((told, vectors.get((other, event))) for event, told in own.items())
        for event, report in zip(own, _reports(events, near[other]), strict=True):
            reports[event].append(report)
    return reports


def _days_between(first: str, second: str) -> int:
    is_known = first and second
    return abs(date.fromisoformat(first) - date.fromisoformat(second)).days if is_known else 0


def _agreement(first: Report, second: Report) -> float:
    """How far the dates let two reports be of one event, from 0 to 1."""
    earlier, later = sorted((first, second), key=lambda report: report.latest)
    gap = later.earliest - earlier.latest
    if gap <= 0 or cosine(first.words[0], second.words[0]) > _REPRINT:
        return 1
    # A night, or another time zone, puts one event on two days. But no article reports tomorrow.
    return 0.5 if gap == 1 and later.earliest <= earlier.published else 0


def _fit(report: Report, stored: Sequence[Report]) -> float:
    """The mean likeness to all of an event's sentences, so that no single one can draw a report."""
    agreements = [_agreement(report, other) for other in stored]
    if 2 * agreements.count(0) >= len(stored):
        return 0
    sizes = [len(other.texts) for other in stored]
    alike = fmean((_likeness(report, other) for other in stored), sizes)
    return alike * (len(report.texts) * sum(sizes)) ** _SIZE_POWER * fmean(agreements)


def _likeness(first: Report, second: Report) -> float:
    """All of a story's sentences share its names, so what happened counts beside the words."""
    words = fmean(cosine(a, b) for a in first.words for b in second.words)
    if first.vector is None or second.vector is None:
        return words
    return (words + float(first.vector.astype(float) @ second.vector) - _UNLIKE) / 2


def _matched(
    reports: Sequence[Report], inherited: dict[str, int], stored: dict[int, list[Report]]
) -> dict[int, int]:
    """The stored event for each of the article's that has one, the best fits first.

    No two get the same, since the model has judged them to be different events.
    """
    fits = []
    for number, report in enumerate(reports):
        fits += [(math.inf, number, inherited[s]) for s in report.texts if s in inherited]
        for event, others in stored.items():
            if (fit := _fit(report, others)) > THRESHOLD:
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
    rows = rows.order_by(t.articles.c.id, t.sentences.c.start)
    removed: list[Any] = []
    for event in sorted(events):
        this = t.events.c.id == event
        if left := db.execute(rows.where(t.sentences.c.event == event)).all():
            values = {"title": _title(left[0].text)} | _dates(row.date for row in left)
            db.execute(t.events.update().where(this).values(values))
        else:
            removed += db.execute(t.events.select().where(this))
            db.execute(t.events.delete().where(this))
    return removed
