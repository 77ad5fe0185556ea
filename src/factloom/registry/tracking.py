"""Logging MLflow's runs: one for each trained model, and one for each report."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset as InputDataset
from mlflow.entities import DatasetInput, Metric, Param
from mlflow.exceptions import MlflowException

from factloom.files import read_json, read_json_or
from factloom.job import Job
from factloom.project import Project
from factloom.registry.connection import EXPERIMENT, connected, home_of
from factloom.report.findings import DatasetResults
from factloom.settings.params import read_values

_DESCRIPTION = "mlflow.note.content"
_KIND = "mlflow.experimentKind"  # without it, MLflow's pages look for traces and show no runs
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


def experiment_id(client: MlflowClient) -> str:
    experiment = client.get_experiment_by_name(EXPERIMENT)
    identifier = experiment.experiment_id if experiment else client.create_experiment(EXPERIMENT)
    if not (experiment and _KIND in experiment.tags):
        client.set_experiment_tag(identifier, _KIND, "custom_model_development")
    return identifier


def data_hashes(project: Project, task: str, dataset: str) -> dict[str, str]:
    """DVC's hashes of the raw and the validated data, by path."""
    stages = read_values(project.root / "dvc.lock")["stages"]
    folders = (project.raw(task, dataset), project.corpus(task, dataset))
    wanted = {folder.relative_to(project.root).as_posix() for folder in folders}
    outputs = (output for stage in stages.values() for output in stage.get("outs", ()))
    return {output["path"]: output["md5"] for output in outputs if output["path"] in wanted}


def git_commit(project: Project) -> str | None:
    if not shutil.which("git"):
        return None
    command = ["git", "rev-parse", "--verify", "HEAD"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False)
    return done.stdout.strip() or None


def flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def log_results(
    client: MlflowClient,
    run_id: str,
    project: Project,
    name: str,
    card: Mapping[str, Any],
    hashes: Mapping[str, str],
) -> None:
    now = int(time.time() * 1000)
    final = flat(read_json(project.metrics(name)))
    points = [(key, value, 0) for key, value in final]
    for entry in card["history"]:
        points.append(("epoch.loss", entry["loss"], entry["epoch"]))
        points.append((f"epoch.val.{card['metric']}", entry["validation"], entry["epoch"]))
    client.log_batch(
        run_id,
        metrics=[Metric(key, value, now, step) for key, value, step in points if value is not None],
        params=[Param(key, str(value)) for key, value in flat(card["settings"])],
    )
    datasets = (
        InputDataset(path, md5.removesuffix(".dir"), "local", json.dumps({"uri": path}))
        for path, md5 in hashes.items()
    )
    client.log_inputs(run_id, [DatasetInput(dataset) for dataset in datasets])
    for path in (project.metrics(name), project.pr_curve(name)):
        client.log_artifact(run_id, str(path))


def log_report(job: Job, datasets: Sequence[DatasetResults]) -> dict[str, str]:
    """Log a report with the studies' figures, and link to it from its models' runs."""
    project, task, now = job.project, job.task, int(time.time() * 1000)
    figures = {
        re.sub(r"[^\w.-]", "_", key): v for dataset in datasets for key, v in _figures(dataset)
    }
    metrics = [Metric(key, v, now, 0) for key, v in figures.items() if isinstance(v, int | float)]
    with connected(home_of(project)) as client:
        experiment = experiment_id(client)
        tags = {"factloom.report": task}
        run_id = client.create_run(experiment, run_name=f"{task} report", tags=tags).info.run_id
        client.log_batch(run_id, metrics)
        client.log_artifact(run_id, str(project.report(task)))
        page = f"#/experiments/{experiment}/runs/{run_id}/artifacts/{project.report(task).name}"
        for dataset in datasets:
            if (tests := project.significance(task, dataset.name)).exists():
                client.log_artifact(run_id, str(tests), "significance")
            receipts = replace(job, name=dataset.name).contest_receipts()
            for model in dataset.models:
                folder = project.findings(task, dataset.name) / model
                client.log_artifacts(run_id, str(folder), f"findings/{model}")
                receipts.append(read_json_or(project.receipt(model), {}))
            for run in filter(None, (receipt.get("run_id") for receipt in receipts)):
                _link_to_report(client, run, page)
        client.set_terminated(run_id)
    return {"experiment_id": experiment, "run_id": run_id}


def _link_to_report(client: MlflowClient, run_id: str, page: str) -> None:
    """In the run's description, below whatever a person has written there."""
    with suppress(MlflowException):  # the run may have been deleted, or be in another registry
        written = client.get_run(run_id).data.tags.get(_DESCRIPTION, "")
        own = re.sub(r"\s*\[Open the report\]\(.*?\)", "", written)
        client.set_tag(run_id, _DESCRIPTION, f"{own}\n\n[Open the report]({page})".strip())


def _figures(dataset: DatasetResults) -> Iterator[tuple[str, Any]]:
    for study, keys in _LOGGED.items():
        for model, found in dataset.study(study).items():
            yield from flat({key: found.get(key) for key in keys}, f"{model}.{study}.")
    for model, found in dataset.study("seeds").items():
        yield from flat(found, f"{model}.seeds.")
    for test in dataset.significance["against_reference"]:
        yield from flat(test, f"{test['model']}.against_{dataset.significance['reference']}.")
