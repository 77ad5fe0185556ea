"""Real inputs for the benchmarks, and the models that read them."""

import math
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from factloom.datasets.catalog.fetch import fetch
from factloom.datasets.manifest import Manifest
from factloom.datasets.readers.events import read_articles
from factloom.datasets.readers.relations import read_examples
from factloom.datasets.records import NA, Article
from factloom.events import pairs
from factloom.events.models.esci import Esci
from factloom.events.tools import Tools
from factloom.learning.batching import Example
from factloom.learning.loop import TrainingPlan
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import bags
from factloom.relations.predictor import model_class
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.events import EventSettings
from factloom.settings.relations import RelationSettings


@dataclass(frozen=True)
class Sample:
    task: Task
    records: list[Any]  # mentions or articles
    examples: list[list[Any]]  # the same, as the records behind each bag or pair
    labels: list[str]

    def model(self, encoder: str, runtime: Runtime, **settings: Any) -> Any:
        vocabulary = Vocabulary.of_encoder(encoder)
        if self.task == "events":
            network = EventSettings(encoder=encoder, architecture="esci")
            model = Esci(vocabulary, network, runtime, Tools.for_training(network))
            model.start(pairs.gather([], vocabulary))
            return model
        chosen = RelationSettings(encoder=encoder, summary="attention", **settings)  # the paper's
        return model_class(chosen).untrained(vocabulary, self.labels, chosen, runtime)

    def plan(self, model: Any, records: list[Any]) -> TrainingPlan:
        """Tokenise records for training."""
        if self.task == "events":
            found = pairs.gather(records, model.vocabulary)
            with np.errstate(divide="ignore"):  # one batch may hold a single class
                return model.plan(found, found)
        gathered = bags.gather(records, model.vocabulary)
        return model.plan(gathered, gathered)

    def predict(self, model: Any) -> Any:
        return model.group(self.records) if self.task == "events" else model.score(self.records)


def examples_of(plan: TrainingPlan) -> list[Example]:
    rng = np.random.default_rng(0)
    return [plan.example(index, rng) for index in plan.draw(rng)]


def _training_records(task: Task, dataset: str) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch) / "raw"
        fetch(task, dataset, DatasetSettings(catalog=dataset, folder="none"), Path(scratch), raw)
        for name in Manifest.load(raw).files["train"]:
            yield from read_articles(raw / name) if task == "events" else read_examples(raw / name)


def _two_at_a_time(article: Article) -> Iterator[list[Article]]:
    for n, pair in enumerate(combinations(article.sentences, 2)):
        yield [Article(f"{article.id}/{n}", (1, 2), pair, ((1, 2),))]


def draw(task: Task, dataset: str, size: int) -> Sample:
    """A seeded random sample of `size` bags, or of articles with about `size` pairs."""
    units = defaultdict(list)
    for record in _training_records(task, dataset):
        units[record.id if task == "events" else (record.head, record.tail)].append(record)
    shuffled = random.Random(0).sample(list(units.values()), len(units))
    if task == "relations":
        labels = {label for unit in shuffled for row in unit for label in row.relations}
        rows = [row for unit in shuffled[:size] for row in unit]
        return Sample(task, rows, shuffled[:size], [NA, *sorted(labels - {NA})])
    articles: list[Article] = []
    for (article,) in shuffled:
        if sum(math.comb(len(a.sentences), 2) for a in [*articles, article]) <= size:
            articles.append(article)
    return Sample(task, articles, [pair for a in articles for pair in _two_at_a_time(a)], [])
