"""Running the study that a stage asks for, with the task's own code."""

import shutil
from pathlib import Path
from typing import Any

from factloom.corpus.tables import labelled_split
from factloom.files import read_json, sha256
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.digests import digest


def folded_tables(job: Job, corpus: Path) -> list[Path]:
    has_test = job.section.studies.fold_test_data and labelled_split(corpus) == "test"
    return [corpus / f"{split}.parquet" for split in ("train", "val", "test")[: 2 + has_test]]


def cross_validate(job: Job) -> dict[str, Any]:
    tables, folds = folded_tables(job, job.corpus), job.section.studies.folds
    train = job.model.train.model_copy(update={"processes": 1, "nodes": 1})
    settings = job.model.model_copy(update={"train": train})
    inputs = [*tables, job.project.state / "code" / job.task / "cv"]
    if job.task == "events" and settings.translate:
        inputs += sorted(job.project.translated(settings.dataset).rglob("*.parquet"))
    key = digest(settings.model_dump(), folds, [sha256(path) for path in inputs])
    cache = job.project.state / "folds" / job.name / key[:16]
    for stale in set(cache.parent.glob("*")) - {cache}:
        shutil.rmtree(stale)
    if job.task == "relations":
        from factloom.relations.studies import cross_validation as of_bags

        result = of_bags.cross_validate(tables, settings, folds, cache)
    else:
        from factloom.events.studies import cross_validation as of_articles

        result = of_articles.cross_validate(tables, settings, folds, cache, job.prepared)
    return {"splits": [table.stem for table in tables], **result}


def _model_and_predictions(job: Job) -> tuple[Any, Path, Any, Any]:
    from factloom.learning.runtime import runtime_for

    folder, runtime = job.project.model(job.name), runtime_for(job.model.train)
    path = job.project.predictions(job.name) / f"{labelled_split(job.corpus)}.jsonl"
    if job.task == "relations":
        from factloom.relations.predictions import read_scores
        from factloom.relations.predictor import RelationPredictor

        model = RelationPredictor.load(folder, runtime)
        return model, job.corpus, read_scores(path), job.section.studies
    from factloom.events.predictions import read_clusters
    from factloom.events.predictor import EventPredictor

    grouper = EventPredictor.load(folder, runtime, job.prepared)
    return grouper, job.corpus, read_clusters(path), job.section.studies


def robustness(job: Job) -> dict[str, Any]:
    if job.task == "relations":
        from factloom.relations.studies import robustness as of_bags

        return of_bags.robustness(*_model_and_predictions(job))
    from factloom.events.preparation import engine_folder
    from factloom.events.studies import robustness as of_articles

    translated, own = job.project.translated(job.model.dataset), job.model.translate
    english = engine_folder(translated, own) if own else min(translated.glob("*/"), default=None)
    return of_articles.robustness(*_model_and_predictions(job), english)


def analyse(job: Job) -> dict[str, Any]:
    analysis: Any
    if job.task == "relations":
        from factloom.relations.studies import analysis
    else:
        from factloom.events.studies import analysis

    project, split = job.project, labelled_split(job.corpus)
    timing = project.model(job.name) / saved.TIMING
    return {
        "split": split,
        # So that the stages which gather the findings run again when a prediction changes.
        "predictions_sha256": sha256(project.predictions(job.name) / f"{split}.jsonl"),
        "metrics": read_json(project.metrics(job.name)),
        "pr_curve": read_json(project.pr_curve(job.name)),
        "epoch_seconds": read_json(timing)["epoch_seconds"] if timing.exists() else None,
        **analysis.analyse(*_model_and_predictions(job)),
    }
