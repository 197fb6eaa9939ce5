import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.training import frozen, ridge
from uneven.training.ridge import Features

NEW = ["this day was great", "this day was awful"]


def test_the_head_is_ridge_logistic_regression():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(300, 4)).astype(np.float32)
    labels = (places[:, :3] + rng.normal(size=(300, 3))).argmax(axis=1)
    features = Features(places, np.zeros((300, 3)))
    (correction,) = ridge.fit_heads(features, np.eye(3)[labels], [1.0], ordinal=False)
    peer = LogisticRegression(fit_intercept=False, tol=1e-8).fit(with_bias := np.c_[places, np.ones(300)], labels)
    assert softmax(features.corrected(correction), axis=1) == pytest.approx(peer.predict_proba(with_bias), abs=3e-3)


def test_overconfident_logits_are_scaled_down():
    logits = np.random.default_rng(0).normal(size=(2000, 3))
    features = Features(np.zeros((2000, 0), np.float32), 4 * logits)
    (correction,) = ridge.fit_heads(features, 10 * softmax(logits, axis=1), [1.0], ordinal=False)
    assert correction.scale == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize("architecture", ["bert", "bart"])
def test_reading_more_layers_changes_no_prediction(make_checkpoint, architecture):
    classifier = uneven.load(make_checkpoint(architecture, "ForSequenceClassification", ["pos", "neg"]))
    before = classifier.predict_proba(NEW)
    frozen.read_last_layers(classifier._model)
    assert classifier._model.network.encoder.width == {"bert": 3, "bart": 2}[architecture] * 32
    assert classifier.predict_proba(NEW) == pytest.approx(before, abs=1e-6)


def test_an_ordinal_class_without_votes_learns_from_its_neighbours():
    features, counts = Features(np.zeros((40, 0), np.float32), np.zeros((40, 7))), np.eye(7)[[0, 2] * 20]
    plain, ordered = (
        softmax(features.corrected(*ridge.fit_heads(features, counts, [1.0], ordinal=ordinal))[0])
        for ordinal in (False, True)
    )
    assert plain[1] == pytest.approx(plain[6], rel=1e-3)
    assert ordered[1] > 5 * ordered[6]


@pytest.mark.parametrize("architecture", ["roberta", "bart"])
def test_the_saved_head_gives_what_was_fitted(make_checkpoint, reviews, tmp_path, monkeypatch, architecture):
    checkpoint = make_checkpoint(architecture, "ForSequenceClassification", ["pos", "neg"])
    met, add = {}, frozen._add_to_head

    def note(model, axes, correction):
        met["logits"] = frozen.features_of(model, reviews, axes)[0].corrected(correction)
        add(model, axes, correction)

    monkeypatch.setattr(frozen, "_add_to_head", note)
    Classifier(encoder=checkpoint).fit(reviews).save(tmp_path / "model")
    assert uneven.load(tmp_path / "model")._model.logits(reviews) == pytest.approx(met["logits"], abs=1e-3)


@pytest.mark.parametrize("architecture", ["bert", "deberta-v2"])
def test_late_layers_are_read_on_either_path(make_checkpoint, reviews, tmp_path, architecture):
    model = Classifier(encoder=make_checkpoint(architecture), method="frozen").fit(reviews)
    model.save(tmp_path / "model")
    assert model._model.network.encoder.width == 2 * 32
    assert uneven.load(tmp_path / "model").predict_proba(NEW) == pytest.approx(model.predict_proba(NEW))
    assert model.card_["held_out"]["kl"] < model.card_["held_out"]["prior_kl"] / 2


@pytest.mark.parametrize(
    "votes", [["neg", "pos"] * 10, ["neg", "pos"] * 9 + ["neg", "once"], ["neg"] * 76 + ["pos"] * 4, ["neg", "pos"]]
)
def test_scarce_and_lopsided_data_still_gives_a_usable_model(reviews, encoder, votes):
    probabilities = Classifier(encoder=encoder).fit(reviews.items["text"][: len(votes)], votes).predict_proba(NEW)
    assert probabilities.min() > 1e-6
    assert probabilities[1].argmax() == 0


def test_going_on_scores_only_items_that_the_model_has_not_seen(reviews, encoder, tmp_path):
    Classifier(encoder=encoder, method="frozen").fit(reviews[:70]).save(tmp_path / "first")
    card = Classifier(encoder=tmp_path / "first", method="frozen").fit(reviews).card_
    assert (card["frozen"], card["held_out"]["items"]) == (True, 10)


def test_settings_for_steps_make_auto_fine_tune_and_frozen_refuse(reviews, encoder):
    assert not Classifier(encoder=encoder, settings=Settings(steps=1)).fit(reviews[:20]).card_["frozen"]
    with pytest.raises(UnevenError, match="Leave out --steps"):
        Classifier(encoder=encoder, method="frozen", settings=Settings(steps=1)).fit(reviews)


def test_a_sentence_model_compares_the_texts_of_a_pair(encoder):
    words = ["good", "bad", "film", "day", "city", "singer"]
    pairs = [(first, second) for first in words for second in words]
    data = Annotations.from_votes(pairs, [["same" if first == second else "other"] * 3 for first, second in pairs])
    model = Classifier(encoder=encoder, method="frozen").fit(data)
    assert model.predict([("place", "place"), ("place", "poor")]).tolist() == ["same", "other"]
