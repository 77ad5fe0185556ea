"""ESCI for small data: its BiLSTM reads how each word piece matches, and not the piece's vector.

A few thousand pairs cannot teach a network what vectors mean, and it learns their topics instead.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from factloom.events.clustering import choose_rule
from factloom.events.embedding import PIECE_COLUMNS
from factloom.events.features import CHUNK, piece_tags
from factloom.events.models.esci import UNITS, PairReader
from factloom.events.models.linear import LinearModel
from factloom.events.pairs import Pair, Pairs, gather
from factloom.events.predictor import Logits, best_trivial
from factloom.learning.digests import digest
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network, infer
from factloom.learning.trainer import training

_SCALED_ON = 1000  # pairs
_GAIN = 3  # brings the BiLSTM's outputs to about the features' spread


@dataclass(frozen=True, kw_only=True)
class MatchedPair(Pair):
    matches: np.ndarray  # (tokens, PIECE_COLUMNS)


class MatchingHead(PairReader):
    def __init__(self, pos: bool, features: int) -> None:
        super().__init__(PIECE_COLUMNS, pos)
        self.mean = nn.Buffer(torch.zeros(PIECE_COLUMNS))
        self.spread = nn.Buffer(torch.ones(PIECE_COLUMNS))
        self.classifier = nn.Linear(2 * UNITS + features, 1)
        nn.init.zeros_(self.classifier.weight)

    def scale_to(self, pairs: Sequence[MatchedPair]) -> None:
        rows = torch.from_numpy(np.concatenate([pair.matches for pair in pairs]))
        self.mean.copy_(rows.mean(dim=0))
        self.spread.copy_(rows.std(dim=0).clamp(min=1e-3))

    def forward(self, pairs: Sequence[MatchedPair]) -> Tensor:
        matches = pad_sequence([torch.from_numpy(pair.matches) for pair in pairs], batch_first=True)
        read = self.read((matches.to(self.mean) - self.mean) / self.spread, pairs)
        summary = read.relu().amax(dim=1)  # (pairs, 2 * UNITS); past a pair's end is zero
        features = torch.from_numpy(np.array([pair.features for pair in pairs])).to(summary)
        return self.classifier(torch.cat([summary * _GAIN, features], dim=-1)).squeeze(-1)


class _HeadAlone(Network):
    """The encoder is frozen, and has read each sentence once already."""

    def forward(self, examples: Sequence[Any]) -> Tensor:
        with torch.autocast(self.head.mean.device.type, enabled=False):
            return self.head(examples)


class MatchingEsci(LinearModel):
    network: Network
    network_shares = (1.0,)

    def train(self, pairs: Pairs, held_out: Pairs, seen: np.ndarray, out: Path) -> None:
        pairs, (share,) = self.within_limit(pairs), self.network_shares
        with self.runtime.explaining_memory("train.batch_tokens"):
            self.fit_features(pairs)
            example = self._examples(pairs)
        out_of_fold = self.regress(pairs) if share < 1 else np.zeros(len(pairs))

        def complete(folder: Path) -> dict[str, Any]:
            # So small a network scores its training pairs much as it does new ones.
            own = infer(self.network, len(pairs), example, self.runtime)
            logits = None if out_of_fold is None else share * own + (1 - share) * out_of_fold
            return self.complete(pairs, held_out, folder, logits)

        with training(self.settings.train) as trainer:
            self._build()
            some = np.random.default_rng(0).permutation(len(pairs))[:_SCALED_ON]
            self.network.head.scale_to([example(pair) for pair in some])
            plan = self._plan(pairs, held_out, example)
            trainer.train_and_save(self.network, plan, self.vocabulary, complete, seen, out)

    def restore(self, folder: Path, fitted: dict[str, Any]) -> None:
        super().restore(folder, fitted)
        self._build()
        self.network.load_head(folder)

    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> Logits:
        network, linear = [np.zeros(0)], [np.zeros(0)]
        for start in range(0, len(pairs.articles), CHUNK):
            if len(part := gather(pairs.articles[start : start + CHUNK], self.vocabulary)):
                example = self._examples(part, without)
                network.append(infer(self.network, len(part), example, self.runtime))
                linear.append(super().logits(part, without)[1] if self.linear else 0 * network[-1])
        return np.concatenate(network), np.concatenate(linear)

    @property
    def _appended(self) -> list[bool]:
        """Which features the classifier takes. It would overfit on the sentence vectors."""
        return [not name.startswith("content.") for name in self.features["linear"].scaling]

    def _build(self) -> None:
        assert self.embedder
        head = MatchingHead(self.settings.pos, sum(self._appended))
        self.network = _HeadAlone(self.embedder.encoder.requires_grad_(False), head)

    def _examples(self, pairs: Pairs, without: Collection[str] = ()) -> Callable[..., MatchedPair]:
        settings, features = self.settings, self.features["linear"]
        table = features.table(pairs.articles, without)[:, self._appended]
        pairs = replace(pairs, features=table)
        if settings.pos:
            tags = piece_tags(pairs.articles, self.tools, self.vocabulary, blank="pos" in without)
            pairs = replace(pairs, tags=tags)
        places = [
            (matches, sentence)
            for article in pairs.articles
            if article.sentences
            for matches in [features.matches(article)]
            for sentence in range(len(article.sentences))
        ]

        def example(pair: int, target: np.ndarray | None = None) -> MatchedPair:
            tokens = pairs.example(pair, self.vocabulary.special, settings.max_length, target)
            (matches, first), (_, second) = (places[row] for row in pairs.rows[pair])
            rows = np.zeros((len(tokens), PIECE_COLUMNS), dtype=np.float32)
            middle = len(tokens) - tokens.segments.sum()
            for room, own in (
                (rows[1 : middle - 1], matches.of_pieces(first, second)),
                (rows[middle:-1], matches.of_pieces(second, first)),
            ):
                room[: len(own)] = own[: len(room)]
            return MatchedPair(**vars(tokens), matches=rows)

        return example

    def _plan(self, pairs: Pairs, held_out: Pairs, example: Callable) -> TrainingPlan:
        sample_weight = pairs.sample_weight

        def validate() -> float | None:
            scores = expit(self.logits(held_out)[0])
            self.decision = choose_rule(self.settings, held_out.articles, {1.0: scores})
            return self.validation(held_out, scores)

        return TrainingPlan(
            draw=lambda rng: rng.choice(
                len(pairs), (sample_weight > 0).sum(), p=sample_weight / sample_weight.sum()
            ),
            example=lambda pair, _: example(pair, np.float32(pairs.same_event[pair])),
            loss=partial(functional.binary_cross_entropy_with_logits, reduction="sum"),
            token_ids=np.zeros(0, dtype=int),
            metric="conll_f1",
            validate=validate,
            digest=digest(
                pairs.digest(), held_out.digest(), self.settings.model_dump(exclude={"train"})
            ),
            baseline=best_trivial(held_out),
        )


class MatchingEnsemble(MatchingEsci):
    network_shares = (0.5,)
