"""The stages of dvc.yaml, as DVC expands and connects them."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from factloom.environment import switch_off_telemetry
from factloom.errors import InputError
from factloom.project import Project

_NAME = re.compile(r"(?P<task>relations|events)-(?P<kind>[^@]+)(@(?P<key>.+))?")


@dataclass(frozen=True)
class Stage:
    name: str  # such as relations-train@pare, which has all three parts below
    needs: tuple[str, ...] = ()
    task: str | None = None
    kind: str | None = None
    key: str | None = None
    wants_gpu: bool = False


@contextlib.contextmanager
def _repository(project: Project) -> Iterator[Any]:
    switch_off_telemetry()
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        # DVC reads and writes the names of stages relative to the working directory.
        with contextlib.chdir(project.root), Repo(_wait_for_lock=True) as repository:
            yield repository
    except DvcException as error:
        raise InputError(f"DVC: {error}") from error


def read_stages(project: Project) -> list[Stage]:
    """Every stage, after those that it needs."""
    with _repository(project) as repository:
        graph = repository.index.graph  # not public; an edge leads to what a stage needs
        stages = {node.addressing: _described(node, graph.successors(node)) for node in graph}
    order = TopologicalSorter({name: stage.needs for name, stage in stages.items()})
    return [stages[name] for name in order.static_order()]


def _described(node: Any, needed: Iterator[Any]) -> Stage:
    match = _NAME.fullmatch(node.addressing)
    task, kind, key = match.group("task", "kind", "key") if match else (None, None, None)
    needs = () if node.frozen else tuple(sorted(other.addressing for other in needed))
    is_marked = isinstance(node.meta, dict) and node.meta.get("gpu") is True
    return Stage(node.addressing, needs, task, kind, key, kind == "train" or is_marked)


def select(stages: list[Stage], task: str | None, model: str | None) -> list[Stage]:
    """The stages named for a task or its model, what they need, and what needs nothing else."""
    if task is None:
        return stages
    own = {stage.name for stage in stages if stage.task == task and model in (None, stage.key)}
    chosen = set(own)
    for stage in reversed(stages):
        if stage.name in chosen:
            chosen.update(stage.needs)
    for stage in stages:
        if own.intersection(stage.needs) and chosen.issuperset(stage.needs):
            own.add(stage.name)
            chosen.add(stage.name)
    return [stage for stage in stages if stage.name in chosen]


def is_up_to_date(project: Project, stage: str) -> bool:
    """Asked in this process, which spares starting DVC once for every stage."""
    with _repository(project) as repository:
        return not repository.status(targets=[stage])


def has_remote(project: Project) -> bool:
    with _repository(project) as repository:
        return bool(repository.config["core"].get("remote"))
