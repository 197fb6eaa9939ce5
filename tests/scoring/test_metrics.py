import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import spatial, stats

import uneven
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


WEIGHTS = st.lists(st.floats(0, 1) | st.sampled_from([0, 5e-324, 1e-300, 1e-16]), min_size=3, max_size=3).filter(any)


@given(WEIGHTS, WEIGHTS)
@example([0, 1, 0], [5e-324, 1, 0])
@example([5e-324, 1, 0], [0, 1, 0])
@example([1, 0, 0], [0, 0, 1])
def test_every_score_stays_in_its_range(first, second):
    human, model = (np.array([weights]) / sum(weights) for weights in (first, second))
    data = uneven.Annotations.from_probabilities(["a"], human, classes=list("abc"), ordinal=True)
    scores = uneven.evaluate(uneven.Predictions(data.ids, data.classes, model), data).results["model"]
    surprise = -np.log(metrics.SMALLEST_PROBABILITY)
    highest = {"jsd": np.sqrt(np.log(2)), "kl": surprise, "cross_entropy": surprise, "accuracy": 1}
    highest |= {"entropy": np.log(3), "total_variation": 1, "wasserstein": 2}
    assert set(scores.intervals) == set(highest)
    for name, most in highest.items():
        assert 0 <= getattr(scores, name) <= most + 1e-9

    boxes = uneven.Annotations.from_votes(["a"], [[["a", "b"], ["a"]]], classes=list("abc"), task="tick")
    scores = uneven.evaluate(uneven.Predictions(data.ids, data.classes, [second], boxes=True), boxes).results["model"]
    assert 0 <= scores.kl <= scores.cross_entropy <= 3 * surprise
    assert all(0 <= score <= 1 for score in (scores.mean_absolute_error, scores.macro_f1, scores.micro_f1))
