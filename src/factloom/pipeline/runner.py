"""One run in a project: bringing its stages up to date, and reporting what they did."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from factloom import access
from factloom.errors import InputError, RunError, TransientError
from factloom.files import read_json
from factloom.pipeline import dvc, graph
from factloom.pipeline.dvc import Log
from factloom.pipeline.graph import Stage
from factloom.project import Project
from factloom.report import markdown
from factloom.report.markdown import Report
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, Params


@dataclass
class Run:
    project: Project
    params: Params
    stages: list[Stage]
    ticket: str
    retries: int = 0  # how often the caller tries a stage again after a transient error
    may_skip: bool = True  # an optional dataset that cannot be had
    absent: list[Stage] = field(default_factory=list)  # the fetch stages of those
    _ran: dict[str, bool] = field(default_factory=dict)  # False for one that was up to date
    _errors: dict[str, str] = field(default_factory=dict)
    _failures: Counter[str] = field(default_factory=Counter)

    def bring_up_to_date(
        self, stage: Stage, log: Log, elsewhere: Callable[[], None] | None = None
    ) -> bool:
        """Run one stage if it needs it, here or by calling `elsewhere`. Returns whether it ran."""
        if self.leaves_out(stage):
            return False
        self._errors.pop(stage.name, None)
        try:
            is_due = bool(graph.stale(self.project, [stage.name]))
            if is_due and elsewhere:
                elsewhere()
            elif is_due:
                self.reproduce([stage], log)
        except (InputError, RunError) as error:
            if self._goes_without(stage, error, log):
                return False
            self._errors[stage.name] = str(error)
            raise
        self._ran[stage.name] = is_due
        return is_due

    def reproduce(self, stages: Sequence[Stage], log: Log, *, force: bool = False) -> None:
        """Have one DVC process run those of the stages that need it, in this order."""
        if names := [stage.name for stage in stages if not self.leaves_out(stage)]:
            arguments = ["repro", "--single-item", *["--force"] * force, "--", *names]
            dvc.call(self.project, arguments, log, keep_warm=len(names) > 2)

    def leaves_out(self, stage: Stage) -> bool:
        """Whether it needs an absent dataset. A report is made from those that are here."""
        return stage in graph.downstream(self.stages, self.absent, stop_at="report")

    def is_unfetched(self, stage: Stage) -> bool:
        is_fetch = stage.kind == "fetch" and stage.task and stage.key
        return bool(is_fetch) and not self.project.raw(str(stage.task), str(stage.key)).exists()

    def _goes_without(self, stage: Stage, error: Exception, log: Log) -> bool:
        self._failures[stage.name] += 1
        if isinstance(error, TransientError) and self._failures[stage.name] <= self.retries:
            return False
        if not (self.may_skip and stage.task and self.is_unfetched(stage)):
            return False
        if not self.params.of(stage.task).datasets[str(stage.key)].optional:
            return False
        log(f"warning: {error}")
        self.absent.append(stage)
        if all(each in self.absent for each in self.stages if each.kind == "fetch"):
            message = "no dataset is here, so there is nothing to plan or train. Get one as above."
            raise InputError(message) from None
        return True

    def transfer(self, direction: Literal["pull", "push"], log: Log) -> None:
        try:
            if direction == "pull":
                dvc.pull(self.project, self.stages, log)
            else:
                dvc.call(self.project, ["push"], log)
        except RunError as error:
            raise TransientError(str(error)) from None

    def promotion_by(self, stage: Stage) -> tuple[str, str] | None:
        """A notification's subject and text, if this stage has just made a new champion."""
        receipt = self._receipt(stage) if self._ran.get(stage.name) else None
        if receipt is None or receipt["outcome"] not in ("first", "promoted"):
            return None
        subject = f"{receipt['name']} version {receipt['version']} is the new champion"
        return subject, f"{receipt['reason']}\n{self._url(receipt)}"

    def reports(self) -> Iterator[Report]:
        """The flow's artifacts, for the stages that this run reached. The others' files are old."""
        for task in TASKS:
            yield from self._task_reports(task)
        for stage in self.stages:
            receipt = self._receipt(stage) if stage.name in self._ran else None
            if receipt and receipt["outcome"] != "entered":
                yield markdown.decision(receipt, self._ran[stage.name], [self._link(receipt)])

    def _task_reports(self, task: Task) -> Iterator[Report]:
        project, section, ran = self.project, self.params.of(task), self._ran
        registered = (name for name in section.models if f"{task}-register@{name}" in ran)
        links = {name: self._link(read_json(project.receipt(name))) for name in registered}
        for name in section.datasets:
            if (validation := f"{task}-validate@{name}") in ran or validation in self._errors:
                runs = [links[model] for model in section.models_of(name) if model in links]
                yield markdown.verdict(project, task, name, self._errors.get(validation), runs)
        for name in section.models:
            if f"{task}-evaluate@{name}" in ran:
                yield markdown.metrics(project, name, [links[name]] if name in links else [])
        if f"{task}-report" in ran and (logged := read_json(project.report_receipt(task))):
            yield markdown.study(task, self._url(logged), project.report(task))

    def _receipt(self, stage: Stage) -> Any:
        """What a stage that registers a model recorded, or None for any other stage."""
        if stage.task and stage.key and stage.kind == "contest":
            return read_json(self.project.contest_receipt(stage.task, stage.key))
        if stage.key and stage.kind == "register":
            return read_json(self.project.receipt(stage.key))
        return None

    def _link(self, receipt: Mapping[str, Any]) -> str:
        return f"[MLflow run of {receipt['name']}]({self._url(receipt)})"

    def _url(self, receipt: Mapping[str, Any]) -> str:
        mlflow = access.named_mlflow() or access.running(self.project).get("mlflow")
        return markdown.run_url(mlflow or access.local(self.params.servers.mlflow_port), receipt)
