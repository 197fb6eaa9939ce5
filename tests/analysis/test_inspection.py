from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uneven
from uneven import Annotations


def alpha_by_definition(votes, ordinal):
    units = [unit for unit in votes if len(unit) > 1]
    pooled = [vote for unit in units for vote in unit]

    def distance(first, second):
        between = sum(min(first, second) <= vote <= max(first, second) for vote in pooled)
        return (
            (between - (pooled.count(first) + pooled.count(second)) / 2) ** 2 * (first != second)
            if ordinal
            else first != second
        )

    observed = sum(distance(*pair) / (len(unit) - 1) for unit in units for pair in permutations(unit, 2))
    expected = sum(distance(*pair) for pair in permutations(pooled, 2)) / max(1, len(pooled) - 1)
    return 1 - observed / expected if expected else None


@given(st.lists(st.lists(st.integers(1, 4), max_size=5), min_size=1, max_size=6).filter(any))
def test_alpha_equals_its_definition(votes):
    found = uneven.inspect(Annotations.from_votes([f"t{n}" for n in range(len(votes))], votes, ordinal=True))
    assert found.krippendorff_alpha == pytest.approx(alpha_by_definition(votes, ordinal=False), abs=1e-9)
    assert found.krippendorff_alpha_ordinal == pytest.approx(alpha_by_definition(votes, ordinal=True), abs=1e-9)


def test_counts_and_the_most_disputed():
    found = uneven.inspect(Annotations.from_votes(list("abcde"), [list("xx"), list("xy"), list("xxyy"), "x", []]))
    assert found.items_by_votes == {0: 1, 1: 1, 2: 2, 4: 1}
    assert found.votes_per_class == {"x": 6, "y": 3}
    assert [item.text for item in found.most_disputed] == ["c", "b"]
    assert found.entropy.mean == pytest.approx(2 * np.log(2) / 3)


def test_figures_are_none_without_votes():
    found = uneven.inspect(Annotations.from_votes(["a"]))
    assert (found.krippendorff_alpha, found.entropy, found.annotators, found.most_disputed) == (None, None, None, ())


@pytest.fixture(scope="module")
def crowd():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    answers = {f"careful {n}": truth ^ (rng.random(200) < 0.1) for n in range(7)}
    answers |= {"guesser": rng.integers(2, size=200), "stuck": np.zeros(200, int), "contrarian": 1 - truth}
    return [
        {"text": f"t{item}", "annotator": name, "label": int(label), "gold": int(truth[item]) if item < 50 else None}
        for name, labels in answers.items()
        for item, label in enumerate(labels)
    ]


def test_random_and_constant_answers_are_flagged_but_a_minority_view_is_not(crowd):
    people = {person.name: person for person in uneven.inspect(uneven.read(crowd)).annotator_records}
    flags = {name: (person.flag, person.flag_certainty) for name, person in people.items() if person.flag}
    assert flags == {"guesser": ("random", "likely"), "stuck": ("constant", "likely")}
    assert (people["contrarian"].gold_items, people["contrarian"].gold_accuracy) == (50, 0)


def test_agreement_leaves_out_the_persons_own_vote():
    data = uneven.read({"text": ["a", "b"], "rater1": ["x", "x"], "rater2": ["x", "y"], "rater3": ["y", "y"]})
    assert [person.agreement for person in uneven.inspect(data).annotator_records] == [0.25, 0.5, 0.25]


def test_people_are_dropped_only_on_request(crowd, voters):
    def names(**options):
        return set(voters(uneven.read(crowd, **options)))

    assert names() - names(drop_annotator="stuck") == {"stuck"}
    assert names() - names(min_gold_accuracy=0.7) == {"stuck", "guesser", "contrarian"}
    with pytest.raises(uneven.UnevenError, match="Did you mean 'stuck'"):
        names(drop_annotator="stuk")
