"""Joining the events of an article to those of its story, by their words and their days."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from statistics import fmean
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.events.wording import day_named
from factloom.store import tables as t
from factloom.store.database import insert, insert_one
from factloom.store.stories import Vector, cosine, stems, unit
from factloom.text.document import Document

THRESHOLD = 0.15  # chosen on training and validation topics, by benchmarks.store_accuracy

_ARTICLES = 50  # the latest of a story, whose sentences are compared
_DAYS = 14  # articles further apart than this tell of different events
_NEWS_DAYS = 3  # how long before its date an article's own news may have happened
_REPRINT = 0.8  # two sentences so alike report one event, whatever the dates of their articles
_SIZE_POWER = 0.3  # an event that is often reported is likely to be reported again
_TITLE = 140  # characters


class Report(NamedTuple):
    """One article's sentences about one event. Days are ordinals, and infinite where unknown."""

    texts: Sequence[str]
    vectors: list[Vector]
    earliest: float  # the first and the last day on which the event can have happened
    latest: float
    published: float


def _reports(events: Iterable[Sequence[str]], article: Any) -> list[Report]:
    """An article's first event is its news, and so is recent even where it names no day."""
    reports: list[Report] = []
    for texts in events:
        stemmed = (stems(text, article.language) for text in texts)
        vectors = [unit({stem[:5]: 1.0 for stem, _ in own}) for own in stemmed]
        days = -math.inf, math.inf, math.inf
        if article.date:
            published = date.fromisoformat(article.date)
            last = published.toordinal()
            if named := next(filter(None, (day_named(text, published) for text in texts)), None):
                days = named.toordinal(), named.toordinal(), last
            else:
                days = -math.inf if reports else last - _NEWS_DAYS, last, last
        reports.append(Report(texts, vectors, *days))
    return reports


def link(
    db: Connection, article: Any, document: Document, ids: dict[str, str]
) -> tuple[list[int], list[Any]]:
    """Replace the article's event sentences. Returns the new events' ids, and the removed rows."""
    before = _clear(db, article)
    texts = [[document.sentences[n].text for n in event.sentences] for event in document.events]
    inherited = {row.text: row.event for row in before if row.story == article.story}
    chosen = _matched(_reports(texts, article), inherited, _stored_reports(db, article))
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


def _stored_reports(db: Connection, article: Any) -> dict[int, list[Report]]:
    """Of each event that the story's articles reported at about this article's time."""
    columns = t.articles.c["id", "date", "language"]
    latest = sql.select(*columns).where(t.articles.c.story == article.story)
    others = db.execute(latest.order_by(t.articles.c.id.desc()).limit(_ARTICLES))
    near = {row.id: row for row in others if _days_between(row.date, article.date) <= _DAYS}
    rows = sql.select(*t.sentences.c["article", "event", "text"]).order_by("article", "start")
    texts: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for other, event, text in db.execute(rows.where(t.sentences.c.article.in_(near))):
        texts[other][event].append(text)
    reports = defaultdict(list)
    for other, own in texts.items():
        for event, report in zip(own, _reports(own.values(), near[other]), strict=True):
            reports[event].append(report)
    return reports


def _days_between(first: str, second: str) -> int:
    is_known = first and second
    return abs(date.fromisoformat(first) - date.fromisoformat(second)).days if is_known else 0


def _agreement(first: Report, second: Report) -> float:
    """How far the dates let two reports be of one event, from 0 to 1."""
    earlier, later = sorted((first, second), key=lambda report: report.latest)
    gap = later.earliest - earlier.latest
    if gap <= 0 or cosine(first.vectors[0], second.vectors[0]) > _REPRINT:
        return 1
    # A night, or another time zone, puts one event on two days. But no article reports tomorrow.
    return 0.5 if gap == 1 and later.earliest <= earlier.published else 0


def _fit(report: Report, stored: Sequence[Report]) -> float:
    """The mean likeness to all of an event's sentences, so that no single one can draw a report."""
    agreements = [_agreement(report, other) for other in stored]
    if 2 * agreements.count(0) >= len(stored):
        return 0
    others = [vector for other in stored for vector in other.vectors]
    alike = fmean(cosine(a, b) for a in report.vectors for b in others)
    return alike * len(others) ** _SIZE_POWER * fmean(agreements)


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
