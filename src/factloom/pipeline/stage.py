"""What a script in stages/ starts from: checked settings, its folders, and error reporting."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, cast

from factloom import console
from factloom.datasets.catalog.entries import entry
from factloom.datasets.catalog.own import data_files, holds_no_data
from factloom.errors import TRY_AGAIN_STATUS, InputError, about, nearest, reported
from factloom.job import Job, jobs
from factloom.project import Project
from factloom.registry.connection import home_of
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, Params, overridden, read_values
from factloom.settings.section import parse

# DVC exits with one status whatever went wrong, so a failed stage leaves its own in this file.
STATUS_FILE_VARIABLE = "FACTLOOM_STATUS_FILE"


@contextmanager
def project_stage() -> Iterator[tuple[Project, Params]]:
    """A stage of the whole project. Its settings have the overrides of a run in progress."""
    try:
        with reported(TRY_AGAIN_STATUS):
            project = Project.find()
            yield project, check_settings(project, project.overridden())
    except SystemExit as stop:
        if path := os.environ.get(STATUS_FILE_VARIABLE):
            # As a file name, which even a full disk has room for.
            Path(f"{path}.{stop.code}").touch()
        raise


@contextmanager
def stage() -> Iterator[Job[Any]]:
    """A stage that is run as `python -m stages.SCRIPT TASK [NAME]`."""
    with project_stage() as (project, params):
        if len(sys.argv) not in (2, 3) or sys.argv[1] not in TASKS:
            raise InputError(
                f"give the task, {' or '.join(TASKS)}, and then a name from params.yaml."
            )
        yield Job(project, params, cast(Task, sys.argv[1]), "".join(sys.argv[2:]))


@contextmanager
def naming_own_files(job: Job[Any]) -> Iterator[None]:
    """Have messages name the user's files, since the next fetch overwrites a fix to a copy."""
    copy, own = str(job.project.raw(job.task, job.name)), os.path.normpath(job.dataset.folder)
    if holds_no_data(job.project.root / own):
        own = copy
    try:
        with console.renaming(copy, own):
            yield
    except InputError as error:
        raise InputError(str(error).replace(copy, own)) from None


def check_settings(project: Project, overrides: Mapping[str, Any] | None = None) -> Params:
    """The settings of params.yaml, with any overrides by their dotted keys."""
    project.check_format()
    values = read_values(project.params)
    params = parse(Params, values, project.params.name)
    if overrides:
        params = _with_overrides(params, values, overrides)
    for task in TASKS:
        for name, dataset in params.of(task).datasets.items():
            with about(f"params.yaml: {task}.datasets.{name}.catalog"):
                if dataset.catalog:
                    entry(task, dataset.catalog)
    return params


def _with_overrides(params: Params, values: Any, overrides: Mapping[str, Any]) -> Params:
    for key in overrides:
        if key.split(".")[0] in ("flows", "servers"):
            raise InputError(f"overrides: {key} cannot change for one run. Edit params.yaml.")
    for task, kind in product(TASKS, ("models", "datasets")):
        known = getattr(params.of(task), kind)
        named = {key.split(".")[2] for key in overrides if key.startswith(f"{task}.{kind}.")}
        if unknown := sorted(named - known.keys()):
            advice = nearest(unknown[0], known)
            raise InputError(f"overrides: {task}.{kind} has no {unknown[0]!r}. {advice}")
    changed = parse(Params, overridden(values, overrides), "overrides")
    if different := sorted(set(_graph_settings(params)) ^ set(_graph_settings(changed))):
        raise InputError(
            f"overrides: {different[0][0]} shapes the graph of stages, which DVC reads from "
            "params.yaml alone. Edit that file, or use `dvc exp run -S`."
        )
    return changed


def _graph_settings(params: Params) -> Iterator[tuple[str, str | None]]:
    """The keys that dvc.yaml makes its stages and their paths from, with their values."""
    for task in TASKS:
        section = params.of(task)
        yield from ((f"{task}.datasets.{n}.folder", d.folder) for n, d in section.datasets.items())
        yield from ((f"{task}.models.{n}.dataset", m.dataset) for n, m in section.models.items())
        yield from ((f"{task}.contests.{name}", None) for name in section.contests)
    yield from ((f"relations.start_from.{n}", p) for n, p in params.relations.start_from.items())
    yield from ((f"relations.teachers.{n}", m) for n, m in params.relations.teachers.items())


def _copy_ignored_data(home: Path, folder: Path) -> None:
    """A queued experiment runs in a copy of the project, which lacks the files that git ignores."""
    for source in (home / name for name in data_files(home)):
        if not (target := folder / source.relative_to(home)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)  # a link could end up in the experiment's commit


def _lay_out_data(job: Job) -> None:
    project, folder = job.project, job.project.root / job.dataset.folder
    if folder.is_file() or project.root.is_relative_to(folder.resolve()):
        raise InputError(
            f"params.yaml: {job.task}.datasets.{job.name}.folder: found {job.dataset.folder!r}. "
            f"Give a folder that holds this dataset alone, such as data/{job.name}."
        )
    if (home := home_of(project)) != project:
        _copy_ignored_data(home.root / job.dataset.folder, folder)
    if not folder.exists():  # DVC refuses a dependency that is absent, and warns if empty
        folder.mkdir(parents=True)
        (folder / ".keep").write_text("Files that you supply go here.\n", encoding="utf-8")


def lay_out(project: Project, params: Params) -> None:
    """Make the folders that stages depend on and that no stage writes whole."""
    folders = [project.parent(model) for model in params.relations.models]
    folders += [project.teacher(dataset) for dataset in params.relations.datasets]
    for task in TASKS:
        folders += [project.findings(task, ""), project.standing(task, "any").parent]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".keep").write_text("A later stage gathers what is here.\n", encoding="utf-8")
    for job in jobs(project, params, "datasets"):
        _lay_out_data(job)
