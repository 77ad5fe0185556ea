"""What every script in stages/ starts from: its arguments, the settings and error reporting."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from factloom import console
from factloom.datasets.catalog.own import holds_no_data
from factloom.errors import TRY_AGAIN_STATUS, InputError, reported
from factloom.job import Job
from factloom.pipeline.preflight import check_settings
from factloom.project import Project
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, Params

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
