"""What every event architecture gives: training, loading, and grouping sentences by event."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from factloom.console import note, warn
from factloom.datasets.readers.events import MAX_SENTENCES, articles_from, read_articles
from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.events.clustering import ClusteringRule, candidate_rules, choose_rule
from factloom.events.comparison import trivial_clusterings
from factloom.events.detector import Detector
from factloom.events.embedding import Embedder
from factloom.events.features import Features
from factloom.events.metrics import conll_f1
from factloom.events.pairs import Pairs, gather
from factloom.events.predictions import by_id
from factloom.events.regression import Regression
from factloom.events.tools import Tools
from factloom.files import write_json_lines
from factloom.io.rows import given_file
from factloom.learning import saved
from factloom.learning.network import Network
from factloom.learning.restoring import reporting_damage, restore_vocabulary
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.project import Prepared
from factloom.settings.events import ARCHITECTURES, EventSettings
from factloom.settings.section import parse
from factloom.text.languages import language_of_article

Logits = tuple[np.ndarray, np.ndarray]  # of each pair: the network's, and the linear model's


class Grouping(NamedTuple):
    articles: list[Article]  # the event sentences as they were written, of articles with any
    scores: np.ndarray  # of their pairs
    records: list[dict[str, Any]]  # of every article
    vectors: list[list[tuple[float, ...]]]  # of each record's events


def model_class(settings: EventSettings) -> "type[EventPredictor]":
    return resolve_name(ARCHITECTURES[settings.architecture].model)


class EventPredictor(ABC):
    """An architecture needs `train`, `restore` and `logits`."""

    network_shares: Sequence[float]  # of a pair's log-odds, to choose from
    network: Network | None = None
    linear: Regression | None = None
    embedder: Embedder | None = None
    detector: Detector | None = None
    languages: Sequence[str] = ()  # of the training articles
    version = ""  # of a saved model
    most_pairs = math.inf  # of sentences in one call; a server sets it

    def __init__(
        self, vocabulary: Vocabulary, settings: EventSettings, runtime: Runtime, tools: Tools
    ) -> None:
        self.vocabulary, self.settings, self.runtime, self.tools = (
            vocabulary,
            settings,
            runtime,
            tools,
        )
        self.decision = candidate_rules(settings, self.network_shares)[0]
        self.features: dict[str, Features] = {}  # "network", "linear"

    @abstractmethod
    def train(self, pairs: Pairs, held_out: Pairs, seen: np.ndarray, out: Path) -> None:
        """Save a trained model at `out`, with the card that `complete` gives."""

    @abstractmethod
    def restore(self, folder: Path, fitted: dict[str, Any]) -> None:
        """Take on what a folder holds."""

    @abstractmethod
    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> Logits:
        """`without` names groups of features to leave out. A part that it lacks gives zeros."""

    @staticmethod
    def load(folder: Path, runtime: Runtime, prepared: Prepared | None = None) -> "EventPredictor":
        """A saved model of any architecture."""
        card = saved.read_card(folder)
        settings = parse(EventSettings, card["settings"], "settings")
        tools = Tools.of_model(folder, card, settings, prepared)
        tools.device = runtime.device.type
        with reporting_damage(folder):
            model = model_class(settings)(restore_vocabulary(folder), settings, runtime, tools)
            fitted = saved.read_fitted(folder, card)
            model.decision = ClusteringRule(**fitted["decision"]) if fitted else model.decision
            model.restore(folder, fitted)
        model.languages, model.version = card["languages"], saved.version(folder)
        return model

    def complete(
        self, pairs: Pairs, held_out: Pairs, folder: Path, out_of_fold: np.ndarray | None = None
    ) -> dict[str, Any]:
        """Choose the clustering, save all but the encoders and the head, and return the card.

        `out_of_fold` has logits for the training pairs, which are far more to choose on.
        """
        settings, logits = self.settings, self.logits(held_out)
        scores = {share: mixed(logits, share) for share in self.network_shares}
        if out_of_fold is None:
            self.decision = choose_rule(settings, held_out.articles, scores)
        else:
            more = {
                share: np.concatenate([own, expit(out_of_fold)]) for share, own in scores.items()
            }
            self.decision = choose_rule(settings, held_out.articles + pairs.articles, more)
        if len(candidate_rules(settings, self.network_shares)) > 1:
            note(f"Chose {self.decision.clustering} clustering above {self.decision.threshold}.")
        fitted = {
            "decision": self.decision._asdict(),
            "features": {name: features.state() for name, features in self.features.items()},
            "linear": self.linear,
            "detector": self.detector,
        }
        write_json_lines(folder / saved.FITTED, [fitted])
        everything = pairs.articles + held_out.articles
        spoken = (
            language_of_article(a) if settings.needs_tagger else a.language for a in everything
        )
        return {
            "task": "events",
            "settings": settings.model_dump(),
            "languages": sorted(set(spoken) - {""}),
            "tools": self.tools.describe(),
            "validation": self.validation(held_out, scores[self.decision.network_share]),
        }

    def validation(self, held_out: Pairs, scores: np.ndarray) -> float | None:
        if not len(held_out):
            return None
        return conll_f1(held_out.articles, by_id(self.decision.records(held_out.articles, scores)))

    def score(self, articles: Iterable[Article], without: Collection[str] = ()) -> np.ndarray:
        """The probability that each pair's sentences describe one event, as they are written."""
        with self.runtime.explaining_memory("--batch-tokens"):
            pairs = gather(articles, self.vocabulary)
            count = sum(math.comb(len(article.sentences), 2) for article in pairs.articles)
            if count > self.most_pairs:
                raise InputError(
                    f"the request has {count:,} pairs of event sentences, and the limit is "
                    f"{self.most_pairs:,}. Send it in parts."
                )
            return mixed(self.logits(pairs, without), self.decision.network_share)

    def predict(
        self, rows: Iterable[Mapping[str, Any]] | str | PathLike[str]
    ) -> list[dict[str, Any]]:
        """Group CASE articles, or a file. Returns `id` and `pred_clusters` for each article."""
        if isinstance(rows, str | PathLike):
            return self.group(read_articles(given_file(rows), labelled=False))
        return self.group(articles_from(rows))

    def group(self, articles: Iterable[Article]) -> list[dict[str, Any]]:
        readable = self.tools.readable(articles)
        try:
            return self.decision.records(readable, self.score(readable))
        finally:
            self.forget()

    def find(
        self, articles: Sequence[Article], *, whole: bool, threshold: float | None = None
    ) -> Grouping:
        """With `whole`, the articles hold all their sentences, for the detector to pick from."""
        if whole and self.detector is None:
            _check_sizes(articles)
            note("The model has no detector, so every sentence is grouped as an event sentence.")
        try:
            return self.find_readable(self.tools.readable(articles), articles, whole, threshold)
        finally:
            self.forget()

    def find_readable(
        self,
        readable: Sequence[Article],
        written: Sequence[Article],
        whole: bool,
        threshold: float | None = None,
    ) -> Grouping:
        """As `find`, for articles that are in the model's language already."""
        if whole and self.detector and self.embedder:
            each = self.detector.scores([a.sentences for a in readable], self.embedder)
            picked = list(map(_picked, readable, each))
            sure = [
                {*compress(article.sentence_no, own > self.detector.margin)}
                for article, own in zip(readable, each, strict=True)
            ]
            readable, written = (list(map(_only, own, picked)) for own in (readable, written))
        else:
            sure = [{*article.sentence_no} for article in readable]
        scores = self.score(readable)
        decision = (
            self.decision if threshold is None else self.decision._replace(threshold=threshold)
        )
        records = decision.records(readable, scores)
        for record, numbers in zip(records, sure, strict=True):
            record["pred_clusters"] = [c for c in record["pred_clusters"] if numbers & {*c}]
        vectors = list(map(self._event_vectors, readable, records))
        return Grouping([each for each in written if each.sentences], scores, records, vectors)

    def _event_vectors(self, article: Article, record: dict[str, Any]) -> list[tuple[float, ...]]:
        """The mean of each event's sentences. It is empty where a model knows no event words."""
        events = record["pred_clusters"]
        if not (self.embedder and self.embedder.event_words):
            return [()] * len(events)
        vectors = self.embedder.event_vectors(article.sentences)
        means = (vectors[np.isin(article.sentence_no, event)].mean(axis=0) for event in events)
        return [tuple(mean.tolist()) for mean in means]

    def forget(self) -> None:
        """Drop what is kept of the sentences seen, which would grow without end in a server."""
        self.tools.forget()
        for features in self.features.values():
            features.forget()


def mixed(logits: Logits, network_share: float) -> np.ndarray:
    return expit(network_share * logits[0] + (1 - network_share) * logits[1])


def best_trivial(held_out: Pairs) -> float | None:
    """The best CoNLL F1 of a rule that reads no text."""
    rules = trivial_clusterings(held_out.articles).values() if len(held_out) else ()
    return max((conll_f1(held_out.articles, rule) or 0.0 for rule in rules), default=None)


def _only(article: Article, kept: np.ndarray) -> Article:
    numbers, texts = compress(article.sentence_no, kept), compress(article.sentences, kept)
    return article._replace(sentence_no=tuple(numbers), sentences=tuple(texts))


def _picked(article: Article, scores: np.ndarray) -> np.ndarray:
    """Whether each sentence is an event sentence. Of too many to group, the likeliest are."""
    picked = scores > 0
    if picked.sum() > MAX_SENTENCES:
        warn(
            f"article {str(article.id)!r} has {picked.sum():,} event sentences, so its events are "
            f"made of the likeliest {MAX_SENTENCES}. Split it to have them all."
        )
        picked[np.argsort(-scores, kind="stable")[MAX_SENTENCES:]] = False
    return picked


def _check_sizes(articles: Sequence[Article]) -> None:
    for article in articles:
        if len(article.sentences) > MAX_SENTENCES:
            raise InputError(
                f"article {str(article.id)!r} has {len(article.sentences):,} sentences, and the "
                f"model has no detector to pick among them. The limit is {MAX_SENTENCES}: split "
                "the article."
            )
