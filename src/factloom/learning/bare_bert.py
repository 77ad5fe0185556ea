"""A saved BERT or RoBERTa for predicting on a CPU, without the seconds that importing
transformers takes. Its weights have transformers' names, and it has no dropout."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from factloom.files import read_json
from factloom.learning.packing import Run, packed_attention

_KINDS = ("bert", "camembert", "roberta", "xlm-roberta")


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
            scaling, output = query.shape[-1] ** -0.5, layer.attention.output
            mixed, _ = packed_attention(self, query, key, value, None, runs=runs, scaling=scaling)
            hidden = output.LayerNorm(hidden + output.dense(mixed.flatten(2)))
            wide = functional.gelu(layer.intermediate.dense(hidden))
            hidden = layer.output.LayerNorm(hidden + layer.output.dense(wide))
        return [hidden]


def _group(**parts: nn.Module) -> Any:
    return nn.ModuleDict(parts)


def load_bare(folder: Path) -> BareBert | None:
    """None for an encoder of another kind, or with other weights."""
    config = read_json(folder / "config.json")
    if config.get("model_type") not in _KINDS or config.get("hidden_act") != "gelu":
        return None
    model = BareBert(SimpleNamespace(**config))
    # transformers saves the first BERTs under the names that they came with.
    weights = {
        name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias"): weight
        for name, weight in load_file(folder / "model.safetensors").items()
    }
    if weights.keys() != model.state_dict().keys():
        return None
    model.load_state_dict(weights, assign=True)
    return model
