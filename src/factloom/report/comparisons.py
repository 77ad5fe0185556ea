"""Testing each model of a dataset against its first, and an event model against trivial rules."""

from collections import defaultdict
from typing import Any

from factloom.corpus.tables import labelled_split
from factloom.job import Job
from factloom.learning.digests import digest
from factloom.learning.significance import spread
from factloom.report.findings import Findings, read_findings
from factloom.tasks import task_of


def compare_models(job: Job) -> dict[str, Any]:
    if not (names := list(job.models)):
        return {}
    findings = read_findings(job.project, job.task, job.name, names)
    split = labelled_split(job.project.corpus(job.task, job.name))
    tests = task_of(job.task).compare(job, findings, split)
    return {"reference": names[0], **tests, "seeds": _seeds(job, findings, split)}


def _seeds(job: Job, findings: Findings, split: str) -> list[dict[str, Any]]:
    """The mean and spread of models that differ in nothing but their seed."""
    alike, metric = defaultdict(list), task_of(job.task).METRIC
    for name, model in job.models.items():
        alike[digest(model.model_dump(exclude={"train": {"seed"}}))].append(name)
    return [
        {
            "models": names,
            **spread(findings[n]["analysis"]["metrics"][split][metric] for n in names),
        }
        for names in alike.values()
        if len(names) > 1
    ]
