import numpy as np
import polars as pl
import pytest

import uneven
from uneven import Annotations, Predictions, UnevenError
from uneven.data.tag_predictions import TagPredictions, TagSets
from uneven.scoring.baselines import halves
from uneven.scoring.error_bound import error_by_share_decided

DATA = uneven.read(
    [
        {"id": "a", "text": "one", "votes": list("xxxy"), "old_label": "y", "topic": "p"},
        {"id": "b", "text": "two", "votes": list("yyyy"), "old_label": "y", "topic": "q"},
        {"id": "c", "text": "three", "votes": [], "topic": "q"},
    ]
)
HALF = Predictions(("b", "a", "other"), ("Y", "x"), np.array([[0.5, 0.5], [0.25, 0.75], [1, 0]]))


def test_scores_on_a_case_worked_out_on_paper():
    evaluation = uneven.evaluate(HALF, DATA, by="topic")
    scores = evaluation.results["model"]
    assert (evaluation.items, evaluation.changed_majorities) == (2, 0.5)
    assert (scores.kl, scores.total_variation) == pytest.approx((np.log(2) / 2, 0.25))
    assert (scores.accuracy, scores.accuracy_old, scores.wasserstein) == (0.75, 0.25, None)
    assert scores.confusion == {"x": {"x": 1, "y": 0}, "y": {"x": 0.5, "y": 0.5}}
    assert [(part.name, part.kl) for part in scores.by_column["topic"]] == [("p", 0), ("q", pytest.approx(np.log(2)))]
    assert sum(scores.entropy_histogram) == sum(evaluation.human_entropy_histogram) == 2


def test_the_baselines_ignore_the_text():
    results = uneven.evaluate({}, DATA).results
    assert list(results) == ["uniform", "prior", "chance"]
    assert results["prior"].kl == pytest.approx((0.75 * np.log(2) + 0.25 * np.log(0.4) + np.log(1.6)) / 2)
    assert results["chance"].kl == results["uniform"].kl > results["prior"].kl
    assert (results["uniform"].accuracy_old, results["chance"].accuracy_old) == (0.5, 1)


def test_uniform_spreads_over_each_items_own_options():
    data = Annotations.from_votes(
        [{"text": "q", "options": list("abcd")}, {"text": "r", "options": list("ab")}], [1, 2]
    )
    assert uneven.evaluate({}, data).results["uniform"].kl == pytest.approx((np.log(4) + np.log(2)) / 2)


def test_the_estimated_human_uses_disjoint_halves_of_items_with_ten_votes():
    data = Annotations.from_counts(["a", "b", "c"], [[9, 1], [10, 11], [4, 5]], classes=["x", "y"])
    human = uneven.evaluate({}, data).results["estimated_human"]
    assert (human.items, human.votes_per_half) == (2, (5, 10))
    first, second, _ = halves(data[:1], seed=0)
    assert (first * 6 - 0.5) + second * 5 == pytest.approx(np.array([[9, 1]]))


def test_intervals_have_the_binomial_width_and_differences_are_paired():
    data = Annotations.from_votes([str(n) for n in range(400)], ["x", "y"] * 200)
    always = Predictions(tuple(data.ids), data.classes, np.tile([0.9, 0.1], (400, 1)))
    evaluation = uneven.evaluate({"one": always, "same": always}, data)
    assert evaluation.results["one"].intervals["accuracy"] == pytest.approx((0.451, 0.549), abs=0.008)
    assert evaluation.differences[0].intervals["accuracy"] == (0, 0)


def test_a_model_never_takes_a_baselines_name():
    assert list(uneven.evaluate({"prior": HALF}, DATA).results)[:3] == ["prior (2)", "uniform", "prior"]


def test_a_class_that_only_the_model_knows_keeps_its_place_on_a_scale():
    data = Annotations.from_votes(["a", "b"], [1, 3], ordinal=True)
    middle = Predictions(("1", "2"), ("1", "2", "3"), np.array([[0, 1, 0], [1.0, 0, 0]]))
    assert uneven.evaluate(middle, data).results["model"].wasserstein == 1.5


def test_accuracy_against_the_share_kept_never_parts_equally_sure_items():
    data = Annotations.from_votes(list("abcd"), list("xxyy"))
    predictions = Predictions(tuple(data.ids), data.classes, np.array([[0.9, 0.1], [0.6, 0.4], [0.6, 0.4], [0.2, 0.8]]))
    assert np.array(error_by_share_decided(data, predictions)).tolist() == [[0.25, 0.5, 1], [0, 0, 0.25]]


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (HALF[:1], "no prediction for 1 item of 2, such as the id 'a'"),
        (Predictions(("a", "b"), ("x", "z"), np.eye(2)), "votes for 'y', which model does not know"),
        (Predictions(("a", "a", "b"), ("x", "y"), np.eye(2)[[0, 1, 1]]), "stands for several items"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(predictions, message):
    with pytest.raises(UnevenError, match=message):
        uneven.evaluate(predictions, DATA)


def test_tag_scores_on_a_case_worked_out_on_paper(write):
    classes = write("types.txt", "a\tcoarse\nb\tcoarse\nc\tfine\nd\tfine\n")
    data = uneven.read({"text": ["s", "t"], "labels": [["a", "c"], ["b"]]}, task="tag", classes_file=classes)
    tags = TagSets(np.array([[0, 1, 3, 2], [1, 0, 2, 3]]), np.array([3, 1]))
    scores = uneven.evaluate(TagPredictions(("1", "2"), data.classes, np.zeros((2, 4)), tags=tags), data).results[
        "model"
    ]
    assert (scores.precision, scores.recall, scores.f1, scores.mrr) == pytest.approx((2 / 3, 3 / 4, 12 / 17, 13 / 16))
    assert [(level.name, level.precision, level.recall) for level in scores.by_level] == [
        ("coarse", 0.75, 1),
        ("fine", 0, 0),
    ]


def test_empty_predicted_sets_score_zero(write):
    data = Annotations.from_votes(["s"], [["a", "b"]], task="tag")
    path = write("p.jsonl", [{"id": "1", "labels": [], "probabilities": {}}])
    scores = uneven.evaluate({"none": path}, data).results["none"]
    assert (scores.precision, scores.recall, scores.f1) == (0, 0, 0)


def test_seen_items_are_left_out_and_counted(trained, reviews):
    fresh = Annotations.from_votes(["good good"], ["pos"], classes=reviews.classes)
    found = uneven.evaluate(trained, reviews[:3].followed_by(fresh))
    assert (found.items, found.seen_left_out, found.results["model"].seen) == (1, 3, 3)
    assert found.results["model"].kl == pytest.approx(uneven.evaluate(trained, fresh).results["model"].kl, abs=1e-3)
    with pytest.raises(UnevenError, match="has seen all of these items"):
        uneven.evaluate(trained, reviews[:3])
    assert "was trained on 3 of these 3" in " ".join(uneven.evaluate(trained, reviews[:3], include_seen=True).cautions)


def test_predictions_take_what_another_library_gives():
    data = Annotations.from_votes(["a", "b"], [0, 1])
    predictions = Predictions(np.arange(1, 3), np.array([1, 0]), [[0.5, 0.5], [0.5, 0.5]])
    assert uneven.evaluate(predictions, data).results["model"].kl == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[60, 40]], "must sum to 1"),
        ([[2, -1]], "apply a softmax"),
        ([[np.nan, 1]], "of the id 'a'"),
        ([0.5, 0.5], r"found the shape \(2,\)"),
        ([["x", "y"]], "must be numbers"),
    ],
)
def test_predictions_that_are_no_distributions_are_refused(rows, message):
    with pytest.raises(UnevenError, match=message):
        Predictions(["a"], ["x", "y"], rows)


@pytest.mark.parametrize(("labels_per_item", "sizes"), [(1, [1, 1]), (1.5, [2, 1]), (2, [2, 2]), (9, [3, 3])])
def test_rounding_moves_no_tag_across_the_threshold(labels_per_item, sizes):
    probabilities, tags = np.array([[0.9, 0.6, 0.1], [0.8, 0.4, 0.2]]), TagSets(np.tile([0, 1, 2], (2, 1)), np.ones(2))
    exact, *rounded = (
        TagPredictions(("x", "y"), ("a", "b", "c"), probabilities + error, tags=tags) for error in (0, -1e-6, 1e-6)
    )
    assert [each.above(exact.threshold_for(labels_per_item)).tags.sizes.tolist() for each in rounded] == [sizes] * 2


def test_tags_predicted_from_texts_alone_have_their_mrr(make_checkpoint):
    texts = ["the singer", "the city", "a good day"]
    data = uneven.Annotations.from_votes(texts, [["person", "singer"], ["place"], ["day"]], task="tag")
    model = uneven.Classifier(encoder=make_checkpoint(), settings=uneven.Settings(steps=1)).fit(data)
    ranked = [list(record["probabilities"]) for record in model.predictions(texts).records()]
    first = (1 / (ranked[0].index("person") + 1) + 1 / (ranked[0].index("singer") + 1)) / 2
    expected = (first + 1 / (ranked[1].index("place") + 1) + 1 / (ranked[2].index("day") + 1)) / 3
    for scored in (model, model.predictions(texts)):
        assert uneven.evaluate(scored, data, include_seen=True).results["model"].mrr == pytest.approx(expected)


def test_each_value_of_a_column_is_held_against_its_own_prior():
    """The model reads English. Of French it knows only the usual shares, which are not those of English."""
    rng = np.random.default_rng(0)
    language = np.repeat(["en", "fr", "rare"], [200, 200, 10])
    is_positive = rng.random(410) < np.where(language == "fr", 0.9, 0.3)
    rows = {"text": [f"t{n}" for n in range(410)], "label": np.where(is_positive, "pos", "neg"), "language": language}
    data = uneven.read(pl.DataFrame(rows))
    chance = np.where(language == "fr", 0.9, np.where(is_positive, 0.8, 0.2))
    found = uneven.evaluate(Predictions(data.ids, ["neg", "pos"], np.c_[1 - chance, chance]), data, by="language")
    english, french, rare = found.results["model"].by_column["language"]
    assert english.lead_interval[0] > 0.2
    assert french.lead_interval[0] < 0 < french.lead_interval[1]
    assert french.lead == pytest.approx(found.results["prior"].by_column["language"][1].kl - french.kl)
    assert rare.lead_interval is None
