import numpy as np
import pytest

from uneven import Annotations, UnevenError


def test_a_list_is_votes_and_a_bare_label_is_one_vote():
    data = Annotations.from_votes(["a", "b", "c", "d"], ["pos", ["pos", "neg", "Pos "], [], None])
    assert data.classes == ("neg", "pos")
    assert data.counts.toarray().tolist() == [[0, 1], [1, 2], [0, 0], [0, 0]]
    assert data.sizes() == {"items": 4, "votes": 4, "single": 1, "multi": 1, "unlabelled": 2}


@pytest.mark.parametrize(
    ("labels", "classes"),
    [([10, 2.0, "-1", "2"], ("-1", "2", "10")), (["c", "N", "e"], ("entailment", "neutral", "contradiction"))],
)
def test_classes_take_their_natural_order(labels, classes):
    assert Annotations.from_votes(["text"], [labels]).classes == classes


def test_indexing_keeps_votes_with_their_items(tally):
    data = Annotations.from_counts(["a", "b", "c"], [[1, 0], [0, 0], [2, 3]], classes=["x", "y"])
    assert tally(data[[2, 0]]) == {"c": {"x": 2, "y": 3}, "a": {"x": 1}}
    assert tally(data[:1].followed_by(data[2:])) == tally(data[data.labelled])
    assert len(data[[]]) == 0


def test_probabilities_are_multi_items_without_votes():
    data = Annotations.from_probabilities(["a"], [[0.25, 0.75]], classes=["x", "y"])
    assert data.sizes() == {"items": 1, "votes": 0, "single": 0, "multi": 1, "unlabelled": 0}
    assert data.distributions().tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Annotations.from_votes("one text"), "Put it in a list"),
        (lambda: Annotations.from_votes(["a", "b"], ["x"]), "2 items, but votes for 1"),
        (lambda: Annotations.from_votes(["a", ("b", "c")]), "different shapes"),
        (lambda: Annotations.from_votes([np.nan]), "Expected a text"),
        (lambda: Annotations.from_votes(["a"], [{"x": 2}]), "from_counts"),
        (lambda: Annotations.from_votes(["a"], ["z"], classes=["x", "y"]), "'z'"),
        (lambda: Annotations.from_counts(["a"], [[0.5, 0.5]], classes=["x", "y"]), "from_probabilities"),
        (lambda: Annotations.from_counts(["a"], [[-1, 2]], classes=["x", "y"]), "not negative"),
        (lambda: Annotations.from_probabilities(["a"], [[3, 1]], classes=["x", "y"]), "sum to 4"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(UnevenError, match=message):
        make()


@pytest.mark.parametrize(
    "item",
    ["a", ("a", "b"), {"text": "a b", "mention": "b"}, {"text": "a", "text_pair": "b", "options": ["c", "d"]}],
)
def test_texts_come_back_as_they_were_given(item):
    assert Annotations.from_votes([item]).texts == [item]
