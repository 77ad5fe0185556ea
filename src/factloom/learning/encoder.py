"""A Hugging Face encoder that reads a list of examples."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from factloom.errors import InputError
from factloom.learning import hub, packing, quantised
from factloom.learning.batching import Example

# These mix neighbouring tokens whatever the mask says, so they would read a batch's filler.
_READ_FILLER = frozenset({"convbert", "fnet", "funnel", "mobilebert", "nystromformer", "yoso"})
# In these a masked token, such as a pad slot, attends evenly to all, the filler among them.
_SLOTS_READ_FILLER = frozenset({"deberta", "deberta-v2"})


class Stock(NamedTuple):
    """A model of the hub, as the start of an encoder's weights."""

    name: str
    revision: str
    changes: Path | None = None  # the file of a compact model's changes to it


class Encoder(nn.Module):
    stock: Stock | None = None  # None for an encoder from a folder, which may move or change

    def __init__(self, transformer: Any, device: torch.device) -> None:
        super().__init__()
        if getattr(transformer, "pooler", None) is not None:
            transformer.pooler = nn.Identity()  # not None, since SqueezeBERT calls it regardless
        self.transformer = transformer.to(device)
        config = transformer.config
        self.width: int = config.hidden_size
        self.word_width: int = transformer.get_input_embeddings().embedding_dim
        self._has_segments = getattr(config, "type_vocab_size", 0) > 1
        # RoBERTa and its kin count positions from just past their padding index.
        table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
        reserved = getattr(table, "padding_idx", None)
        self._first_position = 0 if reserved is None else reserved + 1
        self._packs = device.type == "cpu" and config.model_type in packing.PACKABLE

    @classmethod
    def load(cls, name: str | Path, device: torch.device, revision: str | None = None) -> Self:
        from transformers import AutoModel

        with hub.pretrained(str(name), revision) as source:
            transformer, report = AutoModel.from_pretrained(
                source, revision=revision, dtype=torch.float32, output_loading_info=True
            )
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise InputError(f"the encoder {str(name)!r} lacks weights, such as {missing[0]}.")
        if transformer.config.is_encoder_decoder:
            raise InputError(f"{str(name)!r} is an encoder-decoder. Choose a BERT-like encoder.")
        encoder = cls(transformer, device)
        if encoder._packs:
            packing.use_packing(transformer)
        if commit := hub.revision_of(str(name), revision):
            encoder.stock = Stock(str(name), commit)
        return encoder

    def save(self, folder: Path) -> None:
        with hub.quietly():
            self.transformer.save_pretrained(folder)

    @property
    def longest(self) -> int | None:
        positions = getattr(self.transformer.config, "max_position_embeddings", None)
        return positions and positions - self._first_position

    def check_length(self, max_length: int) -> None:
        if (most := self.longest) and max_length > most:
            raise InputError(
                f"max_length is {max_length}, but the encoder reads at most {most} tokens. "
                f"Set max_length to {most} or less."
            )

    def make_room_for(self, token_ids: Sequence[int]) -> None:
        if max(token_ids) >= self.transformer.get_input_embeddings().num_embeddings:
            self.transformer.resize_token_embeddings(max(token_ids) + 1, mean_resizing=False)

    def train_only_top(self, layers: int) -> None:
        """Freeze the embeddings and the lower layers, through which no gradient then runs."""
        top = self._layers()[-layers:] if layers else nn.ModuleList()
        self.transformer.requires_grad_(False)
        top.requires_grad_(True)
        for module in set(self.transformer.modules()) - set(top.modules()):
            if isinstance(module, nn.Dropout):
                module.p = 0

    def keep_lowest(self, layers: int) -> None:
        config = self.transformer.config
        if not layers <= len(self._layers()) == config.num_hidden_layers:
            raise InputError(
                f"encoder_layers is {layers}, but the encoder has only {len(self._layers())} "
                "layers of its own. Remove the setting."
            )
        del self._layers()[layers:]
        config.num_hidden_layers = layers

    def quantise(self) -> None:
        """Predict in int8 from now on."""
        ids = quantised.PROBE % self.transformer.get_input_embeddings().num_embeddings
        ids = ids[: self.longest]
        probe = Example(ids, np.arange(len(ids)), np.zeros_like(ids), len(ids))
        quantised.quantise(self.eval().transformer, lambda: self([probe]))

    def _layers(self) -> nn.ModuleList:
        return next(m for m in self.transformer.modules() if isinstance(m, nn.ModuleList))

    def forward(self, examples: Sequence[Example], added: Tensor | None = None) -> Tensor:
        """The fp32 outputs as (examples, longest, width), zero past each example's end.

        `added` is (all the examples' tokens end to end, width), to add to their word embeddings.
        """
        lengths = np.array([len(example) for example in examples])
        kind = self.transformer.config.model_type
        has_slots = any(example.visible < len(example) for example in examples)
        if np.ptp(lengths) and (kind in _READ_FILLER or (has_slots and kind in _SLOTS_READ_FILLER)):
            parts = [None] * len(examples) if added is None else added.split(lengths.tolist())
            alone = [self([each], part)[0] for each, part in zip(examples, parts, strict=True)]
            return pad_sequence(alone, batch_first=True)
        steps = np.arange(lengths.max())
        filled = steps < lengths[:, None]  # (examples, longest)
        inputs = {
            "input_ids": np.concatenate([example.ids for example in examples]),
            "position_ids": np.concatenate([example.positions for example in examples])
            + self._first_position,
        }
        if self._has_segments:
            inputs["token_type_ids"] = np.concatenate([example.segments for example in examples])
        if self._packs:
            row = {name: self._tensor(values[None]) for name, values in inputs.items()}
            if added is not None:
                row["inputs_embeds"] = self._embedded(row.pop("input_ids")) + added
            hidden = self.transformer(**row, runs=packing.runs_of(examples))[0].squeeze(0).float()
            canvas = hidden.new_zeros(filled.size, self.width)
            canvas.index_copy_(0, self._tensor(np.flatnonzero(filled)), hidden)
            return canvas.unflatten(0, filled.shape)
        batch = {name: self._tensor(_spread(values, filled)) for name, values in inputs.items()}
        if added is not None:
            words = self._embedded(batch.pop("input_ids"))
            places = self._tensor(filled).nonzero(as_tuple=True)
            batch["inputs_embeds"] = words.index_put(places, added.to(words), accumulate=True)
        visible = steps < np.array([example.visible for example in examples])[:, None]
        # The first DeBERTa masks with a number that half precision cannot hold.
        with (
            torch.autocast(self.transformer.device.type, enabled=False)
            if kind == "deberta"
            else nullcontext()
        ):
            hidden = self.transformer(**batch, attention_mask=self._tensor(visible))[0].float()
        return hidden * self._tensor(filled).unsqueeze(-1)

    def _embedded(self, ids: Tensor) -> Tensor:
        return self.transformer.get_input_embeddings()(ids)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self.transformer.device)


def _spread(values: np.ndarray, filled: np.ndarray) -> np.ndarray:
    rectangle = np.zeros(filled.shape, dtype=np.int64)
    rectangle[filled] = values
    return rectangle
