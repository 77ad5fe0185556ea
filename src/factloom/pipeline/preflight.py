"""Checking a project's settings before any work starts."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from factloom.datasets.catalog.entries import entry
from factloom.datasets.catalog.own import data_files
from factloom.errors import InputError, about
from factloom.job import Job, jobs
from factloom.pipeline.stamps import link_library, write_stamps
from factloom.project import Project
from factloom.registry.connection import home_of
from factloom.settings.params import TASKS, Params, load_params
from factloom.settings.relations import ParsingSettings

PROJECT_FORMAT = 4


def check_catalog_names(params: Params) -> None:
    for task in TASKS:
        for name, dataset in params.of(task).datasets.items():
            with about(f"params.yaml: {task}.datasets.{name}.catalog"):
                if dataset.catalog:
                    entry(task, dataset.catalog)


def check_settings(project: Project) -> Params:
    params = load_params(project.params)
    check_catalog_names(params)
    return params


def _beyond_format(project_format: int, params: Params) -> Iterator[str]:
    """The keys that the graph of that format has no stage for."""
    if project_format < 4:
        yield from (f"{task}.studies.seeds" for task in TASKS if params.of(task).studies.seeds != 1)
    if project_format < 3 and params.relations.start_from:
        yield "relations.start_from"
    for name, rival in params.relations.models.items():
        if project_format < 3 and isinstance(rival, ParsingSettings):
            yield f"relations.models.{name}.architecture"
    if project_format > 1:
        return
    for task in TASKS:
        section = params.of(task)
        yield from (
            f"{task}.{key}" for key in ("contests", "studies") if key in section.model_fields_set
        )
        for name, dataset in section.datasets.items():
            yield from (
                f"{task}.datasets.{name}.{k}"
                for k in ("articles", "optional")
                if getattr(dataset, k)
            )
    for name, model in params.events.models.items():
        if model.translate:
            yield f"events.models.{name}.translate"
    for name, rival in params.relations.models.items():
        if rival.architecture == "pcnn":
            yield f"relations.models.{name}.architecture"


def check_format(project: Project, found: int | None = None) -> None:
    if found is None and (script := project.root / "stages" / "settings.py").exists():
        stated = re.search(rb"^PROJECT_FORMAT = (\d+)", script.read_bytes(), re.MULTILINE)
        found = int(stated[1]) if stated else None
    if found and found > PROJECT_FORMAT:
        raise InputError(
            f"this project has format {found}, and this factloom reads up to "
            f"{PROJECT_FORMAT}. Upgrade factloom."
        )


def _lend_data(home: Path, folder: Path) -> None:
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
        _lend_data(home.root / job.dataset.folder, folder)
    if not folder.exists():  # DVC refuses a dependency that is absent, and warns if empty
        folder.mkdir(parents=True)
        (folder / ".keep").write_text("Files that you supply go here.\n", encoding="utf-8")


def prepare(project: Project, project_format: int) -> None:
    """Check the settings, and lay out what the other stages depend on."""
    check_format(project, project_format)
    params = check_settings(project)
    if key := next(_beyond_format(project_format, params), None):
        raise InputError(
            f"params.yaml: {key} needs stages that this project lacks. Run `factloom upgrade`."
        )
    for task in TASKS:
        # DVC refuses a dependency that is absent, as these are for a dataset with no model.
        gathering = [project.findings(task, name) for name in ("", *params.of(task).datasets)]
        gathering.append(project.standing(task, "any").parent)
        gathering += map(project.parent, params.relations.models)
        for folder in (*gathering, project.significance(task, "any").parent):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".keep").write_text("A later stage gathers what is here.\n", encoding="utf-8")
    for job in jobs(project, params, "datasets"):
        _lay_out_data(job)
    link_library(project)
    write_stamps(project, params)
