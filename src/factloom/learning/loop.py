"""The one training loop, and the checkpoint from which a killed run continues.

All randomness is drawn from the seed, the epoch and the step, never carried over. So a resumed run
repeats an unbroken one exactly, and every process sees the same batches.
"""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

import factloom
from factloom.console import note, progress, warn
from factloom.files import replacing_file
from factloom.learning.batching import Example
from factloom.learning.digests import digest
from factloom.learning.network import Network
from factloom.learning.optimisation import Loss, Stepper, learning_rate_factor, training_seen_rows
from factloom.learning.runtime import Runtime
from factloom.settings.training import TrainSettings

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


@dataclass(frozen=True)
class TrainingPlan:
    """What a task hands to the loop."""

    draw: Callable[[np.random.Generator], np.ndarray]  # an epoch's indices; as many each time
    example: Callable[[int, np.random.Generator], Example]
    loss: Loss
    token_ids: np.ndarray  # every id that a training example can hold
    metric: str
    validate: Callable[[], float | None]  # higher is better; None when undefined
    digest: str  # of the data and the model's settings
    baseline: float | None = None  # what `validate` would give an answer that reads no text


def best_epoch(history: list[dict[str, Any]]) -> dict[str, Any]:
    """The best entry by validation score. The later one wins a tie, or when there is no score."""
    return max(reversed(history), key=lambda entry: entry["validation"] or 0.0)


def fit(
    network: Network,
    plan: TrainingPlan,
    settings: TrainSettings,
    runtime: Runtime,
    accelerator: Accelerator,
    checkpoint_path: Path,
) -> TrainingState:
    """Train in place, and leave the best epoch's weights."""
    if settings.top_layers is not None:
        network.encoder.train_only_top(settings.top_layers)
    with (
        training_seen_rows(network.encoder.transformer, plan.token_ids),
        runtime.explaining_memory("train.batch_tokens"),
    ):
        stepper = Stepper(network, plan.loss, settings, accelerator, runtime.batch_tokens)
        weights = {name: p for name, p in network.named_parameters() if p.requires_grad}
        key = digest(
            factloom.__version__,
            plan.digest,
            # A run that ran out of memory or moves to another host may change these and go on.
            settings.model_dump(exclude={"batch_tokens", "checkpoint_seconds", "rendezvous"}),
            runtime.precision,
            # The head's starting weights follow from these, the seed and the data.
            *(
                w.detach().cpu().numpy()
                for name, w in weights.items()
                if name.startswith("encoder")
            ),
        )
        checkpoint = Checkpoint(
            checkpoint_path, key, {**weights}, stepper.optimiser, accelerator.scaler
        )
        state = checkpoint.resume()
        accelerator.wait_for_everyone()
        _Run(plan, settings, accelerator, stepper, checkpoint, state).to_the_end()
        for name, weight in state.best.items():
            weights[name].data.copy_(weight)
    if state.history[-1]["validation"] is None and accelerator.is_main_process:
        warn(f"the validation data gives no {plan.metric}, so the last epoch is kept.")
    return state


class _Run:
    def __init__(
        self,
        plan: TrainingPlan,
        settings: TrainSettings,
        accelerator: Accelerator,
        stepper: Stepper,
        checkpoint: Checkpoint,
        state: TrainingState,
    ) -> None:
        self.plan, self.settings, self.stepper = plan, settings, stepper
        self.checkpoint, self.state = checkpoint, state
        self.rank = accelerator.process_index
        self.saved_at = time.monotonic()

    def to_the_end(self) -> None:
        for epoch in range(len(self.state.history), self.settings.epochs):
            started, first_step = time.monotonic(), self.state.step
            loss = self._train_epoch(epoch)
            if steps := self.state.step - first_step:  # a resumed run does part of an epoch
                pace = (time.monotonic() - started) / steps
                self.state.epoch_seconds = pace * self.state.step / (epoch + 1)
            score = self.plan.validate()
            self._close_epoch({"epoch": epoch + 1, "loss": loss, "validation": score})
            if self.rank == 0:
                shown = "undefined" if score is None else f"{score:.4f}"
                note(
                    f"epoch {epoch + 1}/{self.settings.epochs}: loss {loss:.4f}, validation "
                    f"{self.plan.metric} {shown} ({time.monotonic() - started:.0f} s)"
                )

    def _train_epoch(self, epoch: int) -> float:
        settings, state, size = self.settings, self.state, self.settings.batch_size
        rng = np.random.default_rng([settings.seed, 0, epoch])
        order = rng.permutation(self.plan.draw(rng))
        steps = math.ceil(len(order) / size)
        done = state.step - epoch * steps
        label = f"epoch {epoch + 1}/{settings.epochs}"
        shown = {"initial": done, "total": steps, "disable": self.rank > 0, "leave": False}
        for position in progress(range(done, steps), label, "steps", **shown):
            rng = np.random.default_rng([settings.seed, 1, state.step])
            indices = order[position * size : (position + 1) * size]
            batch = [self.plan.example(index, rng) for index in indices]
            torch.manual_seed(int(rng.integers(2**31)) + self.rank)
            factor = learning_rate_factor(state.step, steps * settings.epochs, settings)
            state.epoch_loss += self.stepper.step(batch, factor) * len(batch)
            state.step += 1
            self._save_if_due()
        return state.epoch_loss / len(order)

    def _close_epoch(self, entry: dict[str, Any]) -> None:
        self.state.history.append(entry)
        self.state.epoch_loss = 0.0
        if best_epoch(self.state.history) is entry:
            weights = self.checkpoint.weights.items()
            self.state.best = {name: w.detach().to("cpu", copy=True) for name, w in weights}
        self._save_if_due()

    def _save_if_due(self) -> None:
        if self.rank == 0 and time.monotonic() - self.saved_at >= self.settings.checkpoint_seconds:
            self.checkpoint.save(self.state)
            self.saved_at = time.monotonic()
