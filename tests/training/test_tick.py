"""The task `tick`, from training to planning. Each word of a text makes nine people in ten tick its box."""

import json
import random

import numpy as np
import pytest
from sklearn.metrics import f1_score

import uneven
from uneven import Annotations, Classifier, Predictions, Settings, UnevenError
from uneven.data.machines import answers_of

BOXES, FILLER = ["city", "good", "person"], ["the", "film", "was", "a", "day", "is", "this"]


def rows(items, seed, unvoted=0):
    """`eager` ticks `city` whatever the text says."""
    rng, found = random.Random(seed), []
    for number in range(items + unvoted):
        present = [box for box in BOXES if rng.random() < 0.35]
        row = {"id": number, "text": " ".join([*rng.choices(FILLER, k=6), *present]), "llm": present}
        for name in ["ann", "bea", "cem", "dev", "eager"][: 1 if number % 4 == 0 else 5]:
            ticks = [box for box in BOXES if rng.random() < (0.9 if box in present else 0.03)]
            ticks = sorted({*ticks, "city"}) if name == "eager" else ticks
            found.append(row | ({"annotator": name, "labels": ticks} if number < items else {}))
    return found


def crowd(*arguments, **options):
    return uneven.read(rows(*arguments, **options), task="tick", machine="llm")


def share_of_prior(model, data, **options):
    results = uneven.evaluate(model, data, **options).results
    return results["model"].cross_entropy / results["prior"].cross_entropy


TEST = crowd(120, 1)


@pytest.fixture(scope="module")
def frozen(encoder):
    return Classifier(encoder=encoder, method="frozen").fit(crowd(200, 0))


def test_a_frozen_model_predicts_each_boxs_share(frozen, tmp_path):
    frozen.save(tmp_path / "model")
    model = uneven.load(tmp_path / "model")
    texts = ["the film was a day this good person", "this is the film a day"]
    assert model.predict(texts) == [["good", "person"], []]
    assert model.predict_proba(texts)[0].sum() > 1.5
    assert share_of_prior(model, TEST) < 0.7
    assert model.predict_proba(texts, as_="eager")[1, 0] > 0.8 > 0.4 > model.predict_proba(texts)[1, 0]


@pytest.mark.parametrize("method", ["auto", "curriculum", "mixup-semi"])
def test_fine_tuning(make_checkpoint, method):
    settings = Settings(steps=60, finetune_steps=20, learning_rate=5e-3, batch_size=8, pseudo_labels="soft")
    model = Classifier(encoder=make_checkpoint(), method=method, settings=settings).fit(crowd(150, 0, unvoted=20))
    assert share_of_prior(model, TEST) < 0.85


def test_calibration_thresholds_and_own_votes(encoder, frozen):
    assert frozen._model.effects
    assert frozen._model.without_annotators().effects is None
    assert share_of_prior(uneven.calibrate(frozen, crowd(100, 2)), TEST) < 0.7
    tuned = Classifier(encoder=encoder, method="frozen", settings=Settings(threshold=0.999)).fit(crowd(50, 0))
    assert not any(tuned.predict(TEST))
    voted = Annotations.from_votes(["the film is a day"], [[["person"]] * 200], task="tick")
    combined = frozen.predictions(voted, with_votes=True)
    assert combined.labels == [["person"]]
    assert combined.intervals[0, 2, 0] < combined.probabilities[0, 2] < combined.intervals[0, 2, 1]
    with pytest.raises(UnevenError, match="Add --task tick"):
        uneven.evaluate(frozen, Annotations.from_votes(["a"], ["city"]))


def test_a_machines_boxes_are_read_in_each_form():
    table = [
        {"text": "a", "labels": ["x"], "listed": ["x", "y"], "joined": "x; Y", "p_x": 0.9, "p_y": 0.6},
        {"text": "b", "labels": ["y"], "listed": [], "joined": None, "p_x": 0, "p_y": 0},
    ]
    data = uneven.read(table, task="tick", machine=["listed", "joined", "p"])
    found = {name: answers_of(data, name) for name in ("listed", "joined", "p")}
    assert [each.shares[0].tolist() for each in found.values()] == [[1, 1], [1, 1], [0.9, 0.6]]
    assert [each.given[1] for each in found.values()] == [True, False, True]


def test_a_machine_teaches_boxes_and_stands_in(encoder):
    model = Classifier(encoder=encoder, method="frozen").fit(crowd(20, 0, unvoted=200))
    assert model.card_["taught_items"] == 200
    assert share_of_prior(model, TEST, machine="llm") < share_of_prior(model, TEST) < 0.8
    assert uneven.inspect(TEST).machines["llm"].can_stand_in


def test_scores_on_a_table_to_check_on_paper():
    data = Annotations.from_votes(["a", "b"], [[["x"], ["x", "y"], ["x"], []], [["y"], ["y"]]], task="tick")
    shares = np.array([[0.5, 0.6], [0.2, 0.9]])
    scores = uneven.evaluate(Predictions(data.ids, ["x", "y"], shares, boxes=True), data).results["model"]
    losses = [-np.log(0.5), -0.25 * np.log(0.6) - 0.75 * np.log(0.4), -np.log(0.8), -np.log(0.9)]
    assert scores.cross_entropy == pytest.approx(sum(losses) / 2)
    assert scores.mean_absolute_error == pytest.approx((0.25 + 0.35 + 0.2 + 0.1) / 4)
    assert scores.by_box[0].cross_entropy == pytest.approx((losses[0] + losses[2]) / 2)
    expected = [f1_score([[1, 0], [0, 1]], shares > 0.5, average=how) for how in ("macro", "micro")]
    assert [scores.macro_f1, scores.micro_f1] == pytest.approx(expected)


def test_agreement_is_that_of_each_box_alone_and_annotators_are_checked():
    rng = random.Random(0)
    guesses = [row | {"annotator": "guesser", "labels": rng.sample(BOXES, 1)} for row in rows(120, 1)]
    data = uneven.read(rows(120, 1) + list({row["id"]: row for row in guesses}.values()), task="tick", machine="llm")
    found = uneven.inspect(data)
    for box, name in enumerate(data.classes):
        assert found.boxes[name].krippendorff_alpha == pytest.approx(
            uneven.inspect(data.of_box(box)).krippendorff_alpha
        )
    verdicts = {person.name: person.flag or person.tendency for person in found.annotator_records}
    assert {name: verdict for name, verdict in verdicts.items() if verdict} == {"guesser": "random", "eager": "lenient"}


def test_boxes_that_go_together():
    data = Annotations.from_votes(["a", "b"], [[["x", "y"]] * 3, [["z"], [], ["x"]]], task="tick")
    (pair,) = uneven.inspect(data).box_pairs
    assert (pair.first, pair.second, pair.votes, pair.correlation) == ("x", "y", 3, pytest.approx(0.5**0.5))


@pytest.mark.parametrize("goal", ["distribution", "accuracy", "items"])
def test_planning(encoder, goal):
    found = uneven.plan(crowd(40, 0, unvoted=100), budget=80, goal=goal, encoder=encoder)
    assert (found.is_pilot, sum(request.votes for request in found.work)) == (False, 80)
    gain = found.now.expected - found.options[0].score.expected
    assert (-gain if goal == "accuracy" else gain) >= 0


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_the_commands(cli, frozen, write, tmp_path, ending):
    frozen.save(model := tmp_path / "model")
    votes, predicted = write("votes.jsonl", rows(60, 1)), tmp_path / f"predicted.{ending}"
    cli("predict", model, votes, "-o", predicted)
    scoring = ["evaluate", votes, "--task", "tick", "--model", model, "--predictions", predicted, "--include-seen"]
    of_model, of_file = (cli(*scoring, "--json").json["results"][str(path)] for path in (model, predicted))
    assert (of_file["cross_entropy"], of_file["macro_f1"]) == pytest.approx(
        (of_model["cross_entropy"], of_model["macro_f1"])
    )
    assert "By box" in cli(*scoring, "--report", tmp_path / "scores.html").out
    assert "over all boxes" in cli("inspect", votes, "--task", "tick", "--report", tmp_path / "votes.html").out
    if ending == "jsonl":
        assert list(json.loads(predicted.read_text().splitlines()[0]))[:3] == ["id", "labels", "probabilities"]
