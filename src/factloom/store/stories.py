"""Placing an article in a story, and knowing a reprint, from a bounded number of neighbours."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cache
from heapq import nlargest
from statistics import fmean
from typing import Any, NamedTuple

import sqlalchemy as sql
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sqlalchemy import Connection

from factloom.store import tables as t
from factloom.store.database import chunks, digest, insert, insert_one, upsert
from factloom.text.document import Document

THRESHOLD = 0.3  # chosen, like the weights below, on training and validation stories

_KEPT, _POSTED, _ASKED = 100, 12, 20  # an article's terms: in its vector, indexed, and looked up
_RECENT = 20  # articles of a term
_NEIGHBOURS, _STORIES, _MEMBERS = 30, 5, 10  # how many are compared
_DAYS = 30  # twice as far apart as this, two articles count as half as alike, and so on
_SOON, _SOON_FACTOR = 2, 1.5  # two articles within so many days count as so much more alike
_PRIOR = 1_000  # articles; or a new store would take its first names for common words
_WORD = re.compile(r"\w\w+")
_STOP_WORDS = {
    "es": "al algo ante antes aunque como con contra cuando de del desde donde durante el ella "
    "ellos en entre era es esa ese eso esta este esto está están fue fueron ha había han hasta hay "
    "la las le les lo los más muy ni no nos otra otro otros para pero por porque que qué se según "
    "ser será si sido sin sobre son su sus también tiene todo todos tras un una unas uno unos ya",
    "pt": "ainda ao aos apenas após as até com como contra da das de depois desde do dos durante "
    "ela ele eles em entre era essa esse esta este está estão foi foram há isso já mais mas muito "
    "na nas nem nesta neste no nos num numa não onde os ou para pela pelas pelo pelos por quando "
    "que se segundo sem ser será seu seus sobre sua suas são também tem ter todos um uma às",
}

Vector = dict[str, float]


class Place(NamedTuple):
    story: int
    wording: str
    origin: str
    vector: Vector


@cache
def _stop_words(language: str) -> frozenset[str]:
    listed = _STOP_WORDS.get(language[:2])
    return frozenset(listed.split()) if listed else ENGLISH_STOP_WORDS


def stems(text: str, language: str) -> list[tuple[str, bool]]:
    """The start of each word that carries meaning, and whether it seems to be a name."""
    words = _WORD.findall(text)
    common = {word for word in words if word.islower()}
    lower, stop_words = map(str.lower, words), _stop_words(language)
    return [(word[:6], word not in common) for word in lower if word not in stop_words]


def cosine(first: Vector, second: Vector) -> float:
    return sum(first[term] * second[term] for term in first.keys() & second.keys())


def unit(weights: Vector) -> Vector:
    length = math.hypot(*weights.values())
    return {term: round(weight / length, 4) for term, weight in weights.items()}


def vectors(db: Connection, documents: Sequence[Document]) -> list[Vector]:
    """TF-IDF that favours names and the lead. The articles are first counted into the store's."""
    weights, new = [], Counter[str]()
    for document in documents:
        found = stems(f"{document.title}\n{document.text}", document.language)
        counts = defaultdict[str, float](float)
        for position, (stem, _) in enumerate(found):
            counts[stem] += 1 / (1 + position / 30)
        named = {stem for stem, is_name in found if is_name}
        weights.append({stem: n**0.45 * (4 if stem in named else 1) for stem, n in counts.items()})
        new.update(["", *counts])  # every article has the empty term
    if new:
        adding = upsert(db, t.terms)
        total = {"articles": t.terms.c.articles + adding.excluded.articles}
        rows = [{"term": term, "articles": count} for term, count in sorted(new.items())]
        db.execute(adding.on_conflict_do_update(index_elements=["term"], set_=total), rows)
    spread = Counter[str]()
    for some in chunks(sorted({""}.union(*weights))):
        spread.update(dict(list(db.execute(t.terms.select().where(t.terms.c.term.in_(some))))))

    def weighed(own: Vector) -> Vector:
        full = {s: w * math.log((spread[""] + _PRIOR) / (spread[s] + 0.5)) for s, w in own.items()}
        return unit({stem: full[stem] for stem in nlargest(_KEPT, full, key=full.__getitem__)})

    return list(map(weighed, weights))


def place(db: Connection, document: Document, vector: Vector, former: Any) -> Place:
    """`former` is the article's own row, if the store has it."""
    own = former.id if former else 0
    asked = {f"t{n}": term for n, term in enumerate([*vector, *[""] * _ASKED][:_ASKED])}
    votes = defaultdict[int, float](float)
    for term, article in db.execute(_posted(), asked):
        votes[article] += vector[term]
    votes.pop(own, None)
    nearest = nlargest(_NEIGHBOURS, sorted(votes), key=votes.__getitem__)
    rows = db.execute(_compared().where(t.articles.c.id.in_(nearest)).order_by("id")).all()
    ranked = sorted(((cosine(vector, row.vector), row) for row in rows), key=lambda pair: -pair[0])
    fitting = (row.story for _, row in ranked if _alike(vector, document.date, row) > THRESHOLD)
    near = list(dict.fromkeys(fitting))
    story = _story(db, document, vector, near[:_STORIES], own)
    if story is None:
        stays = former and not _members(db, former.story, own)
        story = former.story if stays else insert_one(db, t.stories)
    wording = digest(*re.findall(r"\w+", document.text.casefold()))
    twins = [row.id for alike, row in ranked[:3] if alike > 0.4]
    return Place(story, wording, _origin(db, document.text, wording, twins), vector)


def post(db: Connection, article: int, vector: Vector) -> None:
    insert(db, t.postings, [{"term": term, "article": article} for term in [*vector][:_POSTED]])


def forget(db: Connection, article: Any) -> None:
    """Take a stored article's words out of the index and the counts."""
    db.execute(t.postings.delete().where(t.postings.c.article == article.id))
    terms = {"", *(stem for stem, _ in stems(f"{article.title}\n{article.text}", article.language))}
    for some in chunks(sorted(terms)):
        these = t.terms.c.term.in_(some)
        db.execute(t.terms.update().where(these).values(articles=t.terms.c.articles - 1))
        db.execute(t.terms.delete().where(these, t.terms.c.articles <= 0))


@cache
def _posted() -> Any:
    latest = sql.select(t.postings.c.term, t.postings.c.article).order_by(sql.desc("article"))
    each = (latest.where(t.postings.c.term == sql.bindparam(f"t{n}")) for n in range(_ASKED))
    return sql.union_all(*(query.limit(_RECENT).subquery().select() for query in each))


def _compared() -> Any:
    return sql.select(*t.articles.c["id", "story", "date", "vector"])


def _members(db: Connection, story: int, but: int) -> Sequence[Any]:
    others = _compared().where(t.articles.c.story == story, t.articles.c.id != but)
    return db.execute(others.order_by(sql.desc("id")).limit(_MEMBERS)).all()


def _alike(vector: Vector, day: str, other: Any) -> float:
    alike = cosine(vector, other.vector)
    if not (day and other.date):
        return alike
    apart = abs(date.fromisoformat(day) - date.fromisoformat(other.date)).days
    return alike * _SOON_FACTOR if apart <= _SOON else alike / max(1, apart / _DAYS)


def _story(
    db: Connection, document: Document, vector: Vector, near: list[int], own: int
) -> int | None:
    """The likest story. Another that fits both it and the article is merged with it."""
    members, fits = {story: _members(db, story, own) for story in near}, {}
    for story, rows in members.items():
        each = [_alike(vector, document.date, row) for row in rows]
        if (fit := (fmean(each) + max(each)) / 2) > THRESHOLD:
            fits[story] = fit
    if not fits:
        return None
    best, *others = sorted(fits, key=lambda story: -fits[story])
    same = [best] + [
        other
        for other in others
        if fmean(_alike(a.vector, a.date, b) for a in members[best] for b in members[other])
        > THRESHOLD
    ]
    for story in sorted(same)[1:]:
        for table in (t.articles, t.events):
            db.execute(table.update().where(table.c.story == story).values(story=min(same)))
    return min(same)


def _origin(db: Connection, text: str, wording: str, twins: list[int]) -> str:
    """A reprint may be cut, or have a new head and foot, but most of the shorter is the same."""
    earlier = sql.select(t.articles.c.origin, t.articles.c.text)
    if same := db.scalar(earlier.where(t.articles.c.wording == wording).limit(1)):
        return same
    for origin, other in db.execute(earlier.where(t.articles.c.id.in_(twins)).order_by("id")):
        shorter, longer = sorted(map(_phrases, (text, other)), key=len)
        if len(shorter & longer) > max(0.7 * len(shorter), 0.25 * len(longer)):
            return origin
    return wording


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[n : n + 4]) for n in range(len(words) - 3)}
