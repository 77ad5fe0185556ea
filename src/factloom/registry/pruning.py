"""Deleting old versions with their files, and what only they needed in DVC's cache."""

import json
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ruamel.yaml import YAML, YAMLError

from factloom.errors import RunError
from factloom.files import read_json
from factloom.project import Project
from factloom.registry.versions import FINGERPRINT, RegisteredModel, model_names

if TYPE_CHECKING:
    from mlflow import MlflowClient

_HASH = re.compile(r"\b[0-9a-f]{32}\b(?:\.dir)?")
_POINTERS = ("*.dvc", "*dvc.lock")
# Stages can make these again. Raw data cannot always be fetched again, and translations cost money.
_DERIVED = re.compile(r"outputs/(?!raw/|memory/)")


def prunable(model: RegisteredModel, keep: int) -> list[int]:
    """All but the newest `keep` versions, those with an alias and the rollback target."""
    numbers = list(model.versions())
    spared = {*model.aliases().values(), model.rollback_target(), *numbers[::-1][:keep]}
    return [number for number in numbers if number not in spared]


def delete_versions(model: RegisteredModel, numbers: list[int]) -> None:
    client, versions = model.client, model.versions()
    locations = {number: model.location(number) for number in numbers}
    for number in numbers:
        client.delete_model_version(model.name, str(number))
    # A version that was copied to another name in MLflow shares its files with the original.
    others = (RegisteredModel(client, name) for name in model_names(client))
    in_use = {other.location(number) for other in others for number in other.versions()}
    for number, location in locations.items():
        if location not in in_use and FINGERPRINT in versions[number].tags:
            delete_logged_model(client, versions[number].source.removeprefix("models:/"))


def delete_logged_model(client: "MlflowClient", model_id: str) -> None:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    get_artifact_repository(client.get_logged_model(model_id).artifact_location).delete_artifacts()
    client.delete_logged_model(model_id)


def data_of_kept(client: "MlflowClient", pruned: Mapping[str, list[int]]) -> set[str]:
    """DVC's hashes of the data that the other versions were trained on."""
    return {
        digest
        for name in model_names(client)
        for number, version in RegisteredModel(client, name).versions().items()
        if number not in pruned.get(name, ())
        for digest in json.loads(version.tags.get("factloom.data", "{}")).values()
    }


def unneeded_in_cache(project: Project, kept: Iterable[str]) -> list[Path]:
    """The files of DVC's cache that neither `kept`, the workspace nor git's history needs.

    Not `dvc gc`, which would either keep the models of every commit or drop its data too. A cache
    outside the project may serve others, and is left alone.
    """
    cache = project.root.resolve() / ".dvc" / "cache" / "files" / "md5"
    if cache.resolve() != cache:
        return []
    stored = {path.parent.name + path.name: path for path in cache.glob("??/*")}
    needed = {*kept, *_in_workspace(project), *_in_history(project)}
    for folder in [name for name in needed if name.endswith(".dir") and name in stored]:
        needed.update(entry["md5"] for entry in read_json(stored[folder]))
    return [path for name, path in stored.items() if name not in needed and _HASH.fullmatch(name)]


def _in_workspace(project: Project) -> Iterator[str]:
    for pattern in _POINTERS:
        for path in filter(Path.is_file, project.root.rglob(pattern)):
            yield from _HASH.findall(path.read_text(encoding="utf-8", errors="replace"))


def _in_history(project: Project) -> Iterator[str]:
    """All that a branch, tag or experiment names, and the data that any commit names."""
    if not any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        return

    def git(*arguments: str) -> str:
        options: dict = {"capture_output": True, "encoding": "utf-8", "errors": "replace"}
        done = subprocess.run(["git", *arguments], cwd=project.root, check=False, **options)
        if done.returncode and done.stderr:  # `grep` also fails, in silence, if it finds nothing
            raise RunError(f"git cannot tell what the cache must keep: {done.stderr.strip()}")
        return done.stdout

    if tips := git("rev-list", "--all", "--no-walk").split():
        yield from _HASH.findall(git("grep", "-h", "md5", *tips, "--", *_POINTERS))
    changes = git("log", "--all", "-m", "--raw", "--no-abbrev", "--format=", "--", *_POINTERS)
    for blob in {line.split()[3] for line in changes.splitlines() if line.startswith(":")}:
        if blob.strip("0"):  # or else the file was deleted
            yield from _underived(git("cat-file", "blob", blob))


def _underived(pointer: str) -> set[str]:
    """The hashes in a .dvc file or a dvc.lock, but for those of outputs that can be made again."""
    try:
        stages = (YAML(typ="safe").load(pointer) or {})["stages"].values()
    except (YAMLError, KeyError):  # a .dvc file, or a merge that was committed with its conflicts
        return set(_HASH.findall(pointer))
    outputs = (output for stage in stages for output in stage.get("outs", ()))
    return {output.get("md5", "") for output in outputs if not _DERIVED.match(output["path"])}
