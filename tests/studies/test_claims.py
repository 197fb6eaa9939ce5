from collections import Counter

import numpy as np
import pytest

from uneven.studies.claims import gain_with_interval, verdict_for


def verdicts(gain, spread_of_seeds):
    rng, found = np.random.default_rng(0), Counter()
    for _ in range(400):
        gains = gain + rng.normal(0, spread_of_seeds, (3, 1)) + rng.normal(0, 0.2, 500) + rng.normal(0, 0.1, (3, 500))
        found[verdict_for(gain_with_interval(gains)[1])] += 1 / 400
    return found


@pytest.mark.parametrize("spread_of_seeds", [0, 0.02, 0.2])
def test_equal_rows_are_seldom_told_apart(spread_of_seeds):
    assert verdicts(0, spread_of_seeds)["cannot be told"] > 0.9


@pytest.mark.parametrize(("gain", "verdict"), [(0.08, "holds"), (-0.08, "does not hold")])
def test_a_clear_difference_gets_its_verdict(gain, verdict):
    assert verdicts(gain, 0.01)[verdict] > 0.9


def test_one_seed_gives_students_interval_over_the_items():
    assert gain_with_interval(np.array([[1.0, 2, 3]])) == (2, pytest.approx((-0.484, 4.484), abs=1e-3))


def test_identical_rows_cannot_be_told_apart():
    assert verdict_for(gain_with_interval(np.zeros((3, 10)))[1]) == "cannot be told"
