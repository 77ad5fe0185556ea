"""The mean of a bag's sentences."""

from torch import Tensor

from factloom.relations.models.rival import ABSENT, Aggregation, Rival


class Avg(Rival):
    def aggregation(self, width: int) -> Aggregation:
        return Average(width, len(self.labels))


class Average(Aggregation):
    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        present = languages != ABSENT
        shares = present / present.sum(dim=-1, keepdim=True)
        return shares[:, None].expand(-1, self.classifier.out_features, -1)
