"""The shape that every model has: an encoder, and a head that turns its outputs into logits."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from factloom.console import progress
from factloom.errors import InputError
from factloom.learning import saved
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.restoring import save_encoder
from factloom.learning.runtime import Runtime

# Examples sorted by length at a time: enough for even batches, and a bound on memory.
_WINDOW = 8192


class Network(nn.Module):
    def __init__(self, encoder: Encoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.head: Any = head.to(encoder.transformer.device)

    def forward(self, examples: Sequence[Example]) -> Tensor:
        hidden = self.encoder(examples)
        # The head is cheap, and half-precision logits would tie the ranking.
        with torch.autocast(hidden.device.type, enabled=False):
            return self.head(hidden, examples)  # (examples, outputs)

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns the keys that the model's card needs."""
        # On a GPU, an LSTM's weights share one buffer, which safetensors may refuse.
        head = {name: weight.cpu() for name, weight in self.head.state_dict().items()}
        save_file(head, folder / saved.HEAD)
        return save_encoder(self.encoder, folder)

    def load_head(self, folder: Path) -> None:
        if not (folder / saved.HEAD).is_file():
            raise InputError(f"the model at {folder} lacks {saved.HEAD}. Copy or train it again.")
        weights, wanted = load_file(folder / saved.HEAD), self.head.state_dict()
        if weights.keys() != wanted.keys() or any(
            weights[name].shape != each.shape for name, each in wanted.items()
        ):
            raise InputError(
                f"the model at {folder} is damaged: {saved.HEAD} does not fit {saved.CARD}. "
                "Copy or train it again."
            )
        self.head.load_state_dict(weights)
        self.eval()


def infer(
    network: Network,
    count: int,
    example_at: Callable[[int], Example],
    runtime: Runtime,
    *,
    together: bool = False,
) -> np.ndarray:
    """The logits of examples 0 to count - 1, where count is at least 1.

    With `together`, the processes of a data-parallel run take a share each and all get the whole.
    """
    shared = together and torch.distributed.is_initialized()
    rank = torch.distributed.get_rank() if shared else 0
    world = torch.distributed.get_world_size() if shared else 1
    mine = np.arange(rank, count, world)
    results: list[tuple[np.ndarray, np.ndarray]] = []
    network.eval()
    bar = progress(None, "predicting", "examples", total=len(mine), disable=rank > 0, leave=False)
    with bar, torch.no_grad(), runtime.autocast():
        for start in range(0, len(mine), _WINDOW):
            window = mine[start : start + _WINDOW]
            examples = [example_at(index) for index in window]
            for group in by_token_budget(examples, runtime.batch_tokens):
                logits = network([examples[index] for index in group])
                results.append((window[group], logits.cpu().numpy()))
                bar.update(len(group))
    if shared:
        gathered: list = [None] * world
        torch.distributed.all_gather_object(gathered, results)
        results = [result for own in gathered for result in own]
    indices, outputs = (np.concatenate(column) for column in zip(*results, strict=True))
    return outputs[np.argsort(indices)]
