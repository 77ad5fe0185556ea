"""Reading a project's results: each model's studies and scores, and each contest's winner."""

from typing import Any, NamedTuple

from factloom.files import read_json, read_json_or
from factloom.job import Job, jobs
from factloom.project import Project
from factloom.settings.params import Params
from factloom.tasks import task_of

STUDIES = ("analysis", "robustness", "cv", "seeds")

Findings = dict[str, dict[str, Any]]  # by model, and then by study; empty for one not asked for
_OF_A_CONTEST = ("name", "model", "scores", "version", "outcome", "reason")


class DatasetResults(NamedTuple):
    """All that was measured on one dataset."""

    name: str
    catalog: str | None
    splits: dict[str, dict[str, int]]
    models: dict[str, Any]  # their settings
    findings: Findings
    significance: dict[str, Any]

    def study(self, name: str) -> dict[str, Any]:
        """What each model that had this study got."""
        return {model: found[name] for model, found in self.findings.items() if found[name]}

    def over_seeds(self, model: str, split: str, metric: str) -> list[float]:
        found = self.findings[model]
        each = (found["analysis"]["metrics"], *found["seeds"].values())
        return [score for metrics in each if (score := metrics[split][metric]) is not None]

    @property
    def split(self) -> str:
        return next(iter(self.study("analysis").values()))["split"]


def read_findings(job: Job, models: list[str]) -> Findings:
    """The job is their dataset's."""

    def read(model: str, study: str) -> Any:
        return read_json(job.project.findings(job.task, job.name) / model / f"{study}.json")

    return {model: {study: read(model, study) for study in STUDIES} for model in models}


def contest_scores(task: str, findings: Findings) -> tuple[str, dict[str, float]]:
    """What decides between these models, and each one's score. Test data never does,
    and nor does the half of the validation data that judges the winner's promotion.
    """
    metric, folded = task_of(task).METRIC, [found["cv"] for found in findings.values()]
    if all(cv and "test" not in cv["splits"] for cv in folded):
        scores = {m: found["cv"]["over_folds"][metric]["mean"] for m, found in findings.items()}
        basis = f"cross-validated {metric}"
    else:
        scores = {
            m: found["analysis"]["metrics"]["val"]["selection"] for m, found in findings.items()
        }
        basis = f"validation {metric} (selection half)"
    return basis, {model: score or 0.0 for model, score in scores.items()}


def summarise(project: Project, params: Params) -> dict[str, list[dict[str, Any]]]:
    contests = [
        {key: receipt[key] for key in _OF_A_CONTEST}
        for job in jobs(project, params, "datasets")
        for receipt in job.contest_receipts()
    ]
    evaluated = (
        job for job in jobs(project, params, "models") if project.metrics(job.name).exists()
    )
    return {"models": [_summary_row(job, contests) for job in evaluated], "contests": contests}


def _summary_row(job: Job, contests: list[dict[str, Any]]) -> dict[str, Any]:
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
