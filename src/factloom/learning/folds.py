"""Cross-validation: dealing groups into folds, and keeping each finished fold's result."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from factloom.console import note
from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.learning.digests import short_hash

Side = Literal["train", "val", "test"]

_VAL_EVERY = 8  # of a fold's training groups, one in this many validates


def deal(groups: Iterable[str], folds: int) -> list[dict[str, Side]]:
    """Each fold's side for each group. Only the groups' names decide, never their content."""
    order = sorted(set(groups), key=lambda group: short_hash(group.encode()))
    if len(order) < folds + 2:
        raise InputError(
            f"{folds} folds need {folds + 2} pairs, articles or groups, and the data has "
            f"{len(order)}. Add data, or lower studies.folds."
        )
    plans = []
    for fold in range(folds):
        sides: dict[str, Side] = dict.fromkeys(order, "train")
        sides |= dict.fromkeys(order[fold::folds], "test")
        rest = [group for group in order if sides[group] == "train"]
        sides |= dict.fromkeys(rest[fold % len(rest) :: _VAL_EVERY], "val")
        plans.append(sides)
    return plans


def run_folds(
    plans: list[dict[str, Side]], run: Callable[[dict[str, Side], Path], Any], cache: Path
) -> list[Any]:
    """Each fold's result, as JSON. `run` is given a path to train its model at."""
    results = []
    for number, sides in enumerate(plans, start=1):
        if (kept := cache / f"fold-{number}.json").exists():
            note(f"Fold {number} of {len(plans)} is done already.")
        else:
            note(f"Fold {number} of {len(plans)}.")
            write_json(kept, run(sides, model := cache / f"model-{number}"))
            shutil.rmtree(model)
        results.append(read_json(kept))
    return results
