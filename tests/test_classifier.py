import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError

TEXTS = ["a good day", "the film was poor"]


def test_the_seed_alone_decides_the_model(trained, reviews):
    torch.manual_seed(123)
    np.random.seed(123)
    random.seed(123)
    state = torch.get_rng_state()
    assert (clone(trained).fit(reviews).predict_proba(TEXTS) == trained.predict_proba(TEXTS)).all()
    assert torch.equal(torch.get_rng_state(), state)
    assert (clone(trained).set_params(seed=1).fit(reviews).predict_proba(TEXTS) != trained.predict_proba(TEXTS)).all()


def test_score_is_minus_kl(trained, reviews):
    assert trained.score(reviews) == pytest.approx(
        -uneven.evaluate(trained, reviews, include_seen=True).results["model"].kl
    )


def test_scikit_learns_model_selection_works_on_lists_of_votes(reviews, encoder, quick):
    texts, votes = reviews.items["text"].to_list()[:40], [["neg"], ["pos", "pos", "pos", "neg"]] * 20
    model = Classifier(encoder=encoder, method="plain", settings=Settings(steps=2))
    assert (cross_val_score(model, texts, votes, cv=2) < 0).all()
    assert (cross_val_score(model, reviews[:80], cv=2) < 0).all()
    search = GridSearchCV(model, {"settings": [Settings(steps=1), quick]}, cv=2, refit=False).fit(texts, votes)
    assert search.best_params_ == {"settings": quick}


def test_a_grid_search_can_vary_one_setting(reviews, encoder, quick):
    model = Classifier(encoder=encoder, method="plain", settings=replace(quick, steps=15))
    search = GridSearchCV(model, {"settings__learning_rate": [1e-9, 3e-3]}, cv=2).fit(reviews[:80])
    assert search.best_estimator_.settings == replace(quick, steps=15)
    assert search.predict(TEXTS).tolist() == ["pos", "neg"]
    with pytest.raises(UnevenError, match="Did you mean 'epochs'"):
        model.set_params(settings__epoch=1)


def test_calibrating_helps_a_hub_classifier_and_is_saved(nli_checkpoint, reviews, tmp_path):
    pairs = [(text, "a day") for text in reviews.items["text"]]
    original = uneven.load(nli_checkpoint)
    favouring_the_unlikeliest = 1 + 7 * np.eye(3)[original.predict_proba(pairs).mean(axis=0).argmin()]
    data = Annotations.from_counts(pairs, [favouring_the_unlikeliest] * 100, classes=original.classes_)
    before = original.score(data[50:])
    uneven.calibrate(original, data[:50]).save(tmp_path / "model")
    assert original.score(data[50:]) == before < -0.2
    assert uneven.load(tmp_path / "model").score(data[50:]) > -0.05


def test_no_items_give_no_rows(trained):
    assert trained.predict_proba([]).shape == (0, 2)


def test_misuse_is_named(trained):
    with pytest.raises(NotFittedError):
        Classifier().predict(TEXTS)
    with pytest.raises(UnevenError, match="trained on texts, but the items are text pairs"):
        trained.predict([TEXTS])
    with pytest.raises(UnevenError, match="'meh', not among the model's classes"):
        trained.score(TEXTS, ["pos", "meh"])


def test_a_model_with_settings_from_numpy_is_saved(encoder, reviews, tmp_path):
    settings = Settings(steps=np.int64(1), batch_size=np.int64(16), learning_rate=np.float32(0.5))
    Classifier(encoder=encoder, seed=np.int64(1), settings=settings).fit(reviews).save(tmp_path / "model")
    assert uneven.load(tmp_path / "model").settings == Settings(steps=1, learning_rate=0.5)


def test_stated_epochs_replace_the_steps_of_a_preset():
    settings = Settings.preset("paper", epochs=1)
    assert (settings.steps, settings.finetune_steps, settings.batch_size) == (None, None, 128)


def test_a_short_list_gets_the_answers_of_the_same_items_in_a_table(trained, reviews):
    new = Annotations.from_votes([f"this {text}" for text in reviews.texts[:40]], ["neg", "pos"] * 20)
    bounded = uneven.calibrate(trained, new, max_error=0.4)
    texts = ["the film was good", "", "bad", "a day is a day is awful", "great"]
    of_list, of_table = (bounded.predictions(each) for each in (texts, Annotations.from_votes(texts)))
    assert list(of_list.records()) == list(of_table.records())
    assert of_list.decided.any()
    with pytest.raises(UnevenError, match="trained on texts, but the items are text pairs"):
        trained.predict([("good", "bad")])
