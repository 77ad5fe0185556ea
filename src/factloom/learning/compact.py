"""A model folder that names its stock encoder, and holds only what training changed."""

import shutil
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from factloom.errors import InputError
from factloom.files import replacing_folder
from factloom.learning import saved
from factloom.learning.encoder import Encoder
from factloom.learning.ragged import save_array


def write_compact(full: Path, out: Path, encoder: str, revision: str | None) -> None:
    """`encoder`, at `revision`, is the one that the model's training started from.

    Its changes become int8 and the head float16, so measure the compact model and not the full one.
    It does not remember what it trained on, which can take more room than the weights.
    """
    card = saved.read_card(full)
    if "stock" in card:
        raise InputError(f"the model at {full} is compact already.")
    saved.check_replaceable(out)
    cpu = torch.device("cpu")
    trained = Encoder.load(full / saved.ENCODER, cpu).transformer.state_dict()
    stock = Encoder.load(encoder, cpu, revision).transformer.state_dict()
    changes: dict[str, Tensor] = {}
    for name, weight in trained.items():
        changes |= _quantised(name, weight, stock[name])
    # The time of an epoch is no part of a model, and would differ between two equal ones.
    left_out = [saved.ENCODER, saved.FROZEN_ENCODER, saved.TOKENIZER, saved.TIMING]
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
        named = {"encoder": encoder, "revision": revision, "changed": bool(changes)}
        saved.write_card(folder, card | {"format_version": saved.FORMAT_VERSION, "stock": named})


def _halved(weight: Tensor) -> Tensor:
    return weight.half() if weight.is_floating_point() else weight


def _rows(weight: Tensor) -> Tensor:
    return weight.view(len(weight) if weight.ndim > 1 else 1, -1)


def _quantised(name: str, trained: Tensor, stock: Tensor) -> dict[str, Tensor]:
    """The rows that changed, each with its own scale. New rows count as changed from zero."""
    change = _rows(trained).clone()
    change[: len(_rows(stock))] -= _rows(stock)
    rows = change.any(dim=1).nonzero().flatten()
    if not len(rows):
        return {}
    scales = change[rows].abs().amax(dim=1, keepdim=True) / 127
    codes = (change[rows] / scales).round().to(torch.int8)
    return {f"{name}/rows": rows.int(), f"{name}/scales": scales, f"{name}/codes": codes}


@torch.no_grad()
def apply_changes(encoder: Encoder, path: Path) -> None:
    transformer = encoder.transformer
    stored = load_file(path, device=str(transformer.device))
    for name in (key.removesuffix("/rows") for key in stored if key.endswith("/rows")):
        rows, size = stored[f"{name}/rows"], len(_rows(transformer.get_parameter(name)))
        if rows[-1] >= size:  # the markers' own embeddings
            encoder.make_room_for([int(rows[-1])])
            transformer.get_parameter(name)[size:] = 0
        change = stored[f"{name}/codes"] * stored[f"{name}/scales"]
        _rows(transformer.get_parameter(name)).index_add_(0, rows, change)
