"""Facts from articles, each with the sentences that it was judged from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from factloom.console import warn
from factloom.corpus.records import NA, Mention
from factloom.corpus.text.documents import Document
from factloom.corpus.text.knowledge import ALIAS_SEPARATOR, Entity, Facts
from factloom.corpus.text.matching import plain
from factloom.corpus.text.sheets import write_csv
from factloom.corpus.text.tally import Tally
from factloom.relations.predictions import Scores
from factloom.relations.text.finding import Finder
from factloom.relations.text.scanning import Scanner, Sighting, sightings


class Fact(NamedTuple):
    head: Entity
    relation: str
    tail: Entity
    score: float
    known: bool | None  # None with no facts sheet to look in
    evidence: list[Sighting]


class Harvest:
    """The entities of some articles, and a bag across all articles for each pair."""

    def __init__(self, documents: Iterable[Document], finder: Finder) -> None:
        self._scanner = Scanner(finder)
        self._entities: dict[str, Entity] = {}
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self._bags: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
        for sentence, language, found in self._scanner.sentences(documents):
            for start, end, entity in found:
                self._entities.setdefault(entity.id, entity)
                self._spellings[entity.id][plain(sentence.text[start:end])] += 1
            for sighting in sightings(sentence, language, found):
                self._bags[sighting.pair].append(sighting)
        if not self._bags:
            warn("no sentence mentions two entities, so there is no fact to find.")

    def counts(self) -> dict[str, int]:
        return self._scanner.counts() | {"entities": len(self._entities), "bags": len(self._bags)}

    def facts(self, scores: Scores, threshold: float, known: Facts | None) -> list[Fact]:
        """The facts that score above `threshold`, best first."""
        triples = None if known is None else _triples(known, scores.relations)
        facts = []
        for bag, column in np.argwhere(scores.values > threshold):
            head, tail = map(str, scores.pairs[bag])
            relation, score = scores.relations[column], float(scores.values[bag, column])
            is_known = None if triples is None else (plain(head), relation, plain(tail)) in triples
            ends = self._entities[head], self._entities[tail]
            facts.append(Fact(ends[0], relation, ends[1], score, is_known, self._bags[head, tail]))
        return sorted(facts, key=lambda fact: -fact.score)

    def write_entities(self, path: Path) -> None:
        """An entity sheet of what was found, the most mentioned first."""
        rows = []
        for key, spellings in sorted(self._spellings.items(), key=lambda item: -item[1].total()):
            entity = self._entities[key]
            names = dict.fromkeys((*map(plain, entity.aliases), *spellings))
            aliases = ALIAS_SEPARATOR.join(name for name in names if name != plain(entity.name))
            rows.append((key, entity.name, entity.type, aliases, spellings.total()))
        write_csv(path, ("id", "name", "type", "aliases", "mentions"), rows)

    def mentions(self) -> Iterator[Mention]:
        for pair, bag in self._bags.items():
            for sentence, language, head, tail in bag:
                spans = head.start, head.end, tail.start, tail.end
                yield Mention(*pair, sentence.text, *spans, (), language, article=sentence.article)


def _triples(known: Facts, labels: list[str]) -> set[tuple[str, str, str]]:
    triples = {(plain(h), name, plain(t)) for (h, t), names in known.items() for name in names}
    if strange := sorted({name for _, name, _ in triples} - {NA, *labels}):
        warn(f"relations of the facts sheet that the model does not know: {Tally(strange)}.")
    return triples
