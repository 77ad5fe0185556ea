"""Prediction in int8 on an x86 CPU, through the oneDNN kernels that torch ships."""

import torch
from torch import Tensor, nn


class Int8Linear(nn.Module):
    """Each token has a scale of its own, so that its output does not depend on its batch mates."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        # Seven bits: without VNNI, oneDNN adds two products in 16 bits, which eight would overflow.
        self.scales = weight.abs().amax(dim=1).clamp(min=1e-12) / 63
        rounded = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()

    def forward(self, values: Tensor) -> Tensor:
        rows = values.reshape(-1, values.shape[-1])
        step = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_(min=1e-12) / 127
        # torch converts to signed bytes five times as fast as to unsigned ones.
        codes = (rows * (1 / step)).round_().to(torch.int8).view(torch.uint8).add_(128)
        weights = (self.packed, self.scales, self.zeros, None)
        products = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 128, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self.bias, products, step, out=products)
        return products.unflatten(0, values.shape[:-1])


def quantise(transformer: nn.Module) -> None:
    for parent in list(transformer.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, Int8Linear(child))
