"""params.yaml as a whole, and `KEY=VALUE` overrides."""

import copy
from collections.abc import Iterable, Mapping
from os.path import normpath
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SerializeAsAny, model_validator
from ruamel.yaml import YAML, YAMLError

from factloom.errors import InputError, nearest
from factloom.files import text_lines
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.events import EventSettings
from factloom.settings.operations import FlowSettings, PromotionSettings, ServerSettings
from factloom.settings.relations import CommonSettings
from factloom.settings.section import Name, Section, parse
from factloom.settings.training import StudySettings

ModelSettings = CommonSettings | EventSettings
TASKS: tuple[Task, ...] = ("relations", "events")


_PARE_NAMES = ("pare", "mpare")
TRAINED_HERE = "outputs/models/"


class TaskParams(Section):
    datasets: dict[Name, DatasetSettings] = {}
    models: dict[Name, Any] = {}
    contests: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    studies: StudySettings = StudySettings()

    def models_of(self, dataset: str) -> list[str]:
        return [name for name, model in self.models.items() if model.dataset == dataset]

    def contests_of(self, dataset: str) -> dict[str, list[str]]:
        own = set(self.models_of(dataset))
        return {name: entrants for name, entrants in self.contests.items() if own & set(entrants)}

    def registry_names(self) -> list[tuple[str, list[str]]]:
        """Each name, the contests' first, with the models that may take it."""
        alone = ((name, [name]) for name in self.models if not self.is_entrant(name))
        return [*self.contests.items(), *alone]

    def is_entrant(self, model: str) -> bool:
        return any(model in entrants for entrants in self.contests.values())


class RelationParams(TaskParams):
    models: dict[Name, SerializeAsAny[CommonSettings]] = {}
    # These two stand apart from the models and datasets, for dvc.yaml to make a stage of each key.
    start_from: dict[Name, Name] = {}
    teachers: dict[Name, Name] = {}

    @model_validator(mode="before")
    @classmethod
    def _teachers_become_folders(cls, values: Any) -> Any:
        match values:
            case {"teachers": dict(teachers), "datasets": dict(datasets)}:
                for name, model in teachers.items():
                    if isinstance(dataset := datasets.get(name), dict):
                        if dataset.get("teacher"):
                            raise ValueError(f"teachers: {name} has a `teacher` too. Remove one.")
                        taught = dataset | {"teacher": f"{TRAINED_HERE}{model}"}
                        datasets = datasets | {name: taught}
                return values | {"datasets": datasets}
        return values

    @model_validator(mode="after")
    def _teachers_can_be_trained_first(self) -> Self:
        for name, model in self.teachers.items():
            if name not in self.datasets:
                raise ValueError(f"teachers: no dataset {name!r}. {nearest(name, self.datasets)}")
            if model not in self.models:
                raise ValueError(f"teachers: no model {model!r}. {nearest(model, self.models)}")
            if self.models[model].dataset == name:
                raise ValueError(
                    f"teachers: {model} learns from {name}, so it cannot label it first. Make a "
                    "copy with `factloom models export`, and give that as the dataset's `teacher`."
                )
        return self

    @model_validator(mode="after")
    def _parents_become_folders(self) -> Self:
        for name, model in self.models.items():
            own = normpath(getattr(model, "start_from", None) or ".")
            if own.startswith(TRAINED_HERE) or own in self.models.keys() - {"starter"}:
                raise ValueError(
                    f"models.{name}.start_from names a model of this project. In its place, write "
                    f"`start_from: {{{name}: {own.removeprefix(TRAINED_HERE)}}}` beside `models`."
                )
        for name, parent in self.start_from.items():
            able = [key for key, model in self.models.items() if model.architecture == "document"]
            if unknown := sorted({name, parent} - set(able)):
                advice = nearest(unknown[0], able)
                raise ValueError(f"start_from: no document model {unknown[0]!r}. {advice}")
            if name == parent or getattr(self.models[name], "start_from", None):
                raise ValueError(f"start_from: {name} must start from one other model.")
        for name, parent in self.start_from.items():
            folder = {"start_from": f"{TRAINED_HERE}{parent}"}
            self.models[name] = self.models[name].model_copy(update=folder)
        return self


class EventParams(TaskParams):
    models: dict[Name, SerializeAsAny[EventSettings]] = {}


class Params(Section):
    relations: RelationParams = RelationParams()
    events: EventParams = EventParams()
    promotion: PromotionSettings
    servers: ServerSettings = ServerSettings()
    flows: FlowSettings = FlowSettings()

    def of(self, task: Task) -> RelationParams | EventParams:
        return self.relations if task == "relations" else self.events

    def task_of(self, model: str) -> Task:
        for task in TASKS:
            if model in self.of(task).models:
                return task
        known = [*self.relations.models, *self.events.models]
        raise InputError(f"params.yaml has no model {model!r}. {nearest(model, known)}")

    @model_validator(mode="after")
    def _models_are_complete(self) -> Self:
        if shared := self.relations.models.keys() & self.events.models.keys():
            raise ValueError(f"both tasks have a model named {min(shared)!r}. Rename one.")
        if whole := [name for name, dataset in self.events.datasets.items() if dataset.articles]:
            raise ValueError(f"events.datasets.{whole[0]}: only relations learn from `facts`.")
        for task in TASKS:
            section = self.of(task)
            for name, model in section.models.items():
                key = f"{task}.models.{name}"
                # dvc.yaml reads the dataset, and a project should say which weights it downloads.
                if missing := {"dataset", "encoder"} - model.model_fields_set:
                    raise ValueError(f"{key}.{min(missing)} is missing. Add it.")
                if model.dataset not in section.datasets:
                    advice = nearest(str(model.dataset), section.datasets)
                    raise ValueError(f"{key}.dataset: no dataset {model.dataset!r}. {advice}")
        return self

    @model_validator(mode="after")
    def _named_models_exist(self) -> Self:
        for task in TASKS:
            section = self.of(task)
            lists = {f"studies.{k}": v for k, v in section.studies if isinstance(v, list | dict)}
            lists |= {f"contests.{name}": entrants for name, entrants in section.contests.items()}
            for key, names in lists.items():
                if unknown := [name for name in names if name not in section.models]:
                    advice = nearest(unknown[0], section.models)
                    raise ValueError(f"{task}.{key}: no model {unknown[0]!r}. {advice}")
        return self

    @model_validator(mode="after")
    def _a_registry_name_has_one_meaning(self) -> Self:
        claimed = set()
        for section in map(self.of, TASKS):
            for name, entrants in section.registry_names():
                models = [section.models[entrant] for entrant in entrants]
                if name in claimed:
                    raise ValueError(
                        f"the registry name {name!r} is claimed twice. Add the model of that name "
                        "to the contest, or rename one."
                    )
                claimed.add(name)
                if len({model.dataset for model in models}) > 1:
                    raise ValueError(
                        f"contests.{name}: its models are of different datasets. Split it."
                    )
                rivals = [model.architecture for model in models if model.architecture != "pare"]
                if section is self.relations and name in _PARE_NAMES and rivals:
                    raise ValueError(
                        f"{name!r} is PARE's name. Give the {rivals[0]} model another."
                    )
        return self

    @model_validator(mode="after")
    def _schedules_are_complete(self) -> Self:
        for name, schedule in self.flows.schedules.items():
            if (schedule.cron is None) == (schedule.every_seconds is None):
                raise ValueError(f"flows.schedules.{name}: give either cron or every_seconds.")
        if self.flows.gpu_queue and not self.flows.work_pool:
            raise ValueError("flows.gpu_queue is a queue of a work pool. Set flows.work_pool.")
        return self


def _from_yaml(text: str, where: str) -> Any:
    # YAML 1.2, as DVC reads it: 2e-5 is a number and `no` is text.
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f" line {mark.line + 1}" if mark else ""
        raise InputError(f"{where}{line}: {getattr(error, 'problem', error)}.") from None


def read_values(path: Path) -> Any:
    return _from_yaml("\n".join(line for _, line in text_lines(path)), path.name)


def load_params(path: Path = Path("params.yaml")) -> Params:
    return parse(Params, read_values(path), path.name)


def parse_assignments(assignments: Iterable[str], example: str = "train.seed=1") -> dict[str, Any]:
    """Read `KEY=VALUE` arguments. A value is written as it would be in params.yaml."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as {example}.")
        values[key.strip()] = _from_yaml(value, f"--set {key}")
    return values


def overridden(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `values` with each dotted key set."""
    result = copy.deepcopy(dict(values))
    for key, value in overrides.items():
        *parents, last = key.split(".")
        section = result
        for parent in parents:
            if not isinstance(section.setdefault(parent, {}), dict):
                raise InputError(f"cannot set {key}: {parent} is a value, not a section.")
            # A YAML alias shares one section between two places, and only this one may change.
            section[parent] = dict(section[parent])
            section = section[parent]
        section[last] = value
    return result
