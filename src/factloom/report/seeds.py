"""Each model's score over its seeds, and whether a lead is more than luck."""

from typing import Any

from factloom.learning.significance import spread, welch
from factloom.report import parts
from factloom.report.common import Dataset

_ENOUGH = 3
_REMARK = (
    "Mean ± standard deviation, and Welch's 95% interval for the lead over {reference}. A lead is "
    f"claimed only with {_ENOUGH} seeds on both sides, and when the bootstrap interval below "
    "agrees. All else in this report is of each model's first seed."
)
_ONE_SEED = (
    "Every model here has one seed, so luck in training is not measured and no lead is claimed. "
    f"To measure it, set studies.seeds to {_ENOUGH}."
)


def section(dataset: Dataset, metric: str) -> dict[str, Any]:
    if not dataset.study("seeds"):
        return {"caution": _ONE_SEED if len(dataset.models) > 1 else "", "seeds": []}
    reference = dataset.significance["reference"]
    bootstrap = {test["model"]: test[metric] for test in dataset.significance["against_reference"]}
    scores = {model: dataset.over_seeds(model, dataset.split, metric) for model in dataset.models}
    rows = []
    for model, own in scores.items():
        row = [model, len(own), spread(own), spread(dataset.over_seeds(model, "val", metric))]
        if model == reference:
            rows.append([*row, None, None])
            continue
        lead, seeds = welch(scores[reference], own), min(len(own), len(scores[reference]))
        finding = verdict(model, reference, seeds, lead, bootstrap[model])
        rows.append([*row, parts.interval(lead), finding])
    header = ["Model", "Seeds", f"{metric} on {dataset.split}", "On validation", "Lead", "Finding"]
    remark = _REMARK.format(reference=reference)
    return {"caution": "", "seeds": parts.table("Over seeds", remark, header, rows)}


def verdict(
    model: str, reference: str, seeds: int, lead: dict[str, Any], bootstrap: dict[str, Any]
) -> str:
    if seeds < _ENOUGH:
        return f"No claim: {'one seed is' if seeds == 1 else f'{seeds} seeds are'} too few."
    if not _side(lead):
        return "No lead: the seeds' luck could explain it."
    if _side(lead) != _side(bootstrap):
        return "No lead: the sample's luck could explain it."
    return f"{model} leads {reference}." if _side(lead) > 0 else f"{reference} leads {model}."


def _side(interval: dict[str, Any]) -> int:
    """The side of zero that an interval lies on, or 0."""
    return 0 if interval["low"] is None else (interval["low"] > 0) - (interval["high"] < 0)
