"""Each loss on a case small enough for paper. The vectors are the logits, so the head plays no part."""

from math import log

import numpy as np
import pytest
import torch

from uneven.data.types import Level
from uneven.tasks.classify import CrossEntropy
from uneven.tasks.tag import BinaryCrossEntropyByLevel
from uneven.training import mixup
from uneven.training.methods import METHODS
from uneven.training.mixup import Batch


def batch(*rows):
    """Each row has the odds of the second class as a power of 2, and that class's target."""
    return Batch(
        torch.tensor([[0.0, power * log(2)] for power, _ in rows]),
        torch.tensor([[1.0 - share, share] for _, share in rows]),
    )


def mean_loss(*rows):
    return np.mean([share * log(1 + 2**-power) + (1 - share) * log(1 + 2**power) for power, share in rows])


BATCHES = {
    "single": batch((0, 0), (4, 1)),
    "multi": batch((4, 0.8), (-4, 0.4)),
    "unlabelled": batch((-4, 0), (8, 1)),
}
S, M = mean_loss((0, 0), (4, 1)), mean_loss((4, 0.8), (-4, 0.4))
# A quarter of each row, and three quarters of the other row of its partner's batch:
SS = mean_loss((3, 0.75), (1, 0.25))
MM = mean_loss((-2, 0.5), (2, 0.7))
SM = mean_loss((-3, 0.3), (4, 0.85))
SU = mean_loss((6, 0.75), (-2, 0.25))
MU = mean_loss((7, 0.95), (-4, 0.1))


class Quarter:
    def beta(self, first, second, size):
        return np.full(size, 0.25)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("curriculum", [S, M]),
        ("mixup", [SS + MM + 1.5 * SM]),
        ("mixup-semi", [SS + MM + 1.5 * (SM + SU + MU)]),
        ("mixup-semi-curriculum", [SS + 1.5 * SU, M]),
    ],
)
def test_each_phase_has_the_papers_loss(method, expected):
    def loss(phase):
        options = {"rows": 2, "ramped_weight": 1.5, "beta": 1, "rng": Quarter()}
        return float(mixup.sum_of_terms(phase.terms, BATCHES, torch.nn.Identity(), CrossEntropy(), **options))

    assert [loss(phase) for phase in METHODS[method].phases] == pytest.approx(expected)


def test_each_pair_gets_its_own_share():
    ones, zeros = (Batch(fill(2, 1), fill(2, 1)) for fill in (torch.ones, torch.zeros))
    mixed = mixup.mix(ones, zeros, torch.tensor([0.25, 0.75]))
    assert mixed.vectors.tolist() == mixed.targets.tolist() == [[0.25], [0.75]]


def test_the_weight_ramps_up_and_stays():
    assert [mixup.ramp(step, 100, 2.0) for step in (0, 25, 100, 500)] == [0, 0.5, 2, 2]


def test_label_smoothing_spreads_over_the_options_that_an_item_has():
    loss = CrossEntropy(smoothing=0.2)(torch.tensor([[0, log(3), -1e4]]), torch.tensor([[1.0, 0, 0]]))
    assert float(loss) == pytest.approx(0.9 * log(4) + 0.1 * log(4 / 3))


def test_an_item_without_a_label_at_a_granularity_gives_no_negatives_there():
    logits, targets = torch.tensor([[0, 0, 9.0], [0, 0, log(3)]]), torch.tensor([[1.0, 0, 0], [0, 0, 1]])
    loss = BinaryCrossEntropyByLevel([Level("coarse", 0, 2), Level("fine", 2, 3)])(logits, targets)
    assert float(loss) == pytest.approx(log(2) + log(4 / 3))
