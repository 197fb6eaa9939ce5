"""Items of three or more texts."""

from dataclasses import replace
from itertools import product

import pytest

import uneven
from uneven.data.types import Item
from uneven.networks.transformer import EncoderConfig, TransformerEncoder

ITEMS = list(product(["the film", "a day", "this city"], ["is", "was"], ["good", "bad", "great", "poor"]))
VOTES = ["pos", "neg"] * 12


@pytest.mark.parametrize(("head", "method"), [("", "frozen"), ("", "plain"), ("ForMaskedLM", "auto")])
def test_the_last_text_is_learned_from_and_the_model_saved(make_checkpoint, quick, tmp_path, head, method):
    settings = None if method == "frozen" else replace(quick, steps=60, holdout=0)
    model = uneven.Classifier(encoder=make_checkpoint(head=head), method=method, settings=settings).fit(ITEMS, VOTES)
    model.save(tmp_path / "model")
    new = [("a film", "is", "good"), ("a film", "is", "bad")]
    assert uneven.load(tmp_path / "model").predict(new).tolist() == ["pos", "neg"]
    with pytest.raises(uneven.UnevenError, match="trained on sets of 3 texts, but the items are text pairs"):
        model.predict([("a film", "good")])


@pytest.mark.parametrize("prompt", [None, "{text} {mask} {pair}"])
def test_a_long_text_does_not_push_a_later_one_out(make_checkpoint, prompt):
    config = EncoderConfig(readout="mask", max_length=32, prompt=prompt)
    tokeniser = TransformerEncoder(make_checkpoint(), config).tokeniser
    item = Item("day " * 3, "good " * 100, more_texts=("bad " * 100,))
    words = tokeniser.tokenizer.convert_ids_to_tokens(tokeniser([item])[0].ids)
    assert words.count("day") == 3
    assert words.count("good") == words.count("bad") >= 8
    assert tokeniser.are_cut([item, Item("day", "good", more_texts=("bad",))]).tolist() == [True, False]
