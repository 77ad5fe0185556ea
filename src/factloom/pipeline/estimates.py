"""The trainings that a run is about to do, with a rough estimate of their time."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from factloom.console import note
from factloom.pipeline import graph
from factloom.project import Project
from factloom.settings.datasets import Task
from factloom.settings.params import Params

_CHARACTERS_A_TOKEN = 4
# The share of the matmul rate that training reaches: measured on a CPU, and a guess for a GPU.
_EFFICIENCY = {"cpu": 0.55, "cuda": 0.2}


def announce(
    project: Project, params: Params, datasets: Sequence[tuple[Task, str]], force: bool
) -> None:
    rows = []
    for task, dataset in datasets:
        section: Any = params.of(task)
        for name in section.models_of(dataset):
            kinds = {
                "train": 1,
                "cv": section.studies.includes("cross_validate", name) * section.studies.folds,
            }
            due = (
                n
                for k, n in kinds.items()
                if n and (force or not graph.is_up_to_date(project, f"{task}-{k}@{name}"))
            )
            if count := sum(due):
                table = project.corpus(task, dataset) / "train.parquet"
                rows.append(
                    (name, dataset, count, count * _seconds(task, table, section.models[name]))
                )
    if not rows:
        note("Planned trainings: 0. Every model is up to date.")
        return
    total = _duration(sum(row[3] for row in rows))
    note(f"Planned trainings: {sum(row[2] for row in rows)}, in roughly {total} on this machine.")
    for name, dataset, count, seconds in rows:
        note(f"  {name:<28} {dataset:<14} {count} × {_duration(seconds / count)}")


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds >= 5400 else f"{max(1, round(seconds / 60))} min"


def _seconds(task: str, table: Path, model: Any) -> float:
    """From the tokens of an epoch, the encoder's size and this machine's matmul rate."""
    tokens = _tokens(task, table)
    passes = 3 * model.train.epochs * (2 if model.architecture == "cil" else 1)
    operations = 1e5 if model.architecture == "pcnn" else _operations_a_token(model.encoder)
    return (
        tokens * (1 if model.architecture == "linear" else passes) * operations / _rate(model.train)
    )


@cache
def _tokens(task: str, table: Path) -> float:
    from factloom.corpus.tables import load_articles, load_mentions

    if task == "relations":
        return sum(len(mention.text) for mention in load_mentions(table)) / _CHARACTERS_A_TOKEN
    paired = (len("".join(a.sentences)) * (len(a.sentences) - 1) for a in load_articles(table))
    return sum(paired) / _CHARACTERS_A_TOKEN


@cache
def _operations_a_token(encoder: str) -> float:
    from transformers import AutoConfig

    from factloom.learning import hub

    with hub.loading(encoder):
        config = AutoConfig.from_pretrained(encoder)
    return 24 * config.hidden_size**2 * config.num_hidden_layers


def _rate(settings: Any) -> float:
    from factloom.learning.runtime import runtime_for

    runtime = runtime_for(
        settings.model_copy(update={"device": "auto"}) if settings.device == "cuda" else settings
    )
    return matmul_rate(runtime) * _EFFICIENCY[runtime.device.type]


@cache
def matmul_rate(runtime: Any) -> float:
    """Operations a second on large square matrices: the best of ten."""
    import torch

    side = 8192 if runtime.device.type == "cuda" else 1536
    matrix, times = torch.randn(side, side, device=runtime.device), []
    with runtime.autocast():
        for _ in range(10):
            started = time.perf_counter()
            (matrix @ matrix)[0, 0].item()
            times.append(time.perf_counter() - started)
    return 2 * side**3 / min(times)
