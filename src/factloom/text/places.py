"""Countries by their names and adjectives in English, Spanish and Portuguese, and their regions.

Names come from Babel and countryinfo. Neither lists Spanish or Portuguese adjectives as such, but
Babel has them in the names of languages ("alemán") and of currencies ("peso mexicano").
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

_LOCALES = ("en", "es", "pt", "pt_PT")
# What the libraries lack: the short names and the adjectives that the news use most.
_MORE_NAMES = {
    "AE": "UAE|EAU|Emiratos",
    "BA": "Bosnia",
    "GB": "UK|Britain|Gran Bretaña|Grã-Bretanha",
    "NL": "Holland|Holanda",
    "SA": "Arabia Saudita",
    "US": "US|USA|America|EEUU|EUA|Estados Unidos de América|Estados Unidos da América",
}
_MORE_ADJECTIVES = {
    "AR": "Argentinian",
    "DE": "germano",
    "DK": "Dane",
    "EC": "Ecuadorian ecuatoriano equatoriano",
    "ES": "Spaniard",
    "FI": "Finn finlandés",
    "GB": "Briton británico",
    "NL": "holandés",
    "PH": "Philippine",
    "PL": "Pole",
    "PR": "puertorriqueño porto-riquenho",
    "PS": "palestino",
    "PT": "luso",
    "SA": "saudita",
    "SE": "Swede",
    "TR": "Turk",
    "US": "norteamericano norte-americano estadunidense",
}
# Their Spanish names are better known as those of cities, as Granada is.
_UNTRANSLATED = frozenset({"BL", "GD", "GP", "LC", "MF", "SH"})
# Babel's English name for these is more usual than countryinfo's.
_RENAMED = frozenset({"BQ", "MF", "MK", "SX", "SZ", "VA", "VG", "VI"})
_NATIONS_OF_BRITAIN = ["England", "Scotland", "Wales", "Inglaterra", "Escocia", "Gales"]
_ENDING = re.compile(r"(?:ao|aes|aos|an|anes|[aeo]s|[aeos])$")  # of gender and number


class Country(NamedTuple):
    code: str
    name: str  # in English

    def name_in(self, language: str) -> str:
        if language not in ("es", "pt"):
            return self.name
        return str(_locale(language).territories.get(self.code, self.name))


def country_named(name: str) -> Country | None:
    """The country that has this name or abbreviation, such as "the U.K." or "Reino Unido"."""
    return _by_name().get(_folded(name))


def country_meant(name: str) -> Country | None:
    """The country of a name, or of an adjective in any gender and number, such as "alemanas".

    A Spanish or Portuguese adjective must be in lower case: Indiana is not "indiana".
    """
    english, iberian = _by_adjective()
    found = country_named(name) or english.get(_folded(name).removesuffix("s"))
    return found or (iberian.get(_stem(name)) if name.islower() else None)


def usual_names(country: Country) -> list[str]:
    """What the news calls it in the three languages, with its abbreviations."""
    locales = _LOCALES[:1] if country.code in _UNTRANSLATED else _LOCALES
    translated = (_locale(each).territories[country.code] for each in locales)
    more = filter(None, _MORE_NAMES.get(country.code, "").split("|"))
    return list(dict.fromkeys((country.name, *translated, *more)))


def region_named(name: str) -> str:
    """The key of a country, or of a state or a province. Empty for any other name."""
    if country := country_named(name):
        return country.name.casefold()
    if (key := _folded(name)) in map(str.casefold, _NATIONS_OF_BRITAIN):
        return "united kingdom"
    return " ".join(name.casefold().split()) if key in _provinces() else ""


def lies_in(region: str, country: str) -> bool:
    """Whether one key of `region_named` is that of a state or a province of the other."""
    return country in _provinces().get(_folded(region), ())


def are_peers(first: str, second: str) -> bool:
    """Whether two names are those of states or provinces of one country."""
    countries = (_provinces().get(_folded(name), set()) for name in (first, second))
    return bool(set.intersection(*countries))


def _folded(name: str) -> str:
    text = unicodedata.normalize("NFKD", name.casefold().replace("&", "and"))
    return re.sub(r"^the |[\W_]", "", text.replace("saint ", "st "))


def _stem(adjective: str) -> str:
    """What the forms of an adjective share, as "francés", "francesa" and "franceses" do."""
    word = re.sub(r"(?<=[aeiou])is$", "l", _folded(adjective))  # espanhóis
    word = re.sub(r"(?<=es)(?:as?|es)$", "", word)
    return _ENDING.sub("", re.sub(r"(?<=an)[ao]s?$", "", word))


@cache
def _locale(name: str) -> Any:
    from babel import Locale

    return Locale.parse(name)


@cache
def _countries() -> list[tuple[Country, dict[str, Any]]]:
    """The least populous first, so that a shared name or adjective ends up with the largest."""
    from countryinfo import all_countries

    english = _locale("en").territories
    listed: dict[str, tuple[Country, Any]] = {}
    for info in (each.info() for each in all_countries()):
        if (code := info["ISO"]["alpha2"]) in english and code not in listed:
            name = english[code] if code in _RENAMED else info["name"].removeprefix("The ")
            listed[code] = Country(code, name), info
    return sorted(listed.values(), key=lambda each: each[1].get("population") or 0)


def _names(country: Country, info: dict[str, Any]) -> list[str]:
    # The other spellings of one word are in the country's own language, as "Island" is.
    spellings = (name for name in info.get("altSpellings", ()) if " " in name or name.isupper())
    formal = (name for name in spellings if name not in info["ISO"].values())
    return [*usual_names(country), info["name"], *formal]


@cache
def _by_name() -> dict[str, Country]:
    names = {_folded(n): country for country, info in _countries() for n in _names(country, info)}
    return names | {_folded(country.name): country for country, _ in _countries()}


@cache
def _by_adjective() -> tuple[dict[str, Country], dict[str, Country]]:
    """By the English adjectives and nouns without a final s, and by the stems of the others."""
    languages = {name: code for code, name in _locale("en").languages.items()}
    english, iberian = {}, {}
    for country, info in _countries():
        demonyms = list(filter(None, (info.get("demonym") or "").split(",")))
        more = _MORE_ADJECTIVES.get(country.code, "").split()
        named = " ".join((*demonyms, *_names(country, info)))
        # Of a currency's words, those that echo the country's name: not "esterlina" or "antiguo".
        roots = {_folded(word)[:3] for word in named.split() if len(word) > 3}
        echoing = (
            w for w in _currency_words()[country.code] if any(r in _folded(w) for r in roots)
        )
        spoken = filter(None, map(languages.get, demonyms))
        tongues = (_locale(each).languages.get(code, "") for code in spoken for each in _LOCALES)
        for word in filter(None, (*demonyms, *more, *echoing, *tongues)):
            if word.islower():
                iberian[_stem(word)] = country
            else:
                english[_folded(word).removesuffix("s")] = country
    return english, iberian


@cache
def _currency_words() -> dict[str, list[str]]:
    """By country. The adjective comes before the noun in English, and after it in the others."""
    found: dict[str, list[str]] = defaultdict(list)
    for locale in _LOCALES:
        for code, name in _locale(locale).currencies.items():
            words = name.partition(" (")[0].split()
            own = [" ".join(words[:-1])] if locale == "en" else filter(str.islower, words[1:])
            found[code[:2]] += [word for word in own if len(word) > 3]
    return found


@cache
def _provinces() -> dict[str, set[str]]:
    """The countries that have a state or province of each name. A capital is taken for a city."""
    provinces = defaultdict(set)
    for country, info in _countries():
        for name in info.get("provinces") or ():
            provinces[_folded(name)].add(country.name.casefold())
    capitals = {_folded(str(info.get("capital"))) for _, info in _countries()}
    return {name: countries for name, countries in provinces.items() if name not in capitals}
