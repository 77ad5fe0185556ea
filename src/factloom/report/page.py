"""Gathering a task's findings into its report."""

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
    project, task, datasets = job.project, job.task, []
    for name, settings in job.section.datasets.items():
        models: dict[str, Any] = {m: job.section.models[m] for m in job.section.models_of(name)}
        if models and project.raw(task, name).exists():
            splits = read_json(project.verdict(task, name))["splits"]
            findings = read_findings(project, task, name, list(models))
            tests = read_json(project.significance(task, name))
            datasets.append(Dataset(name, settings.catalog, splits, models, findings, tests))
    journal = read_json(project.overrides) if project.overrides.exists() else {}
    write_page(
        project.report(task),
        "report.html",
        task=task,
        written=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
        version=__version__,
        overrides=journal.get("overrides"),
        sections={dataset.name: _section(job, dataset) for dataset in datasets},
    )
    return datasets


def _section(job: Job, dataset: Dataset) -> dict[str, Any]:
    shared = standing.section(job, dataset) | seeds.section(dataset, task_of(job.task).METRIC)
    return _SECTIONS[job.task](dataset) | shared
