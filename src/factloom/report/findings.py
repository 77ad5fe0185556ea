"""Reading what the studies found of a dataset's models."""

from typing import Any

from factloom.files import read_json
from factloom.job import Job
from factloom.tasks import task_of

STUDIES = ("analysis", "robustness", "cv", "seeds")

Findings = dict[str, dict[str, Any]]  # by model, and then by study; empty for one not asked for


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
