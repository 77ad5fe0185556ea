"""When two names mean one thing: case, accents, titles, legal forms, acronyms and short forms."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from factloom.text.places import country_named, lies_in


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_KINDS = {
    **dict.fromkeys(("PER", "PERSON"), "PER"),
    **dict.fromkeys(("ORG", "ORGANIZATION", "ORGANISATION", "COMPANY"), "ORG"),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "PLACE"), "LOC"),
    **dict.fromkeys(("TIME", "DATE", "NUM", "MONEY", "PERCENT", "QUANTITY", "CARDINAL"), "VALUE"),
}
_MEN = _set("mr sir lord herr sr senor senhor")
_WOMEN = _set("mrs ms miss dame lady madame frau sra srta senora senorita senhora dona")
_TITLES = _set(
    "dr doctor prof professor rev reverend president vice chancellor prime foreign minister "
    "secretary senator sen rep representative governor gov mayor judge justice chairman chairwoman "
    "ceo chief executive general gen colonel col captain capt lieutenant lt sergeant sgt officer "
    "detective sheriff admiral coach former inspector insp constable commissioner superintendent "
    "dra doctora doutor doutora profesor profesora professora ing lic presidente presidenta "
    "vicepresidente vicepresidenta expresidente expresidenta ex primer primera primeiro primeira "
    "ministro ministra canciller chanceler secretario secretaria senador senadora diputado "
    "diputada deputado deputada gobernador gobernadora governador governadora alcalde alcaldesa "
    "prefeito prefeita juez jueza juiz juiza coronel director directora diretor diretora"
).union(_MEN, _WOMEN)
_GENERATIONS = {"junior": "jr", "hijo": "jr", "senior": "sr"} | {
    each: each for each in ("jr", "sr", "ii", "iii", "iv", "filho", "neto")
}
# Each legal form, with the one that it is written for. "Co" tells no company from another.
_LEGAL_FORMS = {
    form: forms.split("/")[0]
    for forms in _set(
        "inc/incorporated/corp/corporation ltd/limited/ltda/limitada/lda sa/sau/sab/sapi/saa "
        "sl/slu oy/oyj llc llp lp plc gmbh ag se kg kgaa sas spa srl nv bv ab as asa"
    )
    for form in forms.split("/")
} | dict.fromkeys(_set("co company cia and pty pte sgps eireli"), "")
_LONG_LEGAL_FORMS = (  # as `words_of` gives them
    (re.compile(r" s de rl( de cv)?$| sociedad de responsabilidad limitada$"), " srl"),
    (re.compile(r"(?<=\w) de cv$"), ""),
    (re.compile(r" (?:sociedade? anonima|s a)$"), " sa"),
    (re.compile(r" sociedad limitada$"), " sl"),
    (re.compile(r" [ye] (?:cia|compania|companhia)\b"), " cia"),
)
# Words that an organisation's name may lose. Sony Pictures and Square Enix Europe keep theirs.
_TRADES = _set(
    "aerospace airlines airways analytics associates bank brewing brothers capital chemicals club "
    "college communications computer electric electronics energy engineering enterprises fc "
    "financial foods group holding holdings industries institute instruments insurance "
    "international laboratories labs logistics media mining motor motors networks partners party "
    "petroleum pharma pharmaceuticals robotics semiconductor services shipping software solutions "
    "steel studios systems technologies technology telecom textiles university ventures works "
    "bakeries bakery breweries brewery cement construction dairies dairy fisheries freight hotels "
    "railways shipyards supermarkets "
    "alimentos consultores energia grupo industrias ingenieria engenharia participacoes seguros "
    "servicios servicos sistemas tecnologia telecomunicaciones telecomunicacoes transportes"
)
_LEADING_TRADE = re.compile(
    r"^(?:banco|grupo|industrias|laboratorios) (?!d[aeo]s? |del )"
)  # Banco Santander
_SMALL_WORDS = _set(
    "of the and for in on at to de del la le du des der fur und y da das do dos e el las los para"
)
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
_NICKNAMES = {  # the keys of the names that the news gives to some parties
    "conservative party": ("conservatives", "tory", "tory party"),
    "democratic party": ("democrats",),
    "liberal democrats": ("lib dem", "lib dems", "liberal democrat"),
    "republican party": ("republicans", "GOP"),
}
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
    if kind == "LOC" and (country := country_named(" ".join(words))):
        return " ".join(words_of(country.name))
    if kind in ("ORG", ""):
        country_words, rest = _after_country(_without_legal_form(words)[0])
        words = ["tory"] if rest == ["tories"] else country_words + rest
    if kind == "PER" and (generation := _generation(words)):
        words[-1] = generation
    return _with_given_name(words) if kind == "PER" else " ".join(words)


def qualifier_of(name: str, entity_type: str) -> str:
    """A company's legal form or a person's generation, where the name has one."""
    kind, words = kind_of(entity_type), words_of(name)
    if kind == "PER":
        return _generation(words)
    return _without_legal_form(words)[1] if kind == "ORG" else ""


def are_told_apart(first: str, second: str) -> bool:
    """Whether two qualifiers show namesakes. Austin, Texas, may be Austin, United States."""
    differ = first and second and first != second
    return bool(differ) and not lies_in(first, second) and not lies_in(second, first)


def _without_legal_form(words: list[str]) -> tuple[list[str], str]:
    name, form = " ".join(words), ""
    for pattern, short in _LONG_LEGAL_FORMS:
        name = pattern.sub(short, name)
    words = name.split()
    while words[1:] and words[-1] in _LEGAL_FORMS:
        last = _LEGAL_FORMS[words.pop()]
        form = form or last
    return words, form


def _after_country(words: list[str]) -> tuple[list[str], list[str]]:
    """The usual name of the country that starts a name such as "US Navy", and the other words."""
    for n in range(min(3, len(words) - 1), 0, -1):
        if words[n] not in _SMALL_WORDS and (country := country_named(" ".join(words[:n]))):
            return words_of(country.name), words[n:]
    return [], words


def _generation(words: list[str]) -> str:
    """Neto is a generation after a full name, and a surname in "Pedro Neto"."""
    least = 3 if words[-1:] in (["filho"], ["neto"], ["senior"]) else 2
    return _GENERATIONS.get(words[-1], "") if len(words) >= least else ""


def _with_given_name(words: list[str]) -> str:
    return " ".join([_PET_NAMES.get(words[0], words[0]), *words[1:]])


def is_lone_name(name: str, entity_type: str) -> bool:
    """Whether it is a surname or a first name by itself, which many people have."""
    return kind_of(entity_type) == "PER" and " " not in key_of(name, entity_type)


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
    if kind == "ORG":
        forms |= {*_NICKNAMES.get(key, ()), *_without_country(name, words)}
    # Places have no other: Mexico is not short for New Mexico, nor Kansas for Kansas City.
    while kind == "ORG" and words[1:] and words.pop() in _TRADES:
        forms.add(" ".join(words))
    if kind == "ORG" and (bare := _LEADING_TRADE.sub("", key)) != key and not country_named(bare):
        forms.add(bare)
    return forms


def _without_country(name: str, words: list[str]) -> Iterator[str]:
    """A long name or an acronym can do without its country. Every country has a "Supreme Court"."""
    country, rest = _after_country(words)
    if country and len(set(rest) - _SMALL_WORDS) > 2:
        yield " ".join(rest)
        for letters in _acronyms(rest):
            yield from (letters, " ".join([*country, letters.lower()]))
    elif country and [(letters := acronym_in(name.split()[-1])).lower()] == rest and letters[2:]:
        yield letters


def _short_for_person(words: list[str]) -> Iterator[list[str]]:
    if _generation(words):  # without it, the full name is his father's
        yield from (words[-2:], words[-2:-1])
        return
    first, *middle, last = words
    for n in range(1, len(words)):
        yield from (words[:n], words[n:])
    for given in (first, first[0]):
        yield [given, *(word[0] for word in middle), last]
        yield from ([given, *words[n:]] for n in range(2, len(words)))
    # A Spanish name has two surnames, and the first stands for both: Sánchez Pérez is Sánchez.
    if middle and len(middle[-1]) > 3 and middle[-1] not in _by_sex()[0] | _by_sex()[1]:
        yield from ([middle[-1]], [first, middle[-1]])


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
    if not (titled := [words for words in spelt if words[1:] and words[0] in _MEN | _WOMEN]):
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
