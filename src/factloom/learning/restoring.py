"""Saving a model's encoder as what differs from its stock one, and restoring it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from factloom.errors import InputError
from factloom.learning import hub, saved
from factloom.learning.bare_bert import load_bare
from factloom.learning.encoder import Encoder
from factloom.learning.runtime import Runtime, choose_runtime, explaining_memory
from factloom.learning.vocabulary import Vocabulary


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Explain a file that cannot be parsed. Any other failure is not the folder's fault."""
    try:
        with explaining_memory(f"loading the model at {folder}", "Free some, or use --device cpu."):
            yield
    except InputError:
        raise
    except (SafetensorError, ValueError, FileNotFoundError) as error:
        raise InputError(f"the model at {folder} is damaged. Copy or train it again.") from error


def restore(folder: Path, runtime: Runtime) -> tuple[Encoder, Vocabulary]:
    return restore_encoder(folder, runtime), restore_vocabulary(folder)


def restore_vocabulary(folder: Path) -> Vocabulary:
    card = saved.read_card(folder)
    return Vocabulary.load(folder, saved.stock_source(folder, card) if "stock" in card else None)


def restore_encoder(folder: Path, runtime: Runtime, part: str = saved.ENCODER) -> Encoder:
    card = saved.read_card(folder)
    if "stock" not in card:
        encoder = _read(str(folder / part), None, runtime)
    elif part == saved.FROZEN_ENCODER:
        encoder = _read(*saved.stock_source(folder, card), runtime)
    else:
        stock = card["stock"]
        encoder = _read(*saved.stock_source(folder, card), runtime, stock.get("layers"))
        if stock["changed"]:
            _add_changes(encoder, folder / saved.CHANGES)
        if stock.get("trained"):
            _put_trained_rows(encoder, folder / saved.TRAINED)
    if runtime.precision == "int8" or (runtime.may_use_int8 and card.get("int8")):
        encoder.quantise()
    return encoder.eval()


@torch.no_grad()
def save_encoder(encoder: Encoder, folder: Path, part: str = saved.ENCODER) -> dict[str, Any]:
    """Write what the stock encoder lacks, exactly. Returns the keys that the card needs for it."""
    if (stock := encoder.stock) is None:
        encoder.save(folder / part)
        return {}
    layers = encoder.transformer.config.num_hidden_layers
    start = _read(stock.name, stock.revision, choose_runtime("cpu"), layers)
    if stock.changes:
        _add_changes(start, stock.changes)
        shutil.copyfile(stock.changes, folder / saved.CHANGES)
    before = start.transformer.state_dict()
    trained: dict[str, Tensor] = {}
    for name, weight in encoder.transformer.state_dict().items():
        new, old = as_rows(weight.cpu()), as_rows(before[name])
        differs = torch.ones(len(new), dtype=torch.bool)  # the markers may have new rows
        differs[: len(old)] = (new[: len(old)] != old).any(dim=1)
        if len(rows := differs.nonzero().flatten()):
            trained |= {f"{name}/rows": rows, f"{name}/values": new[rows]}
    if trained:
        save_file(trained, folder / saved.TRAINED)
    named = {"encoder": stock.name, "revision": stock.revision, "layers": layers}
    return {"stock": named | {"changed": bool(stock.changes), "trained": bool(trained)}}


def as_rows(weight: Tensor) -> Tensor:
    """A matrix as it is, and a vector as one row."""
    return weight.view(len(weight) if weight.ndim > 1 else 1, -1)


def _read(name: str, revision: str | None, runtime: Runtime, layers: int | None = None) -> Encoder:
    if runtime.may_skip_transformers:
        # A bad file in the hub's cache is no damage of the model's own folder.
        with hub.loading(name) if revision else nullcontext():
            if bare := load_bare(Path(hub.locate(name, revision)), layers):
                return Encoder(bare, runtime.device)
    encoder = Encoder.load(name, runtime.device, revision)
    if layers and layers != encoder.transformer.config.num_hidden_layers:
        encoder.keep_lowest(layers)
    return encoder


def _stored_rows(
    encoder: Encoder, stored: dict[str, Tensor]
) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Each weight that a file has rows for: its name, the weight, and the rows' numbers.

    Rows past a table's end are the markers' embeddings, which start at zero. A file may also have
    upper layers that the encoder has dropped.
    """
    for name, weight in encoder.transformer.state_dict().items():
        if (rows := stored.get(f"{name}/rows")) is None:
            continue
        if rows[-1] >= (size := len(as_rows(weight))):
            encoder.make_room_for([int(rows[-1])])
            weight = encoder.transformer.get_parameter(name).data
            weight[size:] = 0
        yield name, as_rows(weight), rows


def _put_trained_rows(encoder: Encoder, path: Path) -> None:
    stored = load_file(path, device=str(encoder.transformer.device))
    for name, weight, rows in _stored_rows(encoder, stored):
        weight.index_copy_(0, rows, stored[f"{name}/values"])


def _add_changes(encoder: Encoder, path: Path) -> None:
    """Add the rounded changes that `write_compact` stored."""
    stored = load_file(path, device=str(encoder.transformer.device))
    for name, weight, rows in _stored_rows(encoder, stored):
        change = _levels(stored[f"{name}/codes"], weight.shape[1]) * stored[f"{name}/scales"]
        weight.index_add_(0, rows, change)
    encoder.stock = encoder.stock and encoder.stock._replace(changes=path)


def _levels(codes: Tensor, width: int) -> Tensor:
    if codes.dtype == torch.int8:
        return codes
    bits = 8 * codes.shape[1] // width
    shifts = torch.arange(0, 8, bits, device=codes.device)
    table = (torch.arange(256, device=codes.device)[:, None] >> shifts) % 2**bits
    return torch.nn.functional.embedding(codes.int(), table - (2**bits - 1) / 2).flatten(1)
