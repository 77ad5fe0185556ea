"""A model folder that names its stock encoder, and holds only what training changed."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from factloom.errors import InputError
from factloom.files import replacing_folder
from factloom.learning import saved
from factloom.learning.batching import save_array
from factloom.learning.encoder import Encoder
from factloom.learning.restoring import as_rows, restore_encoder
from factloom.learning.runtime import choose_runtime

_BUDGET = 22_000_000  # bytes for the changes, which leaves room for a head within 30 MB
# The step, in standard deviations, at which so few bits round a Gaussian best (Max 1960).
_STEPS = {4: 0.335, 2: 0.996}


def write_compact(full: Path, out: Path, encoder: str, revision: str | None) -> None:
    """`encoder`, at `revision`, is the one that the model's training started from.

    Its changes are rounded to 8, 4 or 2 bits, the most that fit the budget, and the head to
    float16. A document model then predicts in int8 where it can. So measure the compact model
    and not the full one. It does not remember what it
    trained on, which can take more room than the weights.
    """
    card = saved.read_card(full)
    if "stock" in card and "trained" not in card["stock"]:
        raise InputError(f"the model at {full} is compact already.")
    saved.check_replaceable(out)
    cpu = torch.device("cpu")
    transformer = restore_encoder(full, choose_runtime("cpu").for_training()).transformer
    stock = Encoder.load(encoder, cpu, revision).transformer.state_dict()
    changes = _changes(transformer.state_dict(), stock)
    # The time of an epoch is no part of a model, and would differ between two equal ones.
    left_out = [saved.ENCODER, saved.FROZEN_ENCODER, saved.TOKENIZER, saved.TIMING]
    left_out += [saved.STOCK_ENCODER, saved.CHANGES, saved.TRAINED, saved.KNOWLEDGE]
    with replacing_folder(out) as folder:
        shutil.copytree(full, folder, ignore=lambda *_: left_out, dirs_exist_ok=True)
        if changes:
            save_file(changes, folder / saved.CHANGES)
        if (head := folder / saved.HEAD).exists():
            save_file({name: _halved(weight) for name, weight in load_file(head).items()}, head)
        for weights in folder.glob("*.safetensors"):
            shutil.copymode(folder / saved.CARD, weights)
        save_array(folder / saved.TRAINED_ON, np.load(full / saved.TRAINED_ON)[:0])
        if "start_from" in card["settings"]:  # a folder of the machine that trained it
            card["settings"]["start_from"] = None
        named: dict[str, Any] = {"encoder": encoder, "revision": revision, "changed": bool(changes)}
        named["layers"] = transformer.config.num_hidden_layers
        # A document model reads whole articles, where int8 pays most.
        card["int8"] = card["settings"].get("architecture") == "document"
        saved.write_card(folder, card | {"format_version": saved.FORMAT_VERSION, "stock": named})


def _halved(weight: Tensor) -> Tensor:
    return weight.half() if weight.is_floating_point() else weight


def _changes(trained: dict[str, Tensor], stock: dict[str, Tensor]) -> dict[str, Tensor]:
    """The rows that changed, each with its own scale. New rows count as changed from zero."""
    changed = {}
    for name, weight in trained.items():
        change = as_rows(weight).clone()
        change[: len(as_rows(stock[name]))] -= as_rows(stock[name])
        if len(rows := change.any(dim=1).nonzero().flatten()):
            changed[name] = rows.int(), change[rows]
    size = sum(change.numel() for _, change in changed.values())
    bits = next((bits for bits in (8, 4) if size * bits / 8 <= _BUDGET), 2)
    stored: dict[str, Tensor] = {}
    for name, (rows, change) in changed.items():
        is_layer = trained[name].ndim > 1 and "embeddings" not in name
        is_packed = bits < 8 and is_layer and change.shape[1] % 4 == 0
        scales, codes = _packed(change, bits) if is_packed else _in_bytes(change)
        stored |= {f"{name}/rows": rows, f"{name}/scales": scales, f"{name}/codes": codes}
    return stored


def _in_bytes(change: Tensor) -> tuple[Tensor, Tensor]:
    scales = change.abs().amax(dim=1, keepdim=True) / 127
    return scales, (change / scales).round().to(torch.int8)


def _packed(change: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """Several codes to a byte. The scales leave only an error at right angles to the change."""
    step = _STEPS[bits] * change.square().mean(dim=1, keepdim=True).sqrt()
    codes = (change / step + 2 ** (bits - 1)).floor().clamp(0, 2**bits - 1)
    levels = codes - (2**bits - 1) / 2
    scales = change.square().sum(dim=1, keepdim=True) / (levels * change).sum(dim=1, keepdim=True)
    shifted = codes.int().unflatten(1, (-1, 8 // bits)) << torch.arange(0, 8, bits)
    return scales, shifted.sum(-1).to(torch.uint8)
