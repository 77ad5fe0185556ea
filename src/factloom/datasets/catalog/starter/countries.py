"""Countries, with the adjectives that stand for them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple


class Country(NamedTuple):
    name: str
    article: str  # "the ", or nothing
    adjectives: list[str]
    cities: list[str]  # the seat of government first


@cache
def countries() -> list[Country]:
    listed = []
    for line in Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines():
        name, adjectives, cities = line.split("\t")
        bare = name.removeprefix("the ")
        article = name.removesuffix(bare)
        listed.append(Country(bare, article, adjectives.split(","), cities.split(",")))
    return listed
