"""What may be given as `y`, and what comes back."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from uneven import Annotations, Classifier, Settings, UnevenError, calibrate, load

RNG = np.random.default_rng(0)
SHARES = RNG.dirichlet([1, 1, 1], 40)
TEXTS = [f"text {number}" for number in range(40)]


@pytest.mark.parametrize(
    ("y", "remedy"),
    [
        (SHARES.round(2), "from_probabilities"),
        (SHARES.tolist(), "from_probabilities"),
        (pd.DataFrame(SHARES), "from_probabilities"),
        ([*SHARES[1:].tolist(), []], "from_probabilities"),
        ((100 * SHARES).round(1), "from_probabilities"),
        (pd.get_dummies(SHARES.argmax(axis=1)), "from_counts"),
        (SHARES[:, 0], "from_probabilities"),
        (RNG.multinomial(10, SHARES), "from_counts"),
        (RNG.multinomial(RNG.integers(8, 12, 40), SHARES), "from_counts"),
        (np.eye(3)[SHARES.argmax(axis=1)], "from_counts"),
    ],
)
def test_probabilities_and_counts_are_not_taken_for_classes(y, remedy):
    with pytest.raises(UnevenError, match=remedy):
        Classifier().fit(TEXTS, y)


@pytest.mark.parametrize("task", ["tick", "tag"])
def test_an_indicator_matrix_is_not_taken_for_two_classes(task):
    with pytest.raises(UnevenError, match="column per class"):
        Classifier(task=task).fit(TEXTS, (SHARES > 0.3).astype(int))


def test_pandas_own_gap_is_no_label(encoder):
    y = pd.Series(["pos", "neg", None], dtype="string")
    assert Classifier(encoder=encoder, method="frozen").fit(["good", "bad", "day"], y).card_["data"]["unlabelled"] == 1


def test_ratings_are_still_votes(caplog):
    ratings = (3 * SHARES[:, :1] + RNG.random((40, 3))).round().astype(int)
    assert Annotations.from_votes(TEXTS, ratings).votes_per_item.tolist() == [3] * 40
    assert "from_counts" in caplog.text
    assert Annotations.from_votes(TEXTS[:2], [1.5, 4]).classes == ("1.5", "4")
    assert Annotations.from_votes(TEXTS[:2], [0.5, 1], classes=[0.5, 1]).classes == ("0.5", "1")


def test_minus_one_gets_a_notice(caplog):
    assert Annotations.from_votes(TEXTS[:3], [0, 1, -1]).labelled.all()
    assert "marks unlabelled items" in caplog.text


@pytest.mark.parametrize("values", [(10, 2), (True, False), ("b9", "b10"), (2.0, 1.5)])
def test_labels_work_with_scikit_learns_tools(encoder, reviews, values):
    y = np.array(values * 50)
    model = Classifier(encoder=encoder, method="frozen")
    pipeline = make_pipeline(FunctionTransformer(list), model).fit(reviews.texts, y)
    assert pipeline.classes_.tolist() == sorted(values)
    assert (pipeline.predict(reviews.texts) == y).mean() > 0.9
    assert (pipeline.classes_[pipeline.predict_proba(reviews.texts).argmax(axis=1)] == y).mean() > 0.9
    if values == (10, 2):
        scores = cross_validate(pipeline, reviews.texts, y, cv=2, scoring=["accuracy", "roc_auc", "neg_log_loss"])
        assert min(*scores["test_accuracy"], *scores["test_roc_auc"]) > 0.8
        assert (cross_val_predict(model, reviews.texts, y, cv=2) == y).mean() > 0.8
        shares = cross_val_predict(model, reviews.texts, y, cv=2, method="predict_proba")
        assert ((shares[:, 1] > 0.5) == (y == 10)).mean() > 0.8


@pytest.mark.parametrize("values", [(10, 2, 3), ("neutral", "entailment", "contradiction"), ("e", "n", "c")])
def test_labels_keep_their_type_and_order_when_saved_or_calibrated(encoder, values, tmp_path):
    texts, y = ["good", "bad", "day"] * 10, list(values) * 10
    model = Classifier(encoder=encoder, method="frozen").fit(texts, y)
    model.save(tmp_path / "model")
    for each in (model, load(tmp_path / "model"), calibrate(tmp_path / "model", Annotations.from_votes(texts, y))):
        assert each.classes_.tolist() == sorted(values)
        assert each.predict(texts).tolist() == y
        assert log_loss(y, each.predict_proba(texts)) < 0.7


def test_lists_of_votes_can_be_cross_validated(encoder, reviews):
    votes = [[number % 2] * (1 + number % 3) for number in range(100)]
    assert (cross_val_score(Classifier(encoder=encoder, method="frozen"), reviews.texts, votes, cv=2) > -0.5).all()


def test_options_come_back_as_numbers_even_if_nobody_chose_them(make_checkpoint):
    items = [{"text": "the film", "options": ["good", "bad", "day"]}] * 4
    model = Classifier(encoder=make_checkpoint(), settings=Settings(steps=1)).fit(items, [1, 2, 1, 2])
    assert (model.classes_.tolist(), model.predict(items).dtype.kind) == ([1, 2, 3], "i")


@pytest.mark.parametrize("prompt", ["none", None])
def test_threads_can_share_a_model_and_so_can_processes(make_checkpoint, reviews, prompt):
    model = Classifier(encoder=make_checkpoint(), method="frozen", settings=Settings(max_length=8, prompt=prompt))
    texts = [text * 3 for text in reviews.texts]
    expected = model.fit(reviews).predict_proba(texts)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(model.predict_proba, [texts] * 60):
            assert found == pytest.approx(expected, abs=1e-7)
    assert pickle.loads(pickle.dumps(model)).predict_proba(texts) == pytest.approx(expected)
