"""What every module in stages/ starts from: its arguments, the settings and error reporting."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from factloom.environment import share_cores, switch_off_telemetry
from factloom.errors import TRY_AGAIN_STATUS, InputError, nearest, reported
from factloom.project import Prepared, Project
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.params import TASKS, Params, load_params

# DVC exits with one status whatever went wrong, so a failed stage leaves its own in this file.
STATUS_FILE_VARIABLE = "FACTLOOM_STATUS_FILE"


@dataclass(frozen=True)
class Job:
    project: Project
    params: Params
    task: Task
    name: str  # of a dataset or a model

    @property
    def dataset(self) -> DatasetSettings:
        return self._entry(self.params.of(self.task).datasets, "datasets")

    @property
    def model(self) -> Any:
        """The settings of the task's kind of model."""
        return self._entry(self.params.of(self.task).models, "models")

    @property
    def corpus(self) -> Path:
        """The validated tables of the model's dataset."""
        return self.project.corpus(self.task, self.model.dataset)

    @property
    def section(self) -> Any:
        """The task's part of params.yaml."""
        return self.params.of(self.task)

    @property
    def models(self) -> dict[str, Any]:
        """The settings of each model of the dataset."""
        return {name: self.section.models[name] for name in self.section.models_of(self.name)}

    @property
    def prepared(self) -> Prepared:
        return self.project.prepared(self.model.dataset)

    def finding(self, study: str) -> Path:
        return self.project.findings(self.task, self.model.dataset) / self.name / f"{study}.json"

    def _entry(self, entries: dict[str, Any], kind: str) -> Any:
        if self.name not in entries:
            advice = nearest(self.name, entries)
            raise InputError(f"params.yaml: {self.task}.{kind} has no {self.name!r}. {advice}")
        return entries[self.name]


@contextmanager
def project_stage() -> Iterator[Project]:
    """A stage of the whole project."""
    switch_off_telemetry()
    share_cores()
    try:
        with reported(TRY_AGAIN_STATUS):
            yield Project.find()
    except SystemExit as stop:
        if path := os.environ.get(STATUS_FILE_VARIABLE):
            # As a file name, which even a full disk has room for.
            Path(f"{path}.{stop.code}").touch()
        raise


@contextmanager
def stage() -> Iterator[Job]:
    """A stage that is run as `python -m stages.NAME TASK [DATASET_OR_MODEL]`."""
    with project_stage() as project:
        if len(sys.argv) not in (2, 3) or sys.argv[1] not in TASKS:
            raise InputError(
                "give the task, relations or events, and then a name from params.yaml."
            )
        task, name = cast(Task, sys.argv[1]), "".join(sys.argv[2:])
        yield Job(project, load_params(project.params), task, name)
