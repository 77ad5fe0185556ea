"""Writing articles into the store, and taking them out, within one transaction."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import answers, corrections, entities, events, names, stories
from factloom.store import tables as t
from factloom.store.database import delete_with, digest, insert, insert_one, rows_with
from factloom.store.facts import Facts, source_of
from factloom.text.document import Document, Entity

_DETAILS = ("title", "date", "url")
_WITHOUT_TEXT = sql.select(*(c for c in t.articles.c if c.name not in ("text", "vector")))
_EVIDENCE = sql.select(t.evidence, *t.facts.c["relation", "correct"]).join(t.facts)


@dataclass
class Changes:
    """What some transactions did to the store."""

    counts: Counter[str] = field(default_factory=Counter)
    revised: list[str] = field(default_factory=list)  # the ids of articles
    renamed: list[str] = field(default_factory=list)  # new articles whose id was taken
    merged: list[str] = field(default_factory=list)  # pairs of entities, in words
    new_facts: list[int] = field(default_factory=list)
    new_events: list[int] = field(default_factory=list)
    status_before: dict[int, str] = field(default_factory=dict)
    removed_facts: list[Any] = field(default_factory=list)  # their rows
    removed_events: list[Any] = field(default_factory=list)

    def extend(self, later: "Changes") -> None:
        self.counts.update(later.counts)
        self.status_before = later.status_before | self.status_before
        for name, value in vars(later).items():
            if isinstance(value, list):
                getattr(self, name).extend(value)


def stored_under(db: Connection, ids: Iterable[str]) -> dict[str, list[Any]]:
    """For each id, the stored articles that have it or were given it, without their text."""
    wanted, found = set(ids), defaultdict[str, dict[int, Any]](dict)
    for column in t.articles.c["name", "given"]:
        for row in rows_with(db, _WITHOUT_TEXT, column, wanted):
            found[getattr(row, column.name)][row.id] = row
    return {name: list(found[name].values()) for name in wanted}


def is_stored(document: Document, stored: Iterable[Any], default_date: str = "") -> bool:
    """Whether one of the rows has this text, and all that the document says about it."""
    details = {key: value for key in _DETAILS if (value := getattr(document, key))}
    return any(
        row.digest == _text_digest(document)
        and all(getattr(row, key) == value for key, value in details.items())
        and (row.date or not default_date)
        for row in stored
    )


def _text_digest(document: Document) -> str:
    """The same however the text's lines end."""
    return digest(" ".join(document.text.split()))


def is_revision(document: Document, stored: Any) -> bool:
    """Whether a text revises a stored article with its id. In doubt it is a new article."""
    if document.url and stored.url and document.url != stored.url:
        return False
    has_same_url = document.url == stored.url != ""
    is_other_day = document.date and stored.date and document.date != stored.date
    if has_same_url and document.title == stored.title != "" and not is_other_day:
        return True
    new, old = _trigrams(document.text), _trigrams(stored.text)
    # Unrelated press releases can share a long footer, so one text must have the other's lead.
    leads = (_trigrams(_lead(document.text)), old), (_trigrams(_lead(stored.text)), new)
    kept = max(len(lead & other) / len(lead) for lead, other in leads)
    shared = len(new & old) / min(len(new), len(old))
    if is_other_day and not has_same_url:  # a daily bulletin repeats much of its wording
        return kept == 1 and shared > 0.8
    return kept > 0.5 and shared > (0.1 if has_same_url else 0.5)


def _trigrams(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[n : n + 3]) for n in range(max(1, len(words) - 2))}


def _lead(text: str) -> str:
    """The first sentence that is longer than a label such as "For immediate release"."""
    sentences = re.split(r"(?<=[.!?])\s|\n\s*\n", text[:2_000])
    return next((each for each in sentences if len(each.split()) > 3), text)


class Writer:
    def __init__(self, db: Connection, relations: Mapping[str, Sequence[str]] = {}) -> None:
        """`relations` has those that each version of a model knows."""
        self._db, self._relations = db, relations
        self._facts, self._changes = Facts(db), Changes()
        self._lost: dict[str, set[str]] = defaultdict(set)  # names that entities may have lost

    def add(self, documents: Sequence[Document], default_date: str = "") -> None:
        """Add articles that models have read, each as a new one or in place of its earlier form."""
        stored = stored_under(self._db, (each.id for each in documents))
        # Another writer may have added some of them meanwhile.
        due = [each for each in documents if not is_stored(each, stored[each.id], default_date)]
        self._changes.counts["unchanged"] += len(documents) - len(due)
        for document, vector in zip(due, stories.vectors(self._db, due), strict=True):
            earlier = self._earlier_form(document, stored[document.id])
            for key in _DETAILS if earlier else ():
                setattr(document, key, getattr(document, key) or getattr(earlier, key))
            document.date = document.date or default_date
            self._record(self._place(document, vector, earlier), document, earlier)

    def reread(self, documents: Sequence[Document]) -> None:
        """Record what other models make of stored articles."""
        rows = rows_with(
            self._db, t.articles.select(), t.articles.c.name, (d.id for d in documents)
        )
        stored = {row.name: row for row in rows}
        for document in documents:
            # Another writer may have revised or removed it meanwhile.
            if (article := stored.get(document.id)) and article.text == document.text:
                self._changes.counts["reread"] += 1
                self._record(article, document, article)

    def remove(self, article: Any) -> None:
        """Take out a stored article, with all that only it gave."""
        evidence = self._evidence_of(article)
        self._drop_evidence(evidence, stated=set())
        self._facts.suspend(row.fact for row in evidence if not row.answer)
        self._changes.removed_events += events.unlink(self._db, article)
        self._drop_mentions(self._mentions_of(article))
        stories.forget(self._db, article)
        self._db.execute(t.articles.delete().where(t.articles.c.id == article.id))
        self._changes.counts["removed_articles"] += 1

    def finish(self) -> Changes:
        self._facts.finish()
        ends = {end for fact in self._facts.removed for end in (fact.head, fact.tail)}
        self._changes.counts["removed_entities"] += names.drop_unused(
            self._db, {*ends, *self._lost}
        )
        names.forget(self._db, self._lost)
        self._changes.new_facts, self._changes.removed_facts = self._facts.new, self._facts.removed
        self._changes.status_before = self._facts.status_before
        return self._changes

    def _earlier_form(self, document: Document, stored: list[Any]) -> Any:
        same = [row for row in stored if row.digest == _text_digest(document)]
        ids = (row.id for row in same or stored)
        rows = rows_with(self._db, t.articles.select(), t.articles.c.id, ids)
        rows.sort(key=lambda row: -row.id)
        return next((row for row in rows if same or is_revision(document, row)), None)

    def _place(self, document: Document, vector: stories.Vector, earlier: Any) -> Any:
        """Write the article's own row, in its story, and return that row."""
        db, counts = self._db, self._changes.counts
        if earlier:
            stories.forget(db, earlier)
        place = stories.place(db, document, vector, earlier)
        values = {key: getattr(document, key) for key in ("text", "language", *_DETAILS)}
        values |= {"digest": _text_digest(document), **place._asdict()}
        if earlier:
            db.execute(t.articles.update().where(t.articles.c.id == earlier.id).values(values))
            self._changes.revised.append(earlier.name)
            own = earlier.id
        else:
            twin = sql.exists().where(t.articles.c.wording == place.wording)
            counts["reprints"] += place.origin != place.wording or bool(db.scalar(twin.select()))
            values |= {"name": self._free_name(document), "given": document.id}
            values |= {
                "added": date.today().isoformat(),
                "relation_models": "[]",
                "event_model": "",
            }
            own = insert_one(db, t.articles, **values)
        counts["changed" if earlier else "new_articles"] += 1
        stories.post(db, own, vector)
        return db.execute(t.articles.select().where(t.articles.c.id == own)).one()

    def _free_name(self, document: Document) -> str:
        name = document.id
        while self._db.scalar(sql.exists().where(t.articles.c.name == name).select()):
            name = f"{document.id} ({digest(name, document.text)[:6]})"
        if name != document.id:
            self._changes.renamed.append(name)
        return name

    def _record(self, article: Any, document: Document, earlier: Any) -> None:
        """Write what the models found. It replaces only the relations that they know."""
        db, is_same_text = self._db, bool(earlier) and earlier.text == article.text
        known = {name for model in document.relation_models for name in self._relations[model]}
        others = self._other_readings(article, known) if is_same_text else []
        named = entities.named_in(document)
        links = entities.link(db, article, named)
        for pair in entities.evident_pairs(db, named, links):
            corrections.merge(db, *pair)
            self._changes.merged.append(" = ".join(pair))

        before = self._evidence_of(article) if earlier else []
        ends = (end for fact in document.facts for end in (fact.head, fact.tail))
        ids = {local: link.entity for local, link in links.items()}
        ids |= entities.link_values(db, (end for end in ends if end.is_value))
        stated = self._facts.add_evidence(article, document.facts, ids)
        kept = self._replace_evidence(before, article, earlier, known, stated)
        answers.restore_statuses(db, self._facts, article, (earlier or article).date)
        cited = {end for row in kept for end in (row.head, row.tail)}
        old = self._mentions_of(article) if earlier else []
        self._drop_mentions(
            [m for m in old if m.local in links or not (others or m.local in cited)]
        )
        self._add_mentions(article, named, links)

        # Beside another model's reading, the events keep the participants that it found.
        is_known = others and article == earlier and document.event_model == article.event_model
        if is_known or (is_same_text and not document.event_model):
            self._drop_unmentioned_participants(article)
            document.event_model = article.event_model
        else:
            new, removed = events.link(db, article, document, ids)
            self._changes.new_events += new
            self._changes.removed_events += removed
        models = json.dumps(sorted({*others, *document.relation_models}))
        values = {"relation_models": models, "event_model": document.event_model}
        db.execute(t.articles.update().where(t.articles.c.id == article.id).values(values))

    def _other_readings(self, article: Any, known: set[str]) -> list[str]:
        """The models that have read the article, and know a relation beyond the `known` ones."""
        versions = json.loads(article.relation_models)
        rows = rows_with(self._db, t.models.select(), t.models.c.version, versions)
        return [row.version for row in rows if not known.issuperset(row.relations)]

    def _evidence_of(self, article: Any) -> list[Any]:
        return list(self._db.execute(_EVIDENCE.where(t.evidence.c.article == article.id)))

    def _replace_evidence(
        self, before: list[Any], article: Any, earlier: Any, known: set[str], stated: set[int]
    ) -> list[Any]:
        """Delete the earlier evidence that the new reading replaces, and return the rest.

        What a person gave or confirmed stays, as do other models' relations, so long as the
        article still has the sentence.
        """
        kept, dropped = [], []
        for row in before:
            is_replaced = row.fact in stated or (row.relation in known and not row.correct)
            place = None if is_replaced and not row.answer else _place_in(article, earlier, row)
            if place is None:
                dropped.append(row)
            else:
                kept.append(row)
                if article != earlier:
                    this = t.evidence.update().where(t.evidence.c.id == row.id)
                    self._db.execute(this.values(place | source_of(article)))
                    self._facts.touch([row.fact])
        self._drop_evidence(dropped, stated | {row.fact for row in kept})
        return kept

    def _drop_evidence(self, rows: list[Any], stated: set[int]) -> None:
        delete_with(self._db, t.evidence.c.id, (row.id for row in rows))
        self._facts.touch(row.fact for row in rows)
        self._changes.counts["removed_evidence"] += sum(row.fact not in stated for row in rows)

    def _mentions_of(self, article: Any) -> list[Any]:
        return list(self._db.execute(t.mentions.select().where(t.mentions.c.article == article.id)))

    def _drop_mentions(self, mentions: list[Any]) -> None:
        delete_with(self._db, t.mentions.c.id, (row.id for row in mentions))
        for row in mentions:
            self._lost[row.found] |= {row.name, *row.aliases}

    def _add_mentions(
        self, article: Any, named: list[Entity], links: dict[str, entities.Link]
    ) -> None:
        rows = []
        for local, name, kind, aliases, _ in named:
            row = {"article": article.id, "local": local, "name": name, "type": kind}
            rows.append(row | {"aliases": list(aliases)} | links[local]._asdict())
            if (found := links[local].found) in self._lost:
                self._lost[found] -= {name, *aliases}
        insert(self._db, t.mentions, rows)

    def _drop_unmentioned_participants(self, article: Any) -> None:
        mentioned = sql.select(t.mentions.c.entity).where(t.mentions.c.article == article.id)
        own = t.participants.delete().where(t.participants.c.article == article.id)
        self._db.execute(own.where(t.participants.c.entity.not_in(mentioned)))


def _place_in(article: Any, earlier: Any, evidence: Any) -> dict[str, int] | None:
    """Where an article has a passage of its earlier form, if it still does."""
    start, length = evidence.start, evidence.end - evidence.start
    if not length:  # the title
        start = start if article.title == earlier.title else -1
    elif article.text != earlier.text:
        start = article.text.find(earlier.text[start : start + length])
    return None if start < 0 else {"start": start, "end": start + length}
