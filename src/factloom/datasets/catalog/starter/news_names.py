"""Invented people, companies and towns, and real countries, for the model-written articles."""

import calendar
from dataclasses import dataclass
from random import Random
from typing import Any

from factloom.datasets.catalog.starter.countries import countries

# By the grammar's letters: the type, and the forms of a name. After a bar comes its short form.
# f is a first name, s a surname, w a word of an organisation, p one of a place, a an acronym.
_KINDS = {
    "PQ": ("PER", *["{f} {s}|{s}"] * 5, "{f} {i}. {s}|{s}", "{f} {t} {s}|{s}"),
    "OR": ("ORG", "{w}", "{w}", "{a}", "{w} {trade}|{w}", "{s} {trade}", "{w} {form}|{w}",
           "{w} {trade} {form}|{w}", "{s} & {t}", "Bank of {p}", "{p} {trade}", "{w} {v}"),
    "CD": ("LOC", "{p}"),
    "S": ("LOC", "{p}", "{p}", "North {p}"),
    "Y": ("ORG", "{a}", "{creed} Party", "{creed} Union", "{creed} Alliance", "{creed} Front"),
    "I": ("ORG", "{a}", "EU", "UN", "NATO", "European Union", "United Nations", "African Union",
          "International {field} Agency", "European Commission", "{field} Council",
          "World {field} Organization"),
    "G": ("ORG", "{a}", "{field} Ministry", "Ministry of {field}", "Federal {field} Office",
          "{field} Department", "National {field} Authority", "Supreme Court", "Central Bank"),
    "U": ("ORG", "{p} University", "{s} College", "{p} Institute of {field}"),
    "T": ("ORG", "{p} United", "FC {p}", "{w} {p}", "{p} Rovers", "Real {p}"),
    "K": ("MISC", "{w}", "{i}{n}", "{w} {n}", "Model {i}"),
    "B": ("MISC", "The {field} of {p}", "{f}", "Return to {p}", "{creed} Days"),
    "V": ("TIME", "{weekday}", "{weekday}", "{month} {n}"),
    "W": ("TIME", "{year}", "{year}", "{month} {year}", "{month} {n}, {year}"),
    "A": ("NUM", "{age}"),
    "Z": ("NUM", "{n}", "{n}", "{n} percent", "${n} million", "{n}.5 billion euros", "{n},000"),
}  # fmt: skip
_WORDS = {
    "trade": "Motors Airlines Bank Systems Energy Capital Media Foods Technologies Steel Pharma "
    "Securities Research Partners Electric Times Institute Foundation Telecom Industries",
    "form": "Inc. Inc Corp. Corporation Ltd Group AG SA Co. PLC Holdings",
    "creed": "Democratic Liberal Socialist Green People's National Conservative Labour Freedom",
    "field": "Health Trade Justice Energy Finance Security Defense Labor Transport Science",
    "weekday": " ".join(calendar.day_name),
    "month": " ".join(calendar.month_name),
    "i": "A B C D E F G H J K L M N P R S T V W X",
}
_OFTEN = ("United States", "Britain", "China", "Germany", "France", "Russia", "India", "Japan")


@dataclass(eq=False)
class Actor:
    kind: str
    type: str
    name: str
    short: str = ""
    country: str = ""  # of a real city
    mentions: int = 0


class Names:
    def __init__(self, wikipedia: list[dict[str, Any]], rng: Random) -> None:
        self._rng = rng
        self._countries = {country.name: country for country in countries()}
        real = {word for c in countries() for word in (c.name, *c.adjectives, *c.cities)}
        mentions = (m for d in wikipedia for entity in d["vertexSet"] for m in entity)
        names = sorted({(m["type"], *m["name"].split()) for m in mentions if m["name"] not in real})
        names = [name for name in names if all(word.isalpha() for word in name)]

        def words(kind: str, length: int, at: int) -> list[str]:
            fitting = (name[at] for name in names if name[0] == kind and len(name) == length + 1)
            return [word for word in fitting if word[0].isupper() and not word.endswith("an")]

        surnames, firms = words("PER", 2, 2), [w for w in words("ORG", 1, 1) if not w.isupper()]
        self._words = {key: listed.split() for key, listed in _WORDS.items()}
        self._words |= {"f": words("PER", 2, 1), "s": surnames, "t": surnames, "v": firms}
        self._words |= {"w": firms + surnames[::8], "p": words("LOC", 1, 1)}
        ranges = {"n": range(2, 29), "age": range(18, 90), "year": range(1950, 2027)}
        self._words |= {key: list(map(str, numbers)) for key, numbers in ranges.items()}

    def actor(self, letter: str) -> Actor:
        rng = self._rng
        country = self._countries[rng.choice(_OFTEN if rng.random() < 0.4 else [*self._countries])]
        if letter in "NM":
            return Actor("NM", "LOC", country.name)
        if letter == "H" or (letter in "CD" and rng.random() < 0.5):
            city = country.cities[0] if letter == "H" else rng.choice(country.cities)
            return Actor("H" if letter == "H" else "CD", "LOC", city, country=country.name)
        kind = next(kind for kind in _KINDS if letter in kind)
        entity_type, *forms = _KINDS[kind]
        words = {key: rng.choice(listed) for key, listed in self._words.items()}
        acronym = "".join(rng.choices(self._words["i"], k=rng.randint(2, 4)))
        name, _, short = rng.choice(forms).format(**words, a=acronym).partition("|")
        return Actor(kind, entity_type, name, short)

    def country_of(self, town: Actor) -> Actor:
        return Actor("NM", "LOC", town.country) if town.country else self.actor("N")

    def said(self, actor: Actor, as_adjective: bool) -> tuple[str, str]:
        """The article before this mention, and the name."""
        actor.mentions += 1
        if actor.kind == "NM":
            country = self._countries[actor.name]
            adjective = self._rng.choice(country.adjectives)
            return ("", adjective) if as_adjective else (country.article, country.name)
        return "", (actor.mentions > 1 and actor.short) or actor.name
