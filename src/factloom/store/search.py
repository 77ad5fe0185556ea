"""Finding entities by a name that a person types, and suggesting some when none has that name."""

import string
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA
from sqlalchemy import Connection

from factloom.errors import InputError, shown
from factloom.store import names, queries
from factloom.store import tables as t
from factloom.store.database import rows_with
from factloom.text.cleaning import tidy
from factloom.text.names import acronym_in, key_of, kind_of, words_of

_MATCHES = 12  # entities that a search gives
_CANDIDATES = 1_000  # entities that it ranks, of those that share a common word
_WORDS = 8  # of a query; the rest are ignored
_ANY_ENDING = "\U0010ffff"
_LETTERS = string.ascii_lowercase + "øłđı"  # which `words_of` leaves as they are
_WITHOUT_ACCENTS = (  # the two ways in which English text spells such letters
    str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "æ": "ae"}),
    str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae"}),
)
_NEAR = 60  # the least similarity of a suggestion, out of 100


def entity_named(db: Connection, typed: str) -> Any:
    """The one entity that a command's name or id means. It is never a guess at a misspelling."""
    typed = typed.replace("\0", "")
    by_id, matches = queries.entity(db, typed), search(db, typed)
    # An id that is a bare surname must not hide the well-known person of that surname.
    is_surname = by_id and by_id.name == typed and kind_of(by_id.type) == "PER" and " " not in typed
    if by_id and not (is_surname and matches):
        return by_id
    if not matches:
        near = near_misses(db, typed)
        advice = f"Did you mean {shown(near[0].name)}?" if near else "Try a part of the name."
        raise InputError(f"the store has no entity named {shown(typed)}. {advice}")
    return matches[0]


def search(db: Connection, typed: str) -> list[Any]:
    """Rows of ENTITIES that the typed name fits, with the likeliest first.

    First come those of that very name, then those with its words or a short form of it, and then
    those with words that start as its words do.
    """
    typed = tidy(typed)
    spellings = {typed.lower(), *(typed.lower().translate(table) for table in _WITHOUT_ACCENTS)}
    if not (wordings := {tuple(words[:_WORDS]) for words in map(words_of, spellings) if words}):
        return []

    keys = {names.key(each, kind) for each in spellings for kind in ("PER", "ORG", "LOC", "MISC")}
    exact = _most_named(db, _with_key(names.SPELLINGS, keys))
    whole = _most_named(db, *(_with_words(words) for words in wordings))
    if untitled := _without_titles(typed):  # Mr Howard is a person, and never Howard University
        people = (r for r in _most_named(db, _with_words(untitled)) if kind_of(r.type) == "PER")
        whole = [*whole, *people]
    short = _most_named(db, _with_key([names.Role.SHORT], {acronym_in(typed.upper()), *keys}))
    begun = _most_named(db, *(_with_words(words, _ANY_ENDING) for words in wordings))
    fuller = [*short, *whole] if acronym_in(typed) else [*whole, *short]
    # "Merkel" means the Angela Merkel of many articles sooner than the lone Merkel of one.
    famous = [row for row in whole[:1] if exact and row.articles > 3 * exact[0].articles]
    return list(dict.fromkeys([*famous, *exact, *fuller, *begun]))[:_MATCHES]


def near_misses(db: Connection, typed: str) -> list[Any]:
    """Rows of ENTITIES whose names differ from the typed one by a slip or a word, nearest first."""
    words = (_without_titles(typed) or words_of(typed))[:_WORDS]
    alike = [each for word in words if (each := _similar_words(db, word))]
    choices = [[each] for each in [*alike, _similar_words(db, "".join(words))] if each]
    rows = {row for each in [alike, *choices] if each for row in _most_named(db, _with_any(each))}

    def similarity(row: Any) -> float:
        spelt = [words_of(name) for name in {row.name, *names.spellings(db, row.id)}]
        # As many of a name's words as were typed may stand for it, as a surname does.
        parts = [own[n : n + len(words)] for own in spelt for n in range(len(own))]
        parts = [part for part in parts if len(part) == len(words)]
        return max(fuzz.ratio("".join(words), "".join(each)) for each in spelt + parts)

    ranked = sorted((-similarity(row), -row.articles, row.id, row) for row in rows)
    near = [row for unlike, *_, row in ranked if -unlike >= _NEAR]
    if len(initials := acronym_in(typed)) > 2:  # the CDC's name ends in "and Prevention"
        longer = {initials + letter for letter in string.ascii_uppercase}
        near = [*_most_named(db, _with_key([names.Role.SHORT], longer)), *near]
    return list(dict.fromkeys(near))[:_MATCHES]


def _without_titles(typed: str) -> list[str]:
    """The words after "Mr" or "Prime Minister". Empty if there is no such title."""
    words, kept = words_of(typed)[:_WORDS], len(key_of(typed, "PER").split())
    return words[-kept:] if kept < len(words) else []


def _similar_words(db: Connection, word: str) -> list[str]:
    """The store's words within one slip of this one, or within two of a long one."""
    if not 3 <= len(word) <= 30:
        return [word]
    cuts = [(word[:n], word[n:]) for n in range(len(word) + 1)]
    slips = {word}
    slips |= {start + end[1:] for start, end in cuts}
    slips |= {start + end[1:2] + end[:1] + end[2:] for start, end in cuts}
    slips |= {start + c + end[n:] for start, end in cuts for c in _LETTERS for n in (0, 1)}
    stored = sql.select(t.words.c.word).distinct()
    found = {row.word for row in rows_with(db, stored, t.words.c.word, slips)}
    if len(word) > 5:
        begun = stored.where(t.words.c.word.between(word[:3], word[:3] + _ANY_ENDING))
        others = db.scalars(begun.limit(_CANDIDATES)).all()
        close = process.extract(word, others, scorer=OSA.distance, score_cutoff=2)
        found |= {other for other, *_ in close}
    return sorted(found)


def _with_key(roles: Sequence[names.Role], keys: set[str]) -> Any:
    has_role = t.names.c.role.in_(list(map(int, roles)))
    return sql.select(t.names.c.entity).where(has_role, t.names.c.key.in_(sorted(keys)))


def _with_words(words: Sequence[str], ending: str = "") -> Any:
    """The ids of the entities that have each word, or with `ending` a word that starts with it."""
    first, *others = sorted(words, key=len, reverse=True)  # the longest is likely the rarest
    query = sql.select(t.words.c.entity).where(t.words.c.word.between(first, first + ending))
    for word in others:
        other = t.words.alias()
        fits = other.c.entity == t.words.c.entity, other.c.word.between(word, word + ending)
        query = query.where(sql.exists().where(*fits))
    return query


def _with_any(choices: list[list[str]]) -> Any:
    """The ids of the entities that have one word from each list."""
    query = sql.select(t.words.c.entity).where(t.words.c.word.in_(choices[-1]))
    for words in choices[:-1]:
        other = t.words.alias()
        fits = other.c.entity == t.words.c.entity, other.c.word.in_(words)
        query = query.where(sql.exists().where(*fits))
    return query


def _most_named(db: Connection, *ids: Any) -> Sequence[Any]:
    """Rows of ENTITIES for the ids that some queries give, from those in the most articles."""
    among = sql.or_(*(t.entities.c.id.in_(each.limit(_CANDIDATES)) for each in ids))
    query = queries.ENTITIES.where(among).order_by(sql.desc("articles"), t.entities.c.id)
    return db.execute(query.limit(_MATCHES)).all()
