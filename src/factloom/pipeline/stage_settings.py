"""The settings that a stage depends on where DVC cannot name them, as one small file a stage.

DVC tracks only keys that params.yaml spells out. Neither a list of models, nor a file that a
setting names, is a dependency to it.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from factloom.files import files_under, sha256
from factloom.job import Job, jobs
from factloom.project import Project
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, Params
from factloom.tasks import task_of


def outside_paths(job: Job) -> list[Path]:
    """What a model's settings name, such as its encoder, where that is a file or folder."""
    return _present(job, task_of(job.task).outside_files(job.model))


def dataset_paths(job: Job) -> list[Path]:
    """The same for a dataset, such as the model that labels it."""
    return _present(job, task_of(job.task).dataset_files(job))


def _present(job: Job, names: list[str]) -> list[Path]:
    return [path for name in names if (path := job.project.root / name).exists()]


def files_of(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield from filter(Path.is_file, files_under(path) if path.is_dir() else [path])


def digests(paths: Iterable[Path]) -> list[str]:
    return [sha256(file) for file in files_of(paths)]


def stage_settings(
    project: Project, params: Params, digest: Callable[[Path], Any]
) -> Iterator[tuple[Task, str, Any]]:
    """Each task, `STAGE@NAME` and plan. The plan of a stage with nothing to do is false."""
    planned = [(job, _of_model(job, digest)) for job in jobs(project, params, "models")]
    planned += [(job, _of_dataset(job, digest)) for job in jobs(project, params, "datasets")]
    for job, plans in planned:
        yield from ((job.task, f"{stage}@{job.name}", plan) for stage, plan in plans.items())
    for task in TASKS:
        section = params.of(task)
        listed = {name: section.models_of(name) for name in section.datasets}
        yield task, "report", section.models and [listed, section.contests]


def _of_model(job: Job, digest: Callable[[Path], Any]) -> dict[str, Any]:
    studies, seeds = job.section.studies, job.section.studies.seeds_of(job.name)
    files = {path: digest(path) for path in outside_paths(job)}
    tokenising = filter(None, [job.model.encoder, getattr(job.model, "taggers", None)])
    tools = [files.get(job.project.root / name) for name in tokenising]
    training = [job.model.model_dump(), list(files.values())]
    folding = [studies.folds, studies.fold_test_data, training]
    return {
        "tokens": [task_of(job.task).token_settings(job.model), tools],
        "train": training,
        "analysis": [studies.sample],
        "register": [job.section.is_entrant(job.name)],
        "seeds": seeds > 1 and [seeds, training],
        "cv": studies.includes("cross_validate", job.name) and folding,
        "robustness": studies.includes("robustness", job.name) and [studies.orders, studies.sample],
    }


def _of_dataset(job: Job, digest: Callable[[Path], Any]) -> dict[str, Any]:
    files = [digest(path) for path in dataset_paths(job)]
    own = task_of(job.task).dataset_steps(job)
    steps = {step: settings and [settings, files] for step, settings in own.items()}
    return steps | {"mcnemar": list(job.models), "contest": job.section.contests_of(job.name)}


def idle_stages(project: Project, params: Params) -> set[str]:
    """The stages that these settings give nothing to do. They only write an empty result."""
    plans = stage_settings(project, params, digest=str)  # no file's content decides that
    return {f"{task}-{stage}" for task, stage, plan in plans if not plan}
