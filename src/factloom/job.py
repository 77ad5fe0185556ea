"""What one stage works on: a dataset, a model or a contest of a project."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from factloom.errors import InputError, nearest
from factloom.files import read_json
from factloom.project import Prepared, Project
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.params import TASKS, ModelSettings, Params, TaskParams

S = TypeVar("S", bound=ModelSettings, default=ModelSettings)


@dataclass(frozen=True)
class Job(Generic[S]):
    project: Project
    params: Params
    task: Task
    name: str  # of a dataset, a model or a contest

    @property
    def section(self) -> TaskParams:
        """The task's part of params.yaml."""
        return self.params.of(self.task)

    @property
    def dataset(self) -> DatasetSettings:
        """Its settings, without the optional entities.csv if that file has been deleted."""
        dataset: DatasetSettings = self._entry(self.section.datasets, "datasets")
        if dataset.articles and dataset.entities == "entities.csv":
            folder = self.project.root / dataset.folder
            if not (folder / dataset.articles).exists():  # a clone has only what was fetched
                folder = self.project.raw(self.task, self.name)
            # One that was saved in another format is still asked for, and the error names it.
            if not any(folder.glob("[Ee]ntities.*")):
                return dataset.model_copy(update={"entities": None})
        return dataset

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

    @property
    def tokens(self) -> Path:
        """The model's training and validation data, tokenised."""
        if self.task == "events":
            return self.project.pairs(self.dataset_name) / self.name
        return self.project.tokens(self.name)

    @property
    def findings(self) -> Path:
        """A folder with a JSON file for each study of the model."""
        return self.project.findings(self.task, self.dataset_name) / self.name

    def inputs(self, script: str) -> Path:
        """The file of inputs of the stage that runs this script on this job."""
        return self.project.inputs / f"{self.task}-{script}{self.name and '@'}{self.name}.json"

    def contest_receipts(self) -> list[dict[str, Any]]:
        """The receipts of those of the dataset's contests that have been held."""
        contests = self.section.contests_of(self.name)
        paths = (self.project.contest_receipt(self.task, name) for name in contests)
        return [read_json(path) for path in paths if path.exists()]

    def with_models(self, names: list[str]) -> "Job[S]":
        """The same job, as if params.yaml had no other model for its task."""
        models = {name: self.section.models[name] for name in names}
        section = self.section.model_copy(update={"models": models})
        return replace(self, params=self.params.model_copy(update={self.task: section}))

    def _entry(self, entries: dict[str, Any], kind: str) -> Any:
        if self.name not in entries:
            advice = nearest(self.name, entries)
            raise InputError(f"params.yaml: {self.task}.{kind} has no {self.name!r}. {advice}")
        return entries[self.name]


def jobs(project: Project, params: Params, of: Literal["datasets", "models"]) -> list[Job]:
    return [Job(project, params, t, name) for t in TASKS for name in getattr(params.of(t), of)]
