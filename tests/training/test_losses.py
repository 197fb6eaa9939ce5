"""Each loss on a case small enough for paper. The vectors are the logits, so the head plays no part."""

from math import log

import numpy as np
import pytest
import torch

from uneven.data.types import Level
from uneven.training import losses
from uneven.training.losses import Batch
from uneven.training.methods import METHODS

# With logits (0, 4k log 2), the second class has the probability 16^k / (1 + 16^k).
BATCHES = {
    "single": Batch(torch.tensor([[0.0, 0.0]]), torch.tensor([[1.0, 0.0]])),
    "multi": Batch(torch.tensor([[0.0, 4 * log(2)]]), torch.tensor([[0.2, 0.8]])),
    "unlabelled": Batch(torch.tensor([[0.0, -4 * log(2)]]), torch.tensor([[1.0, 0.0]])),
}
SS = log(2)
MM = 0.2 * log(17) + 0.8 * log(17 / 16)
# A quarter of the first item and three quarters of the second:
SM = 0.4 * log(9) + 0.6 * log(9 / 8)  # odds of 8, target (0.4, 0.6)
SU = log(9 / 8)  # odds of 1/8, target (1, 0)
MU = 0.8 * log(5 / 4) + 0.2 * log(5)  # odds of 1/4, target (0.8, 0.2)


class Quarter:
    permutation = staticmethod(np.arange)

    def beta(self, first, second, size):
        return np.full(size, 0.25)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("curriculum", [SS, MM]),
        ("mixup", [SS + MM + 1.5 * SM]),
        ("mixup-semi", [SS + MM + 1.5 * (SM + SU + MU)]),
        ("mixup-semi-curriculum", [SS + 1.5 * SU, MM]),
    ],
)
def test_each_phase_has_the_papers_loss(method, expected):
    def loss(phase):
        options = {"ramped_weight": 1.5, "beta": 1, "rng": Quarter()}
        return float(losses.sum_of_terms(phase.terms, BATCHES, torch.nn.Identity(), losses.cross_entropy, **options))

    assert [loss(phase) for phase in METHODS[method].phases] == pytest.approx(expected)


def test_each_pair_gets_its_own_share():
    ones, zeros = (Batch(fill(2, 1), fill(2, 1)) for fill in (torch.ones, torch.zeros))
    mixed = losses.mix(ones, zeros, torch.tensor([0.25, 0.75]))
    assert mixed.vectors.tolist() == mixed.targets.tolist() == [[0.25], [0.75]]


def test_the_weight_ramps_up_and_stays():
    assert [losses.ramp(step, 100, 2.0) for step in (0, 25, 100, 500)] == [0, 0.5, 2, 2]


def test_label_smoothing_spreads_over_the_options_that_an_item_has():
    loss = losses.cross_entropy(torch.tensor([[0, log(3), -1e4]]), torch.tensor([[1.0, 0, 0]]), smoothing=0.2)
    assert float(loss) == pytest.approx(0.9 * log(4) + 0.1 * log(4 / 3))


def test_an_item_without_a_label_at_a_granularity_gives_no_negatives_there():
    logits, targets = torch.tensor([[0, 0, 9.0], [0, 0, log(3)]]), torch.tensor([[1.0, 0, 0], [0, 0, 1]])
    loss = losses.binary_cross_entropy_by_level(logits, targets, [Level("coarse", 0, 2), Level("fine", 2, 3)])
    assert float(loss) == pytest.approx(log(2) + log(4 / 3))
