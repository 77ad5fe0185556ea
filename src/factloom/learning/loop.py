"""The one training loop.

All randomness is drawn from the seed, the epoch and the step, never carried over. So a resumed run
repeats an unbroken one exactly, and every process sees the same batches.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

import factloom
from factloom.console import note, progress, warn
from factloom.learning.batching import Example
from factloom.learning.checkpoint import Checkpoint, TrainingState
from factloom.learning.digests import digest
from factloom.learning.network import Network
from factloom.learning.optimisation import Loss, Stepper, rate_share
from factloom.learning.runtime import Runtime
from factloom.learning.seen_rows import training_seen_rows
from factloom.settings.training import TrainSettings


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
    if settings.top_layers:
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
            share = rate_share(state.step, steps * settings.epochs, settings)
            state.epoch_loss += self.stepper.step(batch, share) * len(batch)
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
