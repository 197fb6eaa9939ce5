"""A small slice of benchmarks/promises.py, on a made-up population."""

import runpy
from pathlib import Path

import numpy as np
import pytest

PROMISES = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks/promises.py"))
CELLS = PROMISES["CELLS"]


@pytest.fixture(scope="module")
def population():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([0.25] * 3, 2000)

    def model(noise):
        weights = (shares + 0.05) * rng.lognormal(0, noise, shares.shape)
        return weights / weights.sum(axis=1, keepdims=True)

    return PROMISES["Population"](shares, model(1.6), model(1.7))


@pytest.mark.parametrize(
    ("check", "cell"),
    [
        ("bound", "2 votes"),
        ("bound", "5 ids for each text"),
        ("bound", "chosen, recorded"),
        ("inspect", "class of 5%, 100 items, 1 vote"),
        ("inspect", "useless machine"),
        ("scores", "class of 2%, 30 items, 2 votes"),
    ],
)
def test_a_promise_holds_and_is_not_always_withheld(population, check, cell):
    trials = PROMISES["CHECKS"][check](PROMISES["World"](population, CELLS[cell]), np.random.default_rng(0), 20)
    outcomes = PROMISES["outcomes"](trials)
    assert all(outcome.holds for outcome in outcomes.values()), outcomes
    assert any(outcome.withheld < outcome.draws / 2 for outcome in outcomes.values()), outcomes
