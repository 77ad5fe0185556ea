"""Which of a dataset's models is best, and what the registry made of each."""

from dataclasses import replace
from typing import Any

from factloom.files import read_json_or
from factloom.job import Job
from factloom.learning import saved
from factloom.report import parts
from factloom.report.common import Dataset
from factloom.report.findings import contest_scores

_OUTCOMES = {
    "entered": "another model won its contest",
    "experiment": "an experiment, only logged",
}


def section(job: Job, dataset: Dataset) -> dict[str, Any]:
    basis, scores = contest_scores(job.task, dataset.findings)
    best = max(scores, key=scores.__getitem__) if len(scores) > 1 else None
    contests = replace(job, name=dataset.name).contest_receipts()
    rows: list[list[Any]] = []
    for model, score in scores.items():
        weights = saved.version(job.project.model(model))
        receipts = [receipt for receipt in contests if receipt["model"] == model]
        receipts = receipts or [read_json_or(job.project.standing(job.task, model), {})]
        # An edited dvc.yaml may write the report before the model is registered.
        cells = [_cells(receipt) for receipt in receipts if receipt.get("weights") == weights]
        rows += [[model, score, weights, *each] for each in cells or [["not yet", None, None]]]
    header = ["Model", basis.capitalize(), "Weights", "Registered", "Champion", "Reason"]
    remark = f"★ marks the best {basis}, which may be luck. " if best else ""
    remark += "The champion is that of the moment when the model was registered."
    return {"best": best, "standing": parts.table("Standing", remark, header, rows)}


def _cells(receipt: dict[str, Any]) -> list[Any]:
    if receipt["version"] is None:
        return [f"no: {_OUTCOMES[receipt['outcome']]}", None, None]
    champion = receipt["champion"]
    other = f"not promoted; version {champion} is" if champion else "not promoted; there is none"
    return [
        f"{receipt['name']} version {receipt['version']}",
        "yes" if champion == receipt["version"] else other,
        receipt["reason"],
    ]
