import numpy as np
import pytest
import torch
import transformers
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.data.types import Item
from uneven.training import ridge
from uneven.training.head_fit import fit_head
from uneven.training.ridge import Features

NEW = ["this day was great", "this day was awful"]


def test_the_head_is_ridge_logistic_regression():
    rng = np.random.default_rng(0)
    components = rng.normal(size=(300, 4)).astype(np.float32)
    labels = (components[:, :3] + rng.normal(size=(300, 3))).argmax(axis=1)
    features = Features(components, np.zeros((300, 3)))
    (correction,) = ridge.fit_heads(features, np.eye(3)[labels], [1.0], ridge.Classes())
    peer = LogisticRegression(fit_intercept=False, tol=1e-8).fit(with_bias := np.c_[components, np.ones(300)], labels)
    assert softmax(features.corrected(correction), axis=1) == pytest.approx(peer.predict_proba(with_bias), abs=3e-3)


def test_overconfident_logits_are_scaled_down():
    logits = np.random.default_rng(0).normal(size=(2000, 3))
    features = Features(np.zeros((2000, 0), np.float32), 4 * logits)
    (correction,) = ridge.fit_heads(features, softmax(logits, axis=1), [1.0], ridge.Classes())
    assert correction.scale == pytest.approx(0.25, abs=0.005)


def test_an_ordinal_class_without_votes_learns_from_its_neighbours():
    features, counts = Features(np.zeros((40, 0), np.float32), np.zeros((40, 7))), np.eye(7)[[0, 2] * 20]
    plain, ordered = (
        softmax(features.corrected(*ridge.fit_heads(features, counts, [1.0], ridge.Classes(ordinal=ordinal)))[0])
        for ordinal in (False, True)
    )
    assert plain[1] == pytest.approx(plain[6], rel=1e-3)
    assert ordered[1] > 5 * ordered[6]


@pytest.mark.parametrize("architecture", ["roberta", "bart"])
def test_the_saved_head_gives_what_was_fitted(make_checkpoint, reviews, tmp_path, monkeypatch, architecture):
    checkpoint = make_checkpoint(architecture, "ForSequenceClassification", ["pos", "neg"])
    met, cross_validated = {}, ridge.cross_validated

    def note(features, *others, **options):
        fit = cross_validated(features, *others, **options)
        met["logits"] = features.corrected(fit.correction)
        return fit

    monkeypatch.setattr(ridge, "cross_validated", note)
    Classifier(encoder=checkpoint).fit(reviews).save(tmp_path / "model")
    assert uneven.load(tmp_path / "model")._model.logits(reviews[reviews.labelled]) == pytest.approx(
        met["logits"], abs=1e-3
    )


@pytest.mark.parametrize("architecture", ["bert", "deberta-v2"])
def test_late_layers_are_read_on_either_path(make_checkpoint, reviews, tmp_path, architecture):
    folder = make_checkpoint(architecture, layers=4)
    model = Classifier(encoder=folder, method="frozen").fit(reviews)
    model.save(tmp_path / "model")
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(f"{NEW[0]} It is <mask>.", return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True).hidden_states
    of_last_two_layers = torch.cat(states[-2:], -1)[0].mean(0).detach().numpy()
    vector = model._model.scorer.fixed_vectors([Item(NEW[0])])[0]
    assert vector[32:] == pytest.approx(of_last_two_layers, abs=1e-5)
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


def test_a_memory_setting_leaves_auto_frozen(reviews, encoder):
    assert Classifier(encoder=encoder, settings=Settings(micro_batch_size=2)).fit(reviews).card_["frozen"]


def test_a_sentence_model_compares_the_texts_of_a_pair(encoder):
    words = ["good", "bad", "film", "day", "city", "singer"]
    pairs = [(first, second) for first in words for second in words]
    data = Annotations.from_votes(pairs, [["same" if first == second else "other"] * 3 for first, second in pairs])
    model = Classifier(encoder=encoder, method="frozen").fit(data)
    assert model.predict([("place", "place"), ("place", "poor")]).tolist() == ["same", "other"]


def test_on_noise_a_weaker_penalty_seldom_wins():
    rng, penalties = np.random.default_rng(0), []
    for _ in range(60):
        components = rng.normal(0, 50**-0.5, (40, 50)).astype(np.float32)
        features, targets = ridge.Features(components, np.zeros((40, 3))), np.eye(3)[rng.integers(3, size=40)]
        penalties.append(ridge.cross_validated(features, targets, np.arange(40) % 5, ridge.Classes()).penalty)
    assert np.mean(np.equal(penalties, ridge.PENALTIES[0])) > 0.75


def test_a_head_is_fitted_on_arrays_and_tested_on_items_that_it_did_not_see():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 60)).astype(np.float32)
    labels = (vectors[:, 0] > 0).astype(int)
    folds = np.arange(200) % 5
    head, out_of_fold = fit_head(vectors, np.eye(2)[labels], folds)
    assert 0.8 < np.mean(out_of_fold.argmax(axis=1) == labels) < np.mean(head.logits(vectors).argmax(axis=1) == labels)
