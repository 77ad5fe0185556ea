"""From the vectors of a bag's sentences to its logits.

The classifier is linear, so every aggregation is a weighting of the sentences' own logits.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

ABSENT = -1  # the language of the filler that squares a batch of bags


class Aggregation(nn.Module, ABC):
    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, labels)

    def forward(self, vectors: Tensor, languages: Tensor) -> Tensor:
        # vectors: (bags, sentences, width); languages: (bags, sentences)
        return (self.weights(vectors, languages) * self.classifier(vectors).mT).sum(dim=-1)

    @abstractmethod
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        """(bags, labels, sentences), summing to 1 over a bag's sentences."""


class Average(Aggregation):
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        present = languages != ABSENT
        shares = present / present.sum(dim=-1, keepdim=True)
        return shares[:, None].expand(-1, self.classifier.out_features, -1)


class One(Aggregation):
    """For each relation, the sentence that scores it highest."""

    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        logits = self.classifier(vectors).mT.masked_fill((languages == ABSENT)[:, None], -torch.inf)
        return torch.zeros_like(logits).scatter(-1, logits.argmax(dim=-1, keepdim=True), 1)


class Attention(Aggregation):
    """Each relation's query is its row of the classifier, scaled by one shared diagonal."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__(width, labels)
        self.diagonal = nn.Parameter(torch.ones(width))

    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        affinity = (self.classifier.weight * self.diagonal) @ vectors.mT
        return affinity.masked_fill((languages == ABSENT)[:, None], -torch.inf).softmax(dim=-1)


class CrossLingual(Aggregation):
    """MNRE: each language's query attends within each language's sentences. All count alike."""

    def __init__(self, width: int, labels: int, languages: int) -> None:
        super().__init__(width, labels)
        self.queries = nn.Parameter(torch.randn(languages, labels, width) / width)

    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        affinity = torch.einsum("qrw,bsw->bqrs", self.queries, vectors)
        total = torch.zeros_like(affinity)
        for language in languages[languages != ABSENT].unique():
            spoken = (languages == language)[:, None, None]
            within = affinity.masked_fill(~spoken, torch.finfo(affinity.dtype).min).softmax(dim=-1)
            total = total + within * spoken
        return total.mean(dim=1) / total[:, 0].sum(dim=-1, keepdim=True).detach()
