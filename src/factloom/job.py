"""What one stage works on: a dataset or a model of a project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from factloom.errors import InputError, nearest
from factloom.project import Prepared, Project
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.params import TASKS, ModelSettings, Params, TaskParams

S = TypeVar("S", bound=ModelSettings, default=ModelSettings)


@dataclass(frozen=True)
class Job(Generic[S]):
    project: Project
    params: Params
    task: Task
    name: str  # of a dataset or a model

    @property
    def section(self) -> TaskParams:
        """The task's part of params.yaml."""
        return self.params.of(self.task)

    @property
    def dataset(self) -> DatasetSettings:
        return self._entry(self.section.datasets, "datasets")

    @property
    def models(self) -> dict[str, S]:
        """The settings of each model of the dataset."""
        return {name: self.section.models[name] for name in self.section.models_of(self.name)}

    @property
    def model(self) -> S:
        return self._entry(self.section.models, "models")

    @property
    def dataset_name(self) -> str:
        """The dataset that the model learns from."""
        return str(self.model.dataset)

    @property
    def corpus(self) -> Path:
        """The validated tables of the model's dataset."""
        return self.project.corpus(self.task, self.dataset_name)

    @property
    def prepared(self) -> Prepared:
        return self.project.prepared(self.dataset_name)

    def predictions(self, split: str) -> Path:
        return self.project.predictions(self.name) / f"{split}.jsonl"

    def finding(self, study: str) -> Path:
        return self.project.findings(self.task, self.dataset_name) / self.name / f"{study}.json"

    def _entry(self, entries: dict[str, Any], kind: str) -> Any:
        if self.name not in entries:
            advice = nearest(self.name, entries)
            raise InputError(f"params.yaml: {self.task}.{kind} has no {self.name!r}. {advice}")
        return entries[self.name]


def jobs(project: Project, params: Params, of: Literal["datasets", "models"]) -> list[Job]:
    return [Job(project, params, t, name) for t in TASKS for name in getattr(params.of(t), of)]
