"""Running the study that a stage asks for, with the task's own code."""

import shutil
from pathlib import Path
from typing import Any

from factloom.console import note
from factloom.datasets.tables import labelled_split
from factloom.files import read_json, read_json_or, sha256, write_json
from factloom.job import Job
from factloom.learning import saved
from factloom.pipeline.reuse import inputs_key
from factloom.report.findings import read_findings
from factloom.settings.params import ModelSettings
from factloom.tasks import task_of


def _in_one_process(job: Job, **changes: int) -> ModelSettings:
    train = job.model.train.model_copy(update={"processes": 1, "nodes": 1} | changes)
    return job.model.model_copy(update={"train": train})


def _cache(job: Job, kind: str, key: str) -> Path:
    """Where a study keeps each finished training's result. Those of other inputs are removed."""
    cache = job.project.state / kind / job.name / key
    for stale in set(cache.parent.glob("*")) - {cache}:
        shutil.rmtree(stale)
    return cache


def further_seeds(job: Job) -> dict[str, Any]:
    """The metrics of the seeds after the model's own, by seed. Their weights are not kept."""
    tokens, results = job.project.tokens(job.name), {}
    cache = _cache(job, "seeds", inputs_key(job, "seeds", [tokens, job.corpus], set())[:16])
    for step in range(1, job.section.studies.seeds_of(job.name)):
        seed = (job.model.train.seed + step) % 2**32
        if not (kept := cache / f"seed-{seed}.json").exists():
            note(f"Seed {seed}.")
            model, predictions = cache / f"{seed}/model", cache / f"{seed}/predictions"
            task_of(job.task).train(job, _in_one_process(job, seed=seed), tokens, model)
            write_json(kept, task_of(job.task).evaluate(job, model, predictions).metrics)
            shutil.rmtree(model.parent)
        results[str(seed)] = read_json(kept)
    return results


def cross_validate(job: Job) -> dict[str, Any]:
    studies = job.section.studies
    has_test = studies.fold_test_data and labelled_split(job.corpus) == "test"
    splits = ["train", "val", "test"] if has_test else ["train", "val"]
    tables = [job.corpus / f"{split}.parquet" for split in splits]
    cache = _cache(job, "folds", f"{studies.folds}-{inputs_key(job, 'cv', tables, set())[:16]}")
    result = task_of(job.task).cross_validate(job, tables, _in_one_process(job), cache)
    return {"splits": splits, **result}


def robustness(job: Job) -> dict[str, Any]:
    return task_of(job.task).robustness(job)


def analyse(job: Job) -> dict[str, Any]:
    project, split = job.project, labelled_split(job.corpus)
    timing = read_json_or(project.model(job.name) / saved.TIMING, {})
    return {
        "split": split,
        # So that the stages which gather the findings run again when a prediction changes.
        "predictions_sha256": sha256(job.predictions(split)),
        "metrics": read_json(project.metrics(job.name)),
        "pr_curve": read_json(project.pr_curve(job.name)),
        "epoch_seconds": timing.get("epoch_seconds"),
        **task_of(job.task).analyse(job),
    }


def compare_models(job: Job) -> dict[str, Any]:
    if not (names := list(job.models)):
        return {}
    split = labelled_split(job.project.corpus(job.task, job.name))
    tests = task_of(job.task).compare(job, read_findings(job, names), split)
    return {"reference": names[0], **tests}
