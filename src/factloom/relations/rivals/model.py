"""The rivals' networks. In training, CIL and DISTRE add a last column: each bag's further loss."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from factloom.learning.batching import Example, by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network
from factloom.learning.vocabulary import SpecialIds
from factloom.relations.rivals import aggregation, pooling
from factloom.relations.rivals.sentences import SentenceBag
from factloom.settings.relations import Architecture

_TEMPERATURE = 0.05
_CONTRAST_WEIGHT, _MASKED_WORD_WEIGHT, _NEXT_WORD_WEIGHT = 0.1, 0.1, 0.5
_CPU_TOKENS, _GPU_TOKENS = 512, 8192  # in one padded rectangle of sentences


class SentenceNetwork(Network):
    def forward(self, examples: Sequence[Any]) -> Tensor:
        vectors, outputs = self.read([s for bag in examples for s in bag.sentences()])
        with torch.autocast(vectors.device.type, enabled=False):
            logits = self.head.aggregation(*self.by_bag(vectors, examples))
        further = self.further_loss(examples, vectors, outputs) if self.training else None
        return logits if further is None else torch.cat([logits, further[:, None]], dim=1)

    def read(self, sentences: Sequence[Example]) -> tuple[Tensor, list[Tensor]]:
        """Each sentence's vector, and the encoder's outputs for its tokens."""
        vectors: dict[int, Tensor] = {}
        outputs: dict[int, Tensor] = {}
        on_cpu = self.encoder.transformer.device.type == "cpu"
        for group in by_token_budget(sentences, _CPU_TOKENS if on_cpu else _GPU_TOKENS):
            chosen = [sentences[n] for n in group]
            hidden = self.encoder(chosen)
            with torch.autocast(hidden.device.type, enabled=False):
                vectors |= dict(zip(group, self.head.pooling(hidden, chosen), strict=True))
            outputs |= dict(zip(group, hidden, strict=True))
        stacked = torch.stack([vectors[n] for n in range(len(sentences))])
        return stacked, [outputs[n][: len(sentence)] for n, sentence in enumerate(sentences)]

    def by_bag(self, vectors: Tensor, bags: Sequence[SentenceBag]) -> tuple[Tensor, Tensor]:
        """The vectors as (bags, sentences, width), and their languages as (bags, sentences)."""
        languages = [torch.as_tensor(bag.languages, device=vectors.device) for bag in bags]
        grouped = list(vectors.split([len(each) for each in languages]))
        return pad_sequence(grouped, True), pad_sequence(languages, True, aggregation.ABSENT)

    def further_loss(
        self, bags: Sequence[SentenceBag], vectors: Tensor, outputs: list[Tensor]
    ) -> Tensor | None:
        return None

    def _word_loss(self, states: Tensor, words: np.ndarray, among: np.ndarray) -> Tensor:
        """The loss of guessing each word. `among` stands in for the far larger vocabulary."""
        candidates = np.unique(among)
        table = self.encoder.transformer.get_input_embeddings()
        logits = states @ table(torch.as_tensor(candidates, device=states.device).long()).T
        truth = torch.as_tensor(np.searchsorted(candidates, words), device=states.device)
        return functional.cross_entropy(logits.float(), truth, reduction="none")


def _means(losses: Tensor, sizes: Sequence[int]) -> Tensor:
    return torch.stack([part.sum() / max(len(part), 1) for part in losses.split(list(sizes))])


class Cil(SentenceNetwork):
    blank: int

    def further_loss(self, bags: Sequence[Any], vectors: Tensor, outputs: list[Tensor]) -> Tensor:
        views, states = self.read([s for bag in bags for s in bag.sentences(noised=True)])
        ids = np.concatenate([bag.ids for bag in bags])
        masks = [(bag.noised == self.blank) & (bag.ids != self.blank) for bag in bags]
        masked = np.concatenate(masks)
        guesses = self.head.guesser(torch.cat(states)[torch.from_numpy(masked)])
        guessing = _means(self._word_loss(guesses, ids[masked], ids), [m.sum() for m in masks])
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
        return _means(-(logits / _TEMPERATURE).log_softmax(dim=-1)[:, 0], sizes)


class Distre(SentenceNetwork):
    def further_loss(self, bags: Sequence[Any], vectors: Tensor, outputs: list[Tensor]) -> Tensor:
        words = np.concatenate([s.ids[1:] for bag in bags for s in bag.sentences()])
        losses = self._word_loss(torch.cat([each[:-1] for each in outputs]), words, words)
        return _NEXT_WORD_WEIGHT * _means(losses, [len(bag) - len(bag.languages) for bag in bags])


def rival(
    architecture: Architecture, encoder: Encoder, special: SpecialIds, labels: int, languages: int
) -> SentenceNetwork:
    width, pool = encoder.width, nn.Module()
    if architecture == "pcnn":
        pool = pooling.Piecewise(width, special.markers)
    elif architecture == "distre":
        pool = pooling.LastToken(width)
    else:
        pool = pooling.EntityPooling(width, special.markers)
    others: dict[str, Callable[..., nn.Module]] = {
        "avg": aggregation.Average,
        "one": aggregation.One,
        "mnre": lambda *sizes: aggregation.CrossLingual(sizes[0], sizes[1], languages),
    }
    combine = others.get(architecture, aggregation.Attention)(pool.width, labels)
    head = nn.ModuleDict({"pooling": pool, "aggregation": combine})
    if architecture == "cil":
        head["guesser"] = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        network = Cil(encoder, head)
        network.blank = special.blank
        return network
    return Distre(encoder, head) if architecture == "distre" else SentenceNetwork(encoder, head)
