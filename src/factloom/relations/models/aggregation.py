"""The rivals that differ only in how they weigh a bag's sentences: Att, Avg, One and MNRE."""

import torch
from torch import Tensor, nn

from factloom.relations.models.rival import ABSENT, Aggregation, Rival


class Att(Rival):
    """Selective attention over a bag's sentences (Lin et al., 2016)."""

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


class Avg(Rival):
    """The mean of a bag's sentences."""

    def aggregation(self, width: int) -> Aggregation:
        return Average(width, len(self.labels))


class Average(Aggregation):
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        present = languages != ABSENT
        even = present / present.sum(dim=-1, keepdim=True)
        return even[:, None].expand(-1, self.classifier.out_features, -1)


class One(Rival):
    """For each relation, the sentence of a bag that scores it highest."""

    def aggregation(self, width: int) -> Aggregation:
        return Best(width, len(self.labels))


class Best(Aggregation):
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        logits = self.classifier(vectors).mT.masked_fill((languages == ABSENT)[:, None], -torch.inf)
        return torch.zeros_like(logits).scatter(-1, logits.argmax(dim=-1, keepdim=True), 1)


class Mnre(Rival):
    """MNRE: attention within and across languages (Lin et al., 2017)."""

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
