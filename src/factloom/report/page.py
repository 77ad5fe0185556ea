"""Gathering a task's findings into its report."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from factloom import __version__
from factloom.files import read_json
from factloom.job import Job
from factloom.pages import write_page
from factloom.report import events, relations, seeds, standing
from factloom.report.common import Dataset
from factloom.report.findings import read_findings
from factloom.tasks import task_of

_SECTIONS = {"relations": relations.section, "events": events.section}


def write_report(job: Job) -> list[Dataset]:
    """Returns the datasets that it covers: those that have models, and whose files are here."""
    project, task = job.project, job.task
    each = (replace(job, name=name) for name in job.section.datasets)
    datasets = [_dataset(j) for j in each if j.models and project.raw(task, j.name).exists()]
    write_page(
        project.report(task),
        "report.html",
        task=task,
        written=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
        version=__version__,
        overrides=[
            f"{key}={json.dumps(v, ensure_ascii=False)}" for key, v in project.overridden().items()
        ],
        sections={dataset.name: _section(job, dataset) for dataset in datasets},
    )
    return datasets


def _dataset(job: Job) -> Dataset:
    splits = read_json(job.project.verdict(job.task, job.name))["splits"]
    tests = read_json(job.project.significance(job.task, job.name))
    findings = read_findings(job, list(job.models))
    return Dataset(job.name, job.dataset.catalog, splits, job.models, findings, tests)


def _section(job: Job, dataset: Dataset) -> dict[str, Any]:
    shared = standing.section(job, dataset) | seeds.section(dataset, task_of(job.task).METRIC)
    return _SECTIONS[job.task](dataset) | shared
