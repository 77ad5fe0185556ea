"""The trainings that a run is about to do, with a rough estimate of their time."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from factloom.console import note
from factloom.job import Job
from factloom.pipeline.graph import Stage
from factloom.pipeline.runner import Run
from factloom.tasks import task_of

# The share of the matmul rate that training reaches: measured on a CPU, and a guess for a GPU.
_EFFICIENCY = {"cpu": 0.55, "cuda": 0.2}
_LABELS = {"train": "", "cv": " (folds)", "seeds": " (seeds)"}  # of the stages that train


def announce(run: Run, due: Sequence[Stage]) -> None:
    rows = []
    for stage in due:
        if stage.task and stage.key and stage.kind in _LABELS:
            job: Job = Job(run.project, run.params, stage.task, stage.key)
            studies, label = job.section.studies, job.name + _LABELS[stage.kind]
            count = {"cv": studies.folds, "seeds": studies.seeds_of(job.name) - 1}.get(
                stage.kind, 1
            )
            work = task_of(job.task).operations(job, _operations_a_token)
            rows.append((label, job.dataset_name, count, count * work / _rate(job.model.train)))
    if not rows:
        note("Planned trainings: 0. Every model is up to date.")
        return
    total = _duration(sum(row[3] for row in rows))
    note(f"Planned trainings: {sum(row[2] for row in rows)}, in roughly {total} on this machine.")
    for name, dataset, count, seconds in rows:
        note(f"  {name:<28} {dataset:<14} {count} × {_duration(seconds / count)}")


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds >= 5400 else f"{max(1, round(seconds / 60))} min"


@cache
def _operations_a_token(encoder: str) -> float:
    from transformers import AutoConfig

    from factloom.learning import hub

    with hub.loading(encoder):
        config = AutoConfig.from_pretrained(encoder)
    return 24 * config.hidden_size**2 * config.num_hidden_layers


def _rate(settings: Any) -> float:
    from factloom.learning.runtime import training_runtime

    runtime = training_runtime(
        settings.model_copy(update={"device": "auto"}) if settings.device == "cuda" else settings
    )
    return matmul_rate(runtime) * _EFFICIENCY[runtime.device.type]


@cache
def matmul_rate(runtime: Any, clock: Callable[[], float] = time.perf_counter) -> float:
    """Operations a second on large square matrices: the best of ten."""
    import torch

    side = 8192 if runtime.device.type == "cuda" else 1536
    matrix, times = torch.randn(side, side, device=runtime.device), []
    with runtime.autocast():
        for _ in range(10):
            started = clock()
            (matrix @ matrix)[0, 0].item()
            times.append(clock() - started)
    return 2 * side**3 / min(times)
