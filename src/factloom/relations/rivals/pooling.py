"""From the encoder's outputs for a sentence to one vector."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from factloom.learning.batching import Example
from factloom.relations.passages import marker_places

_FILTERS, _POSITION_WIDTH, _FARTHEST = 230, 5, 60  # PCNN's


def _spans(sentences: Sequence[Example], markers: list[int], hidden: Tensor) -> Tensor:
    """(sentences, 2, 2): for the head and the tail, the places of the two markers."""
    places = np.array([marker_places(sentence.ids, markers) for sentence in sentences])
    return torch.as_tensor(places, device=hidden.device).unflatten(1, (2, 2))


class EntityPooling(nn.Module):
    """The mean over each entity with its markers, both joined and passed through a layer."""

    def __init__(self, width: int, markers: list[int]) -> None:
        super().__init__()
        self.markers, self.width = markers, 2 * width
        self.linear = nn.Linear(self.width, self.width)
        self.dropout = nn.Dropout(0.1)

    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        spans = _spans(sentences, self.markers, hidden)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        inside = (spans[..., :1] <= steps) & (steps <= spans[..., 1:])  # (sentences, 2, length)
        means = (inside / inside.sum(dim=-1, keepdim=True)) @ hidden
        return self.dropout(self.linear(means.flatten(1)))


class LastToken(nn.Module):
    """The only output of a left-to-right model that has read the whole sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.norm = nn.LayerNorm(width)  # a few of GPT-2's dimensions are a hundred times the rest
        self.dropout = nn.Dropout(0.2)

    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        last = hidden[range(len(sentences)), [len(sentence) - 1 for sentence in sentences]]
        return self.dropout(self.norm(last))


class Piecewise(nn.Module):
    """PCNN: a convolution, and its maximum before, between and after the two entities."""

    def __init__(self, width: int, markers: list[int]) -> None:
        super().__init__()
        self.markers, self.width = markers, 3 * _FILTERS
        self.distances = nn.ModuleList(
            nn.Embedding(2 * _FARTHEST + 1, _POSITION_WIDTH) for _ in range(2)
        )
        self.convolution = nn.Conv1d(width + 2 * _POSITION_WIDTH, _FILTERS, 3, padding=1)
        self.dropout = nn.Dropout(0.5)

    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        starts = _spans(sentences, self.markers, hidden)[..., :1]  # (sentences, 2, 1)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        filled = steps < torch.tensor([len(s) for s in sentences], device=hidden.device)[:, None]
        distances = (steps - starts).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        places = [table(distances[:, role]) for role, table in enumerate(self.distances)]
        inputs = torch.cat([hidden, *places], dim=-1) * filled.unsqueeze(-1)
        features = self.convolution(inputs.mT)  # (sentences, filters, length)
        piece = torch.where(filled, (steps > starts).sum(dim=1), -1)[:, None]
        pooled = [features.masked_fill(piece != n, -torch.inf).amax(dim=-1) for n in range(3)]
        return self.dropout(torch.cat(pooled, dim=-1).tanh())
