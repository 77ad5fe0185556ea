"""Grouping sentences by event with a trained model."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit

from factloom.corpus.readers.articles import articles_from, read_articles
from factloom.corpus.readers.rows import given_file
from factloom.corpus.records import Article
from factloom.events.decision import Decision, options
from factloom.events.embedding import Embedder
from factloom.events.features import Features, piece_tags
from factloom.events.linear import Linear
from factloom.events.model import EsciHead
from factloom.events.pairs import Pairs, gather
from factloom.events.tools import Tools
from factloom.files import read_json, write_json_lines
from factloom.learning import saved
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network, infer
from factloom.learning.ragged import Ragged
from factloom.learning.restoring import reporting_damage, restore_encoder, restore_vocabulary
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.project import Prepared
from factloom.settings.events import EventSettings
from factloom.settings.section import parse

_CHUNK = 128  # articles whose features are held at a time


def build_network(encoder: Encoder, settings: EventSettings, features: Features) -> Network:
    head = EsciHead(encoder.width, settings.max_length, settings.pos, len(features.scaling))
    return Network(encoder, head)


@dataclass
class EventPredictor:
    """It has a network, a linear model or both, each with its own features."""

    vocabulary: Vocabulary
    settings: EventSettings
    runtime: Runtime
    tools: Tools
    decision: Decision
    languages: list[str] = field(default_factory=list)  # of the training articles
    network: Network | None = None
    linear: Linear | None = None
    features: dict[str, Features] = field(default_factory=dict)  # "network", "linear"
    embedder: Embedder | None = None
    detector: Linear | None = None
    version: str = ""  # of a saved model

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, prepared: Prepared | None = None) -> Self:
        card = saved.read_card(folder)
        settings = parse(EventSettings, card["settings"], "settings")
        tools = Tools.of_model(folder, card, settings, prepared)
        with reporting_damage(folder):
            fitted = read_json(folder / saved.FITTED) if card["format_version"] > 1 else {}
            decision = Decision(**fitted["decision"]) if fitted else options(settings)[0]
            model = cls(restore_vocabulary(folder), settings, runtime, tools, decision)
        model.languages, model.version = card.get("languages", []), saved.version(folder)
        if settings.architecture != "linear":
            features = Features(tools, None)
            if fitted:
                features = Features.restore(fitted["features"]["network"], tools, None)
            model.features["network"] = features
            with reporting_damage(folder):
                model.network = build_network(restore_encoder(folder, runtime), settings, features)
                model.network.load_head(folder)
        if settings.architecture != "esci":
            part = saved.FROZEN_ENCODER if model.network else saved.ENCODER
            encoder = restore_encoder(folder, runtime, part)
            model.embedder = Embedder(encoder, model.vocabulary, runtime)
            state = fitted["features"]["linear"]
            model.features["linear"] = Features.restore(state, tools, model.embedder)
            model.linear = Linear(*fitted["linear"])
            model.detector = fitted["detector"] and Linear(*fitted["detector"])
        return model

    def save_fitted(self, folder: Path) -> None:
        """All but the network and the vocabulary."""
        if self.embedder:
            self.embedder.encoder.save(
                folder / (saved.FROZEN_ENCODER if self.network else saved.ENCODER)
            )
        fitted = {
            "decision": self.decision._asdict(),
            "features": {name: features.state() for name, features in self.features.items()},
            "linear": self.linear,
            "detector": self.detector,
        }
        write_json_lines(folder / saved.FITTED, [fitted])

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

    def forget(self) -> None:
        """Drop what is kept of the sentences seen, which would grow without end in a server."""
        self.tools.forget()
        if self.embedder:
            self.embedder.forget()

    def score(self, articles: Iterable[Article], without: Collection[str] = ()) -> np.ndarray:
        """The probability that each pair's sentences describe one event, as they are written."""
        with self.runtime.explaining_memory("--batch-tokens"):
            pairs = gather(articles, self.vocabulary)
            return self.mixed(self.logits(pairs, without), self.decision.network_share)

    @staticmethod
    def mixed(logits: tuple[np.ndarray, np.ndarray], network_share: float) -> np.ndarray:
        return expit(network_share * logits[0] + (1 - network_share) * logits[1])

    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """The network's and the linear model's. One that the model lacks gives zeros."""
        deep = linear = np.zeros(len(pairs))
        if self.network:
            deep = self.network_logits(self.with_features(pairs, without))
        if self.linear and len(pairs):
            parts = (pairs.articles[n : n + _CHUNK] for n in range(0, len(pairs.articles), _CHUNK))
            tables = (self.features["linear"].table(part, without) for part in parts)
            linear = np.concatenate([self.linear.logits(table) for table in tables])
        return deep, linear

    def with_features(self, pairs: Pairs, without: Collection[str] = ()) -> Pairs:
        """The pairs as the network reads them."""
        tags = None
        if self.settings.pos and "pos" in without:
            tags = Ragged(np.full(len(pairs.sentences.values), -1), pairs.sentences.offsets)
        elif self.settings.pos:
            tags = piece_tags(pairs.articles, self.tools, self.vocabulary)
        features = self.features["network"].table(pairs.articles, without)
        return replace(pairs, tags=tags, features=features)

    def network_logits(self, pairs: Pairs, *, together: bool = False) -> np.ndarray:
        if not len(pairs) or self.network is None:
            return np.zeros(0)
        logits = infer(
            self.network,
            len(pairs),
            lambda pair: pairs.example(pair, self.vocabulary.special, self.settings.max_length),
            self.runtime,
            together=together,
        ).astype(np.float64)
        return logits[:, 1] - logits[:, 0]
