"""Model-written news articles. Wikipedia seldom says "Acme chief Mira Osk told Tellby"."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from factloom.datasets.catalog.starter.documents import Span, as_docred
from factloom.datasets.catalog.starter.news_names import Actor, Names

T = TypeVar("T")

_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{(\w+)\}|<(?:(\w+):)?([A-Z]\d?)(~?)>")
_MENTION = re.compile(r"⟦(\d+):([^⟧]*)⟧")
_TIDYING = [
    (r"\s+", " "),
    (r",\s*(?=[,.]|'s)", ""),
    (r"\ba(?= (⟦\d+:)?[AEIOaeio])", "an"),
    (r"\[", "("),
    (r"\]", ")"),
]
_NEEDS_ARTICLE = ("party", "body", "agency")
_LOCATED = "located in the administrative territorial entity"


@cache
def read_grammar() -> dict[str, list[str]]:
    text = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
    sections = (part.strip().splitlines() for part in text.split("\n[")[1:])
    return {lines[0].rstrip("]"): lines[1:] for lines in sections}


def meaning_of(head: T, short: str, tail: T) -> Iterator[tuple[T, str, T]]:
    means = dict(line.split(": ") for line in read_grammar()["means"])
    for relation in means[short].split(", "):
        yield (tail, relation[1:], head) if relation.startswith("~") else (head, relation, tail)


def write_articles(count: int, wikipedia: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The names are put together from the words of those in `wikipedia`."""
    rng = Random(0)
    grammar, names = read_grammar(), Names(wikipedia, rng)
    for number in range(count):
        yield _Article(grammar, names, rng, [], set()).written(f"News {number}")


@dataclass
class _Article:
    grammar: dict[str, list[str]]
    names: Names
    rng: Random
    cast: list[Actor]
    facts: set[tuple[Actor, str, Actor]]

    def written(self, title: str) -> dict[str, Any]:
        text = " ".join(self._phrase("sentence", {}, 0) for _ in range(self.rng.randint(1, 6)))
        for pattern, replacement in _TIDYING:
            text = re.sub(pattern, replacement, text)
        if self.rng.random() < 0.3:
            text = re.sub(r'"([^"]*)"', r"“\1”", text).replace("'", "’")
        sentences: list[str] = []
        spans: dict[str, list[Span]] = defaultdict(list)
        for marked in re.split(r"(?<!Mr|Dr|en|ov)\. (?![^⟦]*⟧)", text.strip().rstrip(".")):
            first, *rest = _MENTION.split(marked.strip() + ".")
            sentence = first[:1].upper() + first[1:]
            for key, name, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
                spans[key].append((len(sentences), len(sentence), len(sentence) + len(name)))
                sentence += name + after
            sentences.append(sentence)
        keys = {actor: str(n) for n, actor in enumerate(self.cast) if str(n) in spans}
        facts = {(keys[h], r, keys[t]) for h, r, t in self._all_facts() if {h, t} <= keys.keys()}
        return as_docred(title, sentences, spans, {k: a.type for a, k in keys.items()}, facts)

    def _all_facts(self) -> set[tuple[Actor, str, Actor]]:
        """Re-DocRED also labels a real city's country, and the country of what is based there."""
        lies = {(h, t) for h in self.cast for t in self.cast if h.country == t.name}
        lies |= {
            (h, t) for h, relation, t in self.facts if relation == "country" and h.type == "LOC"
        }
        seats = {(h, t) for h, relation, t in self.facts if relation == "headquarters location"}
        return (
            self.facts
            | {(city, relation, land) for city, land in lies for relation in ("country", _LOCATED)}
            | {(org, "country", land) for org, seat in seats for city, land in lies if city == seat}
        )

    def _phrase(self, section: str, bound: dict[str, Actor], depth: int) -> str:
        text, _, stated = self.rng.choice(self.grammar[section]).partition(" => ")
        while _CHOICE.search(text):
            text = _CHOICE.sub(lambda match: self.rng.choice(match[1].split("|")), text)
        triples = [fact.split() for fact in stated.split("; ") if fact]
        for head, relation, tail in triples:
            if relation in ("lies", "capital"):  # a real city stays in its own country
                bound[head] = town = bound.get(head) or self._actor(head, bound, True)
                bound[tail] = bound.get(tail) or self._entered(self.names.country_of(town))

        def filled(slot: re.Match[str]) -> str:
            words, inner, letter, as_adjective = slot.groups()
            if words:
                return self._phrase(words, {}, depth + (words == "claim"))
            if letter not in bound:
                is_new = any(letter in triple for triple in triples)
                bound[letter] = self._actor(letter, bound, is_new)
            actor = bound[letter]
            if inner and not actor.mentions and self.rng.random() < (0.8, 0.25, 0.05, 0)[depth]:
                return self._phrase(inner, {"X": actor}, min(depth + 1, 3))
            before, name = self.names.said(actor, bool(as_adjective))
            return f"{'the ' * (inner in _NEEDS_ARTICLE)}{before}⟦{self.cast.index(actor)}:{name}⟧"

        text = _SLOT.sub(filled, text)
        for head, short, tail in triples:
            self.facts.update(meaning_of(bound[head], short, bound[tail]))
        return text

    def _actor(self, letter: str, bound: dict[str, Actor], is_new: bool) -> Actor:
        """Often one that the article has named before, as in real news."""
        fresh = self.names.actor(letter[0])
        while any(fresh.name == other.name for other in bound.values()):
            fresh = self.names.actor(letter[0])
        known = [a for a in self.cast if a.kind == fresh.kind and a not in bound.values()]
        if known and self.rng.random() < (0.15 * (fresh.type != "PER") if is_new else 0.4):
            return self.rng.choice(known)
        return self._entered(fresh)

    def _entered(self, actor: Actor) -> Actor:
        if known := [each for each in self.cast if each.name == actor.name]:
            return known[0]
        self.cast.append(actor)
        return actor
