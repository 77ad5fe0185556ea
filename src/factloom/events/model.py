"""ESCI's head: a BiLSTM over the pair, flattened into a two-way classifier."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factloom.events.pairs import Pair
from factloom.settings.events import UPOS

UNITS = 32  # a direction
SUMMARY_WIDTH = 200


class EsciHead(nn.Module):
    def __init__(self, width: int, max_length: int, pos: bool = False, features: int = 0) -> None:
        super().__init__()
        self.pos, self.features = pos, features
        width += len(UPOS) * pos
        self.forwards = nn.LSTM(width, UNITS, batch_first=True)
        self.backwards = nn.LSTM(width, UNITS, batch_first=True)
        self.dropout = nn.Dropout(0.3)
        self.summary = nn.Linear(max_length * 2 * UNITS, SUMMARY_WIDTH)
        self.classifier = nn.Linear(SUMMARY_WIDTH + features, 2)

    def forward(self, hidden: Tensor, pairs: Sequence[Pair]) -> Tensor:
        if self.pos:
            tags = np.full(hidden.shape[:2], -1)
            for row, pair in enumerate(pairs):
                tags[row, : len(pair)] = pair.tags
            one_hot = torch.from_numpy(tags[..., None] == np.arange(len(UPOS)))
            hidden = torch.cat([hidden, one_hot.to(hidden)], dim=-1)
        lengths = torch.tensor([len(pair) for pair in pairs], device=hidden.device)
        flat = self.dropout(self.read(hidden, lengths).flatten(1))  # (pairs, length * 2 * UNITS)
        # Outputs past a pair's end are zero, so the rest of the weights would add nothing.
        summary = functional.linear(
            flat, self.summary.weight[:, : flat.shape[1]], self.summary.bias
        )
        if self.features:
            features = torch.from_numpy(np.array([pair.features for pair in pairs]))
            summary = torch.cat([summary, features.to(summary)], dim=-1)
        return self.classifier(summary)  # (pairs, 2); the paper has no activation in between

    def read(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        """What a packed BiLSTM gives, from two padded LSTMs, which a CPU runs much faster."""
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        filled = steps < lengths[:, None]  # (pairs, length)
        mirror = torch.where(filled, lengths[:, None] - 1 - steps, steps)

        def mirrored(values: Tensor) -> Tensor:
            return values.take_along_dim(mirror.unsqueeze(-1), dim=1)

        ahead, _ = self.forwards(hidden)
        behind, _ = self.backwards(mirrored(hidden))
        return torch.cat([ahead, mirrored(behind)], dim=-1) * filled.unsqueeze(-1)
