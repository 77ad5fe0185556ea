"""What PARE's rivals share: each encodes a bag's sentences one by one, and weighs them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from factloom.learning.batching import Example, by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network
from factloom.learning.trainer import fit_head
from factloom.relations.bags import Bags
from factloom.relations.evidence import Attended, without_na
from factloom.relations.models.bag_model import BagModel, start_at_priors
from factloom.relations.passages import marker_places

ABSENT = -1  # the language of the filler that squares a batch of bags

_HEAD_FIRST_RATE = 1e-3  # at PARE's, a head of two layers overfits
_MOST_SENTENCES = 64  # of a bag, that a rival predicts from
_CPU_TOKENS, _GPU_TOKENS = 512, 8192  # in one padded rectangle of sentences


@dataclass(frozen=True, kw_only=True)
class SentenceBag(Example):
    bounds: np.ndarray  # where each sentence starts, and where the last ends
    languages: np.ndarray  # of each sentence, as a place in the model's list
    noised: np.ndarray | None = None  # CIL's second view of `ids`

    def sentences(self, noised: bool = False) -> list[Example]:
        ids = self.noised if noised and self.noised is not None else self.ids
        return [
            Example(ids[a:b], self.positions[a:b], self.segments[a:b], b - a)
            for a, b in pairwise(self.bounds.tolist())
        ]


class SentenceNetwork(Network):
    """In training, a last column of the outputs may hold each bag's further loss."""

    cpu_tokens = _CPU_TOKENS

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
        for group in by_token_budget(sentences, self.cpu_tokens if on_cpu else _GPU_TOKENS):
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
        return pad_sequence(grouped, True), pad_sequence(languages, True, ABSENT)

    def further_loss(
        self, bags: Sequence[SentenceBag], vectors: Tensor, outputs: list[Tensor]
    ) -> Tensor | None:
        return None

    def word_loss(self, states: Tensor, words: np.ndarray, among: np.ndarray) -> Tensor:
        """The loss of guessing each word. `among` stands in for the far larger vocabulary."""
        candidates = np.unique(among)
        table = self.encoder.transformer.get_input_embeddings()
        logits = states @ table(torch.as_tensor(candidates, device=states.device).long()).T
        truth = torch.as_tensor(np.searchsorted(candidates, words), device=states.device)
        return functional.cross_entropy(logits.float(), truth, reduction="none")


class Aggregation(nn.Module, ABC):
    """The classifier is linear, so a bag's logits are a weighting of its sentences' own."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, labels)

    def forward(self, vectors: Tensor, languages: Tensor) -> Tensor:
        # vectors: (bags, sentences, width); languages: (bags, sentences)
        return (self.weights(vectors, languages) * self.classifier(vectors).mT).sum(dim=-1)

    @abstractmethod
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        """(bags, labels, sentences), summing to 1 over a bag's sentences."""


class EntityPooling(nn.Module):
    """The mean over each entity with its markers, both joined and passed through a layer."""

    def __init__(self, width: int, markers: list[int]) -> None:
        super().__init__()
        self.markers, self.width = markers, 2 * width
        self.linear = nn.Linear(self.width, self.width)
        self.dropout = nn.Dropout(0.1)

    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        spans = marker_spans(sentences, self.markers, hidden)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        inside = (spans[..., :1] <= steps) & (steps <= spans[..., 1:])  # (sentences, 2, length)
        means = (inside / inside.sum(dim=-1, keepdim=True)) @ hidden
        return self.dropout(self.linear(means.flatten(1)))


def marker_spans(sentences: Sequence[Example], markers: list[int], hidden: Tensor) -> Tensor:
    """(sentences, 2, 2): for the head and the tail, the places of the two markers."""
    places = np.array([marker_places(sentence.ids, markers) for sentence in sentences])
    return torch.as_tensor(places, device=hidden.device).unflatten(1, (2, 2))


def bag_means(losses: Tensor, sizes: Sequence[int]) -> Tensor:
    return torch.stack([part.sum() / max(len(part), 1) for part in losses.split(list(sizes))])


class Rival(BagModel):
    network: SentenceNetwork
    reads_in_order = False
    fits_head_first = True  # unless the head is all the network that there is

    @abstractmethod
    def aggregation(self, width: int) -> Aggregation:
        """From the vectors of a bag's sentences to its logits."""

    def pooling(self, width: int) -> Any:
        """From the encoder's outputs for a sentence to one vector, of the module's `width`."""
        return EntityPooling(width, self.vocabulary.special.markers)

    def framed(self, sentence: np.ndarray) -> np.ndarray:
        special = self.vocabulary.special
        return np.concatenate([[special.start], sentence, [special.separator]])

    def head(self, width: int) -> nn.ModuleDict:
        pooling = self.pooling(width)
        return nn.ModuleDict({"pooling": pooling, "aggregation": self.aggregation(pooling.width)})

    def build(self, encoder: Encoder) -> Network:
        return SentenceNetwork(encoder, self.head(encoder.width))

    def readings(self, bags: Bags, order: np.ndarray) -> list[np.ndarray]:
        return [order[:_MOST_SENTENCES]]

    def training_rows(self, bags: Bags, order: np.ndarray) -> np.ndarray:
        return super().training_rows(bags, order)[: self.settings.bag_size]

    def example(
        self, bags: Bags, rows: np.ndarray, hide_names: bool, target: np.ndarray | None = None
    ) -> SentenceBag:
        inputs = [self.framed(sentence) for sentence in self.shown(bags, rows, hide_names)]
        ids, bounds = np.concatenate(inputs), np.cumsum([0, *map(len, inputs)])
        positions = np.concatenate([np.arange(len(each)) for each in inputs])
        # By name, so that the numbers do not depend on the order of the file.
        _, spoken = np.unique([bags.languages[n] for n in bags.spoken[rows]], return_inverse=True)
        return SentenceBag(
            ids, positions, np.zeros_like(ids), len(ids), target, bounds=bounds, languages=spoken
        )

    def prime(self, plan: TrainingPlan, bags: Bags, rng: np.random.Generator) -> None:
        start_at_priors(self.network.head.aggregation.classifier, self.labels, bags, plan.draw(rng))
        if self.fits_head_first:
            fit_head(self.network, plan, _HEAD_FIRST_RATE, rng)

    def attend(self, bags: Bags, rows: np.ndarray) -> Attended:
        network, example = (
            self.network.eval(),
            self.example(bags, rows, self.settings.mask_names == 1),
        )
        grouped = network.by_bag(network.read(example.sentences())[0], [example])
        aggregation = network.head.aggregation
        return Attended(
            without_na(aggregation(*grouped)), rows, without_na(aggregation.weights(*grouped))
        )
