"""Finding entities by a name that a person types."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.errors import InputError, shown
from factloom.store import names, queries
from factloom.store import tables as t
from factloom.text.names import kind_of, words_of

_MATCHES = 12  # entities that a search gives
_CANDIDATES = 1_000  # entities that it ranks, of those that share a common word


def entity_named(db: Connection, typed: str) -> Any:
    """The one entity that a command's name or id means. It is never a guess at a misspelling."""
    typed = typed.replace("\0", "")
    by_id, matches = queries.entity(db, typed), search(db, typed)
    # An id that is a bare surname must not hide the well-known person of that surname.
    is_surname = by_id and by_id.name == typed and kind_of(by_id.type) == "PER" and " " not in typed
    if by_id and not (is_surname and matches):
        return by_id
    if not matches:
        raise InputError(f"the store has no entity named {shown(typed)}. Try a part of the name.")
    return matches[0]


def search(db: Connection, typed: str) -> list[Any]:
    """Entities with a word that starts as each typed one does, with the likeliest first."""
    if not (words := words_of(typed)[:8]):
        return []

    keys = {names.key(typed, kind) for kind in ("PER", "ORG", "LOC", "MISC")}
    spelt = t.names.c.role.in_(list(map(int, names.SPELLINGS)))
    exact = _most_named(db, sql.select(t.names.c.entity).where(spelt, t.names.c.key.in_(keys)))
    whole, begun = (_most_named(db, _with_words(words, end)) for end in ("", "\U0010ffff"))
    # "Merkel" means the Angela Merkel of many articles sooner than the lone Merkel of one.
    famous = [row for row in whole[:1] if exact and row.articles > 3 * exact[0].articles]
    return list(dict.fromkeys([*famous, *exact, *whole, *begun]))[:_MATCHES]


def _with_words(words: list[str], ending: str) -> Any:
    first, *others = sorted(words, key=len, reverse=True)
    query = sql.select(t.words.c.entity).where(t.words.c.word.between(first, first + ending))
    for word in others:
        other = t.words.alias()
        fits = other.c.entity == t.words.c.entity, other.c.word.between(word, word + ending)
        query = query.where(sql.exists().where(*fits))
    return query


def _most_named(db: Connection, ids: Any) -> Sequence[Any]:
    query = queries.ENTITIES.where(t.entities.c.id.in_(ids.limit(_CANDIDATES)))
    return db.execute(query.order_by(sql.desc("articles"), t.entities.c.id).limit(_MATCHES)).all()
