"""A report and the studies' figures as one MLflow run."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from mlflow.entities import Metric

from factloom.job import Job
from factloom.registry import tracking
from factloom.registry.connection import connected, home_of
from factloom.report.common import Dataset

_LOGGED = {
    "cv": ("over_folds", "pooled"),
    "robustness": (
        "entity_permutation",
        "sentence_orders",
        "by_language",
        "shuffled",
        "swapped_names",
        "translation",
    ),
    "analysis": ("parameters", "epoch_seconds", "without"),
}


def log_report(job: Job, datasets: Sequence[Dataset]) -> dict[str, str]:
    project, task, now = job.project, job.task, int(time.time() * 1000)
    figures = {
        re.sub(r"[^\w.-]", "_", key): v for dataset in datasets for key, v in _figures(dataset)
    }
    metrics = [Metric(key, v, now, 0) for key, v in figures.items() if isinstance(v, int | float)]
    with connected(home_of(project)) as client:
        experiment = tracking.experiment_id(client)
        tags = {"factloom.report": task}
        run_id = client.create_run(experiment, run_name=f"{task} report", tags=tags).info.run_id
        client.log_batch(run_id, metrics)
        client.log_artifact(run_id, str(project.report(task)))
        for dataset in datasets:
            client.log_artifact(
                run_id, str(project.significance(task, dataset.name)), "significance"
            )
            for model in dataset.models:
                folder = project.findings(task, dataset.name) / model
                client.log_artifacts(run_id, str(folder), f"findings/{model}")
        client.set_terminated(run_id)
    return {"experiment_id": experiment, "run_id": run_id}


def _figures(dataset: Dataset) -> Iterator[tuple[str, Any]]:
    for study, keys in _LOGGED.items():
        for model, found in dataset.study(study).items():
            yield from tracking.flat({key: found.get(key) for key in keys}, f"{model}.{study}.")
    for model, found in dataset.study("seeds").items():
        yield from tracking.flat(found, f"{model}.seeds.")
    for test in dataset.significance["against_reference"]:
        yield from tracking.flat(
            test, f"{test['model']}.against_{dataset.significance['reference']}."
        )
