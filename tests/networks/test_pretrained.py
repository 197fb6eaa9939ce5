import numpy as np
import pytest
import torch
import transformers

import uneven
from uneven import Settings, UnevenError

PAIRS = [("the film was good", "a day"), ("bad", "the film was a poor film"), ("fine day", "great")]
NLI = ["entailment", "neutral", "contradiction"]
FROZEN = Settings(steps=1, learning_rate=1e-12)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "modernbert", "deberta-v2", "bart"])
def test_a_classifier_keeps_its_head_by_name_through_training_and_saving(make_checkpoint, tmp_path, architecture):
    folder = make_checkpoint(architecture, "ForSequenceClassification", ["Contradiction", "Entailment", "Neutral"])
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(
        *map(list, zip(*PAIRS, strict=True)), padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        expected = stock(**inputs).logits.softmax(-1).numpy()

    assert uneven.load(folder).predict_proba(PAIRS) == pytest.approx(expected, abs=1e-5)
    uneven.Classifier(encoder=folder, method="plain", settings=FROZEN).fit(PAIRS, NLI).save(tmp_path / "model")
    model = uneven.load(tmp_path / "model")
    assert model.classes_.tolist() == sorted(NLI)
    assert model.predict_proba(PAIRS) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("architecture", ["modernbert", "deberta-v2", "bart"])
def test_other_architectures_learn_on_the_padded_path(make_checkpoint, reviews, quick, architecture):
    model = uneven.Classifier(encoder=make_checkpoint(architecture, ""), method="plain", settings=quick).fit(reviews)
    assert model.predict(["the day was good", "the day was bad"]).tolist() == ["pos", "neg"]


def test_a_head_for_other_classes_is_replaced_with_a_notice(nli_checkpoint, caplog):
    model = uneven.Classifier(encoder=nli_checkpoint, method="plain", settings=FROZEN).fit(PAIRS, [0, 1, 2])
    assert "Starting a new one" in caplog.text
    assert not np.allclose(model.predict_proba(PAIRS), uneven.load(nli_checkpoint).predict_proba(PAIRS), atol=0.02)


def test_what_is_no_classifier_is_named(encoder, tmp_path):
    with pytest.raises(UnevenError, match="nor a classifier"):
        uneven.load(encoder)
    with pytest.raises(UnevenError, match="does not hold a usable"):
        uneven.load(tmp_path)
    with pytest.raises(UnevenError, match="There is no folder"):
        uneven.load(tmp_path / "absent")


def test_long_texts_are_cut_and_counted(trained, caplog):
    assert trained.predict_proba(["good " * 100_000, "bad", ""]).shape == (3, 2)
    assert "1 text cut to the length limit" in caplog.text
