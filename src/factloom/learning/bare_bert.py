"""A saved BERT or RoBERTa for predicting on a CPU, without the seconds that importing
transformers takes. Its weights have transformers' names, and it has no dropout."""

import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from factloom.files import read_json
from factloom.learning import hub
from factloom.learning.packing import Run, packed_attention

_KINDS = ("bert", "camembert", "roberta", "xlm-roberta")
_BLOCK = 512  # tokens in one pass through the wide layer, whose output then stays in the cache
_DEFAULTS = {"model_type": None, "hidden_act": None, "is_decoder": False, "layer_norm_eps": 1e-12}


class BareBert(nn.Module):
    device = torch.device("cpu")

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.config, width, wide = config, config.hidden_size, config.intermediate_size
        reserved = None if config.model_type == "bert" else config.pad_token_id

        def table(rows: int, pad: int | None = None) -> nn.Embedding:
            return nn.Embedding.from_pretrained(torch.empty(rows, width), False, pad)

        def linear(inputs: int, outputs: int = width) -> nn.Linear:
            return nn.Linear(inputs, outputs, device="meta")

        def normed(**parts: nn.Module) -> Any:
            return _group(**parts, LayerNorm=nn.LayerNorm(width, config.layer_norm_eps))

        def layer() -> Any:
            heads = _group(query=linear(width), key=linear(width), value=linear(width))
            return _group(
                attention=_group(self=heads, output=normed(dense=linear(width))),
                intermediate=_group(dense=linear(width, wide)),
                output=normed(dense=linear(wide)),
            )

        self.embeddings = normed(
            word_embeddings=table(config.vocab_size),
            position_embeddings=table(config.max_position_embeddings, reserved),
            token_type_embeddings=table(config.type_vocab_size),
        )
        self.encoder = _group(layer=nn.ModuleList(layer() for _ in range(config.num_hidden_layers)))

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings

    def resize_token_embeddings(self, rows: int, **_: Any) -> None:
        table = self.embeddings.word_embeddings.weight.detach()
        grown = functional.pad(table, (0, 0, 0, rows - len(table)))
        self.embeddings.word_embeddings = nn.Embedding.from_pretrained(grown, freeze=False)

    def forward(self, runs: list[Run], **row: Tensor) -> list[Tensor]:
        tables, positions = self.embeddings, row["position_ids"]  # (1, all tokens)
        words = (
            row["inputs_embeds"]
            if "inputs_embeds" in row
            else tables.word_embeddings(row["input_ids"])
        )
        segments = tables.token_type_embeddings(row.get("token_type_ids", 0 * positions))
        hidden = tables.LayerNorm(words + segments + tables.position_embeddings(positions))
        for layer in self.encoder.layer:
            query, key, value = (
                part(hidden).unflatten(2, (self.config.num_attention_heads, -1)).transpose(1, 2)
                for part in layer.attention.self.values()
            )
            scaling = query.shape[-1] ** -0.5
            mixed, _ = packed_attention(self, query, key, value, None, runs=runs, scaling=scaling)
            blocks = zip(hidden.split(_BLOCK, 1), mixed.flatten(2).split(_BLOCK, 1), strict=True)
            hidden = torch.cat([_feed_forward(layer, *block) for block in blocks], dim=1)
        return [hidden]


def _feed_forward(layer: Any, hidden: Tensor, mixed: Tensor) -> Tensor:
    """All of a layer that follows the attention. It works in place, so it cannot be trained."""
    hidden = layer.attention.output.LayerNorm(layer.attention.output.dense(mixed).add_(hidden))
    wide = torch.ops.aten.gelu_(layer.intermediate.dense(hidden))
    return layer.output.LayerNorm(layer.output.dense(wide).add_(hidden))


def _group(**parts: nn.Module) -> Any:
    return nn.ModuleDict(parts)


def load_bare(folder: Path, layers: int | None = None) -> BareBert | None:
    """The encoder in a Hugging Face folder, or its lowest `layers`, with memory-mapped weights.

    None for an encoder of another kind, or with other weights, which is left to transformers.
    """
    if not (folder / hub.WEIGHTS).is_file():
        return None
    config = SimpleNamespace(**_DEFAULTS | read_json(folder / hub.CONFIG))
    if config.model_type not in _KINDS or config.hidden_act != "gelu" or config.is_decoder:
        return None
    config.num_hidden_layers = layers or config.num_hidden_layers
    model = BareBert(config)
    # A mapping stays in memory while any tensor of it lives. So the matrices that int8 replaces
    # have one to themselves, and the embeddings, most of which are never read, have another.
    tables, matrices = (_weights_in(folder / hub.WEIGHTS) for _ in range(2))
    wanted = model.state_dict()
    if any(name not in tables or tables[name].shape != wanted[name].shape for name in wanted):
        return None
    weights = {
        name: (matrices if name.startswith("encoder") and each.ndim > 1 else tables)[name].float()
        for name, each in wanted.items()
    }
    model.load_state_dict(weights, assign=True)
    return model


def _weights_in(path: Path) -> dict[str, Tensor]:
    """A file's weights under today's names. A stock file has a prefix, and the first BERTs' files
    call a norm's weight and bias gamma and beta."""
    return {
        re.sub(r"^(bert|roberta)\.", "", name)
        .replace("Norm.gamma", "Norm.weight")
        .replace("Norm.beta", "Norm.bias"): weight
        for name, weight in load_file(path).items()
    }
