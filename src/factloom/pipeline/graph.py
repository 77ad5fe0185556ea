"""The stages of dvc.yaml, as DVC expands and connects them."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from factloom.environment import switch_off_telemetry
from factloom.errors import InputError
from factloom.project import Project
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, Params

_NAME = re.compile(rf"(?P<task>{'|'.join(TASKS)})-(?P<kind>[^@]+)(@(?P<key>.+))?")
_NOT_OF_A_MODEL = ("teacher", "fetch", "validate", "pairs", "contest")  # a model may have their key


@dataclass(frozen=True)
class Stage:
    name: str  # such as relations-train@pare, which has all three parts below
    needs: tuple[str, ...] = ()
    task: Task | None = None
    kind: str | None = None
    key: str | None = None
    wants_gpu: bool = False
    outputs: tuple[str, ...] = ()  # from the project's folder


@contextlib.contextmanager
def repository(project: Project, **options: Any) -> Iterator[Any]:
    switch_off_telemetry()
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        # DVC reads and writes the names of stages relative to the working directory.
        with contextlib.chdir(project.root), Repo(_wait_for_lock=True, **options) as repo:
            yield repo
    except DvcException as error:
        raise InputError(f"DVC: {error}") from error


def read_stages(project: Project, params: Params) -> list[Stage]:
    """Every stage, after those that it needs."""
    from networkx import dfs_postorder_nodes

    with repository(project) as repo:
        # DVC has no public way to its expanded graph. An edge leads to what a stage needs.
        graph = repo.index.graph
        stages = [_described(node, graph.successors(node)) for node in dfs_postorder_nodes(graph)]
    return [_with_settings(stage, params) for stage in stages]


def _with_settings(stage: Stage, params: Params) -> Stage:
    """Add what dvc.yaml cannot look up: a contest's entrants, and whether a study trains."""
    if not (stage.task and stage.key):
        return stage
    section = params.of(stage.task)
    if stage.kind == "contest" and stage.key in section.contests:
        others = section.models.keys() - section.contests[stage.key]
        unneeded = {f"{stage.task}-study@{model}" for model in others}
        return replace(stage, needs=tuple(name for name in stage.needs if name not in unneeded))
    if stage.kind == "study" and section.studies.trainings(stage.key):
        return replace(stage, wants_gpu=True)
    return stage


def _described(node: Any, needed: Iterator[Any]) -> Stage:
    match = _NAME.fullmatch(node.addressing)
    task, kind, key = match.group("task", "kind", "key") if match else (None, None, None)
    needs = () if node.frozen else tuple(sorted(other.addressing for other in needed))
    is_marked = isinstance(node.meta, dict) and node.meta.get("gpu") is True
    outputs = tuple(os.path.relpath(output.fs_path) for output in node.outs)
    wants_gpu = kind == "train" or is_marked
    return Stage(node.addressing, needs, cast(Task, task), kind, key, wants_gpu, outputs)


def upstream(stages: list[Stage], of: Iterable[Stage]) -> list[Stage]:
    """Those stages and all that they need."""
    chosen = {stage.name for stage in of}
    for stage in reversed(stages):
        if stage.name in chosen:
            chosen.update(stage.needs)
    return [stage for stage in stages if stage.name in chosen]


def downstream(stages: list[Stage], of: Iterable[Stage], stop_at: str = "") -> list[Stage]:
    """Those stages and all that need them, short of the stages of one kind."""
    chosen = {stage.name for stage in of}
    for stage in stages:
        if chosen.intersection(stage.needs) and stage.kind != stop_at:
            chosen.add(stage.name)
    return [stage for stage in stages if stage.name in chosen]


def select(stages: list[Stage], task: str | None, model: str | None) -> list[Stage]:
    """A task's or a model's stages, what they need, what needs nothing else, and the report."""
    if task is None:
        return stages
    named = [stage for stage in stages if stage.task == task]
    if model:
        named = [s for s in named if s.key == model and s.kind not in _NOT_OF_A_MODEL]
    own = {stage.name for stage in named}
    chosen = {stage.name for stage in upstream(stages, named)}
    for stage in stages:
        is_report = stage.name == f"{task}-report"  # it covers the models that are up to date
        # No run would ever choose the report of a task with no model, and `dvc pull` fails while
        # any output has never been made.
        is_report |= stage.kind == "report" and set(stage.needs) <= {"settings"}
        if is_report or (own.intersection(stage.needs) and chosen.issuperset(stage.needs)):
            own.add(stage.name)
            chosen.add(stage.name)
    return [
        replace(stage, needs=tuple(name for name in stage.needs if name in chosen))
        for stage in stages
        if stage.name in chosen
    ]


def collect(project: Project, targets: list[str]) -> set[str]:
    """The names of the stages that DVC takes these targets to mean."""
    with repository(project) as repo:
        return {stage.addressing for target in targets for stage in repo.stage.collect(target)}


def stale(project: Project, stages: list[str]) -> set[str]:
    """Those that are out of date. Asked in this process, which spares starting DVC."""
    with repository(project) as repo:
        return set(repo.status(targets=stages if len(stages) == 1 else None)) & set(stages)


def has_remote(project: Project) -> bool:
    with repository(project) as repo:
        return bool(repo.config["core"].get("remote"))


def link_weights(project: Project, models: list[str]) -> None:
    """Make these models' weights hard links to DVC's cache, so that the disk holds them once.

    Setting `cache.type` would do that for every file. Then data that users `dvc add` would become
    read-only, and an edit in place would also change the version in the cache.
    """
    files = [str(file) for name in models for file in project.model(name).rglob("*.safetensors")]
    links = {"cache": {"type": "reflink,hardlink,copy"}}
    # DVC refuses where a file was changed by hand or is in use. It then stays a copy.
    with contextlib.suppress(InputError), repository(project, config=links) as repo:
        if copies := [file for file in files if Path(file).lstat().st_nlink == 1]:
            repo.checkout(copies, relink=True)
