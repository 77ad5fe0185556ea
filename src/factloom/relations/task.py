"""Relations as a `factloom.tasks.Task`. Each function imports only what its stage needs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.job import Job
from factloom.settings.relations import (
    CommonSettings,
    DocumentSettings,
    RelationSettings,
)

if TYPE_CHECKING:
    from factloom.learning.results import Results
    from factloom.learning.runtime import Runtime
    from factloom.relations.predictor import RelationPredictor

RelationJob = Job[CommonSettings]

METRIC = "auc"


def outside_files(model: CommonSettings) -> list[str]:
    named = (getattr(model, key, None) for key in ("encoder", "start_from", "taggers", "aliases"))
    return [name for name in named if name]


def prepared_files(job: RelationJob) -> list[Path]:
    return [job.project.parent(job.name)]


def train(job: RelationJob, settings: CommonSettings, prepared: Path, out: Path) -> None:
    from factloom.relations.predictor import trainer_of

    trainer_of(settings).train(prepared, settings, out)


def prediction_settings(model: CommonSettings) -> set[str]:
    """These models keep the epoch with the best AUC, which no threshold changes."""
    is_known = isinstance(model, RelationSettings | DocumentSettings)
    return {"threshold"} if is_known and not getattr(model, "calibrate", False) else set()


def evaluate(job: RelationJob, model: Path, predictions: Path) -> Results:
    from factloom.relations import evaluation

    return evaluation.evaluate(model, job.corpus, job.model.train, predictions)


def cross_validate(
    job: RelationJob, tables: list[Path], settings: CommonSettings, cache: Path
) -> dict[str, Any]:
    from factloom.relations import training

    return training.cross_validate(tables, settings, job.section.studies.folds, cache)


def _studied(job: RelationJob) -> tuple[RelationPredictor, Path, Any, Any]:
    from factloom.datasets.tables import labelled_split
    from factloom.learning.runtime import runtime_for
    from factloom.relations.predictions import read_scores

    model = load(job.project.model(job.name), runtime_for(job.model.train))
    predicted = read_scores(job.predictions(labelled_split(job.corpus)))
    return model, job.corpus, predicted, job.section.studies


def robustness(job: RelationJob) -> dict[str, Any]:
    from factloom.relations import robustness as study

    return study.robustness(*_studied(job))


def analyse(job: RelationJob) -> dict[str, Any]:
    from factloom.relations import analysis

    return analysis.analyse(*_studied(job))


def compare(job: RelationJob, findings: dict[str, Any], split: str) -> dict[str, Any]:
    from factloom.datasets.tables import load_examples
    from factloom.learning.significance import correct
    from factloom.relations import metrics
    from factloom.relations.predictions import read_scores

    gold = metrics.gold_facts(
        load_examples(job.project.corpus(job.task, job.name) / f"{split}.parquet")
    )
    systems = (
        (name, read_scores(job.project.predictions(name) / f"{split}.jsonl"), found["analysis"])
        for name, found in findings.items()
    )
    _, first, own = next(systems)
    tests = [
        {"model": name}
        | metrics.compare(gold, first, scores, (own["threshold"], other["threshold"]))
        for name, scores, other in systems
    ]
    correct(tests)
    return {"data": split, "against_reference": tests}


def load(folder: Path, runtime: Runtime, **overrides: Any) -> RelationPredictor:
    from factloom.relations.predictor import RelationPredictor

    return RelationPredictor.load(folder, runtime, **overrides)


def bundle(folder: Path) -> None:
    from factloom.datasets.annotation import copy_taggers
    from factloom.learning import saved

    card = saved.read_card(folder)
    if "parsed_in" in card and not (folder / saved.TAGGERS).exists():
        taggers = saved.tool(folder, card, "taggers", saved.TAGGERS) or card["settings"]["taggers"]
        copy_taggers(taggers, card["parsed_in"], folder / saved.TAGGERS)
