import json
from dataclasses import replace

import numpy as np
import pytest

import uneven
from uneven import Annotations, UnevenError
from uneven.scoring.error_bound import errors_of, fit_error_bound


def drawn(items, rng):
    """Confidence is uniform from .5 to 1, and is the chance of being right. Above t, the error is (1 - t) / 2."""
    confidence = rng.uniform(0.5, 1, items)
    counts = np.eye(2)[(rng.random(items) > confidence).astype(int)]
    return np.c_[confidence, 1 - confidence], Annotations.from_counts([""] * items, counts, classes=["a", "b"])


def test_the_bound_holds_as_often_as_promised_and_is_not_far_too_strict():
    rng = np.random.default_rng(0)
    errors = np.array([(1 - fit_error_bound(*drawn(1500, rng), 0.15).threshold) / 2 for _ in range(200)])
    assert 0.01 < (errors > 0.15).mean() <= 0.1
    assert np.median(errors) > 0.115


def test_a_tie_splits_the_credit():
    data = Annotations.from_counts(["x"] * 3, [[2, 2, 1]] * 3, classes=list("abc"))
    assert errors_of(np.arange(3), data).tolist() == [0.5, 0.5, 1]


def test_duplicates_and_groups_count_once():
    rows = [{"id": at, "text": f"Text  {at % 20}", "story": at % 10, "label": "a"} for at in range(200)]
    sure = np.tile([0.9, 0.1], (200, 1))
    with pytest.raises(UnevenError, match="there are 20 with near copies and groups counted once"):
        fit_error_bound(sure, uneven.read(rows, classes=["a", "b"]), 0.1)
    assert fit_error_bound(sure, uneven.read(rows, classes=["a", "b"]), 0.15).decided_share == 1
    with pytest.raises(UnevenError, match="there are 10 with"):
        fit_error_bound(sure, uneven.read(rows, classes=["a", "b"], group="story"), 0.15)


def test_items_that_were_chosen_set_no_bound():
    rows = [
        {"text": f"text {at:03}", "label": "a", "picked": "for a first vote" if at < 150 else ""} for at in range(200)
    ]
    data, sure = uneven.read(rows, classes=["a", "b"]), np.tile([0.9, 0.1], (200, 1))
    assert fit_error_bound(sure, data, 0.1).items == 50
    with pytest.raises(UnevenError, match="only 0 of these 150 were"):
        fit_error_bound(sure[:150], data[:150], 0.1)


def test_where_nothing_can_be_promised_it_says_what_is_needed():
    rng = np.random.default_rng(0)
    with pytest.raises(UnevenError, match="at least 45 items"):
        fit_error_bound(*drawn(44, rng), 0.05)
    with pytest.raises(UnevenError, match="Allow a higher --max-error"):
        fit_error_bound(*drawn(100, rng), 0.05)


def test_the_commands(cli, saved, reviews, votes, write, tmp_path):
    rows = [
        {"text": f"day {text}", "label": ["neg", "pos"][at % 2], "decided": "x"}
        for at, text in enumerate(reviews.texts)
    ]
    new, bounded = write("new.jsonl", rows), tmp_path / "bounded"
    assert "there are 0" in cli("calibrate", saved, votes, "--max-error", 0.05, "-o", bounded, code=2).err
    bound = cli("calibrate", saved, new, "--max-error", 0.15, "-o", bounded, "--json").json["error_bound"]
    before, after = (
        [json.loads(line) for line in cli("predict", model, new).out.splitlines()] for model in (saved, bounded)
    )
    assert [each["probabilities"] for each in after] == [each["probabilities"] for each in before]
    assert [each["decided"] for each in after] == [
        max(each["probabilities"].values()) >= bound["threshold"] for each in after
    ]
    assert (before[0]["input_decided"], after[0]["input_decided"]) == ("x", "x")
    scores = cli("evaluate", new, "--model", bounded, "--json").json["results"][str(bounded)]
    assert (scores["decided_share"], scores["decided_error"]) == pytest.approx(
        (bound["decided_share"], bound["error"]), abs=0.02
    )

    data = uneven.read(new)
    assert uneven.load(bounded).predictions(data, with_votes=True).decided is None
    assert uneven.calibrate(bounded, data).predictions(data).decided is None
    assert uneven.calibrate(
        saved, data, correction="temperature", max_error=0.15
    )._model.output.error_bound.items in range(70, 76)


def test_the_bound_is_set_without_the_items_that_it_will_never_decide(encoder, quick, reviews):
    """The cut ones are sure and right, and would hide that one in four of the others is wrong."""
    trained = uneven.Classifier(encoder=encoder, settings=replace(quick, max_length=64)).fit(reviews)
    labels = [["neg", "pos"][(at + (at % 8 < 2)) % 2] for at in range(100)]
    cut = [f"{'good ' * 70}{text}" for text in reviews.texts * 4]
    cut = [f"{text} {at}" for at, text in enumerate(cut)]
    data = Annotations.from_votes([f"day {text}" for text in reviews.texts] + cut, labels + list(trained.predict(cut)))
    bound = uneven.calibrate(trained, data, max_error=0.49)._model.error_bound
    assert (bound.items, bound.decided_share) == (pytest.approx(100, abs=3), pytest.approx(0.2, abs=0.03))
    assert bound.error == pytest.approx(0.25, abs=0.05)


def test_votes_on_a_slanted_part_of_the_file_set_no_bound(trained, reviews):
    texts = [f"{start} {text}" for start in ("day", "city") for text in reviews.texts]
    with pytest.raises(UnevenError, match="drawn at random"):
        uneven.calibrate(
            trained, Annotations.from_votes(texts, ["neg", "pos"] * 20 + ["neg", None] * 80), max_error=0.2
        )


def test_a_correction_is_not_fitted_to_what_the_encoder_learned(trained, reviews):
    with pytest.raises(UnevenError, match="trained on all of these items"):
        uneven.calibrate(trained, reviews[trained._model.seen_by_encoder.has(reviews)])


POSTS = [
    f"the {thing} was {word} on day {day}"
    for day in range(25)
    for thing in ("film", "city")
    for word in ("good", "bad")
]
REPOSTS = ("RT @bob: {}", "{} https://t.co/a1x", "@ann @cy {} #fb #tbt")


def test_reposts_stay_on_one_side_of_a_split_and_count_as_seen():
    texts = [form.format(post) for form in ("{}", *REPOSTS) for post in POSTS]
    parts = uneven.split(Annotations.from_votes(texts, ["pos", "neg"] * 200), test=100)
    train, test = ({texts.index(text) % 100 for text in part.texts} for part in (parts.train, parts.test))
    assert (len(train), len(test)) == (75, 25)

    model = uneven.Classifier(encoder="characters").fit([*texts[100:200], "@bob thanks"], ["pos", "neg"] * 50 + ["pos"])
    assert model.predictions(texts).seen.all()
    assert not model.predictions(["@ann thanks", "RT @bob: the film was #good on day 1"]).seen.any()


def test_a_class_that_the_bound_never_decides_is_named(caplog):
    labels = ["rare" if at % 25 == 0 else "usual" for at in range(100)]
    model = uneven.Classifier(encoder="characters").fit(POSTS, labels)
    uneven.calibrate(model, Annotations.from_votes([f"{post} too" for post in POSTS], labels[::-1]), max_error=0.2)
    assert "never decides 'rare'" in caplog.text
