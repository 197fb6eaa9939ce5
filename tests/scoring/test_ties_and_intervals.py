import numpy as np
import pytest

import uneven
from uneven import Annotations, Predictions


def scored(counts, shares, classes=("a", "b"), texts=None):
    data = Annotations.from_counts(texts or [f"item {at}" for at in range(len(counts))], counts, classes=classes)
    return uneven.evaluate(Predictions(data.ids, classes, shares), data)


def test_a_tie_among_the_votes_gives_half_the_credit_in_every_table():
    scores = scored([[1, 1], [2, 0]], [[0.9, 0.1]] * 2).results["model"]
    assert scores.accuracy == 0.75
    assert scores.confusion == {"a": {"a": 1.5, "b": 0}, "b": {"a": 0.5, "b": 0}}
    assert [(part.name, part.items) for part in scores.by_class] == [("a", 2), ("b", 1)]
    assert scores.by_class[0].accuracy == pytest.approx((0.5 * 0.5 + 1) / 1.5)


def test_no_score_depends_on_the_order_of_the_classes():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(2, [1 / 3] * 3, 60)
    shares = rng.multinomial(4, [1 / 3] * 3, 60) / 4
    first, second = scored(counts, shares, "abc"), scored(counts[:, ::-1], shares[:, ::-1], "xyz")
    for name, scores in first.results.items():
        assert scores.accuracy == pytest.approx(second.results[name].accuracy), name


def test_a_box_that_half_of_the_people_tick_counts_half():
    data = Annotations.from_votes(["one", "two"], [[["x"], []], [["x"], ["x"]]], task="tick")
    scores = uneven.evaluate(Predictions(data.ids, ["x"], [[0.9], [0.9]], boxes=True), data).results["model"]
    assert scores.micro_f1 == pytest.approx(2 * 1.5 / (2 + 1.5))


def test_thirty_right_answers_do_not_prove_perfection():
    low, high = scored([[1, 0]] * 30, [[0.9, 0.1]] * 30).results["model"].intervals["accuracy"]
    assert 0.85 < low < 0.93
    assert high == 1


def test_duplicates_narrow_no_interval():
    rng = np.random.default_rng(0)
    counts, shares = rng.multinomial(3, [0.5] * 2, 100), rng.dirichlet([2, 2], 100)
    texts = [f"item {at}" for at in range(100)]
    once, often = scored(counts, shares), scored(np.tile(counts, (5, 1)), np.tile(shares, (5, 1)), texts=texts * 5)
    assert often.independent_items == 100
    assert often.results["model"].intervals["kl"] == pytest.approx(once.results["model"].intervals["kl"], rel=0.03)
    assert not scored(counts, shares, texts=texts[:20] * 5).has_verdict
