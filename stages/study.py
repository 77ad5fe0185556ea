"""Analyse a model's errors, and make the costlier studies of it that params.yaml asks for."""

import shutil
from pathlib import Path
from typing import Any

from factloom.console import note
from factloom.datasets.tables import labelled_split
from factloom.files import read_json, read_json_or, replacing_folder, write_json
from factloom.job import Job
from factloom.learning import saved
from factloom.pipeline.inputs import results_digest, training_digest
from factloom.pipeline.stage import stage
from factloom.settings.params import ModelSettings
from factloom.tasks import task_of


def in_one_process(job: Job, **changes: int) -> ModelSettings:
    train = job.model.train.model_copy(update={"processes": 1, "nodes": 1} | changes)
    return job.model.model_copy(update={"train": train})


def cache_folder(job: Job, study: str, key: str) -> Path:
    """Where each finished training's result is kept, so that no later run trains it again."""
    cache = job.project.state / study / job.name / key
    for stale in set(cache.parent.glob("*")) - {cache}:
        shutil.rmtree(stale)
    return cache


def further_seeds(job: Job) -> dict[str, Any]:
    """The metrics of the seeds after the model's own, by seed. Their weights are not kept."""
    task, results = task_of(job.task), {}
    cache = cache_folder(job, "seeds", training_digest(job, "study", [job.tokens, job.corpus])[:16])
    for step in range(1, job.section.studies.seeds_of(job.name)):
        seed = (job.model.train.seed + step) % 2**32
        if not (kept := cache / f"seed-{seed}.json").exists():
            note(f"Seed {seed}.")
            model, predictions = cache / f"{seed}/model", cache / f"{seed}/predictions"
            task.train(job, in_one_process(job, seed=seed), job.tokens, model)
            write_json(kept, task.evaluate(job, model, predictions).metrics)
            shutil.rmtree(model.parent)
        results[str(seed)] = read_json(kept)
    return results


def cross_validate(job: Job) -> dict[str, Any]:
    studies = job.section.studies
    has_test = studies.fold_test_data and labelled_split(job.corpus) == "test"
    splits = ["train", "val", "test"] if has_test else ["train", "val"]
    tables = [job.corpus / f"{split}.parquet" for split in splits]
    key = f"{studies.folds}-{training_digest(job, 'study', tables)[:16]}"
    cache = cache_folder(job, "folds", key)
    result = task_of(job.task).cross_validate(job, tables, in_one_process(job), cache)
    return {"splits": splits, **result}


def analyse(job: Job) -> dict[str, Any]:
    timing = read_json_or(job.project.model(job.name) / saved.TIMING, {})
    return {
        "split": labelled_split(job.corpus),
        # By this the contest and the report notice that a prediction has changed.
        "results_sha256": results_digest(job),
        "metrics": read_json(job.project.metrics(job.name)),
        "pr_curve": read_json(job.project.pr_curve(job.name)),
        "epoch_seconds": timing.get("epoch_seconds"),
        **task_of(job.task).analyse(job),
    }


def main(job: Job) -> None:
    studies = job.section.studies
    findings: dict[str, Any] = {"analysis": analyse(job), "robustness": {}, "cv": {}, "seeds": {}}
    if studies.includes("robustness", job.name):
        findings["robustness"] = task_of(job.task).robustness(job)
    if studies.includes("cross_validate", job.name):
        findings["cv"] = cross_validate(job)
    if studies.seeds_of(job.name) > 1:
        findings["seeds"] = further_seeds(job)
    with replacing_folder(job.findings) as out:
        for study, found in findings.items():
            write_json(out / f"{study}.json", found)


if __name__ == "__main__":
    with stage() as job:
        main(job)
