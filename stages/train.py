"""Train a model, and keep its best epoch."""

import os
from pathlib import Path
from typing import Any

from factloom.console import note, renaming
from factloom.files import write_json
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.digests import digest
from factloom.learning.launch import become_torchrun
from factloom.pipeline.inputs import training_digest
from factloom.pipeline.stage import stage
from factloom.tasks import task_of


def present_card(folder: Path) -> dict[str, Any]:
    try:
        return saved.read_card(folder)
    except ValueError:  # absent or damaged
        return {}


def main(job: Job) -> None:
    task, settings, out = task_of(job.task), job.model, job.project.model(job.name)
    free = task.prediction_settings(settings)  # such as a threshold, which changes no weight
    origin = {
        "inputs": training_digest(job, "train", [job.tokens], without=free),
        "settings": digest(settings.model_dump(exclude_unset=True)),
    }

    # Where only such a setting has changed, the saved weights stay. Where nothing at all has,
    # the stage was forced, and it trains.
    card = present_card(out)
    former = card.get("origin", {})
    if former != origin and former.get("inputs") == origin["inputs"]:
        changed = card["settings"] | settings.model_dump(include={"train", *free})
        write_json(out / saved.CARD, card | {"settings": changed, "origin": origin})
        note("The changed settings do not affect the weights, so those are kept.")
        return

    become_torchrun(settings.train, "stages.train")  # if the settings ask for several processes
    score = f"validation {task.METRIC}"
    with renaming(score, f"{score} (selection half)"):
        task.train(job, settings, job.tokens, out)
    if os.environ.get("RANK", "0") == "0":
        write_json(out / saved.CARD, saved.read_card(out) | {"origin": origin})


if __name__ == "__main__":
    with stage() as job:
        main(job)
