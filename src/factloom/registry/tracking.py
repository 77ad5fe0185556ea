"""Logging a trained model's run to MLflow."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param

from factloom.files import read_json
from factloom.project import Project
from factloom.registry.connection import EXPERIMENT
from factloom.settings.params import read_values


def experiment_id(client: MlflowClient) -> str:
    experiment = client.get_experiment_by_name(EXPERIMENT)
    return experiment.experiment_id if experiment else client.create_experiment(EXPERIMENT)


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
        Dataset(path, md5.removesuffix(".dir"), "local", json.dumps({"uri": path}))
        for path, md5 in hashes.items()
    )
    client.log_inputs(run_id, [DatasetInput(dataset) for dataset in datasets])
    for path in (project.metrics(name), project.pr_curve(name)):
        client.log_artifact(run_id, str(path))
