"""CPU kernels for a batch laid end to end in one row, so that no filler is computed."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from factloom.learning.batching import Example

PACKED_ATTENTION = "factloom_packed"
# Encoders whose attention is plain and whose positions are absolute. Others take padded batches.
PACKABLE = frozenset({"bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"})
_WINDOWS = 2**18


class Run(NamedTuple):
    """Neighbouring examples of one shape, which attend as one batch."""

    examples: int
    length: int
    visible: int


def runs_of(examples: Sequence[Example]) -> list[Run]:
    shapes = groupby((len(example), example.visible) for example in examples)
    return [Run(len(list(members)), *shape) for shape, members in shapes]


@cache
def _masks(rate: float, bits: int, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(2**bits + _WINDOWS, generator=torch.Generator().manual_seed(bits))
    return draws.ge_(rate).div_(1 - rate).to(dtype)


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout by a random window on one long mask. Drawing each anew costs a third of a step."""
    start, size = int(torch.randint(_WINDOWS, ())), values.numel()
    mask = _masks(rate, size.bit_length(), values.dtype)[start : start + size]
    return values * mask.view(values.shape)


class QuickDropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        if self.training and 0 < self.p < 1 and values.is_cpu:
            return drop(values, self.p)
        return super().forward(values)


def _attend(query: Tensor, key: Tensor, value: Tensor, scaling: float, dropout: float) -> Tensor:
    if not dropout:
        return functional.scaled_dot_product_attention(query, key, value, scale=scaling)
    return drop(((query * scaling) @ key.mT).softmax(dim=-1), dropout) @ value


def packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    runs: list[Run],
    scaling: float,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    # query, key, value: (1, heads, all tokens, head width)
    sizes = [run.examples * run.length for run in runs]
    pieces = (part.squeeze(0).transpose(0, 1).split(sizes) for part in (query, key, value))
    outputs = []
    for run, *parts in zip(runs, *pieces, strict=True):
        # each: (examples, heads, length, head width)
        q, k, v = (part.unflatten(0, (run.examples, run.length)).transpose(1, 2) for part in parts)
        mixed = _attend(q, k[:, :, : run.visible], v[:, :, : run.visible], scaling, dropout)
        outputs.append(mixed.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs).unsqueeze(0), None  # (1, all tokens, heads, head width)


def use_packing(transformer: Any) -> None:
    from transformers import AttentionInterface

    AttentionInterface.register(PACKED_ATTENTION, packed_attention)
    transformer.set_attn_implementation(PACKED_ATTENTION)
    for parent in list(transformer.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, QuickDropout(child.p).train(child.training))
