"""All that a project's flows/ asks of the library.

Projects keep their copy of flows/ when the library is upgraded, so these names must stay.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from factloom.environment import switch_off_telemetry
from factloom.errors import InputError, PassingError, RunError, nearest, reported
from factloom.files import read_json
from factloom.pipeline import dvc, graph, run_lock
from factloom.pipeline.graph import Stage
from factloom.pipeline.overrides import applied, checked
from factloom.project import Project
from factloom.report import markdown
from factloom.report.markdown import Report
from factloom.servers import addresses
from factloom.settings.operations import FlowSettings
from factloom.settings.params import TASKS, Params, parse_assignments, read_values
from factloom.settings.section import parse

__all__ = [
    "InputError",
    "PassingError",
    "Run",
    "RunError",
    "Stage",
    "check_request",
    "flow_settings",
    "open_run",
    "parse_assignments",
    "prepare_environment",
    "project_folder",
    "reported",
    "run_lent_stage",
]

Log = Callable[[str], None]


def prepare_environment() -> None:
    """Call before importing Prefect. Unless the user chose a server, the project's own is used."""
    switch_off_telemetry()
    is_chosen = any(os.environ.get(name) for name in ("PREFECT_API_URL", "PREFECT_PROFILE"))
    if not is_chosen and (project := Project.around_here()):
        address = addresses.running(project).get("prefect")
        os.environ.update(addresses.prefect_variables(project, address))


def project_folder() -> str:
    return str(Project.find().root)


def flow_settings() -> FlowSettings:
    """Read apart from the rest of params.yaml, so that a fault there can still be notified."""
    values = read_values(Project.find().params)
    section = values.get("flows", {}) if isinstance(values, dict) else {}
    return parse(FlowSettings, section, "params.yaml: flows")


def check_request(
    task: str | None, model: str | None, overrides: Mapping[str, Any], uses_remote: bool
) -> Params:
    """The settings that a run with these parameters would have."""
    project = Project.find()
    params = checked(project, overrides)
    if task and task not in TASKS:
        raise InputError(f"there is no task {task!r}. {nearest(task, TASKS)}")
    if model and (actual := params.task_of(model)) != (task or actual):
        raise InputError(f"{model} is a model for {actual}, not {task}. Leave the task out.")
    if task and not params.of(task).models:
        raise InputError(f"params.yaml has no model for {task}. Add one, or leave the task out.")
    if uses_remote and not graph.has_remote(project):
        raise InputError("pull and push need a DVC remote. Run `dvc remote add -d NAME URL`.")
    return params


@dataclass
class Run:
    """One turn in a project, and what has happened to its stages."""

    project: Project
    params: Params
    stages: list[Stage]
    ticket: str
    _ran: dict[str, bool] = field(default_factory=dict)  # False for one that was up to date
    _errors: dict[str, str] = field(default_factory=dict)

    def bring_up_to_date(
        self, stage: Stage, log: Log, elsewhere: Callable[[], None] | None = None
    ) -> bool:
        """Run one stage if it needs it, here or by calling `elsewhere`. Returns whether it ran."""
        self._errors.pop(stage.name, None)
        try:
            is_due = not graph.is_up_to_date(self.project, stage.name)
            if is_due and elsewhere and self._has_work(stage):
                elsewhere()
            elif is_due:
                dvc.call(self.project, ["repro", "--single-item", "--", stage.name], log)
        except (InputError, RunError) as error:
            self._errors[stage.name] = str(error)
            raise
        self._ran[stage.name] = is_due
        return is_due

    def _has_work(self, stage: Stage) -> bool:
        """A cross-validation that nobody asked for need not wait for a GPU."""
        if stage.kind != "cv" or not stage.key:
            return True
        studies = self.params.of(self.params.task_of(stage.key)).studies
        return studies.includes("cross_validate", stage.key)

    def transfer(self, direction: Literal["pull", "push"], log: Log) -> None:
        commands = [["push"]]
        if direction == "pull":
            # Added data must arrive. An output that was never pushed need not: its stage will run.
            added = [stage.name for stage in self.stages if stage.name.endswith(".dvc")]
            commands = [["pull", "--", *added]] if added else []
            commands.append(["pull", "--allow-missing"])
        try:
            for command in commands:
                dvc.call(self.project, command, log)
        except RunError as error:
            raise PassingError(str(error)) from None

    def promotion_by(self, stage: Stage) -> tuple[str, str] | None:
        """A subject and a text, if this stage has just made a new champion."""
        receipts = self._receipts(stage) if self._ran.get(stage.name) else []
        if not (won := [r for r in receipts if r["outcome"] in ("first", "promoted")]):
            return None
        subjects = (f"{r['name']} version {r['version']} is the new champion" for r in won)
        return "; ".join(subjects), "\n".join(f"{r['reason']}\n{self._url(r)}" for r in won)

    def _receipts(self, stage: Stage) -> list[Any]:
        if stage.task and stage.key and stage.kind == "contest":
            return read_json(self.project.contest_receipts(stage.task, stage.key))
        is_own = stage.key and stage.kind == "register"
        return [read_json(self.project.receipt(str(stage.key)))] if is_own else []

    def reports(self) -> Iterator[Report]:
        """Only of stages that this run reached, since the files of the others are stale."""
        for task in TASKS:
            section = self.params.of(task)
            receipts = {
                name: read_json(self.project.receipt(name))
                for name in section.models
                if f"{task}-register@{name}" in self._ran
            }
            links = {n: [f"[MLflow run of {n}]({self._url(r)})"] for n, r in receipts.items()}
            for name in section.datasets:
                if (stage := f"{task}-validate@{name}") in self._ran | self._errors:
                    users = [links[n][0] for n in links if section.models[n].dataset == name]
                    error = self._errors.get(stage)
                    yield markdown.verdict(self.project, task, name, error, users)
            for name in section.models:
                if f"{task}-evaluate@{name}" in self._ran:
                    yield markdown.metrics(self.project, name, links.get(name, []))
            if f"{task}-report" in self._ran and (
                logged := read_json(self.project.report_receipt(task))
            ):
                yield markdown.study(task, self._url(logged), self.project.report(task))
        for ran in (each for each in self.stages if each.name in self._ran):
            for receipt in self._receipts(ran):
                link = f"[MLflow run of {receipt['name']}]({self._url(receipt)})"
                if receipt["outcome"] != "entered":
                    yield markdown.decision(receipt, self._ran[ran.name], [link])

    def _url(self, receipt: Mapping[str, Any]) -> str:
        mlflow = addresses.named_mlflow() or addresses.running(self.project).get("mlflow")
        usual = addresses.local(self.params.servers.mlflow_port)
        return markdown.run_url(mlflow or usual, receipt)


@contextmanager
def open_run(
    task: str | None, model: str | None, overrides: Mapping[str, Any], uses_remote: bool, log: Log
) -> Iterator[Run]:
    """Wait for the project, check the request, and keep the overrides in force for the block."""
    project = Project.find()
    if run_lock.is_taken(project):
        log(run_lock.WAITING)
    with dvc.exclusive_run(project, log) as ticket:
        params = check_request(task, model, overrides, uses_remote)
        with applied(project, overrides, log):
            task = params.task_of(model) if model else task
            stages = graph.select(graph.read_stages(project), task or None, model or None)
            yield Run(project, params, stages, ticket)


def run_lent_stage(stage: str, ticket: str, log: Log) -> bool:
    """Run a stage for the run that has the ticket. Returns False if that run ended first."""
    project = Project.find()
    with run_lock.helping(project, ticket) as lasts:
        try:
            if lasts():
                dvc.call(project, ["repro", "--single-item", "--", stage], log, lasts)
        except RunError:
            if lasts():
                raise
        return lasts()
