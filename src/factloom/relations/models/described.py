"""Relations described in words, and judged on the entities and pronouns that the starter finds.

This is what their two readers share: the entailment model of entailment.py, and the language model
of llm.py.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from factloom.console import progress, warn
from factloom.datasets.labelled import MentionSpan
from factloom.datasets.records import NA, Id, RelationExample
from factloom.learning import saved
from factloom.learning.digests import unit_hashes
from factloom.learning.runtime import Runtime
from factloom.relations.descriptions import fits, mirrored
from factloom.relations.evidence import quoted
from factloom.relations.models.document.reader import EncodedText, WindowScores
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.relations.schema import Schema
from factloom.settings.relations import ENTITY_TYPES
from factloom.starters import starter_folders, starter_languages
from factloom.text.matching import plain
from factloom.text.tally import Tally

_SENTENCES_AT_ONCE = 32


@dataclass(frozen=True)
class Reading(ABC):
    """A text as a described model has read it. Extraction takes it for a document model's pass."""

    sentences: Sequence[str]
    encoded: EncodedText  # by the starter

    def names(self) -> list[MentionSpan]:
        return self.encoded.names()

    def references(self, names: Sequence[MentionSpan]) -> list[MentionSpan]:
        return self.encoded.references(names)

    @abstractmethod
    def scores(self, mentions: Sequence[MentionSpan]) -> Iterator[WindowScores]:
        """The pairs that may have a described relation, among names and their references."""

    def words(self, place: MentionSpan) -> str:
        return self.sentences[place.sentence][place.start : place.end]


def by_entity_pair(
    mentions: list[tuple[MentionSpan, MentionSpan]], logits: np.ndarray, statuses: np.ndarray | None
) -> WindowScores:
    """Each pair of entities takes the score of its best pair of mentions."""
    ends = [(head.entity, tail.entity) for head, tail in mentions]
    pairs, rows = np.unique(ends, axis=0, return_inverse=True)
    best = np.full((len(pairs), logits.shape[1]), -np.inf)
    np.maximum.at(best, rows, logits)
    return WindowScores(pairs, expit(best), mentions, rows, logits, statuses)


class DescribedModel(RelationPredictor):
    settings: Any
    entity_types = ENTITY_TYPES
    is_described = True

    def __init__(self, settings: Any, runtime: Runtime, *, is_multilingual: bool) -> None:
        self.settings, self.runtime = settings, runtime
        self.labels = [NA, *sorted({each.relation for each in settings.descriptions})]
        self.schema = Schema(symmetric=mirrored(settings.descriptions))
        self.left_out: dict[str, Tally] = defaultdict(Tally)
        self._starter_folders = {
            code: folder
            for folder in starter_folders("relations")
            for code in starter_languages(folder)
        }
        self._starters: dict[Path, Any] = {}
        self.languages = sorted(self._starter_folders) if is_multilingual else ["en"]

    @abstractmethod
    def _read(self, sentences: Sequence[str], encoded: EncodedText, starter: Any) -> Reading: ...

    @abstractmethod
    def _save_reader(self, folder: Path) -> dict[str, Any]:
        """Write the reader's files, and return what the card must say of them."""

    def save(self, out: Path, validation: float | None = None, base: float | None = None) -> None:
        card = {
            "task": "relations",
            "labels": self.labels,
            "settings": self.settings.model_dump(),
            "metric": "auc",
            "baseline": base,
            "best_epoch": 1,
            "history": [{"epoch": 1, "loss": None, "validation": validation}],
        }
        with saved.writing(out, unit_hashes([])) as folder:
            saved.write_card(folder, card | self._save_reader(folder))

    def encode(
        self, texts: Sequence[Sequence[str]], languages: Sequence[str] = ()
    ) -> list[Reading]:
        """The starter for each text's language reads it first."""
        starters, readings = list(map(self._starter, languages or ["en"] * len(texts))), {}
        for starter in dict.fromkeys(starters):
            own = [n for n, each in enumerate(starters) if each is starter]
            for n, encoded in zip(own, starter.encode([texts[n] for n in own]), strict=True):
                readings[n] = self._read(texts[n], encoded, starter)
        return [readings[n] for n in range(len(texts))]

    def _starter(self, language: str) -> Any:
        folder = self._starter_folders.get(language, self._starter_folders["en"])
        if folder not in self._starters:
            self._starters[folder] = RelationPredictor.load(folder, self.runtime)
        return self._starters[folder]

    def wordings(self, head_type: str, relation: str, tail_type: str) -> list[str]:
        """Those of a relation that allow these types."""
        return [
            each.wording
            for each in self.settings.descriptions
            if each.relation == relation
            and fits(head_type, each.head_type)
            and fits(tail_type, each.tail_type)
        ]

    def warn_of_left_out(self) -> None:
        for what in list(self.left_out):
            warn(f"left out {what}: {self.left_out.pop(what)}.")

    def score(self, mentions: Iterable[RelationExample], *, quiet: bool = False) -> Scores:
        rows = list(mentions)
        bags: dict[tuple[str, str], list[int]] = defaultdict(list)
        for n, row in enumerate(rows):
            bags[row.pair].append(n)
        stated = self._stated(rows, quiet)
        values = np.array([stated[bag].max(axis=0) for bag in bags.values()])
        pairs: list[tuple[Id, Id]] = [(rows[n].head, rows[n].tail) for n, *_ in bags.values()]
        self.warn_of_left_out()
        return Scores(pairs, self.labels[1:], values.reshape(len(pairs), len(self.labels) - 1))

    def evidence(self, bag: Sequence[RelationExample], columns: Sequence[int]) -> list[list[dict]]:
        stated = self._stated(bag, quiet=True)[:, columns] + 1e-9
        return [
            [quoted(bag[n], float(own[n] / own.sum())) for n in np.argsort(-own, kind="stable")]
            for own in stated.T
        ]

    def _stated(self, rows: Sequence[RelationExample], quiet: bool) -> np.ndarray:
        """(rows, relations). Each sentence is read once, with the entities of all its rows."""
        by_sentence: dict[tuple[str, str], list[int]] = defaultdict(list)
        for n, row in enumerate(rows):
            by_sentence[plain(row.text), row.language].append(n)
        stated = np.zeros((len(rows), len(self.labels) - 1))
        remaining = iter(
            progress(by_sentence, "predicting", "sentences", disable=quiet, leave=False)
        )
        while batch := list(islice(remaining, _SENTENCES_AT_ONCE)):
            readings = self.encode([[text] for text, _ in batch], [code for _, code in batch])
            for key, reading in zip(batch, readings, strict=True):
                own = by_sentence[key]
                stated[own] = self._row_scores(reading, [rows[n] for n in own])
        return stated

    def _row_scores(self, reading: Reading, rows: Sequence[RelationExample]) -> np.ndarray:
        number = {key: n for n, key in enumerate(dict.fromkeys(e for r in rows for e in r.pair))}
        names = {
            MentionSpan(0, r.head_start, r.head_end, number[r.pair[0]], r.head_type) for r in rows
        }
        names |= {
            MentionSpan(0, r.tail_start, r.tail_end, number[r.pair[1]], r.tail_type) for r in rows
        }
        best = np.zeros((len(number), len(number), len(self.labels) - 1))
        for window in reading.scores(sorted(names) + reading.references(sorted(names))):
            np.maximum.at(best, tuple(window.pairs.T), window.scores)
        return np.array([best[number[row.pair[0]], number[row.pair[1]]] for row in rows])
