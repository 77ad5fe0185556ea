"""Training only the embedding rows that the training data uses.

The table is four fifths of a small multilingual encoder, and a row that is never looked up gets no
gradient. Leaving such rows out of the optimiser changes nothing but their weight decay.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class SeenRows(nn.Module):
    slots: Tensor

    def __init__(self, table: nn.Embedding, ids: Tensor) -> None:
        super().__init__()
        self.table = table.requires_grad_(False)
        self.rows = nn.Parameter(table.weight[ids].clone())
        slots = torch.full((table.num_embeddings,), -1, device=ids.device)
        slots[ids] = torch.arange(len(ids), device=ids.device)
        self.register_buffer("slots", slots, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        slots = self.slots[ids]
        trained = functional.embedding(slots.clamp(min=0), self.rows)
        return torch.where((slots >= 0).unsqueeze(-1), trained, self.table(ids))

    def merged(self) -> nn.Embedding:
        self.table.weight.data[self.slots >= 0] = self.rows.data
        return self.table.requires_grad_(True)


@contextmanager
def training_seen_rows(transformer: Any, token_ids: np.ndarray) -> Iterator[None]:
    table = transformer.get_input_embeddings()
    # A subclass may scale what it looks up.
    if type(table) is not nn.Embedding or not table.weight.requires_grad:
        yield
        return
    seen = np.zeros(table.num_embeddings, dtype=bool)
    seen[token_ids] = True
    if table.padding_idx is not None:  # torch never trains this row
        seen[table.padding_idx] = False
    rows = SeenRows(table, torch.from_numpy(np.flatnonzero(seen)).to(table.weight.device))
    transformer.set_input_embeddings(rows)
    try:
        yield
    finally:
        transformer.set_input_embeddings(rows.merged())
