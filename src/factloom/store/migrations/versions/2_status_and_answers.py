"""Format 2: addresses, statuses, several models an article, and corrections that can be undone.

Stores were made by this, so it never changes. Columns are only added and renamed, since SQLite
before 3.35 cannot drop one.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sql
from alembic import op

from factloom.text.names import key_of, qualifier_of

revision, down_revision = "2", "1"

_OPTIONAL_TEXT = {
    "articles": ("given", "url"),
    "entities": ("qualifier",),
    "names": ("found", "sheet"),
    "mentions": ("found",),
    "facts": ("status", "status_date"),
    "evidence": ("date", "status"),
    "events": ("last_seen",),
}
_INDEXES = {
    "articles_given": "given",
    "articles_date": "date id",
    "entities_successor": "successor",
    "names_found": "found",
    "mentions_found": "found",
    "evidence_date": "fact date status",
    "events_last_seen": "last_seen id",
    "changes_date": "date fact",
    "answers_question": "question",
    "answers_fact": "fact",
    "statuses_answer": "answer",
    "merges_entity": "entity",
}
_VALUE_TYPES = "'TIME', 'DATE', 'NUM', 'MONEY', 'PERCENT', 'QUANTITY', 'CARDINAL'"
_LISTED, _SHORT, _CHOSEN, _VALUE = 0, 3, 4, 6  # roles of a name
_LONGEST_KEY = 300


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _separate_values()
    _record_origins_of_merges()
    _renew_keys()
    _forget_guessed_dates()
    _record_answers()
    _record_models()
    _rewrite_articles()
    for name, columns in _INDEXES.items():
        op.create_index(name, name.partition("_")[0], columns.split())


def _run(statement: str, values: Any = None) -> Any:
    return op.get_bind().execute(sql.text(statement), values)


def _texts(*names: str, **options: Any) -> list[sql.Column[Any]]:
    return [sql.Column(name, sql.Text, nullable=False, **options) for name in names]


def _add_columns() -> None:
    _run("ALTER TABLE articles RENAME COLUMN seen TO added")
    _run("ALTER TABLE articles RENAME COLUMN relation_model TO relation_models")
    for table, names in _OPTIONAL_TEXT.items():
        for column in _texts(*names, server_default=""):
            op.add_column(table, column)
    is_value = sql.Column("is_value", sql.Boolean, nullable=False, server_default=sql.false())
    op.add_column("entities", is_value)
    op.add_column("names", sql.Column("instead", sql.Text))
    op.add_column("mentions", sql.Column("aliases", sql.JSON, nullable=False, server_default="[]"))
    op.add_column("evidence", sql.Column("answer", sql.Integer))


def _add_tables() -> None:
    relations = sql.Column("relations", sql.JSON, nullable=False)
    op.create_table("models", *_texts("version", primary_key=True), relations)
    op.create_table("symmetric_relations", *_texts("relation", primary_key=True))
    op.create_table(
        "changes",
        sql.Column("fact", sql.Integer, sql.ForeignKey("facts.id"), primary_key=True),
        *_texts("date", primary_key=True),
        *_texts("status", "previous"),
    )
    op.create_table(
        "event_vectors",
        sql.Column("article", sql.Integer, sql.ForeignKey("articles.id"), primary_key=True),
        sql.Column("event", sql.Integer, primary_key=True),
        sql.Column("vector", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "answers",
        sql.Column("id", sql.Integer, primary_key=True),
        *_texts("question", "reply", "head", "relation", "tail", "head_name", "tail_name"),
        sql.Column("correct", sql.Boolean),
        sql.Column("fact", sql.Integer, sql.ForeignKey("facts.id"), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "statuses",
        *_texts("article", primary_key=True),
        sql.Column("answer", sql.Integer, sql.ForeignKey("answers.id"), primary_key=True),
        *_texts("date", "status"),
    )
    op.create_table("positions", *_texts("position", "article", primary_key=True))
    op.create_table(
        "merges",
        sql.Column("id", sql.Integer, primary_key=True),
        *_texts("question", "entity", "other"),
        sql.Column("same", sql.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )


def _separate_values() -> None:
    """A number or a date keeps its id as the end of a fact, and is no longer an entity."""
    _run(f"UPDATE entities SET is_value = TRUE WHERE upper(type) IN ({_VALUE_TYPES})")
    values = "(SELECT id FROM entities WHERE is_value)"
    _run(f"UPDATE names SET role = {_VALUE} WHERE entity IN {values}")
    for table in ("words", "mentions", "participants"):
        _run(f"DELETE FROM {table} WHERE entity IN {values}")


def _record_origins_of_merges() -> None:
    """Format 1 kept no record of what a merge moved, so the merged entity's name tells."""
    _run("UPDATE mentions SET found = entity")
    _run("UPDATE names SET found = entity")
    own_name = "(SELECT name FROM entities WHERE entities.id = names.entity)"
    _run(f"UPDATE names SET role = {_CHOSEN} WHERE role = {_LISTED} AND spelling = {own_name}")
    for merged in _run(
        "SELECT id, name, successor FROM entities WHERE successor IS NOT NULL"
    ).all():
        moved, values = "SET found = :id WHERE entity = :successor", merged._asdict()
        _run(f"UPDATE mentions {moved} AND name = :name", values)
        automatic = f"role NOT IN ({_LISTED}, {_CHOSEN})"
        _run(f"UPDATE names {moved} AND spelling = :name AND {automatic}", values)


def _renew_keys() -> None:
    """Names are looked up by the current rules, under which "UK" and "Britain" have one key."""
    spelt = (
        "SELECT names.id, entity, found, key, spelling, role, type FROM names "
        f"JOIN entities ON entities.id = entity WHERE role NOT IN ({_SHORT}, {_VALUE})"
    )
    rows, renewed = _run(spelt).all(), []
    had = {(row.entity, row.spelling, row.key) for row in rows}
    for row in rows:
        key = key_of(row.spelling, row.type)[:_LONGEST_KEY]
        is_plain = row.role in (_LISTED, _CHOSEN) and row.key == key_of(row.spelling, "MISC")
        # A sheet's name also keeps its plainest key, in a row of its own.
        if key != row.key and (row.entity, row.spelling, key) not in had:
            renewed.append((row._asdict() | {"key": key}, is_plain))
    if added := [values for values, is_plain in renewed if is_plain]:
        columns = "entity, found, key, spelling, role"
        _run(f"INSERT INTO names ({columns}) VALUES (:{columns.replace(' ', ' :')})", added)
    if changed := [values for values, is_plain in renewed if not is_plain]:
        _run("UPDATE names SET key = :key WHERE id = :id", changed)
    entities = _run("SELECT id, name, type FROM entities").all()
    qualified = ({"id": row.id, "qualifier": qualifier_of(row.name, row.type)} for row in entities)
    if values := [each for each in qualified if each["qualifier"]]:
        _run("UPDATE entities SET qualifier = :qualifier WHERE id = :id", values)


def _forget_guessed_dates() -> None:
    """Format 1 dated an article that had no date by the day on which it was added."""
    _run("UPDATE articles SET added = '' WHERE date != ''")
    _run("UPDATE evidence SET date = (SELECT date FROM articles WHERE id = evidence.article)")
    dated = "FROM evidence WHERE fact = facts.id AND date != ''"
    _run(
        f"UPDATE facts SET first_seen = coalesce((SELECT min(date) {dated}), ''), "
        f"last_seen = coalesce((SELECT max(date) {dated}), '') "
        "WHERE id IN (SELECT fact FROM evidence WHERE date = '')"
    )
    told = (
        "FROM sentences JOIN articles ON articles.id = sentences.article "
        "WHERE event = events.id AND articles.date != ''"
    )
    _run(
        f"UPDATE events SET date = coalesce((SELECT min(articles.date) {told}), ''), "
        f"last_seen = coalesce((SELECT max(articles.date) {told}), '')"
    )


def _record_answers() -> None:
    _run(
        "INSERT INTO answers "
        "(question, reply, head, relation, tail, head_name, tail_name, correct, fact) "
        "SELECT '', '', head, relation, tail, heads.name, tails.name, correct, facts.id FROM facts "
        "JOIN entities heads ON heads.id = head JOIN entities tails ON tails.id = tail "
        "WHERE correct IS NOT NULL ORDER BY facts.id"
    )


def _record_models() -> None:
    """Of a model's relations, format 1 knows those for which it gave evidence."""
    known = defaultdict(list)
    used = "SELECT DISTINCT model, relation FROM evidence JOIN facts ON facts.id = evidence.fact"
    for version, relation in _run(used):
        known[version].append(relation)
    for version, relations in known.items():
        values = {"version": version, "relations": json.dumps(sorted(relations))}
        _run("INSERT INTO models (version, relations) VALUES (:version, :relations)", values)


def _batches_of_articles() -> Iterator[Sequence[Any]]:
    query = "SELECT id, text, relation_models FROM articles WHERE id > :last ORDER BY id LIMIT 200"
    last = 0
    while rows := _run(query, {"last": last}).all():
        yield rows
        last = rows[-1].id


def _rewrite_articles() -> None:
    """An article's digest is now of its text alone. A mention has the aliases that the text has."""
    update = "UPDATE articles SET given = name, digest = :digest, relation_models = :models"
    spelt = (
        "SELECT DISTINCT mentions.id, article, spelling FROM mentions "
        "JOIN names ON names.entity = mentions.entity AND names.found = mentions.found "
        f"WHERE article BETWEEN :first AND :last AND role + 0 BETWEEN 1 AND {_SHORT - 1} "
        "AND spelling != mentions.name"
    )
    for rows in _batches_of_articles():
        values = [
            {"id": row.id, "digest": _digest(row.text), "models": json.dumps([row.relation_models])}
            for row in rows
        ]
        _run(f"{update} WHERE id = :id", values)
        texts, aliases = {row.id: row.text for row in rows}, defaultdict(list)
        for mention, article, spelling in _run(spelt, {"first": rows[0].id, "last": rows[-1].id}):
            if spelling in texts[article]:
                aliases[mention].append(spelling)
        if aliases:
            values = [{"id": key, "names": json.dumps(sorted(a))} for key, a in aliases.items()]
            _run("UPDATE mentions SET aliases = :names WHERE id = :id", values)


def _digest(text: str) -> str:
    return hashlib.sha256(json.dumps([" ".join(text.split())]).encode()).hexdigest()[:24]
