import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uneven
from uneven.data.majorities import majority_credit
from uneven.data.splits import hold_out

DEEP = uneven.Annotations.from_counts([f"text {n}" for n in range(60)], [[12, 7, 1]] * 60, classes=list("xyz"))


@given(single=st.integers(0, 25), multi=st.integers(0, 25), each=st.integers(2, 20), seed=st.integers(0, 99))
def test_the_budget_is_met_exactly_with_real_votes(single, multi, each, seed):
    parts = uneven.split(DEEP, test=10, budget=single + multi * each, multi=multi, votes_per_item=each, seed=seed)
    assert sorted(parts.train.votes_per_item) == [0] * (50 - single - multi) + [1] * single + [each] * multi
    assert (parts.train.counts.toarray() <= [12, 7, 1]).all()
    assert parts.test.votes_per_item.tolist() == [20] * 10
    assert not set(parts.train.ids) & set(parts.test.ids)


def test_the_seed_decides_the_split():
    first, again, other = (uneven.split(DEEP, seed=seed).test.ids for seed in (1, 1, 2))
    assert first == again != other


@given(seed=st.integers(0, 99))
def test_groups_and_equal_texts_stay_on_one_side(seed):
    table = {"id": list(range(40)), "text": [f"t{n % 38}" for n in range(40)], "label": ["a", "b"] * 20}
    data = uneven.read(table | {"story": [n // 4 for n in range(40)]}, group="story")
    held = hold_out(data, 12, np.random.default_rng(seed))
    assert held.any()
    for column in ("group", "text"):
        assert not set(data[held].items[column]) & set(data[~held].items[column])


def test_a_stored_majority_does_not_outlive_its_votes():
    data = uneven.read([{"text": f"t{n}", "votes": ["a", "a", "b"], "majority_label": "a"} for n in range(30)])
    train = uneven.split(data, test=0, single=30).train
    assert majority_credit(train).argmax(axis=1).tolist() == train.counts.toarray().argmax(axis=1).tolist() != [0] * 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 60}, "leaves no votes"),
        ({"multi": 5, "votes_per_item": 21}, "only 0 training items"),
        ({"budget": 100}, "only 48 labelled"),
        ({"budget": 25, "single": 10, "multi": 1}, "not the budget of 25"),
        ({"votes_per_item": 3}, "needs --multi"),
    ],
)
def test_an_impossible_split_says_why(options, message):
    with pytest.raises(uneven.UnevenError, match=message):
        uneven.split(DEEP, **options)


@pytest.mark.parametrize("seed", range(5))
def test_texts_that_differ_only_in_spelling_stay_on_one_side(seed):
    spellings = ["café {}", "CAFÉ {}", " café  {} ", "cafe\N{COMBINING ACUTE ACCENT} {}"]
    texts = [spelling.format(number) for number in range(6) for spelling in spellings]
    parts = uneven.split(uneven.Annotations.from_votes(texts, ["x", "y"] * 12), test=0.5, seed=seed)
    train, test = ({text.split()[-1] for text in part.texts} for part in (parts.train, parts.test))
    assert (len(train), len(test), train & test) == (3, 3, set())
