"""Logistic regression on a frozen encoder's vectors and other features, with a detector."""

import math
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import note
from factloom.datasets.splits import split_key, stable_fraction
from factloom.events.clustering import by_article
from factloom.events.detector import Detector, fit_detector
from factloom.events.embedding import Embedder
from factloom.events.features import CHUNK, Features
from factloom.events.pairs import UNKNOWN, Pairs, gather
from factloom.events.predictor import EventPredictor, Logits, best_trivial
from factloom.events.regression import Regression, cross_fit, log_loss
from factloom.files import write_json
from factloom.learning import saved
from factloom.learning.encoder import Encoder
from factloom.learning.restoring import restore_encoder, save_encoder
from factloom.learning.results import warn_if_weak

MOST_PAIRS = 100_000  # that it is fitted on, for its memory


class LinearModel(EventPredictor):
    linear: Regression
    network_shares: Sequence[float] = (0.0,)
    encoder_folder = saved.ENCODER
    stock: dict[str, Any]  # what the card says of the encoder

    def train(self, pairs: Pairs, held_out: Pairs, seen: np.ndarray, out: Path) -> None:
        note(f"Training on {self.runtime}.")
        pairs = self.within_limit(pairs)
        with (
            saved.writing(out, seen) as folder,
            self.runtime.explaining_memory("train.batch_tokens"),
        ):
            started = time.monotonic()
            card = self.complete(pairs, held_out, folder, self.fit(pairs, folder))
            write_json(folder / saved.TIMING, {"epoch_seconds": time.monotonic() - started})
            loss = log_loss(self.logits(pairs)[1], pairs.same_event, pairs.same_event != UNKNOWN)
            history = [{"epoch": 1, "loss": loss, "validation": card["validation"]}]
            card |= {
                "metric": "conll_f1",
                "best_epoch": 1,
                "history": history,
                "baseline": best_trivial(held_out),
            }
            self.vocabulary.save(folder)
            saved.write_card(folder, card | self.stock)
        warn_if_weak(card)

    def within_limit(self, pairs: Pairs) -> Pairs:
        if len(pairs) <= MOST_PAIRS:
            return pairs
        order = sorted(pairs.articles, key=lambda a: (not a.answers, stable_fraction(str(a.id))))
        totals = np.cumsum([math.comb(len(article.sentences), 2) for article in order])
        kept = order[: max(1, int(np.searchsorted(totals, MOST_PAIRS, side="right")))]
        if len(kept) < len(order):
            note(
                f"The linear model is fitted on a sample of {len(kept):,} of {len(order):,} "
                "articles."
            )
        return gather(kept, self.vocabulary)

    def fit(self, pairs: Pairs, folder: Path) -> np.ndarray | None:
        self.stock = save_encoder(self.fit_features(pairs), folder, self.encoder_folder)
        return self.regress(pairs)

    def fit_features(self, pairs: Pairs) -> Encoder:
        """Fit the features and the detector, on the encoder that is returned."""
        encoder = Encoder.load(self.settings.encoder, self.runtime.device)
        self.embedder = Embedder(encoder, self.vocabulary, self.runtime, self.tools.embeddings)
        self.features["linear"] = Features.fit(pairs.articles, self.tools, self.embedder)
        self.detector = fit_detector(pairs.articles, self.embedder, self.settings.partly_labelled)
        return encoder

    def regress(self, pairs: Pairs) -> np.ndarray | None:
        """Fit the regression. Returns the pairs' out-of-fold logits."""
        articles, labels = pairs.articles, pairs.same_event
        table = self.features["linear"].table(articles)
        counts = [len(own) for own in by_article(articles, labels)]
        _, groups = np.unique([split_key(article) for article in articles], return_inverse=True)
        self.linear, out_of_fold = cross_fit(
            table, labels, pairs.sample_weight, np.repeat(groups, counts)
        )
        return out_of_fold

    def restore(self, folder: Path, fitted: dict[str, Any]) -> None:
        encoder = restore_encoder(folder, self.runtime, self.encoder_folder)
        self.embedder = Embedder(encoder, self.vocabulary, self.runtime, self.tools.embeddings)
        self.features["linear"] = Features.restore(
            fitted["features"]["linear"], self.tools, self.embedder
        )
        self.linear = fitted["linear"] and Regression(*fitted["linear"])
        self.detector = fitted["detector"] and Detector(*fitted["detector"])

    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> Logits:
        parts = (pairs.articles[n : n + CHUNK] for n in range(0, len(pairs.articles), CHUNK))
        each = [self.linear.logits(self.features["linear"].table(part, without)) for part in parts]
        return np.zeros(len(pairs)), np.concatenate([np.zeros(0), *each])
