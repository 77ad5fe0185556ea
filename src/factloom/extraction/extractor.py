"""From articles to the facts that a model finds in them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from factloom.console import note, warn
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.extraction.extraction import Fact, Judged, Reading
from factloom.extraction.finding import Finder
from factloom.extraction.scanning import Scanned, Scanner
from factloom.io.articles import Document
from factloom.io.knowledge import ALIAS_SEPARATOR, Entity, Facts
from factloom.io.sheets import write_csv
from factloom.learning.uncertainty import least_certain
from factloom.text.matching import plain
from factloom.text.names import key_of
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.predictor import RelationPredictor


class Extractor:
    def __init__(
        self,
        model: "RelationPredictor",
        finder: Finder,
        threshold: float | None = None,
        known: Facts | None = None,
        questions: int = 0,
    ) -> None:
        """`questions` is how many of the least certain facts to keep for a review."""
        if threshold is not None and not (
            isinstance(threshold, int | float) and 0 <= threshold <= 1
        ):
            raise InputError(f"threshold: found {threshold!r}. Give a number from 0 to 1.")
        self._model, self._scanner, self._questions = model, Scanner(finder), questions
        self._threshold = model.settings.threshold if threshold is None else threshold
        self._known = None if known is None else _triples(known, model.labels)
        self._entities: dict[str, Entity] = {}
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self._pairs, self._mistyped, self._best = 0, 0, 0.0
        self.uncertain: list[Fact] = []

    def facts(self, documents: Iterable[Document]) -> list[Fact]:
        """Those of all the articles together, best first."""
        facts = self._chosen(map(self._noted, self._scanner.articles(documents)))
        if self._mistyped:
            note(
                f"Left out facts between types that their relation never joins: {self._mistyped:,}."
            )
        if not facts:
            warn(self._why_nothing())
        return facts

    def readings(self, documents: Iterable[Document]) -> Iterator[Reading]:
        for article in self._scanner.articles(documents, in_part=True):
            yield Reading(*article, self._chosen([article]))

    def counts(self) -> dict[str, int]:
        return self._scanner.counts() | {"entities": len(self._entities), "bags": self._pairs}

    def write_entities(self, path: Path) -> None:
        """An entity sheet of what was found, the most mentioned first."""
        rows = []
        for key, spellings in sorted(self._spellings.items(), key=lambda item: -item[1].total()):
            _, name, kind, given, _ = self._entities[key]
            # An alias holds in every article, and "Osk" is Mira Osk only in those that say so.
            alike = (each for each in spellings if key_of(each, kind) == key_of(name, kind))
            names = dict.fromkeys((*map(plain, given), *alike))
            aliases = ALIAS_SEPARATOR.join(each for each in names if each != plain(name))
            rows.append((key, name, kind, aliases, spellings.total()))
        write_csv(path, ("id", "name", "type", "aliases", "mentions"), rows)

    def _noted(self, article: Scanned) -> Scanned:
        for sentence, found in zip(article.sentences, article.found, strict=True):
            for start, end, entity in found:
                self._entities.setdefault(entity.id, entity)
                self._spellings[entity.id][plain(sentence.text[start:end])] += 1
        return article

    def _chosen(self, articles: Iterable[Scanned]) -> list[Fact]:
        alike: dict[tuple[str, str, str], list[Fact]] = defaultdict(list)
        for judged in self._model.judge(articles):
            self._pairs += len(judged.pairs)
            self._best = max(self._best, judged.scores.max(initial=0))
            for row, column in np.argwhere(judged.scores > self._threshold).tolist():
                head, tail = judged.pairs[row]
                if self._model.schema.fits(head.type, self._model.labels[column + 1], tail.type):
                    fact = self._fact(judged, row, column)
                    alike[fact.triple].append(fact)
                else:
                    self._mistyped += 1
            if self._questions:
                self._keep_uncertain(judged)
        kept: dict[tuple[str, str, str], Fact] = {}
        for fact in sorted(map(_joined, alike.values()), key=lambda fact: -fact.score):
            if fact.relation in self._model.schema.symmetric or fact.triple[::-1] not in kept:
                kept[fact.triple] = fact
        return list(kept.values())

    def _fact(self, judged: Judged, row: int, column: int) -> Fact:
        (head, tail), relation = judged.pairs[row], self._model.labels[column + 1]
        triple = plain(head.id), relation, plain(tail.id)
        known = None if self._known is None else triple in self._known
        score = float(judged.scores[row, column])
        return Fact(head, relation, tail, score, known, judged.evidence(row, column))

    def _keep_uncertain(self, judged: Judged) -> None:
        nearest = least_certain(judged.scores.ravel(), self._threshold, self._questions)
        cells = (divmod(cell, judged.scores.shape[1]) for cell in nearest.tolist())
        facts = [*self.uncertain, *(self._fact(judged, *cell) for cell in cells)]
        facts = list({fact.triple: fact for fact in facts}.values())
        scores = np.array([fact.score for fact in facts])
        self.uncertain = [facts[n] for n in least_certain(scores, self._threshold, self._questions)]

    def _why_nothing(self) -> str:
        if not self._pairs:
            return (
                "no sentence mentions two entities, so there is no fact to find. "
                "Name the entities with --entities, or try another --ner."
            )
        return (
            f"found no fact. The best score is {self._best:.4g}, and the threshold "
            f"{self._threshold:.4g}. Try a lower --threshold. If the best is far below it, the "
            "model has not learnt this kind of text: try `starter`, `relations describe`, or "
            "training with `--set architecture=document --set start_from=starter`."
        )


def _joined(alike: list[Fact]) -> Fact:
    """One fact from several passages, with the best score and all the evidence."""
    ranked = sorted(alike, key=lambda fact: -fact.score)
    evidence = {each.sentence[:3]: each for fact in ranked for each in fact.evidence}
    return ranked[0]._replace(evidence=list(evidence.values()))


def _triples(known: Facts, labels: list[str]) -> set[tuple[str, str, str]]:
    triples = {(plain(h), name, plain(t)) for (h, t), names in known.items() for name in names}
    if strange := sorted({name for _, name, _ in triples} - {NA, *labels}):
        warn(f"relations of the facts sheet that the model does not know: {Tally(strange)}.")
    return triples
