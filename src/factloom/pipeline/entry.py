"""What every module in stages/ starts from: its arguments, the settings and error reporting."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from factloom.environment import share_cores, switch_off_telemetry
from factloom.errors import TRY_AGAIN_STATUS, InputError, reported
from factloom.job import Job
from factloom.project import Project
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, load_params

# DVC exits with one status whatever went wrong, so a failed stage leaves its own in this file.
STATUS_FILE_VARIABLE = "FACTLOOM_STATUS_FILE"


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
                f"give the task, {' or '.join(TASKS)}, and then a name from params.yaml."
            )
        task, name = cast(Task, sys.argv[1]), "".join(sys.argv[2:])
        yield Job(project, load_params(project.params), task, name)
