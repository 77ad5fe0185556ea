"""For each relation, the sentence of a bag that scores it highest."""

import torch
from torch import Tensor

from factloom.relations.models.rival import ABSENT, Aggregation, Rival


class One(Rival):
    def aggregation(self, width: int) -> Aggregation:
        return Best(width, len(self.labels))


class Best(Aggregation):
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        logits = self.classifier(vectors).mT.masked_fill((languages == ABSENT)[:, None], -torch.inf)
        return torch.zeros_like(logits).scatter(-1, logits.argmax(dim=-1, keepdim=True), 1)
