"""Running the study that a stage asks for, with the task's own code."""

import shutil
from pathlib import Path
from typing import Any

from factloom.corpus.tables import labelled_split
from factloom.files import read_json, sha256
from factloom.job import Job
from factloom.learning import saved
from factloom.pipeline.reuse import inputs_key
from factloom.tasks import task_of


def folded_tables(job: Job, corpus: Path) -> list[Path]:
    has_test = job.section.studies.fold_test_data and labelled_split(corpus) == "test"
    return [corpus / f"{split}.parquet" for split in ("train", "val", "test")[: 2 + has_test]]


def cross_validate(job: Job) -> dict[str, Any]:
    tables, folds = folded_tables(job, job.corpus), job.section.studies.folds
    train = job.model.train.model_copy(update={"processes": 1, "nodes": 1})
    settings = job.model.model_copy(update={"train": train})
    key = inputs_key(job, "cv", tables, without=set())
    cache = job.project.state / "folds" / job.name / f"{folds}-{key[:16]}"
    for stale in set(cache.parent.glob("*")) - {cache}:
        shutil.rmtree(stale)
    result = task_of(job.task).cross_validate(job, tables, settings, cache)
    return {"splits": [table.stem for table in tables], **result}


def robustness(job: Job) -> dict[str, Any]:
    return task_of(job.task).robustness(job)


def analyse(job: Job) -> dict[str, Any]:
    project, split = job.project, labelled_split(job.corpus)
    timing = project.model(job.name) / saved.TIMING
    return {
        "split": split,
        # So that the stages which gather the findings run again when a prediction changes.
        "predictions_sha256": sha256(job.predictions(split)),
        "metrics": read_json(project.metrics(job.name)),
        "pr_curve": read_json(project.pr_curve(job.name)),
        "epoch_seconds": read_json(timing)["epoch_seconds"] if timing.exists() else None,
        **task_of(job.task).analyse(job),
    }
