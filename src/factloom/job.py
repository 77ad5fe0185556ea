"""What one stage works on: a dataset or a model of a project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factloom.errors import InputError, nearest
from factloom.project import Prepared, Project
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.params import Params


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
