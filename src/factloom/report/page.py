"""A task's report: each dataset's standings, its scores over seeds, and the task's own tables."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from factloom import __version__
from factloom.files import read_json, read_json_or
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.significance import spread, welch
from factloom.pages import write_page
from factloom.report import events, parts, relations
from factloom.report.findings import DatasetResults, contest_scores, read_findings
from factloom.tasks import task_of

_SECTIONS = {"relations": relations.section, "events": events.section}
_OUTCOMES = {
    "entered": "another model won its contest",
    "experiment": "an experiment, only logged",
}
_MIN_SEEDS = 3
_SEEDS_REMARK = (
    "Mean ± standard deviation, and Welch's 95% interval for the lead over {reference}. A lead is "
    f"claimed only with {_MIN_SEEDS} seeds on both sides, and when the bootstrap interval below "
    "agrees. All else in this report is of each model's first seed."
)
_ONE_SEED = (
    "Every model here has one seed, so luck in training is not measured and no lead is claimed. "
    f"To measure it, set studies.seeds to {_MIN_SEEDS}."
)


def write_report(job: Job) -> list[DatasetResults]:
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


def _dataset(job: Job) -> DatasetResults:
    splits = read_json(job.project.verdict(job.task, job.name))["splits"]
    tests = read_json(job.project.significance(job.task, job.name))
    findings = read_findings(job, list(job.models))
    return DatasetResults(job.name, job.dataset.catalog, splits, job.models, findings, tests)


def _section(job: Job, dataset: DatasetResults) -> dict[str, Any]:
    shared = _standing(job, dataset) | _over_seeds(dataset, task_of(job.task).METRIC)
    return _SECTIONS[job.task](dataset) | shared


def _standing(job: Job, dataset: DatasetResults) -> dict[str, Any]:
    """Which of a dataset's models is best, and what the registry made of each."""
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
    if best and list(scores.values()).count(scores[best]) > 1:
        remark += "Several models have that score, and a tie goes to the one that is listed first. "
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


def _over_seeds(dataset: DatasetResults, metric: str) -> dict[str, Any]:
    """Each model's score over its seeds, and whether a lead is more than luck."""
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
        finding = seeds_verdict(model, reference, seeds, lead, bootstrap[model])
        rows.append([*row, parts.interval(lead), finding])
    header = ["Model", "Seeds", f"{metric} on {dataset.split}", "On validation", "Lead", "Finding"]
    remark = _SEEDS_REMARK.format(reference=reference)
    return {"caution": "", "seeds": parts.table("Over seeds", remark, header, rows)}


def seeds_verdict(
    model: str, reference: str, seeds: int, lead: dict[str, Any], bootstrap: dict[str, Any]
) -> str:
    if seeds < _MIN_SEEDS:
        return f"No claim: {'one seed is' if seeds == 1 else f'{seeds} seeds are'} too few."
    if not _side(lead):
        return "No lead: the seeds' luck could explain it."
    if _side(lead) != _side(bootstrap):
        return "No lead: the sample's luck could explain it."
    return f"{model} leads {reference}." if _side(lead) > 0 else f"{reference} leads {model}."


def _side(interval: dict[str, Any]) -> int:
    """The side of zero that an interval lies on, or 0."""
    return 0 if interval["low"] is None else (interval["low"] > 0) - (interval["high"] < 0)
