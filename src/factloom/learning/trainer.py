"""From a task's network and plan to a saved model, on the devices that the settings ask for."""

import dataclasses
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import Tensor, nn

from factloom.console import note, progress
from factloom.errors import RunError
from factloom.files import write_json
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.launch import GROUP_TIMEOUT
from factloom.learning.loop import TrainingPlan, best_epoch, fit
from factloom.learning.network import Network
from factloom.learning.results import warn_if_weak
from factloom.learning.runtime import Runtime, training_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.locks import holding
from factloom.settings.training import TrainSettings

_HEAD_TOKENS = 2**17  # for fitting a head, whose encoder outputs are held in memory
_HEAD_BATCH, _HEAD_PASSES = 16, 10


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
            InitProcessGroupKwargs(timeout=GROUP_TIMEOUT),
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


def fit_head(network: Network, plan: TrainingPlan, rate: float, rng: np.random.Generator) -> None:
    """Fit a new head to the frozen encoder, before both are trained (Kumar et al., 2022).

    A random head's first gradients undo what the encoder knows, and few examples cannot restore it.
    """
    examples, tokens = [], 0
    for index in rng.permutation(plan.draw(rng)):
        examples.append(plan.example(index, rng))
        if (tokens := tokens + len(examples[-1])) > _HEAD_TOKENS:
            break
    examples.sort(key=len)
    batches = [
        examples[start : start + _HEAD_BATCH] for start in range(0, len(examples), _HEAD_BATCH)
    ]
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(_HEAD_PASSES)])
    optimiser = torch.optim.AdamW(network.head.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(order))
    encoder = network.encoder
    network.add_module("encoder", _CachedEncoder(encoder))
    network.eval().head.train()
    for batch in progress([batches[n] for n in order], "fitting the head", "steps", leave=False):
        logits = network(batch)
        targets = torch.from_numpy(np.array([example.target for example in batch]))
        (plan.loss(logits, targets.to(logits.device)) / _HEAD_BATCH).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    network.encoder = encoder


class _CachedEncoder(nn.Module):
    """An encoder that reads each batch once."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.transformer = encoder, encoder.transformer
        self.outputs: dict[bytes, Tensor] = {}

    @torch.no_grad()
    def forward(self, examples: Sequence[Example]) -> Tensor:
        if (key := b"".join(example.ids.tobytes() for example in examples)) not in self.outputs:
            self.outputs[key] = self.encoder(examples)
        return self.outputs[key]
