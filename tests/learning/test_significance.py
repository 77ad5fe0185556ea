import math
from dataclasses import astuple

import numpy as np
import pytest

from factloom.learning.significance import Difference, paired_bootstrap

NOISE = np.random.default_rng(0).normal(size=400)


def mean_of(values):
    return lambda multiplicities: np.average(values, weights=multiplicities)


@pytest.mark.parametrize(("confidence", "z"), [(0.95, 1.96), (0.5, 0.674)])
def test_the_interval_of_a_mean_is_the_textbook_one(confidence, z):
    found = paired_bootstrap(mean_of(0 * NOISE), mean_of(NOISE), 400, confidence=confidence)
    error = NOISE.std() / math.sqrt(400)
    assert found.difference == pytest.approx(NOISE.mean())
    assert found.low == pytest.approx(NOISE.mean() - z * error, abs=error / 4)
    assert found.high == pytest.approx(NOISE.mean() + z * error, abs=error / 4)


def test_pairing_cancels_the_noise_that_both_systems_share():
    found = paired_bootstrap(mean_of(NOISE), mean_of(NOISE + 0.01), 400, samples=50)
    assert astuple(found)[:5] == pytest.approx(
        (NOISE.mean(), NOISE.mean() + 0.01, 0.01, 0.01, 0.01)
    )


def test_the_seed_fixes_the_interval():
    systems = mean_of(NOISE), mean_of(-NOISE)
    once, again, other = (paired_bootstrap(*systems, 400, samples=50, seed=n) for n in (1, 1, 2))
    assert once == again != other


def test_undefined_resamples_are_left_out():
    found = paired_bootstrap(lambda drawn: 0.25 if drawn[0] else math.nan, lambda _: 1.0, 3)
    assert found == Difference(0.25, 1.0, 0.75, 0.75, 0.75, found.p_value)


@pytest.mark.parametrize("units", [0, 3])
def test_what_is_never_defined_is_none(units):
    found = paired_bootstrap(lambda _: math.nan, lambda _: 1.0, units)
    assert found == Difference(None, 1.0, None, None, None)


@pytest.mark.parametrize("options", [{"samples": 0}, {"confidence": 95}])
def test_impossible_options_are_refused(options):
    with pytest.raises(ValueError, match="need samples"):
        paired_bootstrap(mean_of(NOISE), mean_of(NOISE), 400, **options)
