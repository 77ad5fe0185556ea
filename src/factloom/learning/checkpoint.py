"""The state of a training run, in one file that is replaced whole."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from factloom.console import note
from factloom.files import replacing_file

Weights = dict[str, Tensor]


@dataclass
class TrainingState:
    """How far a run has come."""

    step: int = 0
    epoch_loss: float = 0.0  # summed over the examples of the unfinished epoch
    history: list[dict[str, Any]] = field(default_factory=list)
    best: Weights = field(default_factory=dict)
    epoch_seconds: float | None = None  # the latest epoch's, without its validation


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: str  # a digest of the data, the settings and the starting weights
    weights: Weights
    optimiser: Any
    scaler: Any  # fp16's loss scaler, or None

    def save(self, state: TrainingState) -> None:
        tensors = {f"weights/{name}": tensor.data.cpu() for name, tensor in self.weights.items()}
        tensors |= {f"best/{name}": tensor for name, tensor in state.best.items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in moments.items()}
        facts = {
            "standing": [state.step, state.epoch_loss, state.history],
            "scaler": self.scaler and self.scaler.state_dict(),
        }
        with replacing_file(self.path) as scratch:
            save_file(tensors, scratch, metadata={"key": self.key, "facts": json.dumps(facts)})

    def resume(self) -> TrainingState:
        """Restore the weights and the optimiser, if the file is of this very run."""
        try:
            with safe_open(self.path, "pt") as stored:
                metadata = stored.metadata()
        except (FileNotFoundError, SafetensorError):  # none, or cut short by a power failure
            return TrainingState()
        if metadata["key"] != self.key:
            note("The checkpoint is of other data or settings, so training starts afresh.")
            return TrainingState()
        facts = json.loads(metadata["facts"])
        state = TrainingState(*facts["standing"])
        moments: dict[int, Weights] = {}
        for label, tensor in load_file(self.path).items():
            kind, name = label.split("/", 1)
            if kind == "weights":
                self.weights[name].data.copy_(tensor)
            elif kind == "best":
                state.best[name] = tensor.clone()
            else:
                index, moment = name.split("/")
                moments.setdefault(int(index), {})[moment] = tensor.clone()
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        if self.scaler:
            self.scaler.load_state_dict(facts["scaler"])
        note(f"Continuing from the checkpoint at step {state.step}.")
        return state
