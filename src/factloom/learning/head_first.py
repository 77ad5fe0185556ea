"""Fitting a new head to the frozen encoder, before both are trained (Kumar et al., 2022).

A random head's first gradients undo what the encoder knows, and few examples cannot restore it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from factloom.console import progress
from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network

_TOKENS = 2**17  # whose outputs are held in memory
_BATCH, _PASSES = 16, 10


def fit_head(network: Network, plan: TrainingPlan, rate: float, rng: np.random.Generator) -> None:
    examples, tokens = [], 0
    for index in rng.permutation(plan.draw(rng)):
        examples.append(plan.example(index, rng))
        if (tokens := tokens + len(examples[-1])) > _TOKENS:
            break
    examples.sort(key=len)
    batches = [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(_PASSES)])
    optimiser = torch.optim.AdamW(network.head.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(order))
    encoder = network.encoder
    network.add_module("encoder", _Remembered(encoder))
    network.eval().head.train()
    for batch in progress([batches[n] for n in order], "fitting the head", "steps", leave=False):
        logits = network(batch)
        targets = torch.from_numpy(np.array([example.target for example in batch]))
        (plan.loss(logits, targets.to(logits.device)) / _BATCH).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    network.encoder = encoder


class _Remembered(nn.Module):
    """An encoder that reads each batch once."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.transformer = encoder, encoder.transformer
        self.outputs: dict[bytes, Tensor] = {}

    @torch.no_grad()
    def forward(self, examples: Sequence[Example]) -> Tensor:
        if (key := b"".join(example.ids.tobytes() for example in examples)) not in self.outputs:
            self.outputs[key] = self.encoder(examples)
        return self.outputs[key]
