"""Linking an article's entities to the store's. In doubt there is a new one, and a review asks.

An article's own names have been joined before they come here, so a short name that its article
explains never reaches these rules by itself.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.store import names
from factloom.store import tables as t
from factloom.store.database import chunks, insert, rows_with
from factloom.store.names import Corrections, Name, Role, key, types_agree
from factloom.text.document import Document, Entity
from factloom.text.names import acronym_in, are_told_apart, is_couple, is_lone_name, kind_of, merit
from factloom.text.places import Country

ARTICLES = (  # in how many an entity is named, as a column of a query of entities
    sql.select(sql.func.count(t.mentions.c.article.distinct()))
    .where(t.mentions.c.entity == t.entities.c.id)
    .scalar_subquery()
    .label("articles")
)

_CONTEXT, _RECENT = 10, 10  # an article's first entities, and the latest articles of each
_DOMINANT = 3  # a namesake with this many times the articles of any other takes the bare name
_STATE_BODIES = {  # the keys of names that many countries give to a body of their own
    *("army", "navy", "central bank", "foreign ministry", "interior ministry"),
    *("congress", "house", "house of representatives", "national assembly", "parliament", "senate"),
    *("constitutional court", "high court", "supreme court"),
    *("asamblea nacional", "congreso", "congresso", "parlamento", "senado", "tribunal supremo"),
}


class Link(NamedTuple):
    found: str  # by the rules
    entity: str  # after the user's corrections


def named_in(document: Document) -> list[Entity]:
    """The article's entities, each with the other names that it is given. A pronoun is none."""
    written = defaultdict(list)
    for mention in document.mentions:
        if not mention.is_reference:
            text = document.sentences[mention.sentence].text
            written[mention.entity.id].append(text[mention.span.start : mention.span.end])
    return [
        each._replace(
            aliases=tuple(sorted({*each.aliases, *written[each.id]} - {each.name})),
            qualifier=each.qualifier or _home_of(each, document),
        )
        for each in document.entities.values()
    ]


def _home_of(entity: Entity, document: Document) -> str:
    """The country of a body such as "the Senate", which tells it from other countries' senates.

    That is the one just before its name, or else the article's first if that is the most named.
    """
    if kind_of(entity.type) != "ORG" or _key(entity) not in _STATE_BODIES:
        return ""
    places = [(each, _country(each.entity)) for each in document.mentions]
    countries = [(each, country.name.casefold()) for each, country in places if country]
    for own, (each, country) in product(document.mentions_of(entity), countries):
        gap = document.sentences[own.sentence].text[each.span.end : own.span.start]
        if each.sentence == own.sentence and re.fullmatch(r"[^\s,;:]* \W?", gap):
            return country
    counts = Counter(country for _, country in countries)
    return next((c for _, c in countries[:1] if counts[c] == max(counts.values())), "")


def link(db: Connection, article: Any, given: Sequence[Entity]) -> dict[str, Link]:
    """The store's entity for each of the article's ids. Entities and names that are new go in."""
    return _Linker(db, article, given).links()


def link_values(db: Connection, values: Iterable[Entity]) -> dict[str, str]:
    """The store's id for each number or date. Those that are written alike have the same."""
    keys = {value: key(value.name, value.type) for value in values}
    rows = names.by_key(db, [Role.VALUE], keys.values())
    ids = {each: min(row.entity for row in some) for each, some in rows.items()}
    for value, each in keys.items():
        if each not in ids:
            described = {"name": value.name, "type": value.type, "is_value": True}
            ids[each] = new = names.new_entity(db, value.name, "", **described)
            row = {"entity": new, "found": new, "key": each, "spelling": value.name}
            insert(db, t.names, [row | {"role": int(Role.VALUE)}])
    return {value.id: ids[each] for value, each in keys.items()}


class _Linker:
    def __init__(self, db: Connection, article: Any, given: Sequence[Entity]) -> None:
        self._db, self._article, self._given = db, article, given
        spelt = [(name, each.type) for each in given for name in (each.name, *each.aliases)]
        self._corrections = Corrections(db, spelt)
        self._namesakes = names.by_key(db, [Role.NAME], map(_key, given))
        self._earlier = defaultdict(list)
        mentions = sql.select(t.mentions, t.entities.c.qualifier).join(t.entities)
        for row in db.execute(mentions.where(t.mentions.c.article == article.id)):
            self._earlier[row.name].append(row)
        self._found: dict[str, str] = {}
        self._roles: dict[str, Role] = defaultdict(lambda: Role.ALIAS)
        self._taken: dict[str, Entity] = {}  # by the store's id

    def links(self) -> dict[str, Link]:
        for entity in self._given:
            if found := self._by_name(entity):
                self._settle(entity, found)
        unknown = [entity for entity in self._given if entity.id not in self._found]
        for entity, nearby in zip(unknown, self._nearby(unknown, self._article.story), strict=True):
            self._settle(entity, self._by_context(entity, nearby) or self._new(entity))
        self._learn_names()
        named = [Name(self._found[each.id], each.name, each.type) for each in self._given]
        corrected = self._corrections.entities(named)
        return {
            each.id: Link(self._found[each.id], entity)
            for each, entity in zip(self._given, corrected, strict=True)
        }

    def _settle(self, entity: Entity, found: str) -> None:
        self._found[entity.id] = found
        self._taken.setdefault(found, entity)

    def _fits(self, entity: Entity, row: Any) -> bool:
        """Whether neither a type nor a qualifier tells the entity from a stored one."""
        qualifiers = {row.qualifier} | {self._taken.get(row.found, entity).qualifier}
        if kind_of(entity.type) == "PER" and row.found in self._taken:  # a father and his son
            return self._taken[row.found].qualifier == entity.qualifier
        is_other = any(are_told_apart(entity.qualifier, each) for each in qualifiers)
        return types_agree(row.type, entity.type) and not is_other

    def _by_name(self, entity: Entity) -> str | None:
        """What needs no context: a model's own id, an earlier reading, a full name or a sheet."""
        has_own_id = not (entity.id.startswith(entity.name) or _country(entity))
        if has_own_id and names.current(self._db, entity.id):
            return entity.id
        earlier = [row for row in self._earlier[entity.name] if self._fits(entity, row)]
        if found := _only(
            row.found for row in earlier if row.local == entity.id or not earlier[1:]
        ):
            return found
        claimants = self._corrections.claimants(entity.name, entity.type)
        rows = [] if _is_lone(entity) else self._same_name(entity)
        if claimants:
            by_alias = (self._corrections.claimants(each, entity.type) for each in entity.aliases)
            claimant = _only(claimants) or _only(claimants & set[str]().union(*by_alias))
            return _only(row.found for row in rows if row.entity == claimant) or claimant
        return min(row.found for row in rows) if _only(row.entity for row in rows) else None

    def _same_name(self, entity: Entity) -> list[Any]:
        """The rows of the entities with this name, and if possible with this very qualifier."""
        rows = [row for row in self._namesakes[_key(entity)] if self._fits(entity, row)]
        return [row for row in rows if row.qualifier == entity.qualifier != ""] or rows

    def _nearby(self, unknown: list[Entity], story: int = 0) -> list[list[Any]]:
        """For each, the names of entities lately seen in its company, or in the story."""
        kinds = {found: kind_of(entity.type) for found, entity in self._taken.items()}
        company = [found for found, kind in kinds.items() if kind in ("PER", "ORG", "")]
        places = [found for found, kind in kinds.items() if kind == "LOC"]
        # A short name may be all that put the article in its story, so it needs a second name.
        contexts = {
            "PER": (company, story if self._taken else 0),
            "ORG": (company, story if company else 0),
            "": (company + places, story),
        }
        rows = {}
        for kind, (context, in_story) in contexts.items():
            values: dict[str, Any] = dict(zip(_slots(), [*context, *[""] * _CONTEXT], strict=False))
            values |= {"story": in_story}
            these = [each for each in unknown if _common_kind(each) == kind]
            keys = sorted({k for each in these for k in _own_keys(each) | _shorter_keys(each)})
            parts = (self._db.execute(_lately(), values | {"keys": some}) for some in chunks(keys))
            rows[kind] = [row for part in parts for row in part]
        return [rows[_common_kind(entity)] for entity in unknown]

    def _by_context(self, entity: Entity, nearby: list[Any]) -> str | None:
        """The one stored entity that this name is short for, or that is short for this name."""
        own, forms = _own_keys(entity), _shorter_keys(entity)
        if not _is_lone(entity) and (namesakes := self._same_name(entity)):
            return self._among_namesakes(
                namesakes, {row.entity for row in self._nearby([entity])[0]}
            )
        if _country(entity) or self._has_longer_name_in_article(entity):
            return None
        longer = self._fitting(entity, (row for row in nearby if row.key in own))
        if not longer and not _is_lone(entity) and not forms:
            aliases = names.by_key(self._db, [Role.ALIAS], own).values()
            longer = self._fitting(entity, (row for some in aliases for row in some))
        if longer:
            self._roles[entity.id] = Role.ALIAS  # so it settles nothing for later articles
            return self._free(longer)
        rows = (row for row in nearby if row.key in forms and key(row.name, row.type) in forms)
        shorter = self._fitting(entity, (row for row in rows if not row.listed))
        if found := self._free(shorter or self._fitting(entity, self._spelt_out(entity))):
            self._rename(found, entity)
        return found

    def _fitting(self, entity: Entity, rows: Iterable[Any]) -> dict[str, str]:
        """The `found` of each entity among the rows that the name could mean."""
        # The kinds must be the same: Brexit is not short for the Brexit Party.
        rows = [row for row in rows if len({kind_of(row.type), kind_of(entity.type)} - {""}) < 2]
        rows = [row for row in rows if self._fits(entity, row)]
        spouses = {row.entity for row in rows if is_couple([row.spelling, entity.name])}
        return {row.entity: row.found for row in rows if row.entity not in spouses}

    def _free(self, candidates: dict[str, str]) -> str | None:
        """The only candidate, unless the article has it as another of its entities."""
        found = _only(candidates.values())
        return None if self._taken.keys() & {found, *candidates} else found

    def _among_namesakes(self, rows: list[Any], nearby: set[str]) -> str | None:
        """The one in its company, else the best known by far, else the one with no qualifier."""
        counted = sql.select(t.entities.c.id, ARTICLES)
        counts = dict(rows_with(self._db, counted, t.entities.c.id, (row.entity for row in rows)))
        most, next_most = [*sorted(counts.values(), reverse=True), 0][:2]
        return (
            _only(row.found for row in rows if row.entity in nearby)
            or _only(
                row.found for row in rows if counts[row.entity] == most >= _DOMINANT * next_most
            )
            or min((row.found for row in rows if not row.qualifier), default=None)
        )

    def _has_longer_name_in_article(self, entity: Entity) -> bool:
        """Beside "Mitsubishi UFJ", "Mitsubishi" is not short for anything that the store has."""
        word = f" {_key(entity)} "
        return any(
            word in f" {_key(other)} " != word and kind_of(other.type) == kind_of(entity.type)
            for other in self._given
        )

    def _spelt_out(self, entity: Entity) -> list[Any]:
        """Entities known only by an acronym of three or more letters that this article explains."""
        keys = {key(alias, entity.type) for alias in entity.aliases if acronym_in(alias)[2:]}
        rows = (row for some in names.by_key(self._db, [Role.NAME], keys).values() for row in some)
        return [row for row in rows if acronym_in(row.name) and not row.listed]

    def _rename(self, found: str, entity: Entity) -> None:
        """Give an entity the fuller name that has turned up. Its short one is then an alias."""
        self._db.execute(
            t.entities.update().where(t.entities.c.id == found).values(name=entity.name)
        )
        demoted = t.names.update().where(t.names.c.found == found, names.has_role(Role.NAME))
        self._db.execute(demoted.values(role=int(Role.ALIAS)))
        self._roles[entity.id] = Role.NAME

    def _new(self, entity: Entity) -> str:
        self._roles.setdefault(entity.id, Role.ALIAS if _is_lone(entity) else Role.NAME)
        if self._has_longer_name_in_article(entity) and self._is_known_alias(entity):
            self._roles[entity.id] = Role.ALIAS
        wanted = entity.id
        if entity.qualifier and wanted == entity.name and names.current(self._db, wanted):
            wanted = f"{entity.name} ({entity.qualifier})"
        described = {"name": entity.name, "type": entity.type, "qualifier": entity.qualifier}
        if country := _country(entity):  # its usual name, whatever this article calls it
            wanted, described["name"] = country.name, country.name_in(self._article.language)
        return names.new_entity(self._db, wanted, self._article.name, **described)

    def _is_known_alias(self, entity: Entity) -> bool:
        return any(names.by_key(self._db, [Role.ALIAS], _own_keys(entity)).values())

    def _learn_names(self) -> None:
        """Remember new spellings and qualifiers, and show each entity by its best spelling."""
        rows = rows_with(self._db, names.WITH_ENTITY, t.names.c.found, self._taken)
        known = {(r.found, r.spelling) for r in rows if r.role in (Role.NAME, Role.ALIAS)}
        shown = {row.found: row for row in rows if row.found == row.entity and not row.listed}
        new: dict[Name, Role] = {}
        for entity in self._given:
            found = self._found[entity.id]
            for name in (entity.name, *entity.aliases):
                if (found, name) not in known:
                    role = self._roles[entity.id] if name == entity.name else Role.ALIAS
                    new[Name(found, name, entity.type)] = role
                    known.add((found, name))
            if found in shown and (better := _improvements(shown[found], entity)):
                self._db.execute(t.entities.update().where(t.entities.c.id == found).values(better))
        owners = zip(self._corrections.entities(list(new)), new.items(), strict=True)
        rows = [row for owner, (name, role) in owners for row in names.name_rows(owner, name, role)]
        names.add_names(self._db, rows)


def _improvements(stored: Any, entity: Entity) -> dict[str, str]:
    better, kind = {}, kind_of(entity.type)
    if key(stored.name, stored.type) == _key(entity) and not _country(entity):
        if merit(entity.name, kind)[:2] > merit(stored.name, kind)[:2]:
            better["name"] = entity.name
        if entity.qualifier and not stored.qualifier:
            better["qualifier"] = entity.qualifier
    return better


def _only(ids: Iterable[str]) -> str | None:
    distinct = set(ids)
    return distinct.pop() if len(distinct) == 1 else None


def _key(entity: Entity) -> str:
    return key(entity.name, entity.type)


def _is_lone(entity: Entity) -> bool:
    return is_lone_name(entity.name, entity.type)


def _common_kind(entity: Entity) -> str:
    """PER or ORG for a name that a shared place cannot settle, as Tokyo cannot "Mitsubishi"."""
    kind = kind_of(entity.type)
    is_brief = len(_key(entity).split()) < 3 and not acronym_in(entity.name.rpartition(" ")[2])
    return kind if kind == "PER" or (kind == "ORG" and is_brief) else ""


def _country(entity: Entity) -> Country | None:
    """None too if a user's sheet has given the country an id of their own."""
    country = names.country_of(entity.name, entity.type)
    return country if country and entity.id in (country.name, entity.name) else None


def _own_keys(entity: Entity) -> set[str]:
    return {_key(entity), acronym_in(entity.name)} - {""}


def _shorter_keys(entity: Entity) -> set[str]:
    return {form.lower() for form in names.forms_of(entity.name, entity.type)}


def _slots() -> list[str]:
    return [f"entity{n}" for n in range(_CONTEXT)]


@cache
def _lately() -> Any:
    """The names, among `keys`, in the latest articles of a story and of some entities."""
    with_entity = sql.select(t.mentions.c.article).order_by(t.mentions.c.article.desc())
    in_story = sql.select(t.articles.c.id).order_by(t.articles.c.id.desc())
    queries = [with_entity.where(t.mentions.c.entity == sql.bindparam(slot)) for slot in _slots()]
    queries.append(in_story.where(t.articles.c.story == sql.bindparam("story")))
    recent = sql.union(*(query.limit(_RECENT).subquery().select() for query in queries))
    seen = sql.select(t.mentions.c.entity).where(t.mentions.c.article.in_(recent))
    keys = sql.bindparam("keys", expanding=True, type_=sql.Text)
    # Joined to nothing, the key is no longer indexed, and so each entity is looked up only once.
    usable = names.has_role(*names.SPELLINGS, Role.SHORT)
    return names.WITH_ENTITY.where(
        t.names.c.entity.in_(seen), (t.names.c.key + "").in_(keys), usable
    )


def evident_pairs(
    db: Connection, given: Sequence[Entity], links: dict[str, Link]
) -> Iterator[tuple[str, str]]:
    """Stored entities that are evidently one of an article's, each with the id of that one."""
    named = {link.entity for link in links.values()}
    for row, entity in (*_country_twins(db, given), *_short_twins(db, given, links)):
        own = links[entity.id].entity
        if row.entity not in named and not _is_kept_apart(db, row.entity, own):
            named.add(row.entity)
            yield row.entity, own


def _country_twins(db: Connection, given: Sequence[Entity]) -> Iterator[tuple[Any, Entity]]:
    """A store of format 1 has the UK and Britain as two entities."""
    countries = {_key(each): each for each in given if _country(each) and not each.qualifier}
    for each, rows in names.by_key(db, [Role.NAME], countries).items():
        twins = (row for row in rows if names.country_of(row.name, row.type) and not row.qualifier)
        yield from ((row, countries[each]) for row in twins)


def _short_twins(
    db: Connection, given: Sequence[Entity], links: dict[str, Link]
) -> Iterator[tuple[Any, Entity]]:
    """Organisations that were stored under a short name, which came with too little context.

    Now an article spells out the acronym, or has the long name and a person seen with the short.
    """
    firms = [(each, _shorter_keys(each)) for each in given if kind_of(each.type) == "ORG"]
    stored = names.by_key(db, [Role.NAME], (form for _, forms in firms for form in forms))
    for firm, forms in firms:
        explained = {acronym_in(alias).lower() for alias in firm.aliases}
        for row in (row for form in sorted(forms) for row in stored[form]):
            is_short = kind_of(row.type) == "ORG" and key(row.name, row.type) == row.key
            if not is_short or are_told_apart(row.qualifier, firm.qualifier):
                continue
            kinds = ("PER", "LOC") if row.key.count(" ") > 1 else ("PER",)
            company = [links[each.id].entity for each in given if kind_of(each.type) in kinds]
            is_explained = row.key in explained and len(row.key) > 2
            is_evident = is_explained or _seen_with(db, row.entity, company)
            if is_evident and not _may_be_other(db, row, links[firm.id].entity):
                yield row, firm


def _seen_with(db: Connection, entity: str, others: Sequence[str]) -> bool:
    own = t.mentions.alias()
    latest = sql.select(own.c.article).where(own.c.entity == entity).order_by(own.c.article.desc())
    together = t.mentions.c.article.in_(latest.limit(_RECENT)), t.mentions.c.entity.in_(others[:99])
    return bool(db.scalar(sql.exists().where(*together).select()))


def _may_be_other(db: Connection, short: Any, long: str) -> bool:
    """Whether a third entity could go by the short name, or an article names the two apart."""
    rival = sql.exists().where(
        t.names.c.role.in_([int(Role.NAME), int(Role.ALIAS), int(Role.SHORT)]),
        t.names.c.key == short.key,
        t.names.c.entity.not_in([short.entity, long]),
        t.entities.c.id == t.names.c.entity,
        t.entities.c.type == short.type,
    )
    return bool(db.scalar(rival.select()) or db.scalar(_together(short.entity, long).select()))


def _together(entity: str, other: Any) -> Any:
    """The condition that one article names both."""
    mine, theirs = t.mentions.alias().c, t.mentions.alias().c
    return sql.exists().where(
        mine.entity == entity, theirs.article == mine.article, theirs.entity == other
    )


def _is_kept_apart(db: Connection, *pair: str) -> bool:
    """Whether a person has listed the first, answered about the two, or split one of them."""
    reasons = (
        (t.entities.c.id == pair[0], t.entities.c.listed),
        (t.merges.c.entity.in_(pair), t.merges.c.other.in_(pair)),
        (t.names.c.entity.in_(pair), names.has_role(Role.DELETED)),
        (t.names.c.role == int(Role.DELETED), t.names.c.instead.in_(pair)),
    )
    return any(db.scalar(sql.exists().where(*reason).select()) for reason in reasons)


def doubtful_pairs(db: Connection, candidates: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Each of some rows of entities that may be another entity, with the likeliest such other.

    The other has the same name, or a name that this one could be short for. Two entities that one
    article names both, or of which a person has answered, are not in doubt.
    """
    answered = {frozenset(pair) for pair in db.execute(sql.select(*t.merges.c["entity", "other"]))}
    for row in candidates:
        entity = Entity(row.id, row.name, row.type)
        is_located = kind_of(row.type) == "LOC" or _key(entity) in _STATE_BODIES
        rows = names.by_key(db, (*names.SPELLINGS, Role.SHORT), _own_keys(entity)).values()
        others = {
            other.entity
            for some in rows
            for other in some
            if types_agree(other.type, row.type)
            and not is_couple([other.spelling, row.name])
            and not (is_located and are_told_apart(row.qualifier, other.qualifier))
            and frozenset((row.id, other.entity)) not in answered
        }
        query = sql.select(t.entities, ARTICLES).where(~_together(row.id, t.entities.c.id))
        found = rows_with(db, query, t.entities.c.id, others - {row.id})
        if found := [other for other in found if other.articles]:
            other = max(found, key=lambda other: (other.articles, other.id))
            answered.add(frozenset((row.id, other.id)))
            yield row, other
