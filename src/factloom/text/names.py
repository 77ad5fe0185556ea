"""When two names mean one thing: case, accents, titles, legal forms, acronyms and short forms."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_KINDS = {
    **dict.fromkeys(("PER", "PERSON"), "PER"),
    **dict.fromkeys(("ORG", "ORGANIZATION", "ORGANISATION", "COMPANY"), "ORG"),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "PLACE"), "LOC"),
    **dict.fromkeys(("TIME", "DATE", "NUM", "MONEY", "PERCENT", "QUANTITY", "CARDINAL"), "VALUE"),
}
_MEN, _WOMEN = _set("mr sir lord herr"), _set("mrs ms miss dame lady madame frau")
_TITLES = _set(
    "dr doctor prof professor rev reverend president vice chancellor prime foreign minister "
    "secretary senator sen rep representative governor gov mayor judge justice chairman chairwoman "
    "ceo chief executive general gen colonel col captain capt lieutenant lt sergeant sgt officer "
    "detective sheriff admiral coach former inspector insp constable commissioner superintendent"
).union(_MEN, _WOMEN)
_GENERATIONS = _set("jr sr ii iii iv")
_LEGAL_FORMS = _set(
    "inc incorporated corp corporation co company ltd limited llc llp lp plc gmbh ag se kg kgaa "
    "sa sas spa srl nv bv ab as asa oy oyj pty pte ltda and"
)
# Words that an organisation's name may lose. Sony Pictures and Square Enix Europe keep theirs.
_TRADES = _set(
    "aerospace airlines airways analytics associates bank brewing brothers capital chemicals club "
    "college communications computer electric electronics energy engineering enterprises fc "
    "financial foods group holding holdings industries institute instruments insurance "
    "international laboratories labs logistics media mining motor motors networks partners party "
    "petroleum pharma pharmaceuticals robotics semiconductor services shipping software solutions "
    "steel studios systems technologies technology telecom textiles university ventures works"
)
_SMALL_WORDS = _set("of the and for in on at to de del la le du des der fur und y")
_GIVEN_NAMES = _set(
    "andrew/andy anthony/tony barbara/barb benjamin/ben bernard/bernie charles/charlie/chuck "
    "christopher/chris daniel/dan/danny david/dave deborah/debbie donald/don douglas/doug "
    "edward/ed/eddie elizabeth/liz/beth frederick/fred gerald/jerry gregory/greg james/jim/jimmy "
    "jeffrey/jeff jennifer/jenny john/johnny joseph/joe joshua/josh kenneth/ken lawrence/larry "
    "margaret/maggie matthew/matt michael/mike nicholas/nick peter/pete philip/phil raymond/ray "
    "rebecca/becky richard/dick/rick robert/bob/bobby/rob ronald/ron samuel/sam "
    "stephen/steve/steven susan/sue thomas/tom/tommy timothy/tim victoria/vicky "
    "william/bill/billy"
)
_PET_NAMES = {pet: names.split("/")[0] for names in _GIVEN_NAMES for pet in names.split("/")}
_ACCENTS = re.compile("[\u0300-\u036f]")
_POSSESSIVE = re.compile(r" ?['’]s$")
_DOTTED = re.compile(r"\b(?:[^\W\d]\. ?)+[^\W\d]\b\.?")
_ACRONYM = re.compile(r"(?:[Tt]he )?([A-Z]{2,7})")


def kind_of(entity_type: str) -> str:
    """PER, ORG, LOC, VALUE or MISC, whatever a tagger calls them. Empty if there is no type."""
    return _KINDS.get(entity_type.upper(), "MISC") if entity_type else ""


def words_of(text: str) -> list[str]:
    """The words without case, accents or punctuation. "U.S." is one word, and so is "C++"."""
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("&", " and ")
    text = _DOTTED.sub(lambda found: re.sub("[. ]", "", found[0]) + " ", _POSSESSIVE.sub("", text))
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "+#" else " " for c in text)
    return "".join(kept).split()


def key_of(name: str, entity_type: str) -> str:
    """What all spellings of one name share. Never empty, unless the name is."""
    kind, words = kind_of(entity_type), words_of(name)
    if kind == "VALUE" or not words:  # 1.5 is not 15, nor -5 5
        return " ".join(name.casefold().split())
    if words[0] == "the" and words[1:]:
        del words[0]
    while kind == "PER" and words[1:] and words[0] in _TITLES:
        del words[0]
    while kind in ("ORG", "") and words[1:] and words[-1] in _LEGAL_FORMS:
        del words[-1]
    return _with_given_name(words) if kind == "PER" else " ".join(words)


def _with_given_name(words: list[str]) -> str:
    return " ".join([_PET_NAMES.get(words[0], words[0]), *words[1:]])


def acronym_in(name: str) -> str:
    """The name's capitals if it is nothing else, as "U.S." is. Otherwise empty."""
    found = _ACRONYM.fullmatch(_POSSESSIVE.sub("", name).replace(". ", "").replace(".", "").strip())
    return found[1] if found else ""


def short_forms(name: str, entity_type: str) -> set[str]:
    """The keys of the shorter names that this one may go by, and its acronyms in capitals."""
    kind, key = kind_of(entity_type), key_of(name, entity_type)
    words = key.split()
    if len(words) < 2 or kind == "VALUE":
        return set()
    if kind == "PER":
        return set(map(_with_given_name, _short_for_person(words))) - {key}
    forms = set(_acronyms(words)) | set(_acronyms(words_of(name)))
    # Places have no other: Mexico is not short for New Mexico, nor Kansas for Kansas City.
    while kind == "ORG" and words[1:] and words.pop() in _TRADES:
        forms.add(" ".join(words))
    return forms


def _short_for_person(words: list[str]) -> Iterator[list[str]]:
    if words[-1] in _GENERATIONS:  # without it, the full name is his father's
        yield from (words[-2:], words[-2:-1])
        return
    first, *middle, last = words
    for n in range(1, len(words)):
        yield from (words[:n], words[n:])
    for given in (first, first[0]):
        yield [given, *(word[0] for word in middle), last]
        yield from ([given, *words[n:]] for n in range(2, len(words)))


def _acronyms(words: list[str]) -> Iterator[str]:
    for skipped in ({"the"}, {"the", "and"}, _SMALL_WORDS):
        if len(initials := [word[0] for word in words if word not in skipped]) > 1:
            yield "".join(initials).upper()


def full_names(types: Mapping[str, str]) -> dict[str, list[str]]:
    """For each name of one article, given its type, the fullest names that it fits, or itself.

    Several mean that the article does not settle it, as with a surname that two people share.
    """
    keys = {name: (kind_of(each), key_of(name, each)) for name, each in types.items()}
    spellings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in types:
        spellings[keys[name]].append(name)
    longer, couples = defaultdict(list), set()
    for (kind, _), names in spellings.items():
        if is_couple(names):
            couples.update(names)
            continue
        full = max(names, key=lambda name: merit(name, kind))
        for form in short_forms(full, types[full]):
            longer[kind, form].append(full)

    def fitting(name: str) -> list[str]:
        kind, key = keys[name]
        capitals = max(map(acronym_in, spellings[kind, key]))  # "Nato" follows "NATO"
        spelled_out = longer.get((kind, capitals), [])  # the UK is not the University of Kent
        fulls = dict.fromkeys(longer.get((kind, key), []) + spelled_out)
        return [full for full in fulls if not is_couple([name, *spellings[keys[full]]])]

    def best_spelling(name: str) -> str:
        alike = (each for each in spellings[keys[name]] if fits[each] == fits[name])
        return name if name in couples else max(alike, key=lambda each: merit(each, keys[name][0]))

    fits = {name: [] if name in couples else fitting(name) for name in types}
    return {
        name: [full for full in fits[name] if not fits[full]] or [best_spelling(name)]
        for name in types
    }


def is_couple(names: list[str]) -> bool:
    """Mrs Lund is neither Mr Lund nor Erik Lund."""
    spelt = [words for words in map(words_of, names) if words]
    if not (titled := [words for words in spelt if words[0] in _MEN | _WOMEN]):
        return False
    given = {next((word for word in words if word not in _TITLES), "") for words in spelt}
    signs = {words[0] for words in titled} | given.difference(*titled)  # Mr Rose is no woman
    return all(signs & words for words in _by_sex())


@cache
def _by_sex() -> tuple[frozenset[str], frozenset[str]]:
    _, men, women = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split("\n\n")
    return _MEN | _set(men), _WOMEN | _set(women)


def merit(name: str, kind: str) -> tuple[bool, bool, int]:
    """The spelling to show: without a title or an article, not shouted, and then the longest."""
    first = next(iter(words_of(name)), "")
    is_bare = first != "the" and not (kind == "PER" and first in _TITLES)
    return is_bare and not _POSSESSIVE.search(name), not name.isupper(), len(name.encode())
