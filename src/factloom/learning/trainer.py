"""From a task's network and plan to a saved model, on the devices that the settings ask for."""

import dataclasses
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

from factloom.console import note
from factloom.errors import RunError
from factloom.files import write_json
from factloom.learning import saved
from factloom.learning.launch import PATIENCE
from factloom.learning.loop import TrainingPlan, best_epoch, fit
from factloom.learning.network import Network
from factloom.learning.results import warn_if_weak
from factloom.learning.runtime import Runtime, training_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.locks import holding
from factloom.settings.training import TrainSettings


@dataclass(frozen=True)
class Trainer:
    settings: TrainSettings
    runtime: Runtime
    accelerator: Accelerator

    def train_and_save(
        self,
        network: Network,
        plan: TrainingPlan,
        vocabulary: Vocabulary,
        complete: Callable[[Path], dict[str, Any]],
        trained_on: np.ndarray,
        out: Path,
    ) -> None:
        """`complete` is called after training. It may add to the folder, and returns the card."""
        # Beside the model and not in it, since DVC may clear a stage's outputs.
        checkpoint = out.resolve().with_name(f".{out.resolve().name}.checkpoint")
        state = fit(network, plan, self.settings, self.runtime, self.accelerator, checkpoint)
        if self.accelerator.is_main_process:
            history = state.history
            outcome = {"metric": plan.metric, "best_epoch": best_epoch(history)["epoch"]}
            outcome |= {"baseline": plan.baseline, "steps": state.step}
            with saved.writing(out, trained_on) as folder:
                outcome |= network.save(folder)
                vocabulary.save(folder)
                write_json(folder / saved.TIMING, {"epoch_seconds": state.epoch_seconds})
                card = outcome | {"history": history} | complete(folder)
                saved.write_card(folder, card)
            warn_if_weak(card)
            checkpoint.unlink(missing_ok=True)
        self.accelerator.wait_for_everyone()


@contextmanager
def training(settings: TrainSettings, *, idle_weights: bool = False) -> Iterator[Trainer]:
    """Take the devices, and seed the weights that are about to be made.

    `idle_weights` says that a step may leave some weights without a gradient.
    """
    runtime = training_runtime(settings)
    accelerator = Accelerator(
        cpu=runtime.device.type == "cpu",
        mixed_precision="no" if runtime.precision == "fp32" else runtime.precision,
        kwargs_handlers=[
            DistributedDataParallelKwargs(
                broadcast_buffers=False, find_unused_parameters=idle_weights
            ),
            InitProcessGroupKwargs(timeout=PATIENCE),
        ],
    )
    if accelerator.num_processes != (wanted := settings.processes * settings.nodes):
        raise RunError(
            f"train.processes and train.nodes ask for {wanted} processes, "
            f"but {accelerator.num_processes} started."
        )
    if accelerator.is_main_process:
        note(f"Training on {runtime}{f', with {wanted} processes' if wanted > 1 else ''}.")
    with ExitStack() as held:
        if runtime.device.type == "cuda" and accelerator.is_local_main_process:
            cards = (torch.cuda.get_device_properties(i) for i in range(settings.processes))
            for identity in sorted(str(card.uuid) for card in cards):
                # One training at a time on a GPU, whichever project on this machine it is of.
                lock = Path(tempfile.gettempdir()) / f"factloom-gpu-{identity}.lock"
                held.enter_context(holding(lock, "Waiting for another training to leave the GPU."))
        accelerator.wait_for_everyone()
        torch.manual_seed(settings.seed)
        runtime = dataclasses.replace(runtime, device=accelerator.device)
        yield Trainer(settings, runtime, accelerator)
    accelerator.end_training()
