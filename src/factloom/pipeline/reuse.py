"""Telling whether a training would give the weights, or the folds, that are there already."""

from pathlib import Path
from typing import Any

from factloom.files import write_json
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.digests import digest
from factloom.pipeline.stage_settings import digests, outside_paths
from factloom.tasks import task_of


def inputs_key(job: Job, stage: str, data: list[Path], without: set[str]) -> str:
    """A digest of the code, the files and the settings that a stage trains from."""
    stamp = job.project.state / "code" / job.task / stage
    files = [stamp, *data, *task_of(job.task).prepared_files(job), *outside_paths(job)]
    left_out: Any = dict.fromkeys(without, True) | {"train": {"checkpoint_seconds", "rendezvous"}}
    return digest(job.model.model_dump(exclude=left_out), digests(files))


def origin(job: Job) -> dict[str, str]:
    """What a training starts from, for the model's card."""
    data = [job.project.tokens(job.name)]
    free = task_of(job.task).prediction_settings(job.model)
    as_written = digest(job.model.model_dump(exclude_unset=True))
    return {"inputs": inputs_key(job, "train", data, free), "settings": as_written}


def record(folder: Path, origin: dict[str, str]) -> None:
    write_json(folder / saved.CARD, saved.read_card(folder) | {"origin": origin})


def keep_weights(job: Job, origin: dict[str, str]) -> bool:
    """Give the saved model its new settings, if those are all that changed. Returns whether so.

    When nothing at all has changed the stage was forced, and it trains.
    """
    folder = job.project.model(job.name)
    try:
        card = saved.read_card(folder)
    except ValueError:  # absent or damaged
        return False
    former = card.get("origin", {})
    if former == origin or former.get("inputs") != origin["inputs"]:
        return False
    changes = job.model.model_dump(
        include={"train", *task_of(job.task).prediction_settings(job.model)}
    )
    write_json(
        folder / saved.CARD, card | {"settings": card["settings"] | changes, "origin": origin}
    )
    return True
