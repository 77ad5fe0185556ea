"""The first tables. Stores were made by this, so it never changes."""

from typing import Any

import sqlalchemy as sql
from alembic import op

revision, down_revision = "1", None

_TYPES: dict[str, Any] = {
    "": sql.Text(),
    "int": sql.Integer(),
    "real": sql.Double(),
    "bool": sql.Boolean(),
}
_TYPES |= {
    "json": sql.JSON(),
    "bytewise": sql.Text().with_variant(sql.Text(None, "C"), "postgresql"),
}
_PLACE = "start:int end:int"

# A column is NAME:TYPE, or NAME:TABLE for a link. Then come the indexes, by name.
_TABLES: dict[str, tuple[str, dict[str, str]]] = {
    "stories": ("", {}),
    "articles": (
        "name title date language digest seen wording origin relation_model event_model "
        "story:stories vector:json text",
        {"name": "name", "wording": "wording", "story": "story id"},
    ),
    "terms": ("term articles:int", {}),
    "postings": ("term article:articles", {"term": "term article", "article": "article"}),
    "entities": ("id name type listed:bool successor", {}),
    "names": ("entity:entities key spelling role:int", {"entity": "entity key", "key": "role key"}),
    "words": ("word:bytewise entity:entities", {"entity": "entity word"}),
    "mentions": (
        "article:articles entity:entities local name type",
        {"article": "article entity", "entity": "entity article"},
    ),
    "facts": (
        "head:entities relation tail:entities score:real sources:int first_seen last_seen "
        "correct:bool",
        {
            "triple": "relation head tail",
            "head": "head sources score",
            "tail": "tail sources score",
            "head_relation": "head relation sources score",
            "tail_relation": "tail relation sources score",
        },
    ),
    "evidence": (
        f"fact:facts article:articles origin model head tail score:real {_PLACE} "
        "head_start:int head_end:int tail_start:int tail_end:int text",
        {"fact": "fact id", "origin": "fact origin", "article": "article"},
    ),
    "events": ("story:stories title date", {"story": "story", "date": "date id"}),
    "sentences": (
        f"event:events article:articles {_PLACE} text",
        {"event": "event id", "article": "article"},
    ),
    "participants": (
        f"sentence:sentences event:events article:articles entity:entities local {_PLACE}",
        {
            "sentence": "sentence",
            "event": "event entity",
            "article": "article",
            "entity": "entity event",
        },
    ),
}
_KEYS = {"terms": ["term"], "entities": ["id"], "words": ["word", "entity"]}  # others count up


def upgrade() -> None:
    for table, (columns, indexes) in _TABLES.items():
        counts = table not in _KEYS
        made = map(_column, ["id:int"] * counts + columns.split())
        key = sql.PrimaryKeyConstraint(*_KEYS.get(table, ["id"]))
        op.create_table(table, *made, key, sqlite_autoincrement=counts)
        for name, parts in indexes.items():
            op.create_index(
                f"{table}_{name}", table, parts.split(), unique=name in ("name", "triple")
            )


def _column(column: str) -> sql.Column:
    name, _, kind = column.partition(":")
    if kind in _TYPES:
        return sql.Column(name, _TYPES[kind], nullable=name in ("successor", "correct"))
    own = sql.Text() if kind == "entities" else sql.Integer()
    return sql.Column(name, own, sql.ForeignKey(f"{kind}.id"), nullable=False)
