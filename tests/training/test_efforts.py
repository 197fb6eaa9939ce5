import logging
import re

import pytest

import uneven
from uneven import Classifier, Settings, UnevenError
from uneven.training import notices
from uneven.training.efforts import EFFORTS, Effort


@pytest.fixture
def large(make_checkpoint, encoder, monkeypatch):
    """The encoder of the effort `best`."""
    folder = make_checkpoint(layers=4)
    monkeypatch.setitem(EFFORTS, "best", Effort(folder, encoder, folder, {"frozen_layers": 3, "learning_rate": 0.002}))
    return folder


def choices(model):
    card = model.card_
    return card["effort"], card["encoder"], card["settings"]["frozen_layers"], card["settings"]["learning_rate"]


def test_an_effort_fills_in_only_what_is_left_open(large, reviews):
    model = Classifier(effort="best", method="plain", settings=Settings(steps=1, learning_rate=0.5)).fit(reviews)
    assert choices(model) == ("best", large, 3, 0.5)
    layers = model._model.scorer.encoder.layers
    assert [next(layer.parameters()).requires_grad for layer in layers] == [False, False, False, True]


def test_an_efforts_settings_do_not_make_auto_fine_tune_on_few_items(large, reviews):
    model = Classifier(effort="best").fit(reviews)
    assert model.card_["frozen"]
    assert choices(model) == ("best", large, None, None)


def test_the_method_frozen_has_an_encoder_of_its_own(large, encoder, reviews):
    assert choices(Classifier(effort="best", method="frozen").fit(reviews)) == ("best", encoder, None, None)


def test_a_stated_encoder_wins_and_the_user_is_told(large, make_checkpoint, reviews, caplog):
    encoder = make_checkpoint()
    model = Classifier(effort="best", encoder=encoder, settings=Settings(steps=1)).fit(reviews)
    assert choices(model) == (None, encoder, None, None)
    assert "--effort best has no effect" in caplog.text


def test_going_on_keeps_the_effort_that_made_the_model(large, reviews, tmp_path):
    Classifier(effort="best", settings=Settings(steps=1)).fit(reviews).save(saved := tmp_path / "model")
    assert uneven.load(saved).effort == "best"
    further = Classifier(encoder=saved, settings=Settings(steps=1)).fit(reviews)
    assert choices(further) == ("best", large, 3, 0.002)


def test_an_unknown_effort_is_refused(reviews):
    with pytest.raises(UnevenError, match="Did you mean 'best'"):
        Classifier(effort="bets").fit(reviews)


def test_train_says_its_choice_download_and_time_first(large, cli, votes, tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "bytes_to_download", lambda name: 1_421_700_479)
    monkeypatch.setattr(notices, "_seconds_to_encode_one", lambda network, data: 1.0)
    monkeypatch.setattr(notices, "_share_that_is_trained", lambda network: 1 / notices._BACKWARD_PER_FORWARD)
    said = cli("train", votes, "-o", tmp_path / "m", "--effort", "best", "--steps", 10, "--holdout", 0).err
    assert re.search(r"fine-tuned \(--effort best\).*1,422 MB.*about 5 min.*Training for 10 steps", said, re.DOTALL)


def test_the_notices_do_not_change_the_model(encoder, reviews, quick, trained, caplog):
    with caplog.at_level(logging.INFO, "uneven"):
        told = Classifier(encoder=encoder, settings=quick).fit(reviews)
    assert (told.predict_proba(reviews) == trained.predict_proba(reviews)).all()


@pytest.mark.parametrize(("epochs", "steps"), [(None, 30), (1, 5)])
def test_only_the_users_own_epochs_go_below_the_fewest_steps(encoder, reviews, monkeypatch, caplog, epochs, steps):
    monkeypatch.setitem(EFFORTS, "quick", Effort(encoder, encoder, None, {"epochs": 1}))
    with caplog.at_level(logging.INFO, "uneven"):
        Classifier(effort="quick", method="plain", settings=Settings(epochs=epochs)).fit(reviews)
    assert f"Training for {steps} steps" in caplog.text
