"""Three ways to do the same work. Each returns its seconds for one example, tokenising included."""

import dataclasses
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from benchmarks.measuring import clock
from benchmarks.workloads import Sample, examples_of
from factloom.learning import hub
from factloom.learning.batching import Example
from factloom.learning.loop import TrainingPlan, fit
from factloom.learning.runtime import Runtime, choose_runtime
from factloom.learning.trainer import training
from factloom.settings.training import TrainSettings

BATCH = 16

Batches = Iterable[tuple[TrainingPlan, list[Example], int]]  # and the length to pad them to


def _timed(work: Callable[[], Any], transformer: Any, count: int) -> float:
    with torch.no_grad():  # reads the weights in, and starts the threads
        for weight in transformer.parameters():
            weight.sum().item()
    started = clock()
    work()
    if transformer.device.type == "cuda":
        torch.cuda.synchronize()
    return (clock() - started) / count


def _padded_run(model: Any, batches: Batches, train: bool, runtime: Runtime, count: int) -> float:
    """Stock transformers with SDPA under our head, on rectangular batches."""
    with hub.quietly():
        transformer = AutoModel.from_pretrained(model.settings.encoder, attn_implementation="sdpa")
    head, model.network = model.network.head, None
    both = torch.nn.ModuleList([transformer, head]).to(runtime.device).train(train)
    optimiser = torch.optim.AdamW(both.parameters(), lr=2e-5, fused=True)

    def work() -> None:
        for plan, examples, length in batches:
            columns = np.zeros((3, len(examples), length), dtype=np.int64)
            for row, example in enumerate(examples):
                columns[0, row, : len(example)] = example.ids
                columns[1, row, : example.visible] = 1
                columns[2, row, : len(example)] = example.segments
            ids, mask, segments = torch.from_numpy(columns).to(runtime.device)
            with torch.set_grad_enabled(train):
                with runtime.autocast():
                    hidden = transformer(ids, attention_mask=mask, token_type_ids=segments)[0]
                logits = head(hidden.float(), examples)
            if train:
                targets = torch.from_numpy(np.array([example.target for example in examples]))
                plan.loss(logits, targets.to(runtime.device)).div(len(examples)).backward()
                torch.nn.utils.clip_grad_norm_(both.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()

    return _timed(work, transformer, count)


def recipe(sample: Sample, encoder: str, train: bool, count: int) -> float:
    """The papers: fp32, padded to the full length, tokenised for every batch."""
    runtime = choose_runtime(precision="fp32")
    model = sample.model(encoder, runtime, pad_slots="all")
    chosen = sample.examples[:count]

    def batches() -> Iterator[tuple[TrainingPlan, list[Example], int]]:
        for start in range(0, len(chosen), BATCH):
            records = [record for example in chosen[start : start + BATCH] for record in example]
            plan = sample.plan(model, records)
            yield plan, examples_of(plan), model.settings.max_length

    return _padded_run(model, batches(), train, runtime, len(chosen))


def plain(sample: Sample, encoder: str, train: bool) -> float:
    """A careful engineer: tokenised once, sorted by length, padded to the batch, no pad slots."""
    runtime = choose_runtime()
    model = sample.model(encoder, runtime, pad_slots=0)

    def batches() -> Iterator[tuple[TrainingPlan, list[Example], int]]:
        plan = sample.plan(model, sample.records)
        examples = sorted(examples_of(plan), key=len, reverse=True)
        for start in range(0, len(examples), BATCH):
            yield plan, examples[start : start + BATCH], len(examples[start])

    return _padded_run(model, batches(), train, runtime, len(sample.examples))


def ours(sample: Sample, encoder: str, train: bool, int8: bool = False) -> float:
    """What the commands and the pipeline call."""
    count = len(sample.examples)
    if not train:
        model = sample.model(encoder, choose_runtime())
        if int8:
            model.network.encoder.quantise()
        return _timed(lambda: sample.predict(model), model.network.encoder.transformer, count)
    settings = TrainSettings(epochs=1, batch_size=BATCH, learning_rate=2e-5)
    with training(settings) as trainer, tempfile.TemporaryDirectory() as scratch:
        model = sample.model(encoder, trainer.runtime)

        def work() -> None:
            plan = dataclasses.replace(sample.plan(model, sample.records), validate=lambda: 0)
            devices = trainer.runtime, trainer.accelerator
            fit(model.network, plan, settings, *devices, Path(scratch) / "checkpoint")

        return _timed(work, model.network.encoder.transformer, count)
