"""A project's results: a line for each model, and who won each contest."""

from typing import Any

from factloom.files import read_json, read_json_or
from factloom.job import Job, jobs
from factloom.project import Project
from factloom.settings.params import Params
from factloom.tasks import task_of

_OF_A_CONTEST = ("name", "model", "scores", "version", "outcome", "reason")


def summarise(project: Project, params: Params) -> dict[str, list[dict[str, Any]]]:
    contests = [
        {key: receipt[key] for key in _OF_A_CONTEST}
        for job in jobs(project, params, "datasets")
        for receipt in job.contest_receipts()
    ]
    evaluated = (
        job for job in jobs(project, params, "models") if project.metrics(job.name).exists()
    )
    return {"models": [_row(job, contests) for job in evaluated], "contests": contests}


def _row(job: Job, contests: list[dict[str, Any]]) -> dict[str, Any]:
    """The main score on test data, if there is any, and on validation data, which decides."""
    metric, metrics = task_of(job.task).METRIC, read_json(job.project.metrics(job.name))
    receipt = read_json_or(job.project.receipt(job.name), {})
    won = [each for each in contests if each["model"] == job.name]
    if won and receipt.get("outcome") == "entered":
        outcome = ", ".join(f"{each['outcome']} as {each['name']}" for each in won)
        receipt = {"version": won[0]["version"], "outcome": outcome}
    split = "test" if "test" in metrics else "val"
    baselines = [score for score in metrics[split]["baselines"].values() if score is not None]
    return {
        "name": job.name,
        "task": job.task,
        "architecture": job.model.architecture,
        "dataset": job.dataset_name,
        "metric": f"{split} {metric}",
        "score": metrics[split][metric],
        "baseline": max(baselines, default=None),
        "validation": metrics["val"][metric],
        "version": receipt.get("version"),
        "decision": receipt.get("outcome"),
    }
