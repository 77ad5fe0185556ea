"""Running stages. The names here are all that a project's stages/ and flows/ import.

Projects keep their copies of those scripts when the library is upgraded, so these names stay.
"""

from factloom.errors import InputError, RunError, TransientError, reported
from factloom.job import Job
from factloom.pipeline import steps
from factloom.pipeline.entry import project_stage, stage
from factloom.pipeline.graph import Stage
from factloom.pipeline.ingestion import Ingestion, open_ingestion
from factloom.pipeline.orchestration import (
    check_request,
    flow_settings,
    open_run,
    prepare_environment,
    project_folder,
    run_lent_stage,
)
from factloom.pipeline.runner import Run
from factloom.settings.params import parse_assignments

__all__ = [  # noqa: RUF022
    # For stages/
    "Job",
    "project_stage",
    "stage",
    "steps",
    # For flows/
    "Run",
    "Stage",
    "open_run",
    "run_lent_stage",
    "Ingestion",
    "open_ingestion",
    "check_request",
    "parse_assignments",
    "flow_settings",
    "prepare_environment",
    "project_folder",
    # For both
    "InputError",
    "TransientError",
    "RunError",
    "reported",
]
