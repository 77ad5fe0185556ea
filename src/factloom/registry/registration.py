"""Registering a model: log its run, store new weights as an MLflow model, and judge them."""

import json
import shutil
import warnings
from contextlib import suppress
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from factloom import __version__
from factloom.files import write_json
from factloom.job import Job
from factloom.learning import saved
from factloom.registry import tracking
from factloom.registry.connection import connected, home_of, in_experiment
from factloom.registry.promotion import PromotionDecision, decide
from factloom.registry.pruning import delete_logged_model
from factloom.registry.versions import CHAMPION, FINGERPRINT, RegisteredModel, model_names
from factloom.report.findings import contest_scores, read_findings

FORMAT_VERSION = 1  # of a version's tags and files
_NAMES = "factloom.names"  # the tag of a version that holds the entity names of its training rows
_PACKAGE = Path(__file__).resolve().parents[1]  # travels with the model as code

# What a served model imports. The tests of serving block every other package.
_REQUIREMENTS = (
    *("accelerate", "ahocorasick-rs", "babel", "countryinfo", "dateparser", "filelock", "lxml"),
    *("mlflow", "numpy", "pandas", "py3langid", "pyarrow", "pydantic", "rapidfuzz", "regex"),
    *("requests", "ruamel.yaml", "safetensors", "scipy", "sentencepiece", "sentencex", "tenacity"),
    *("tokenizers", "torch", "tqdm", "transformers", "typing-extensions"),
)

_ARTICLE = ("text", "id", "language", "date", "title", "url")
# `event_clusters` is unused, but the server fails on a ragged list that is not declared.
_ROW = {"relations": ("h", "t", "token"), "events": ("sentences", "sentence_no", "event_clusters")}


def register_winner(job: Job) -> dict[str, Any]:
    """Register the best entrant of the job's contest under the contest's name."""
    entrants = job.section.contests[job.name]
    dataset = replace(job, name=job.section.models[entrants[0]].dataset)
    basis, scores = contest_scores(job.task, read_findings(dataset, entrants))
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    winner = replace(job, name=ranked[0])
    figures = ", ".join(f"{model} {scores[model]:.4f}" for model in ranked)
    win = f"{winner.name} (architecture {winner.model.architecture}) wins by {basis}: {figures}."
    if len(ranked) > 1 and scores[ranked[0]] == scores[ranked[1]]:
        win += " A tie goes to the entrant that is listed first."
    receipt = register(winner, job.name, win)
    return receipt | {
        "model": winner.name,
        "scores": scores,
        "reason": f"{win} {receipt['reason']}",
    }


def register(job: Job, contest_name: str | None = None, win: str = "") -> dict[str, Any]:
    """Returns the receipt: the run, the version, and the decision with its evidence."""
    name = contest_name or job.name
    project, folder = job.project, job.project.model(job.name)
    hashes = tracking.data_hashes(project, job.task, job.dataset_name)
    card = saved.read_card(folder)
    tags = {
        "factloom.format": str(FORMAT_VERSION),
        "factloom.library": __version__,
        "factloom.task": job.task,
        "factloom.model": job.name,
        "factloom.data": json.dumps(hashes),
        FINGERPRINT: saved.fingerprint(folder),
    }
    if job.params.promotion.register_names and (folder / saved.KNOWLEDGE).exists():
        tags[_NAMES] = "true"
    if win:
        tags["factloom.contest"] = win
    if commit := tracking.git_commit(project):
        tags["mlflow.source.git.commit"] = commit
    is_experiment = in_experiment()

    with connected(home_of(project)) as client:
        experiment = tracking.experiment_id(client)
        run_tags = tags | {"factloom.experiment": str(is_experiment).lower()}
        run_name = f"{name}, won by {job.name}" if contest_name else name
        run_id = client.create_run(experiment, run_name=run_name, tags=run_tags).info.run_id
        version = champion = None
        try:
            tracking.log_results(client, run_id, project, job.name, card, hashes)
            if is_experiment:
                decision = PromotionDecision("experiment", "Runs of `dvc exp` are only logged.")
            elif not contest_name and job.section.is_entrant(job.name):
                decision = PromotionDecision(
                    "entered", "Only the winner of its contest is registered."
                )
            else:
                tags["factloom.settings"] = json.dumps(card["settings"])
                model, version = _version_of(client, job, name, run_id, tags)
                decision = decide(job, model, version)
                champion = model.aliases().get(CHAMPION)
        except BaseException:
            with suppress(MlflowException):  # the first error is the one to report
                client.set_terminated(run_id, "FAILED")
            raise
        client.set_terminated(run_id)
    standing = {"name": name, "version": version, "champion": champion, **asdict(decision)}
    standing["weights"] = saved.version(folder)
    if not contest_name:
        write_json(project.standing(job.task, name), standing)
    return standing | {"experiment_id": experiment, "run_id": run_id}


def _version_of(
    client: MlflowClient, job: Job, name: str, run_id: str, tags: dict[str, str]
) -> tuple[RegisteredModel, int]:
    if is_known := name in model_names(client):
        model = RegisteredModel(client, name)
        for number, version in model.versions().items():
            if all(version.tags.get(key) == tags.get(key) for key in (FINGERPRINT, _NAMES)):
                _end_killed_runs(client, run_id, tags, spared=version.run_id)
                return model, number
    _end_killed_runs(client, run_id, tags, spared=None)
    try:
        model_id = _log_model(run_id, name, job.task, job.project.model(job.name), _NAMES in tags)
    except BaseException:
        with suppress(MlflowException, OSError):
            _discard_models(client, run_id)
        raise
    if not is_known:
        client.create_registered_model(name)
    # The version and its tags are one transaction, and come only once all its files are stored.
    created = client.create_model_version(
        name, f"models:/{model_id}", run_id, tags=tags, model_id=model_id
    )
    return RegisteredModel(client, name), int(created.version)


def _end_killed_runs(
    client: MlflowClient, this_run: str, tags: dict[str, str], spared: str | None
) -> None:
    """Close earlier attempts at this very registration, and free what they half stored."""
    name = client.get_run(this_run).info.run_name
    query = (
        f"attributes.status = 'RUNNING' AND attributes.run_name = '{name}' "
        f"AND tags.`{FINGERPRINT}` = '{tags[FINGERPRINT]}'"
    )
    for run in client.search_runs([tracking.experiment_id(client)], query):
        if run.info.run_id != this_run:
            if run.info.run_id != spared:
                _discard_models(client, run.info.run_id)
            client.set_terminated(run.info.run_id, "KILLED")


def _discard_models(client: MlflowClient, run_id: str) -> None:
    experiments = [tracking.experiment_id(client)]
    for model in client.search_logged_models(experiments, f"source_run_id = '{run_id}'"):
        delete_logged_model(client, model.model_id)


def _signature(task: str) -> ModelSignature:
    # The readers check the values. MLflow would pad each text of a typed list to the longest.
    columns = [ColSpec(AnyType(), name, required=False) for name in (*_ARTICLE, *_ROW[task])]
    # Only with a typed list among the columns does MLflow take a single object for one row.
    columns.append(ColSpec(Array(DataType.long), "unused", required=False))
    threshold = ParamSpec("threshold", DataType.double, None)
    return ModelSignature(
        Schema([*columns]), Schema([ColSpec(AnyType())]), ParamSchema([threshold])
    )


def needs_starter(card: dict[str, Any]) -> bool:
    """Whether a model finds the entities of plain text with the starter."""
    return card["task"] == "relations" and not card.get("entity_types")


def copy_code(card: dict[str, Any], target: Path) -> Path:
    unused = {
        _PACKAGE / name for name in ("sample", "template", "starters/events", "starters/encoder")
    }
    if not needs_starter(card):
        unused.add(_PACKAGE / "starters/relations")

    def left_behind(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name == "__pycache__" or Path(folder, name) in unused]

    return shutil.copytree(_PACKAGE, target / _PACKAGE.name, ignore=left_behind)


def _log_model(run_id: str, name: str, task: str, folder: Path, with_names: bool) -> str:
    """Store the saved folder as a pyfunc model of the run, and return that model's id."""
    may_tag = task == "events" or "parsed_in" in saved.read_card(folder)
    needed = _REQUIREMENTS + ("stanza",) * may_tag
    with mlflow.start_run(run_id), warnings.catch_warnings(), TemporaryDirectory() as scratch:
        # MLflow would load the model to try an example, which doubles the time.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        saved.copy_without_names(folder, shared := Path(scratch, "model"))
        if with_names:
            saved.copy_names(folder, shared)
        logged = mlflow.pyfunc.log_model(
            name=name,
            python_model=str(_PACKAGE / "registry" / "pyfunc.py"),
            artifacts={"model": str(shared)},
            code_paths=[str(copy_code(saved.read_card(folder), Path(scratch)))],
            signature=_signature(task),
            pip_requirements=[f"{n}=={metadata.version(n).partition('+')[0]}" for n in needed],
        )
    return logged.model_id
