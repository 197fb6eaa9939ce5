"""On simulated crowds, a model that has seen so many other people's votes is worth just that many."""

import numpy as np
import pytest

import uneven
from uneven import Annotations, Predictions
from uneven.scoring.worth import _Mixture

ONE_KIND = _Mixture(np.ones(1), np.array([[1.0, 0.6, 0.4]]))
# A scale, on which neighbouring classes are confused and the ends are not.
THREE_KINDS = _Mixture(np.full(3, 1 / 3), np.array([[6, 2, 0.1], [1, 5, 1], [0.1, 2, 6]]))


def scored(crowd, seen, votes, items=1500):
    rng = np.random.default_rng(0)
    truth = np.array([rng.dirichlet(crowd.alphas[kind]) for kind in rng.choice(len(crowd.weights), items)])
    data = Annotations.from_counts(map(str, range(items)), rng.multinomial(votes, truth), classes=list("abc"))
    return uneven.evaluate(Predictions(data.ids, data.classes, crowd.next_vote(rng.multinomial(seen, truth))), data)


@pytest.mark.parametrize("crowd", [ONE_KIND, THREE_KINDS], ids=["one kind", "three kinds"])
@pytest.mark.parametrize("seen", [1, 3, 5])
def test_the_worth_is_found(crowd, seen):
    scores = scored(crowd, seen, votes=15).results["model"]
    low, high = scores.intervals["worth_votes"]
    assert low < seen < high
    assert scores.worth_votes == pytest.approx(seen, rel=0.2)
    assert not scores.worth_is_more


def test_beyond_the_votes_at_hand_it_says_more_than():
    evaluation = scored(ONE_KIND, 50, votes=4)
    assert (evaluation.results["model"].worth_votes, evaluation.results["prior"].worth_votes) == (3, 0)
    assert "worth more than asking 3 people" in evaluation._repr_html_()


@pytest.mark.parametrize(("votes", "items"), [(1, 100), (5, 20)])
def test_single_votes_or_few_items_give_no_worth(votes, items):
    assert scored(ONE_KIND, 3, votes, items).results["model"].worth_votes is None


def test_boxes():
    rng = np.random.default_rng(0)
    truth = rng.beta(0.5, 1.5, (800, 2))
    votes = [[list(np.array(["x", "y"])[rng.random(2) < shares]) for _ in range(8)] for shares in truth]
    data = Annotations.from_votes(map(str, range(800)), votes, task="tick")
    model = Predictions(data.ids, data.classes, (rng.binomial(2, truth) + 0.5) / 4, boxes=True)
    assert uneven.evaluate(model, data).results["model"].worth_votes == pytest.approx(2, rel=0.2)
