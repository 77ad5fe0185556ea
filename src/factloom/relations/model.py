"""PARE's head: one summary of the passage for each relation, and one shared classifier."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from factloom.learning.batching import Example


class PareHead(nn.Module):
    def __init__(self, width: int, labels: int, max_length: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(nn.init.xavier_normal_(torch.empty(labels, width)))
        self.classifier = nn.Linear(width, 1)
        self.max_length = max_length

    def forward(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        # The classifier is linear and attention sums to 1, so classifying each token and then
        # averaging equals classifying each summary, without making the summaries.
        logits = self.attention(hidden, passages) @ self.classifier(hidden)
        return logits.squeeze(-1)  # (bags, labels)

    def attention(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        # hidden: (bags, length, width). Padding stays visible here on purpose: a relation that
        # does not hold attends to it.
        affinity = (hidden @ self.queries.T).mT + self._log_weights(hidden, passages)[:, None]
        return affinity.softmax(dim=-1)  # (bags, labels, length)

    def _log_weights(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        """0 for text, log(pads / slots) for a pad slot, and -inf for what squares the batch."""
        shapes = torch.tensor([(p.visible, len(p)) for p in passages], device=hidden.device)
        text, length = shapes[:, :1], shapes[:, 1:]
        pads_a_slot = (self.max_length - text).clamp(min=1) / (length - text).clamp(min=1)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        weights = torch.where(steps < text, 0.0, pads_a_slot.log())
        return weights.masked_fill(steps >= length, -torch.inf)  # (bags, length)


class NamesHead(PareHead):
    """PARE's logits, plus logits from the mean over every mention of each entity.

    The queries need thousands of bags to find the entities, which the markers tell at once.
    """

    def __init__(self, width: int, labels: int, max_length: int, markers: list[int]) -> None:
        super().__init__(width, labels, max_length)
        self.names = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.Dropout(0.1), nn.Linear(2 * width, labels)
        )
        self.markers = markers

    def forward(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        means = self.shares(passages).to(hidden) @ hidden  # (bags, 2, width)
        return super().forward(hidden, passages) + self.names(means.flatten(1))

    def shares(self, passages: Sequence[Example]) -> Tensor:
        """(bags, 2, length): even weights on the head's tokens and markers, and on the tail's."""
        ids = pad_sequence([torch.as_tensor(passage.ids) for passage in passages], True, -1)
        is_marker = ids[:, None] == torch.tensor(self.markers)[:, None]  # (bags, 4, length)
        opens, closes = is_marker[:, ::2], is_marker[:, 1::2]
        inside = (opens.cumsum(dim=-1) > closes.cumsum(dim=-1)) | closes
        return inside / inside.sum(dim=-1, keepdim=True)


class FirstTokenHead(nn.Linear):
    """The paper's ablation, which reads every relation off [CLS]."""

    def forward(self, hidden: Tensor, _: Sequence[Example] = ()) -> Tensor:
        return super().forward(hidden[:, 0])
