"""Whether one system's lead over another is more than the luck of the sample."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from factloom.console import progress

# A metric as a function of how many times each unit (a bag, an article) is drawn; NaN if undefined.
Resampled = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Difference:
    """Two systems' scores on the whole data, and an interval for the second's lead."""

    first: float | None
    second: float | None
    difference: float | None  # second minus first
    low: float | None
    high: float | None
    p_value: float | None = None  # two-sided, and never below 2 / (resamples + 1)


@dataclass(frozen=True)
class McNemar:
    only_a: int  # cases that the first system alone gets right
    only_b: int
    p_value: float  # exact and two-sided


def mcnemar(right_a: np.ndarray, right_b: np.ndarray) -> McNemar:
    from scipy.special import bdtr

    only_a, only_b = int((right_a & ~right_b).sum()), int((right_b & ~right_a).sum())
    tail = float(bdtr(min(only_a, only_b), only_a + only_b, 0.5))
    return McNemar(only_a, only_b, min(1.0, 2 * tail))


def paired_bootstrap(
    first: Resampled,
    second: Resampled,
    units: int,
    *,
    samples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Difference:
    """Score both systems on the same resamples, and give a two-sided percentile interval.

    A resample on which either metric is undefined is left out.
    """
    if samples < 1 or not 0 < confidence < 1:
        raise ValueError(f"need samples >= 1 and 0 < confidence < 1, not {samples}, {confidence}")
    generator = np.random.default_rng(seed)
    leads = []
    for _ in progress(range(samples), "Bootstrap", "resamples"):
        multiplicities = np.bincount(generator.integers(units, size=units), minlength=units)
        lead = second(multiplicities) - first(multiplicities)
        if not math.isnan(lead):
            leads.append(lead)
    tail = (1 - confidence) / 2
    low, high = np.quantile(leads, [tail, 1 - tail]) if leads else (math.nan, math.nan)

    everything = np.ones(units, dtype=np.intp)
    before, after = first(everything), second(everything)
    rarer_side = min(sum(lead <= 0 for lead in leads), sum(lead >= 0 for lead in leads))
    p_value = min(1, 2 * (rarer_side + 1) / (len(leads) + 1)) if leads else math.nan
    return Difference(*map(_defined, (before, after, after - before, low, high, p_value)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the p-values to judge a whole family of tests by."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


def correct(comparisons: Sequence[dict[str, Any]]) -> None:
    """Put `p_holm` beside each `p_value`. Tests under one key form a family."""
    for key in comparisons[0] if comparisons else ():
        tests = [each[key] for each in comparisons if isinstance(each[key], dict)]
        tests = [test for test in tests if test.get("p_value") is not None]
        for test, corrected in zip(tests, holm([t["p_value"] for t in tests]), strict=True):
            test["p_holm"] = corrected


def spread(values: Iterable[float | None]) -> dict[str, float | None]:
    """The mean and the sample standard deviation of the values that are defined."""
    known = [value for value in values if value is not None]
    return {
        "mean": statistics.fmean(known) if known else None,
        "sd": statistics.stdev(known) if len(known) > 1 else None,
    }


def welch(first: Sequence[float], second: Sequence[float]) -> dict[str, float | None]:
    """The lead of the second's mean over the first's, with Welch's 95% interval."""
    from scipy.special import stdtrit

    if min(len(first), len(second)) < 2:
        return dict.fromkeys(("difference", "low", "high"))
    lead = statistics.fmean(second) - statistics.fmean(first)
    a, b = (statistics.variance(scores) / len(scores) for scores in (first, second))
    # Two models that have no luck in training, as linear ones, differ by exactly their lead.
    degrees_of_freedom = (
        (a + b) ** 2 / (a**2 / (len(first) - 1) + b**2 / (len(second) - 1)) if a + b else 1
    )
    margin = float(stdtrit(degrees_of_freedom, 0.975)) * math.sqrt(a + b)
    return {"difference": lead, "low": lead - margin, "high": lead + margin}


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
