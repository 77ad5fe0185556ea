"""What training and evaluating a model give, for either task."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from factloom.console import warn
from factloom.learning.significance import Resampled

_FEW_STEPS = 100
_LEARNT = 0.9  # a validation score above which no more steps are needed


@dataclass
class Results:
    metrics: dict[str, Any] = field(default_factory=dict)  # by split
    pr_curve: list[dict[str, float]] = field(default_factory=list)  # of the last labelled split


@dataclass(frozen=True)
class Trial:
    """How a model does on the promotion half of the validation data, unit by unit.

    A unit is a bag or an article. The arrays have a value for each, in the order of a resample.
    """

    score: Resampled
    baselines: list[Resampled]  # of the answers that read no text
    units: np.ndarray  # their hashes
    gold: np.ndarray  # the facts or events to be found
    given: np.ndarray  # the facts or event sentences that the model gives
    right: np.ndarray  # how many of those are right
    unmeasured: frozenset[str] = frozenset()  # parts of the model that this data cannot test


def validation_score(card: dict[str, Any]) -> float | None:
    return card.get("validation", card["history"][card["best_epoch"] - 1]["validation"])


def warn_if_weak(card: dict[str, Any]) -> None:
    score, baseline, steps = validation_score(card), card["baseline"], card.get("steps")
    if score is not None and baseline is not None and score <= baseline:
        warn(
            f"the model's validation {card['metric']}, {score:.4f}, is no better than the "
            f"{baseline:.4f} of an answer that reads no text. Do not rely on it: add data."
        )
    if steps is not None and steps < _FEW_STEPS and (score or 0) <= _LEARNT:
        epochs = math.ceil(_FEW_STEPS / steps * len(card["history"]))
        warn(
            f"training had too few steps: {steps}, where a network needs {_FEW_STEPS} or more. "
            f"Add data, or set train.epochs to at least {epochs}."
        )
