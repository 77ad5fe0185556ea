"""Testing each model of a dataset against its first, and an event model against trivial rules."""

from typing import Any

from factloom.corpus.tables import labelled_split
from factloom.job import Job
from factloom.report.findings import read_findings
from factloom.tasks import task_of


def compare_models(job: Job) -> dict[str, Any]:
    if not (names := list(job.models)):
        return {}
    findings = read_findings(job.project, job.task, job.name, names)
    split = labelled_split(job.project.corpus(job.task, job.name))
    return {"reference": names[0], **task_of(job.task).compare(job, findings, split)}
