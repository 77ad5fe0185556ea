"""Logging a trained model's run to MLflow, and storing the model there."""

import json
import shutil
import subprocess
import time
import warnings
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, Map, Schema

import factloom
from factloom.files import read_json
from factloom.project import Project
from factloom.registry.connection import EXPERIMENT
from factloom.settings.params import read_values

_PACKAGE = Path(factloom.__file__).resolve().parent
# factloom itself travels with the model as code.
_REQUIREMENTS = (
    *("filelock", "mlflow", "numpy", "pandas", "pydantic", "safetensors", "scipy"),
    *("tokenizers", "torch", "tqdm", "transformers"),
)
_FOR_EVENTS = (
    "py3langid",
    "rapidfuzz",
    "requests",
    "stanza",
    "tenacity",
)  # some features need these

# The readers check what is AnyType here: ids are text or numbers, entities may carry extra keys,
# and MLflow refuses a typed list that only some rows have.
_SIGNATURES = {
    "relations": ModelSignature(
        Schema(
            [
                ColSpec(AnyType(), "h"),
                ColSpec(AnyType(), "t"),
                ColSpec(DataType.string, "text", required=False),
                ColSpec(AnyType(), "token", required=False),
            ]
        ),
        Schema(
            [
                ColSpec(AnyType(), "head"),
                ColSpec(AnyType(), "tail"),
                ColSpec(Map(DataType.double), "scores"),
            ]
        ),
    ),
    "events": ModelSignature(
        Schema(
            [
                ColSpec(AnyType(), "id"),
                ColSpec(Array(DataType.string), "sentences"),
                ColSpec(AnyType(), "sentence_no", required=False),
                # Unused, but the server fails on a ragged list that is not declared.
                ColSpec(AnyType(), "event_clusters", required=False),
            ]
        ),
        Schema([ColSpec(AnyType(), "id"), ColSpec(Array(Array(DataType.long)), "pred_clusters")]),
    ),
}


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


def log_model(run_id: str, name: str, task: str, folder: Path) -> str:
    """Store the saved folder as a pyfunc model of the run, and return that model's id."""
    needed = _REQUIREMENTS + (_FOR_EVENTS if task == "events" else ())
    with mlflow.start_run(run_id), warnings.catch_warnings():
        # MLflow would load the model to try an example, which doubles the time.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        logged = mlflow.pyfunc.log_model(
            name=name,
            python_model=str(_PACKAGE / "registry" / "pyfunc.py"),
            artifacts={"model": str(folder)},
            code_paths=[str(_PACKAGE)],
            signature=_SIGNATURES[task],
            pip_requirements=[f"{n}=={version(n).partition('+')[0]}" for n in needed],
        )
    return logged.model_id
