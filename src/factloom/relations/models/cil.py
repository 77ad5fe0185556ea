"""CIL: attention, trained also to contrast instances and guess masked words (Chen et al., 2021)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network
from factloom.learning.vocabulary import SpecialIds
from factloom.relations.bags import Bags
from factloom.relations.models.aggregation import Att
from factloom.relations.models.rival import SentenceBag, SentenceNetwork, bag_means
from factloom.relations.passages import inside_names

_TEMPERATURE = 0.05
_CONTRAST_WEIGHT, _MASKED_WORD_WEIGHT = 0.1, 0.1
_NOISE_SHARE = 0.15  # of a sentence's other words that are swapped, and that are masked
_COMMON_WORDS = 100


class Cil(Att):
    def build(self, encoder: Encoder) -> Network:
        head, width = self.head(encoder.width), encoder.word_width
        head["guesser"] = nn.Sequential(
            nn.Linear(encoder.width, width), nn.GELU(), nn.LayerNorm(width)
        )
        network = CilNetwork(encoder, head)
        network.blank = self.vocabulary.special.blank
        return network

    def plan(self, bags: Bags, held_out: Bags) -> TrainingPlan:
        plan: Any = super().plan(bags, held_out)
        noise = Noise(bags.sentences.values, self.vocabulary.special)
        return replace(plan, example=lambda bag, rng: noise.added_to(plan.example(bag, rng), rng))


class CilNetwork(SentenceNetwork):
    blank: int

    def further_loss(self, bags: Sequence[Any], vectors: Tensor, outputs: list[Tensor]) -> Tensor:
        views, states = self.read([s for bag in bags for s in bag.sentences(noised=True)])
        ids = np.concatenate([bag.ids for bag in bags])
        masks = [(bag.noised == self.blank) & (bag.ids != self.blank) for bag in bags]
        masked = np.concatenate(masks)
        guesses = self.head.guesser(torch.cat(states)[torch.from_numpy(masked)])
        guessing = bag_means(self.word_loss(guesses, ids[masked], ids), [m.sum() for m in masks])
        contrast = self._contrast(bags, vectors, views)
        return _CONTRAST_WEIGHT * contrast + _MASKED_WORD_WEIGHT * guessing

    def _contrast(self, bags: Sequence[Any], vectors: Tensor, views: Tensor) -> Tensor:
        """A sentence should lie nearer to its second view than to any other bag."""
        grouped, languages = self.by_bag(vectors, bags)
        labels = [int(bag.target.argmax()) for bag in bags]
        weights = self.head.aggregation.weights(grouped, languages)[range(len(bags)), labels]
        summaries = functional.normalize((weights[:, None] @ grouped).squeeze(1), dim=-1)
        vectors, views = functional.normalize(vectors, dim=-1), functional.normalize(views, dim=-1)
        sizes = [len(bag.languages) for bag in bags]
        own = torch.from_numpy(np.repeat(np.eye(len(bags), dtype=bool), sizes, axis=0))
        others = (vectors @ summaries.T).masked_fill(own.to(vectors.device), -torch.inf)
        logits = torch.cat([(vectors * views).sum(dim=-1, keepdim=True), others], dim=1)
        return bag_means(-(logits / _TEMPERATURE).log_softmax(dim=-1)[:, 0], sizes)


class Noise:
    """The second view: the commonest words swapped for other common ones, and some masked."""

    def __init__(self, training_ids: np.ndarray, special: SpecialIds) -> None:
        self._special = special
        self._counts = np.bincount(training_ids)
        self._counts[special.markers] = 0
        self._common = np.argsort(-self._counts, kind="stable")[:_COMMON_WORDS]
        self._common = self._common[self._counts[self._common] > 0]

    def added_to(self, bag: SentenceBag, rng: np.random.Generator) -> SentenceBag:
        views = [self._view(sentence.ids, rng) for sentence in bag.sentences()]
        return replace(bag, noised=np.concatenate(views))

    def _view(self, ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        special = self._special
        fixed = np.isin(ids, [special.start, special.separator, special.blank, *special.markers])
        free = rng.permutation(np.flatnonzero(~fixed & ~inside_names(ids, special.markers)))
        count = round(_NOISE_SHARE * len(free))
        masked, rest = free[:count], free[count:]
        swapped = rest[np.argsort(-self._counts[ids[rest]], kind="stable")[:count]]
        view = ids.copy()
        view[masked], view[swapped] = special.blank, rng.choice(self._common, len(swapped))
        return view
