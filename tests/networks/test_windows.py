import random

import numpy as np
import pytest
import torch

import uneven
from uneven import Annotations, Classifier, Settings
from uneven.data.types import Item
from uneven.networks.transformer import EncoderConfig, TransformerEncoder
from uneven.predictor.windows import Windowing

FILLER = ["the", "film", "was", "a", "day", "is"]


def with_cue_at_the_end(items, words, seed=0):
    rng, cues = random.Random(seed), ["bad", "good"] * (items // 2)
    return Annotations.from_votes([" ".join([*rng.choices(FILLER, k=words), *[cue] * 12]) for cue in cues], cues)


def words_of(text):
    return [(start, start + 1) for start in range(0, len(text), 2)]


def test_windows_hold_all_of_a_text_up_to_the_limit():
    windowing = Windowing(room=4, most_tokens=7, is_shared=True)
    assert windowing.split(Item("a b c d e f"), words_of) == ([Item("a b c"), Item("d e f")], False)
    assert windowing.split(Item("a b c d e f g h"), words_of) == ([Item("a b c"), Item("d e f g")], True)
    assert windowing.split(Item("q", "a b c d e f"), words_of) == ([Item("q", "a b c"), Item("q", "d e f")], False)


def test_a_cue_at_the_end_of_a_long_text_is_learned_saved_and_exported(encoder, tmp_path, caplog):
    test = with_cue_at_the_end(20, 300, seed=1)
    model = Classifier(encoder=encoder, method="frozen").fit(with_cue_at_the_end(80, 300))
    assert (model.predictions(test).best == test.distributions().argmax(axis=1)).all()
    model.save(tmp_path / "model")
    uneven.export(model, tmp_path / "export")
    for folder in ("model", "export"):
        loaded = uneven.load(tmp_path / folder)
        assert loaded.predict_proba(test) == pytest.approx(model.predict_proba(test), abs=1e-3)
        assert loaded._model.are_cut([Item("a " * 8192), Item("a " * 8193)]).tolist() == [False, True]
    assert "cut to the length limit" not in caplog.text


def test_a_stated_limit_is_all_that_is_read(encoder):
    model = Classifier(encoder=encoder, method="frozen", settings=Settings(max_length=40))
    first, second = model.fit(with_cue_at_the_end(20, 5)).predict_proba(["a " * 50 + "good", "a " * 50 + "bad"])
    assert first == pytest.approx(second, abs=1e-6)


def test_gradients_through_windows_are_those_of_their_mean(encoder):
    windowed = TransformerEncoder(encoder, EncoderConfig(max_length=64, most_tokens=8192)).train()
    item = with_cue_at_the_end(2, 300).to_items()[0]
    windows, _ = windowed.windowing.split(item, windowed.tokeniser.token_spans)
    gradients = []
    for items in ([item], windows):
        windowed.zero_grad()
        torch.manual_seed(0)
        windowed(items).mean(0)[0].backward()
        gradients.append(windowed.layers[0].output.dense.weight.grad.numpy().copy())
    assert np.abs(gradients[0]).max() > 0
    assert gradients[0] == pytest.approx(gradients[1], abs=1e-6)
