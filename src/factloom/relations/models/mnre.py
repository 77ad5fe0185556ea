"""MNRE: attention within and across languages (Lin et al., 2017)."""

import torch
from torch import Tensor, nn

from factloom.relations.models.rival import ABSENT, Aggregation, Rival


class Mnre(Rival):
    def aggregation(self, width: int) -> Aggregation:
        return CrossLingual(width, len(self.labels), max(len(self.languages), 1))


class CrossLingual(Aggregation):
    """Each language's query attends within each language's sentences. All count alike."""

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
