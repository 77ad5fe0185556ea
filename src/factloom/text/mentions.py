"""The rules for names within an article: from a tagger's spans to mentions of its entities."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from factloom.text import places
from factloom.text.document import Document, Entity, Mention, Span, Tag
from factloom.text.matching import plain
from factloom.text.names import (
    acronym_in,
    are_told_apart,
    full_names,
    kind_of,
    merit,
    qualifier_of,
    words_of,
)

_SMALL = (
    r"(?:of|and|or|the|in|at|on|to|for|by|with|from"
    r"|con|com|en|em|el|[ye]|[ao]s?|n[ao]s?|pel[ao]|por)"
)
_FIRST_SMALL = rf"(?:{_SMALL}|l[ao]s|don|doña)"
_LAST_SMALL = rf"(?:{_SMALL}|l[ao]s?|d[aeo]s?|del)"  # these may start a surname: "de Vries"
_SIGNS = r"[\s,;:'\"“”‘«»(&/*_|~`•\[\]–—-]"
_DANGLING = re.compile(rf"^(?:{_SIGNS}|[.)#¿¡]|{_FIRST_SMALL}\s)+|(?:{_SIGNS}|\s{_LAST_SMALL})+$")
_CLAUSE = re.compile(r",(?: [a-z]+)+$")  # as in "Ada Voss, who"
_LETTER = re.compile(r"[^\W\d_\u0e00-\U000323af]")  # of a script that puts spaces between words
_SUFFIXES = {  # that taggers tend to leave out of a name
    "PER": re.compile(r",? (?:[JS]r\b\.?|J[uú]nior\b(?! [A-Z]))| I(?:II?|V)\b"),
    "ORG": re.compile(
        r",? (?:(?:Inc|Corp|Ltda?|Lda|LLC|PLC|[Pp]lc|GmbH|AG)\b|S\.[AL]\.(?: de C\.V\.)?|S/A\b)"
    ),
}
_IN_A_LIST = re.compile(r",|,? (?:and|or|y|e|o|ou)")


class _Name(NamedTuple):
    text: str
    tag: Tag
    region: str = ""  # that follows a place's name, as Maine does in "Harnby, Maine"

    @property
    def kind(self) -> str:
        return kind_of(self.tag.type)


def mentions_from(
    document: Document, tags: Sequence[Tag], ambiguous: Counter[str]
) -> list[Mention]:
    """An entity's id is its fullest name, so the same name in two articles is the same entity.

    A name that fits several of the article's entities is left out, and counted in `ambiguous`.
    """
    texts = [plain(sentence.text) for sentence in document.sentences]
    names = _with_regions(texts, list(_whole_names(texts, tags)))
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        votes[name.text][name.tag.type] += 1
    types = {text: kinds.most_common(1)[0][0] for text, kinds in votes.items()}
    fitting = full_names(types)
    for short, full in (*_abbreviations(texts, names), *_cut_in_headline(texts, names, fitting)):
        fitting |= {text: fitting[full] for text in types if fitting[text] == [short]}
        fitting[short] = fitting[full]
    by_entity: dict[str, list[_Name]] = defaultdict(list)
    for name in names:
        if len(fitting[name.text]) > 1:
            ambiguous[name.text] += 1
            continue
        (full,) = fitting[name.text]
        if kind_of(types[name.text]) == "LOC" and (country := places.country_meant(name.text)):
            full, entity_type = country.name, types[name.text]
        else:
            entity_type = types[full]
        by_entity[full].append(name._replace(tag=name.tag._replace(type=entity_type)))
    mentions = []
    for full, own in by_entity.items():
        entity = _entity(full, own[0].tag.type, own, document.language)
        for name, namesake in _namesakes(entity, own):
            if namesake:
                sentence, start, end, _ = name.tag
                mentions.append(document.mention(namesake, sentence, Span(start, end)))
            else:
                ambiguous[name.text] += 1
    return sorted(mentions, key=lambda mention: (mention.sentence, mention.span))


def _whole_names(texts: Sequence[str], tags: Iterable[Tag]) -> Iterator[_Name]:
    done = 0, 0
    for tag in tags:
        text = texts[tag.sentence]
        # A name's suffix, such as "Jr.", may have been tagged by itself.
        is_covered = tag.sentence == done[0] and tag.end <= done[1]
        if not is_covered and (whole := _whole_name(text, tag)):
            done = whole.sentence, whole.end
            parts = _town_and_region(text, whole)
            yield from (_Name(text[part.start : part.end], part) for part in parts)


def _whole_name(text: str, tag: Tag) -> Tag | None:
    """Without dangling marks and small words. A piece of a word or a common noun is no name."""
    name, kind = text[tag.start : tag.end], kind_of(tag.type)
    if kind == "VALUE":
        return tag
    if any(_LETTER.match(text[at - 1 : at]) and _LETTER.match(text, at) for at in tag[1:3]):
        return None
    is_owner = kind in ("PER", "LOC")  # Moody's is a whole name
    name = _DANGLING.sub("", name.removesuffix("'s") if is_owner else name)
    name = name if text.islower() else _CLAUSE.sub("", name)
    # Spanish and Portuguese write a country's adjective in lower case.
    is_lower = name.islower() and not (kind == "LOC" and places.country_meant(name))
    if name in ("A", "An", "The") or (is_lower and not text.islower()):
        return None
    if not any(map(str.isalpha, name)):
        return None
    start = text.index(name, tag.start)
    suffix = _SUFFIXES[kind].match(text, start + len(name)) if kind in _SUFFIXES else None
    return tag._replace(start=start, end=suffix.end() if suffix else start + len(name))


def _town_and_region(text: str, tag: Tag) -> list[Tag]:
    """A span such as "Lyon, France" is two names, even if it was tagged as one."""
    town, _, region = text[tag.start : tag.end].rpartition(", ")
    if kind_of(tag.type) == "LOC" and town and places.region_named(region):
        return [tag._replace(end=tag.start + len(town)), tag._replace(start=tag.end - len(region))]
    return [tag]


def _between(texts: Sequence[str], first: _Name, second: _Name) -> str | None:
    same = first.tag.sentence == second.tag.sentence
    return texts[first.tag.sentence][first.tag.end : second.tag.start] if same else None


def _with_regions(texts: Sequence[str], names: list[_Name]) -> list[_Name]:
    """Give each town the region that follows it, unless the two are part of a list of places."""

    def gap(n: int) -> str:
        """What stands between a place's name and the next, or nothing if that is no place."""
        pair = names[n : n + 2]
        if len(pair) < 2 or any(name.kind != "LOC" for name in pair):
            return ""
        return (_between(texts, *pair) or "").rstrip()

    def region(n: int) -> str:
        if gap(n) != "," or places.country_meant(names[n].text):
            return ""
        is_peer = places.are_peers(names[n].text, names[n + 1].text)  # in a list of states
        return "" if is_peer else places.region_named(names[n + 1].text)

    def is_listed(n: int) -> bool:
        """As in "Texas, Ohio and Utah", but not "Harnby, Maine, US" or two towns with states."""
        goes_on = _IN_A_LIST.fullmatch(gap(n + 1))
        if not goes_on or region(n + 2):
            return False
        return not (region(n + 1) and places.lies_in(region(n), region(n + 1)))

    return [
        name._replace(region=region(n)) if region(n) and not is_listed(n) else name
        for n, name in enumerate(names)
    ]


def _abbreviations(texts: Sequence[str], names: Sequence[_Name]) -> Iterator[tuple[str, str]]:
    """Those that the article defines, as in "Ulmar Bank (ULMR)", each with its name."""
    for full, short in pairwise(names):
        letters = acronym_in(short.text).lower()
        is_defined = _between(texts, full, short) == " (" and full.kind == short.kind == "ORG"
        if letters and is_defined and not acronym_in(full.text):
            spelt = "".join(words_of(full.text.removeprefix("The ")))
            if re.match(".*?".join(letters), spelt[:100]):
                yield short.text, full.text


def _cut_in_headline(
    texts: Sequence[str], names: Sequence[_Name], fitting: Mapping[str, list[str]]
) -> Iterator[tuple[str, str]]:
    """A headline's "Tellby" is Tellby Payments, if that is the only Tellby in the text."""
    if not texts or texts[0].endswith("."):
        return
    firms = [name for name in names if name.kind == "ORG" and len(fitting[name.text]) == 1]
    in_text = {fitting[name.text][0] for name in firms if name.tag.sentence}
    for short in {fitting[name.text][0] for name in firms} - in_text:
        longer = [full for full in in_text if full.casefold().startswith(f"{short.casefold()} ")]
        shares_headline = any(n.text in longer for n in firms if not n.tag.sentence)
        if len(longer) == 1 and not shares_headline:
            yield short, longer[0]


def _entity(full: str, entity_type: str, names: Sequence[_Name], language: str) -> Entity:
    """A country's id is its English name. It is shown by the article's name for it, if any."""
    if kind_of(entity_type) == "LOC" and (country := places.country_named(full)):
        nouns = [name.text for name in names if places.country_named(name.text)]
        shown = max(nouns, key=lambda noun: merit(noun, "LOC"), default=country.name_in(language))
        return Entity(country.name, shown, entity_type)
    return Entity(full, full, entity_type)


def _namesakes(entity: Entity, names: Sequence[_Name]) -> Iterator[tuple[_Name, Entity | None]]:
    """Each name's entity. If the article tells namesakes apart, a bare name has none."""
    given = [name.region or qualifier_of(name.text, entity.type) for name in names]
    qualifiers = list(dict.fromkeys(filter(None, given)))
    if not any(are_told_apart(*pair) for pair in combinations(qualifiers, 2)):
        entity = entity._replace(qualifier="".join(qualifiers[:1]))
        yield from ((name, entity) for name in names)
        return
    spellings: dict[str, list[str]] = defaultdict(list)
    for name, qualifier in zip(names, given, strict=True):
        spellings[qualifier].append(name.text)
    namesakes = {}
    for qualifier in qualifiers:
        spelling = max(spellings[qualifier], key=len)
        namesake = Entity(spelling, spelling, entity.type, qualifier=qualifier)
        namesakes[qualifier] = qualified(namesake)
    yield from ((name, namesakes.get(each)) for name, each in zip(names, given, strict=True))


def qualified(entity: Entity) -> Entity:
    """With an id that tells it from its namesakes. A legal form is in the name already."""
    is_place = kind_of(entity.type) == "LOC" and entity.qualifier
    return entity._replace(id=f"{entity.name} ({entity.qualifier})") if is_place else entity
