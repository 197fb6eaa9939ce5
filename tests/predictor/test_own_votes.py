"""`--with-votes` on a model's own training items. The texts are noise, so all that it knows of them is their votes."""

import random
from dataclasses import replace

import numpy as np
import pytest

import uneven
from uneven.api.classifier import fitted_model, from_model
from uneven.predictor.seen import HeldOutItems

WORDS = ["the", "film", "was", "a", "day", "is", "person", "place", "city", "this"]


@pytest.fixture(scope="module")
def data():
    rng = random.Random(0)
    texts = sorted({" ".join(rng.choices(WORDS, k=6)) for _ in range(60)})
    return uneven.Annotations.from_votes(texts, [rng.choices(["neg", "pos"], k=3) for _ in texts])


def test_a_training_item_takes_its_out_of_fold_prediction_also_after_saving(data, encoder, tmp_path):
    uneven.Classifier(encoder=encoder, method="frozen").fit(data).save(tmp_path / "model")
    model = fitted_model(uneven.load(tmp_path / "model"))
    is_known, logits = model.held_out.logits_for(data, 2)
    assert is_known.all()
    assert logits != pytest.approx(model.logits(data), abs=0.01)
    weight = model.output.concentration
    expected = (weight * model.output.probabilities(logits) + data.counts.toarray()) / (weight + 3)
    assert from_model(model).predictions(data, with_votes=True).probabilities == pytest.approx(expected)


def test_without_one_its_text_plays_no_part(trained, reviews):
    model = from_model(replace(fitted_model(trained), held_out=HeldOutItems()))
    data = uneven.Annotations.from_votes(reviews.texts[:40], [["neg", "pos", "pos"]] * 40)
    assert np.ptp(model.predict_proba(data)[:, 0]) > 0.5
    assert model.predictions(data, with_votes=True).probabilities == pytest.approx(
        np.tile([1, 2], (40, 1)) / 3, abs=0.01
    )
