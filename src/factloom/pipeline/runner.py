"""One run in a project. Both `factloom run` and the flow bring its stages up to date here."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from factloom.errors import InputError, RunError, TransientError
from factloom.pipeline import dvc, graph, outcomes
from factloom.pipeline.dvc import Log
from factloom.pipeline.graph import Stage
from factloom.project import Project
from factloom.report.markdown import Report
from factloom.settings.params import Params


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
        """A subject and a text, if this stage has just made a new champion."""
        is_new = self._ran.get(stage.name)
        return outcomes.promotion_by(self.project, self.params, stage) if is_new else None

    def reports(self) -> Iterator[Report]:
        """Only of stages that this run reached, since the files of the others are stale."""
        return outcomes.reports(self.project, self.params, self.stages, self._ran, self._errors)
