"""The settings that a stage depends on where DVC cannot name them, as one small file a stage.

DVC tracks only keys that params.yaml spells out. Neither a list of models, nor a file that a
setting names, is a dependency to it.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from factloom.files import sha256
from factloom.job import Job
from factloom.project import Project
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


def files_under(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        inside = (p for p in sorted(path.rglob("*")) if "/." not in f"/{p.relative_to(path)}")
        yield from filter(Path.is_file, [path, *inside])


def digests(paths: Iterable[Path]) -> list[str]:
    return [sha256(file) for file in files_under(paths)]


def stage_settings(project: Project, params: Params) -> Iterator[tuple[str, Any]]:
    """Each file's path, `TASK/plans/STAGE@NAME`, and its content."""
    digests_of = cache(lambda path: digests([path]))
    for task in TASKS:
        section = params.of(task)
        outside = {
            name: {str(p): digests_of(p) for p in outside_paths(Job(project, params, task, name))}
            for name in section.models
        }
        for name in section.models:
            job: Job = Job(project, params, task, name)
            tokenising = filter(None, [job.model.encoder, getattr(job.model, "taggers", None)])
            encoder = [outside[name].get(str(project.root / path)) for path in tokenising]
            for stage, plan in _of_model(job, encoder, list(outside[name].values())).items():
                yield f"{task}/plans/{stage}@{name}", plan
        for name in section.datasets:
            job = Job(project, params, task, name)
            files = [digests_of(path) for path in dataset_paths(job)]
            steps = {k: v and [v, files] for k, v in task_of(task).dataset_steps(job).items()}
            for stage, plan in (steps | _across_models(job)).items():
                yield f"{task}/plans/{stage}@{name}", plan
        listed = {name: section.models_of(name) for name in section.datasets}
        yield f"{task}/plans/report", [listed, section.contests]


def _of_model(job: Job, encoder: Any, files: Any) -> dict[str, Any]:
    studies = job.section.studies
    training = [job.model.model_dump(), files]
    wanted = {
        "seeds": [studies.seeds_of(job.name), training],
        "cv": [studies.folds, studies.fold_test_data, training],
        "robustness": [studies.orders, studies.sample],
    }
    return {
        "tokens": [task_of(job.task).token_settings(job.model), encoder],
        "train": training,
        "analysis": studies.sample,
        "register": job.section.is_entrant(job.name),
    } | {study: is_asked and wanted[study] for study, is_asked in _studies(job).items()}


def _studies(job: Job) -> dict[str, bool]:
    includes = job.section.studies.includes
    return {
        "seeds": job.section.studies.seeds_of(job.name) > 1,
        "cv": includes("cross_validate", job.name),
        "robustness": includes("robustness", job.name),
    }


def _across_models(job: Job) -> dict[str, Any]:
    return {"mcnemar": list(job.models), "contest": job.section.contests_of(job.name)}


def idle_stages(project: Project, params: Params) -> set[str]:
    """The stages that these settings give nothing to do. They only write an empty result."""
    needed: dict[str, Any] = {}
    for task in TASKS:
        section = params.of(task)
        needed[f"{task}-report"] = section.models
        for name in section.models:
            needed |= {
                f"{task}-{k}@{name}": v
                for k, v in _studies(Job(project, params, task, name)).items()
            }
        for name in section.datasets:
            job: Job = Job(project, params, task, name)
            steps = task_of(task).dataset_steps(job) | _across_models(job)
            needed |= {f"{task}-{k}@{name}": v for k, v in steps.items()}
    return {stage for stage, work in needed.items() if not work}
