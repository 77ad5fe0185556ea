"""One optimiser step, over as many forward passes and processes as it takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from factloom.errors import RunError
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.network import Network
from factloom.settings.training import TrainSettings

Loss = Callable[[Tensor, Tensor], Tensor]  # (logits, targets) -> the sum over examples


def learning_rate_factor(step: int, steps: int, settings: TrainSettings) -> float:
    """The share of the peak rate at a step counted from 0: linear up, then linear down."""
    warmup = round(steps * settings.warmup_share)
    if settings.warmup_examples is not None:
        warmup = settings.warmup_examples // settings.batch_size
    return (step + 1) / warmup if step < warmup else (steps - step) / (steps - warmup)


def _adamw(network: Network, settings: TrainSettings) -> torch.optim.AdamW:
    parts = (network.encoder, settings.learning_rate), (network.head, settings.head_learning_rate)
    groups = [
        {
            "params": [p for p in part.parameters() if p.requires_grad and (p.ndim > 1) == decays],
            "peak_lr": rate,
            "weight_decay": settings.weight_decay if decays else 0.0,
        }
        for part, rate in parts
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


class Stepper:
    def __init__(
        self,
        network: Network,
        loss: Loss,
        settings: TrainSettings,
        accelerator: Accelerator,
        batch_tokens: int,
    ) -> None:
        self.network, self.optimiser = accelerator.prepare(network, _adamw(network, settings))
        self._loss = loss
        self._clip_norm = settings.clip_norm
        self._accelerator = accelerator
        self._batch_tokens = batch_tokens

    def accumulate(self, batch: Sequence[Example]) -> float:
        """Add the gradient of the batch's mean loss, and return that loss.

        Every process is given the whole batch and takes its own share.
        """
        accelerator, world = self._accelerator, self._accelerator.num_processes
        mine = sorted(batch, key=len)[accelerator.process_index :: world]
        # Gradients are averaged over processes. One with no share must still join in, at weight 0.
        weight = world / len(batch) if mine else 0.0
        mine = mine or [batch[0]]
        groups = list(by_token_budget(mine, self._batch_tokens))
        total = torch.zeros((), device=accelerator.device)
        self.network.train()
        for group in groups:
            examples = [mine[index] for index in group]
            targets = torch.from_numpy(np.array([example.target for example in examples]))
            with nullcontext() if group is groups[-1] else accelerator.no_sync(self.network):
                loss = self._loss(self.network(examples), targets.to(total.device)) * weight
                accelerator.backward(loss)
            total += loss.detach()
        return float(accelerator.reduce(total, "mean"))

    def step(self, batch: Sequence[Example], rate_factor: float) -> float:
        loss = self.accumulate(batch)
        if not np.isfinite(loss):
            raise RunError("the loss is no longer a number. Lower train.learning_rate.")
        if self._clip_norm is not None:
            self._accelerator.clip_grad_norm_(self.network.parameters(), self._clip_norm)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_lr"] * rate_factor
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss


class SeenRows(nn.Module):
    """An embedding table that trains only the rows that the training data uses.

    The table is four fifths of a small multilingual encoder, and a row that is never looked up
    gets no gradient. Leaving such rows out of the optimiser changes nothing but their weight decay.
    """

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
