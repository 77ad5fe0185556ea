"""Selective attention over a bag's sentences (Lin et al., 2016)."""

import torch
from torch import Tensor, nn

from factloom.relations.models.rival import ABSENT, Aggregation, Rival


class Att(Rival):
    def aggregation(self, width: int) -> Aggregation:
        return Attention(width, len(self.labels))


class Attention(Aggregation):
    """Each relation's query is its row of the classifier, scaled by one shared diagonal."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__(width, labels)
        self.diagonal = nn.Parameter(torch.ones(width))

    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        affinity = (self.classifier.weight * self.diagonal) @ vectors.mT
        return affinity.masked_fill((languages == ABSENT)[:, None], -torch.inf).softmax(dim=-1)
