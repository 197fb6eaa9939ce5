import json
from dataclasses import replace

import pytest

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError

STEP = Settings(steps=1)


def test_training_goes_on_from_the_saved_weights(saved, trained, reviews):
    further = Classifier(encoder=saved, method="plain", settings=replace(STEP, learning_rate=1e-12)).fit(reviews)
    assert further._model.logits(reviews) == pytest.approx(trained._model.logits(reviews), abs=1e-5)


def test_items_that_only_the_head_has_seen_are_held_out_again(saved, trained, reviews):
    further = Classifier(encoder=saved, settings=STEP).fit(reviews)
    assert len(further._model.held_out.hashes) >= trained.card_["held_out"]["items"] - 1
    assert further._model.output.concentration is not None


def test_a_length_limit_is_inherited_unless_it_is_stated(encoder, reviews, tmp_path, caplog):
    long = Annotations.from_votes(["good " * 20], ["pos"]).with_classes(reviews.classes)
    Classifier(encoder=encoder, settings=replace(STEP, max_length=12)).fit(reviews).save(tmp_path / "short")
    for settings, is_cut in ((STEP, True), (replace(STEP, max_length=40), False)):
        caplog.clear()
        Classifier(encoder=tmp_path / "short", settings=settings).fit(reviews).predict(long)
        assert ("cut to the length limit" in caplog.text) == is_cut


def test_a_new_prompt_is_refused(saved, reviews):
    with pytest.raises(UnevenError, match="--prompt cannot change"):
        Classifier(encoder=saved, settings=Settings(prompt="{text} {mask}")).fit(reviews)


def test_a_warm_start_leaves_the_model_that_it_was_calibrated_from(saved, reviews):
    original = uneven.load(saved)
    before = original.predict_proba(reviews)
    copy = uneven.calibrate(original, reviews).set_params(warm_start=True, settings__steps=3).fit(reviews)
    assert (original.predict_proba(reviews) == before).all()
    assert (copy._model.logits(reviews) != original._model.logits(reviews)).any()


def test_a_model_that_was_frozen_for_want_of_items_is_fine_tuned_on_more(encoder, reviews, monkeypatch):
    monkeypatch.setattr("uneven.training.recipe.FEWEST_TO_FINE_TUNE", 50)
    model = Classifier(encoder=encoder, warm_start=True)
    assert [model.fit(data).card_["frozen"] for data in (reviews[:20], reviews)] == [True, False]


def test_the_card_does_not_steer_further_training(model_copy, trained):
    manifest = json.loads((model_copy / "uneven.json").read_text())
    (model_copy / "uneven.json").write_text(json.dumps(manifest | {"card": {}}))
    assert uneven.load(model_copy).settings == trained.settings


def test_items_that_the_earlier_head_saw_do_not_score_the_new_one(saved, reviews, caplog):
    new = Annotations.from_votes([f"day {text}" for text in reviews.texts[:35]], [["pos", "neg"] * 5] * 35)
    model = Classifier(encoder=saved, settings=replace(STEP, holdout=0.99)).fit(reviews.followed_by(new))
    assert 30 <= model.card_["held_out"]["items"] <= len(new)
    assert Classifier(encoder=saved, settings=STEP).fit(reviews).card_["held_out"] is None
    assert "no held-out score" in caplog.text


def test_a_scale_stays_a_scale(encoder, reviews):
    scale = reviews.as_ordinal(True)
    plain, restated = (
        Classifier(encoder=encoder, method="frozen", warm_start=True).fit(scale[::2]).fit(data)
        for data in (reviews, scale)
    )
    assert (plain.predict_proba(reviews) == restated.predict_proba(reviews)).all()


def test_a_tagger_keeps_its_threshold_unless_told_otherwise(make_checkpoint):
    items, tags = ["the singer", "the city"], [["person"], ["place"]]
    model = Classifier(encoder=make_checkpoint(), task="tag", settings=replace(STEP, threshold=0.123), warm_start=True)
    assert model.fit(items, tags).set_params(settings=STEP).fit(items, tags)._model.output.threshold == 0.123
    assert model.set_params(settings__labels_per_item=2).fit(items, tags)._model.output.threshold == 0
