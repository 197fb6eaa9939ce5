import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial, stats

from uneven.scoring import metrics

DISTRIBUTIONS = (
    st.lists(st.integers(0, 9), min_size=4, max_size=4).filter(any).map(lambda counts: np.array(counts) / sum(counts))
)


@given(DISTRIBUTIONS, DISTRIBUTIONS)
def test_measures_agree_with_scipy(human, model):
    assert metrics.jsd(human, model) == pytest.approx(spatial.distance.jensenshannon(human, model), abs=1e-7)
    assert metrics.kl(human, model) == pytest.approx(stats.entropy(human, np.maximum(model, 1e-15)), abs=1e-9)
    assert metrics.entropy(human) == pytest.approx(stats.entropy(human))
    assert metrics.wasserstein(human, model) == pytest.approx(
        stats.wasserstein_distance(range(4), range(4), human, model)
    )
    assert metrics.total_variation(human, model) == pytest.approx(1 - np.minimum(human, model).sum())


def test_the_correction_removes_most_of_the_bias_of_few_votes():
    truth = np.array([0.5, 0.3, 0.2])
    samples = np.random.default_rng(0).multinomial(10, truth, 5000) / 10
    assert metrics.entropy(samples).mean() < metrics.entropy(truth) - 0.1
    assert metrics.corrected_entropy(samples, np.full(5000, 10.0)).mean() == pytest.approx(
        metrics.entropy(truth), abs=0.02
    )
