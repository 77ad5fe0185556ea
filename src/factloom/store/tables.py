"""The store's tables. A change here needs a revision in migrations/versions/."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

_Bytewise = Text().with_variant(Text(collation="C"), "postgresql")  # so a prefix is a range


def _table(name: str, *parts: Any) -> Table:
    """With an id that is never given out twice."""
    serial = Column("id", Integer, primary_key=True)
    return Table(name, metadata, serial, *parts, sqlite_autoincrement=True)


def _columns(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _link(name: str, table: str) -> Column[Any]:
    return Column(name, ForeignKey(f"{table}.id"), nullable=False)


stories = _table("stories")

articles = _table(
    "articles",
    *_columns(Text, "name", "title", "date", "language", "digest"),
    *_columns(Text, "seen"),  # its date, or else the day on which it was added
    *_columns(Text, "wording", "origin"),  # digests of its words, and of those that it reprints
    *_columns(Text, "relation_model", "event_model"),
    _link("story", "stories"),
    *_columns(JSON, "vector"),
    *_columns(Text, "text"),
    Index("articles_name", "name", unique=True),
    Index("articles_wording", "wording"),
    Index("articles_story", "story", "id"),
)

terms = Table(
    "terms", metadata, Column("term", Text, primary_key=True), *_columns(Integer, "articles")
)

postings = _table(
    "postings",
    *_columns(Text, "term"),
    _link("article", "articles"),
    Index("postings_term", "term", "article"),
    Index("postings_article", "article"),
)

entities = Table(
    "entities",
    metadata,
    Column("id", Text, primary_key=True),
    *_columns(Text, "name", "type"),
    *_columns(Boolean, "listed"),  # in the user's sheet
    Column("successor", Text),  # the entity into which that sheet merged it
)

names = _table(
    "names",
    _link("entity", "entities"),
    *_columns(Text, "key", "spelling"),
    *_columns(Integer, "role"),
    Index("names_entity", "entity", "key"),
    Index("names_key", "role", "key"),
)

words = Table(
    "words",
    metadata,
    Column("word", _Bytewise, primary_key=True),
    Column("entity", ForeignKey("entities.id"), primary_key=True),
    Index("words_entity", "entity", "word"),
)

mentions = _table(  # one for each entity of an article
    "mentions",
    _link("article", "articles"),
    _link("entity", "entities"),
    *_columns(Text, "local", "name", "type"),  # as the model gave them
    Index("mentions_article", "article", "entity"),
    Index("mentions_entity", "entity", "article"),
)

facts = _table(
    "facts",
    _link("head", "entities"),
    *_columns(Text, "relation"),
    _link("tail", "entities"),
    *_columns(Double, "score"),
    *_columns(Integer, "sources"),  # independent articles
    *_columns(Text, "first_seen", "last_seen"),
    Column("correct", Boolean),  # a reviewer's answer
    Index("facts_triple", "relation", "head", "tail", unique=True),
    Index("facts_head", "head", "sources", "score"),
    Index("facts_tail", "tail", "sources", "score"),
    Index("facts_head_relation", "head", "relation", "sources", "score"),
    Index("facts_tail_relation", "tail", "relation", "sources", "score"),
)

evidence = _table(
    "evidence",
    _link("fact", "facts"),
    _link("article", "articles"),
    *_columns(Text, "origin", "model"),
    *_columns(Text, "head", "tail"),  # the `local` of two mentions
    *_columns(Double, "score"),
    *_columns(Integer, "start", "end", "head_start", "head_end", "tail_start", "tail_end"),
    *_columns(Text, "text"),
    Index("evidence_fact", "fact", "id"),
    Index("evidence_origin", "fact", "origin"),
    Index("evidence_article", "article"),
)

events = _table(
    "events",
    _link("story", "stories"),
    *_columns(Text, "title", "date"),
    Index("events_story", "story"),
    Index("events_date", "date", "id"),
)

sentences = _table(
    "sentences",
    _link("event", "events"),
    _link("article", "articles"),
    *_columns(Integer, "start", "end"),
    *_columns(Text, "text"),
    Index("sentences_event", "event", "id"),
    Index("sentences_article", "article"),
)

participants = _table(
    "participants",
    _link("sentence", "sentences"),
    _link("event", "events"),
    _link("article", "articles"),
    _link("entity", "entities"),
    *_columns(Text, "local"),
    *_columns(Integer, "start", "end"),
    Index("participants_sentence", "sentence"),
    Index("participants_event", "event", "entity"),
    Index("participants_article", "article"),
    Index("participants_entity", "entity", "event"),
)
