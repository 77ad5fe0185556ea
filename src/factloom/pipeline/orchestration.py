"""Opening a run, and the rest that a project's flows/ asks of the library."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from factloom import access
from factloom.environment import switch_off_telemetry
from factloom.errors import InputError, RunError, nearest
from factloom.files import write_json
from factloom.pipeline import dvc, graph
from factloom.pipeline.dvc import Log
from factloom.pipeline.runner import Run
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.settings.operations import FlowSettings
from factloom.settings.params import TASKS, Params, parse_assignments, read_values
from factloom.settings.section import parse


def prepare_environment() -> None:
    """Call before importing Prefect. Unless the user chose a server, the project's own is used."""
    switch_off_telemetry()
    access.point_prefect_here()


def project_folder() -> str:
    return str(Project.find().root)


def flow_settings() -> FlowSettings:
    """Read apart from the rest of params.yaml, so that a fault there can still be notified."""
    values = read_values(Project.find().params)
    section = values.get("flows", {}) if isinstance(values, dict) else {}
    return parse(FlowSettings, section, "params.yaml: flows")


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read a flow's `KEY=VALUE` settings, whose keys start at the top of params.yaml."""
    params, example = check_settings(Project.find()), "promotion.mode=manual"
    for task in reversed(TASKS):
        if models := list(params.of(task).models):
            example = f"{task}.models.{models[0]}.train.seed=1"
    return parse_assignments(assignments, example)


def check_request(
    task: str | None, model: str | None, overrides: Mapping[str, Any], uses_remote: bool
) -> Params:
    """The settings that a run with these parameters would have."""
    project = Project.find()
    params = check_settings(project, overrides)
    if task and task not in TASKS:
        raise InputError(f"there is no task {task!r}. {nearest(task, TASKS)}")
    if model and (actual := params.task_of(model)) != (task or actual):
        raise InputError(f"{model} is a model for {actual}, not {task}. Leave the task out.")
    if task and not params.of(task).models:
        raise InputError(f"params.yaml has no model for {task}. Add one, or leave the task out.")
    if uses_remote and not graph.has_remote(project):
        raise InputError("pull and push need a DVC remote. Run `dvc remote add -d NAME URL`.")
    return params


@contextmanager
def open_run(
    task: str | None, model: str | None, overrides: Mapping[str, Any], uses_remote: bool, log: Log
) -> Iterator[Run]:
    """Wait for the project, check the request, and keep the overrides in force for the block."""
    project = Project.find()
    with dvc.exclusive_run(project, log) as ticket:
        params = check_request(task, model, overrides, uses_remote)
        task = params.task_of(model) if model else task
        stages = graph.select(graph.read_stages(project, params), task or None, model or None)
        try:
            if overrides:
                write_json(project.overrides, dict(overrides))
            yield Run(project, params, stages, ticket, params.flows.retries)
        finally:
            project.overrides.unlink(missing_ok=True)


def run_remote_stage(stage: str, ticket: str, log: Log) -> bool:
    """Run a stage for the run that has the ticket. Returns False if that run ended first."""
    project = Project.find()
    with dvc.joining_run(project, ticket) as lasts:
        try:
            if lasts():
                dvc.call(project, ["repro", "--single-item", "--", stage], log, lasts)
        except RunError:
            if lasts():
                raise
        return lasts()
