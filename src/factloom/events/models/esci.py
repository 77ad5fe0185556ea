"""ESCI, the paper's network: a BiLSTM over a sentence pair, flattened into a classifier."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from factloom.console import note
from factloom.events.clustering import choose_rule
from factloom.events.features import Features, piece_tags
from factloom.events.models.linear import LinearModel
from factloom.events.pairs import UNKNOWN, Pair, Pairs
from factloom.events.predictor import EventPredictor, Logits, best_trivial
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.digests import digest
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network, infer
from factloom.learning.restoring import restore_encoder
from factloom.learning.trainer import training
from factloom.settings.events import UPOS

UNITS = 32  # a direction
SUMMARY_WIDTH = 200


class Esci(EventPredictor):
    network: Network
    network_shares: Sequence[float] = (1.0,)

    def train(self, pairs: Pairs, held_out: Pairs, seen: np.ndarray, out: Path) -> None:
        settings = self.settings
        lengths = np.diff(pairs.sentences.offsets)[pairs.rows].sum(axis=1) + 3
        if long := int((lengths > settings.max_length).sum()):
            note(
                f"{long:,} of {len(pairs):,} training pairs exceed {settings.max_length} tokens "
                "and are cut."
            )
        with training(settings.train) as trainer:
            self.runtime = trainer.runtime
            self.start(pairs)
            plan, complete = self.plan(pairs, held_out), partial(self.complete, pairs, held_out)
            trainer.train_and_save(self.network, plan, self.vocabulary, complete, seen, out)

    def start(self, pairs: Pairs) -> None:
        """An untrained network, with its features fitted to the training pairs."""
        encoder = Encoder.load(self.settings.encoder, self.runtime.device)
        encoder.check_length(self.settings.max_length)
        with torch.random.fork_rng([]):  # loading a tagger draws random numbers
            features = Features.fit(pairs.articles, self.tools, None)
            self.tools.analyses(pairs.articles if self.settings.pos else [])
        self._build(encoder, features)

    def restore(self, folder: Path, fitted: dict[str, Any]) -> None:
        features = Features(self.tools, None)
        if fitted:
            features = Features.restore(fitted["features"]["network"], self.tools, None)
        self._build(restore_encoder(folder, self.runtime), features)
        self.network.load_head(folder)

    def _build(self, encoder: Encoder, features: Features) -> None:
        settings, self.features["network"] = self.settings, features
        head = EsciHead(encoder.width, settings.max_length, settings.pos, len(features.scaling))
        self.network = Network(encoder, head)

    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> Logits:
        return self._run(self.with_features(pairs, without)), np.zeros(len(pairs))

    def with_features(self, pairs: Pairs, without: Collection[str] = ()) -> Pairs:
        """The pairs as the network reads them."""
        tags = None
        if self.settings.pos:
            tags = piece_tags(pairs.articles, self.tools, self.vocabulary, blank="pos" in without)
        features = self.features["network"].table(pairs.articles, without)
        return replace(pairs, tags=tags, features=features)

    def _run(self, pairs: Pairs, *, together: bool = False) -> np.ndarray:
        if not len(pairs):
            return np.zeros(0)
        example = partial(
            pairs.example, special=self.vocabulary.special, max_length=self.settings.max_length
        )
        logits = infer(self.network, len(pairs), example, self.runtime, together=together)
        return logits[:, 1].astype(np.float64) - logits[:, 0]

    def plan(self, pairs: Pairs, held_out: Pairs) -> TrainingPlan:
        settings, special = self.settings, self.vocabulary.special
        pairs, held_out = self.with_features(pairs), self.with_features(held_out)
        known = np.flatnonzero(pairs.same_event != UNKNOWN)
        balanced = len(known) / (2 * np.bincount(pairs.same_event[known], minlength=2))
        class_weights = torch.tensor(balanced, dtype=torch.float32, device=self.runtime.device)

        def example(pair: int, _: np.random.Generator) -> Example:
            return pairs.example(pair, special, settings.max_length, pairs.same_event[pair])

        def validate() -> float | None:
            scores = expit(self._run(held_out, together=True))
            self.decision = choose_rule(settings, held_out.articles, {1.0: scores})
            return self.validation(held_out, scores)

        return TrainingPlan(
            draw=lambda _: known,
            example=example,
            loss=partial(functional.cross_entropy, weight=class_weights, reduction="sum"),
            token_ids=np.union1d(pairs.sentences.values, [special.start, special.separator]),
            metric="conll_f1",
            validate=validate,
            digest=digest(
                pairs.digest(), held_out.digest(), settings.model_dump(exclude={"train"})
            ),
            baseline=best_trivial(held_out),
        )


class PairReader(nn.Module):
    """The BiLSTM over a pair's tokens, and their parts of speech."""

    def __init__(self, width: int, pos: bool) -> None:
        super().__init__()
        self.pos = pos
        width += len(UPOS) * pos
        self.forwards = nn.LSTM(width, UNITS, batch_first=True)
        self.backwards = nn.LSTM(width, UNITS, batch_first=True)

    def read(self, hidden: Tensor, pairs: Sequence[Pair]) -> Tensor:
        """What a packed BiLSTM gives, from two padded LSTMs, which a CPU runs much faster."""
        if self.pos:
            tags = np.full(hidden.shape[:2], -1)
            for row, pair in enumerate(pairs):
                tags[row, : len(pair)] = pair.tags
            one_hot = torch.from_numpy(tags[..., None] == np.arange(len(UPOS)))
            hidden = torch.cat([hidden, one_hot.to(hidden)], dim=-1)
        lengths = torch.tensor([len(pair) for pair in pairs], device=hidden.device)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        filled = steps < lengths[:, None]  # (pairs, length)
        mirror = torch.where(filled, lengths[:, None] - 1 - steps, steps)

        def mirrored(values: Tensor) -> Tensor:
            return values.take_along_dim(mirror.unsqueeze(-1), dim=1)

        ahead, _ = self.forwards(hidden)
        behind, _ = self.backwards(mirrored(hidden))
        return torch.cat([ahead, mirrored(behind)], dim=-1) * filled.unsqueeze(-1)


class EsciHead(PairReader):
    def __init__(self, width: int, max_length: int, pos: bool = False, features: int = 0) -> None:
        super().__init__(width, pos)
        self.features = features
        self.dropout = nn.Dropout(0.3)
        self.summary = nn.Linear(max_length * 2 * UNITS, SUMMARY_WIDTH)
        self.classifier = nn.Linear(SUMMARY_WIDTH + features, 2)

    def forward(self, hidden: Tensor, pairs: Sequence[Pair]) -> Tensor:
        flat = self.dropout(self.read(hidden, pairs).flatten(1))  # (pairs, length * 2 * UNITS)
        # Outputs past a pair's end are zero, so the rest of the weights would add nothing.
        summary = functional.linear(
            flat, self.summary.weight[:, : flat.shape[1]], self.summary.bias
        )
        if self.features:
            features = torch.from_numpy(np.array([pair.features for pair in pairs]))
            summary = torch.cat([summary, features.to(summary)], dim=-1)
        return self.classifier(summary)  # (pairs, 2); the paper has no activation in between


class Ensemble(Esci, LinearModel):
    """The paper's network and the linear model, with their log-odds mixed."""

    network_shares = (0.5, 0.25, 0.75)
    encoder_folder = saved.FROZEN_ENCODER

    def complete(
        self, pairs: Pairs, held_out: Pairs, folder: Path, out_of_fold: np.ndarray | None = None
    ) -> dict[str, Any]:
        self.fit(self.within_limit(pairs), folder)  # the network has no out-of-fold logits to mix
        return super().complete(pairs, held_out, folder)

    def restore(self, folder: Path, fitted: dict[str, Any]) -> None:
        Esci.restore(self, folder, fitted)
        LinearModel.restore(self, folder, fitted)

    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> Logits:
        return Esci.logits(self, pairs, without)[0], LinearModel.logits(self, pairs, without)[1]
