"""What the two `train` commands share."""

import os
from pathlib import Path
from typing import TypeVar

from factloom.cli.options import check_model_output
from factloom.cli.output import show
from factloom.errors import InputError
from factloom.learning import saved
from factloom.learning.launch import become_torchrun
from factloom.learning.results import validation_score
from factloom.settings.events import EventSettings
from factloom.settings.params import overridden, parse_assignments
from factloom.settings.relations import CommonSettings
from factloom.settings.section import parse

S = TypeVar("S", CommonSettings, EventSettings)


def begin(kind: type[S], assignments: list[str] | None, output: Path) -> S:
    """Check the settings and the output folder, and spread over processes if they ask for it."""
    settings = parse(kind, overridden({}, parse_assignments(assignments or ())), "--set")
    if settings.dataset is not None:
        raise InputError("--set dataset: only params.yaml names datasets. Give files here.")
    check_model_output(output)
    become_torchrun(settings.train, "factloom")
    return settings


def finish(output: Path, as_json: bool) -> None:
    if os.environ.get("RANK", "0") == "0":
        card = saved.read_card(output)
        metric = card["metric"]
        result = {"best_epoch": card["best_epoch"], f"val_{metric}": validation_score(card)}
        result[f"baseline_{metric}"] = card.get("baseline")
        show({"model": str(output), **result}, as_json)
