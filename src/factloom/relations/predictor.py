"""What every relation architecture gives: preparing, training, loading and scoring."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from factloom.console import progress
from factloom.datasets.readers.relations import examples_from, read_examples
from factloom.datasets.records import RelationExample
from factloom.errors import InputError
from factloom.files import read_json
from factloom.io.knowledge import Knowledge
from factloom.io.rows import given_file
from factloom.learning import saved
from factloom.learning.network import Network
from factloom.learning.restoring import reporting_damage
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.evidence import quoted
from factloom.relations.predictions import Scores, to_records
from factloom.relations.schema import Schema
from factloom.settings.relations import ARCHITECTURES, CommonSettings
from factloom.settings.section import parse


def model_class(settings: CommonSettings) -> Any:
    return resolve_name(ARCHITECTURES[settings.architecture].model)


def trainer_of(settings: CommonSettings) -> Any:
    """The class or module that has an architecture's `prepare` and `train`."""
    architecture = ARCHITECTURES[settings.architecture]
    return resolve_name(architecture.training or architecture.model)


class RelationPredictor(ABC):
    """An architecture needs `restore` and `score`; and `prepare` and `train`, if it learns."""

    network: Network
    vocabulary: Vocabulary
    labels: list[str]  # NA first
    settings: CommonSettings
    runtime: Runtime
    version = ""  # of a saved model
    languages: Sequence[str] = ()  # that the training data named
    knowledge: dict[str, Any] | None = None  # the entities that `label` found in its training rows
    # Reads its dataset's sheets, when it is loaded in its own project.
    sheets: Callable[[], Knowledge | None] | None = None
    schema = Schema()
    entity_types: Sequence[str] = ()  # that its own tagger finds
    is_described = False  # its relations are given in words, and the starter reads for it first

    @classmethod
    def prepare(
        cls,
        train: Iterable[RelationExample],
        val: Iterable[RelationExample],
        settings: Any,
        folder: Path,
    ) -> None:
        """Write what `train` reads into an empty folder. Each stream can be read once."""
        raise InputError(
            f"a {settings.architecture} model is not trained. Choose another architecture."
        )

    @classmethod
    def train(cls, prepared: Path, settings: Any, out: Path) -> None:
        """Save a trained model at `out`."""
        raise NotImplementedError

    @classmethod
    @abstractmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        """The model that a folder holds."""

    @abstractmethod
    def score(self, mentions: Iterable[RelationExample], *, quiet: bool = False) -> Scores:
        """Every label but NA, for each pair in the order of first mention."""

    def encode(
        self, texts: Sequence[Sequence[str]], languages: Sequence[str] = ()
    ) -> Sequence[Any]:
        """A pass over each text, which is a list of sentences, or None if the model reads bags."""
        return [None] * len(texts)

    def evidence(self, bag: Sequence[RelationExample], columns: Sequence[int]) -> list[list[dict]]:
        """For each column of the scores, one pair's sentences, the weightiest first."""
        return [[quoted(mention, 1 / len(bag)) for mention in bag] for _ in columns]

    def warn_of_left_out(self) -> None:  # noqa: B027
        """Say what it could not judge since the last call."""

    @staticmethod
    def load(folder: Path, runtime: Runtime, **overrides: Any) -> "RelationPredictor":
        """A saved model of any architecture."""
        card = saved.read_card(folder)
        if card["task"] != "relations":
            raise InputError(f"{folder} is a model for {card['task']}. Give one for relations.")
        settings = parse(CommonSettings, card["settings"] | overrides, "settings")
        with reporting_damage(folder):
            model = model_class(settings).restore(folder, card, settings, runtime)
            if (folder / saved.KNOWLEDGE).exists():
                model.knowledge = read_json(folder / saved.KNOWLEDGE)
            if "schema" in card or model.knowledge:
                model.schema = Schema.stored(card, model.knowledge)
        model.version = saved.version(folder)
        return model

    def predict(
        self, rows: Iterable[Mapping[str, Any]] | str | PathLike[str], *, evidence: bool = False
    ) -> list[dict[str, Any]]:
        """Score OpenNRE rows, or a file. Returns `head`, `tail` and `scores` for each pair."""
        if isinstance(rows, str | PathLike):
            mentions = read_examples(given_file(rows), labelled=False)
        else:
            mentions = examples_from(rows)
        if not evidence:
            return list(to_records(self.score(mentions)))
        listed = list(mentions)
        return list(self.explain(listed, self.score(listed)))

    def explain(
        self, mentions: Sequence[RelationExample], scores: Scores
    ) -> Iterator[dict[str, Any]]:
        """Predictions with evidence for each relation above the threshold, or else for the best."""
        bags = defaultdict(list)
        for mention in mentions:
            bags[mention.pair].append(mention)
        records = progress(to_records(scores), "evidence", "bags", total=len(bags), leave=False)
        for record, values in zip(records, scores.values, strict=True):
            chosen = np.flatnonzero((values > self.settings.threshold) | (values == values.max()))
            found = self.evidence(bags[str(record["head"]), str(record["tail"])], chosen.tolist())
            names = (scores.relations[column] for column in chosen)
            yield record | {"evidence": dict(zip(names, found, strict=True))}
