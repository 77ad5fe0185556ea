"""Prediction in int8 on an x86 CPU, through the oneDNN kernels that torch ships.

A few input channels of each layer are tens of times larger than the rest, and would leave the rest
only a few levels. They stay in fp32, as in LLM.int8 (Dettmers et al. 2022).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# Which channels are large hardly depends on the text, so a fixed row of tokens reveals them.
PROBE = np.r_[0, 4:214:7, 2]

_OUTLIERS = 16
_USUAL_TOKENS = 512  # in one call, for which oneDNN lays the weights out
# A float32 of this size has a last place of 1. Adding it rounds a number, and leaves that number
# plus 128 in the lowest byte.
_ROUNDER = 1.5 * 2**23 + 128


class Int8Linear(nn.Module):
    """Each token has a scale of its own, so that its output does not depend on its batch mates."""

    def __init__(self, linear: nn.Linear, outliers: Tensor) -> None:
        super().__init__()
        weight = linear.weight.detach()  # (outputs, inputs)
        self.outliers, self.outlier_weight = outliers, weight[:, outliers].T.contiguous()
        self.ordinary = torch.ones(linear.in_features).index_fill_(0, outliers, 0)
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        weight = weight * self.ordinary
        # Without VNNI, oneDNN adds the products of two neighbouring inputs in 16 bits. They cannot
        # overflow while the sum of the two weights also fits a byte.
        neighbours = weight[:, :-1:2] + weight[:, 1::2]
        self.scales = torch.maximum(_largest(weight), _largest(neighbours)).flatten() / 127
        codes = weight.div_(self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(codes, [_USUAL_TOKENS, linear.in_features])
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        rows = values.reshape(-1, values.shape[-1])  # (tokens, inputs)
        ordinary = rows * self.ordinary
        step = _largest(ordinary).div_(127)
        ordinary.mul_(step.reciprocal()).add_(_ROUNDER)
        codes = ordinary.view(torch.int32).to(torch.int8).view(torch.uint8)
        weights = (self.packed, self.scales, self.zeros, None)
        products = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 128, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self.bias, products, step, out=products)
        products.addmm_(rows.index_select(1, self.outliers), self.outlier_weight)
        return products.unflatten(0, values.shape[:-1])


def _largest(rows: Tensor) -> Tensor:
    """(rows, 1): each row's largest magnitude. This is quicker than `abs` and then `amax`."""
    return torch.maximum(rows.amax(1, True), rows.amin(1, True).neg_()).clamp_(min=1e-12)


@torch.no_grad()
def quantise(transformer: nn.Module, read_probe: Callable[[], Any]) -> None:
    """Replace the linear layers. `read_probe` runs the transformer on the tokens of PROBE."""
    outliers: dict[nn.Module, Tensor] = {}

    def watch(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        sizes = inputs[0].flatten(0, -2).abs().amax(0)
        outliers[linear] = sizes.topk(min(_OUTLIERS, len(sizes) // 8)).indices

    linears = [module for module in transformer.modules() if type(module) is nn.Linear]
    hooks = [linear.register_forward_pre_hook(watch) for linear in linears]
    read_probe()
    for hook in hooks:
        hook.remove()
    for parent in list(transformer.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and child in outliers:
                setattr(parent, name, Int8Linear(child, outliers[child]))
