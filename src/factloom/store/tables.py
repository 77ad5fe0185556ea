"""The store's tables. A change here needs a revision in migrations/versions/.

A date is ISO text, and empty when it is unknown. In `mentions` and `names`, `found` is the entity
that automatic linking chose, and `entity` is where the user's corrections put it. Since `found`
never changes, a correction can be withdrawn.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData()

_Bytewise = Text().with_variant(Text(collation="C"), "postgresql")  # so a prefix is a range


def _table(name: str, *parts: Any) -> Table:
    """With an id that is never given out twice."""
    serial = Column("id", Integer, primary_key=True)
    return Table(name, metadata, serial, *parts, sqlite_autoincrement=True)


def _columns(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(*names: str) -> list[Column[Any]]:
    """Text that is empty where it is unknown."""
    return [Column(name, Text, nullable=False, server_default="") for name in names]


def _link(name: str, table: str) -> Column[Any]:
    return Column(name, ForeignKey(f"{table}.id"), nullable=False)


stories = _table("stories")

articles = _table(
    "articles",
    *_columns(Text, "name"),  # its id, with a suffix if an unrelated article had that id first
    *_optional("given", "url"),  # `given` is its id as the user's file has it
    *_columns(Text, "title", "date", "language"),
    *_columns(Text, "added"),  # the day; format 1 kept it only for an article with no date
    *_columns(Text, "digest", "wording", "origin"),  # of its text, its words, and those it reprints
    *_columns(Text, "relation_models"),  # a JSON list of the versions whose reading stands
    *_columns(Text, "event_model"),
    _link("story", "stories"),
    *_columns(JSON, "vector"),
    *_columns(Text, "text"),
    Index("articles_name", "name", unique=True),
    Index("articles_given", "given"),
    Index("articles_date", "date", "id"),
    Index("articles_wording", "wording"),
    Index("articles_story", "story", "id"),
)

positions = Table(  # for each `FILE#N`, the articles that have stood in that row with no id
    "positions",
    metadata,
    Column("position", Text, primary_key=True),
    Column("article", Text, primary_key=True),  # its name
)

models = Table(  # the relation models that have read articles
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    *_columns(JSON, "relations"),
)

symmetric = Table("symmetric_relations", metadata, Column("relation", Text, primary_key=True))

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

entities = Table(  # and the values, which are numbers and dates, that facts have as an end
    "entities",
    metadata,
    Column("id", Text, primary_key=True),
    *_columns(Text, "name", "type"),
    *_optional("qualifier"),  # what tells it from a namesake, such as a town's region
    Column("is_value", Boolean, nullable=False, server_default=false()),
    *_columns(Boolean, "listed"),  # whether the user has written a row for it
    Column("successor", Text),  # the entity into which the user merged it
    Index("entities_successor", "successor"),
)

names = _table(
    "names",
    _link("entity", "entities"),
    *_optional("found"),
    *_columns(Text, "key", "spelling"),
    *_columns(Integer, "role"),  # a names.Role
    *_optional("sheet"),  # the name of the user's file that gave it, if one did
    Column("instead", Text),  # the entity that takes a name which the user deleted from this one
    Index("names_entity", "entity", "key"),
    Index("names_found", "found"),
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
    *_optional("found"),
    *_columns(Text, "local", "name", "type"),  # its id, name and type in the article
    Column("aliases", JSON, nullable=False, server_default="[]"),
    Index("mentions_article", "article", "entity"),
    Index("mentions_entity", "entity", "article"),
    Index("mentions_found", "found"),
)

facts = _table(  # all but the triple sums up the fact's evidence and answers
    "facts",
    _link("head", "entities"),
    *_columns(Text, "relation"),
    _link("tail", "entities"),
    *_columns(Double, "score"),
    *_columns(Integer, "sources"),  # independent articles
    *_columns(Text, "first_seen", "last_seen"),
    *_optional("status", "status_date"),  # the date is that of the first article to give it
    Column("correct", Boolean),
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
    *_optional("date", "status"),
    *_columns(Text, "head", "tail"),  # the `local` of two mentions
    *_columns(Double, "score"),
    *_columns(Integer, "start", "end", "head_start", "head_end", "tail_start", "tail_end"),
    *_columns(Text, "text"),
    Column("answer", Integer),  # the answer that gave it, if a person did and not a model
    Index("evidence_fact", "fact", "id"),
    Index("evidence_origin", "fact", "origin"),
    Index("evidence_date", "fact", "date", "status"),
    Index("evidence_article", "article"),
)

changes = Table(  # each day on which a fact's status first differs from the one before
    "changes",
    metadata,
    Column("fact", ForeignKey("facts.id"), primary_key=True),
    Column("date", Text, primary_key=True),
    *_columns(Text, "status", "previous"),
    Index("changes_date", "date", "fact"),
)

answers = _table(  # what a person said of a fact, with the ids and names that they were shown
    "answers",
    *_columns(Text, "question", "reply"),  # digests of what a sheet asked, and of what it says
    *_columns(Text, "head", "relation", "tail", "head_name", "tail_name"),
    Column("correct", Boolean),  # null withdraws the earlier answers
    _link("fact", "facts"),  # the one to which it applies, after merges and splits
    Index("answers_question", "question"),
    Index("answers_fact", "fact"),
)

statuses = Table(  # those that a person gave, which outlast the article that they were given for
    "statuses",
    metadata,
    Column("article", Text, primary_key=True),  # its name
    Column("answer", ForeignKey("answers.id"), primary_key=True),
    *_columns(Text, "date", "status"),
    Index("statuses_answer", "answer"),
)

merges = _table(  # what a person said of whether `entity` is `other`
    "merges",
    *_columns(Text, "question", "entity", "other"),
    *_columns(Boolean, "same"),
    Index("merges_entity", "entity"),
)

events = _table(
    "events",
    _link("story", "stories"),
    *_columns(Text, "title", "date"),  # the date of its earliest article
    *_optional("last_seen"),  # and of its latest
    Index("events_story", "story"),
    Index("events_last_seen", "last_seen", "id"),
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

event_vectors = Table(  # of an article's report of an event, by the article's event model
    "event_vectors",
    metadata,
    Column("article", ForeignKey("articles.id"), primary_key=True),
    Column("event", Integer, primary_key=True),
    *_columns(LargeBinary, "vector"),  # little-endian float16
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
