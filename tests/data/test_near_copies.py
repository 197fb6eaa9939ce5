import numpy as np
import pytest

import uneven
from uneven.data import near_copies

EDITS = ("{}", "{} it was loud too", "all in all {}", "{}!!!")


def sentences(count, letters="abcdefghijklmnopqrstuvwxyz", between=" ", word_length=5, words=12):
    drawn = np.random.default_rng(0).choice(list(letters), (count, words, word_length))
    return [between.join(map("".join, sentence)) for sentence in drawn]


def with_edits(originals):
    return [edit.format(text) for text in originals for edit in EDITS]


def families(texts):
    return uneven.Annotations.from_votes(texts).clusters.tolist()


@pytest.mark.parametrize(
    "originals",
    [sentences(20), sentences(20, words=500), sentences(20, "的一是不了人我在有他这中大来上国个到说们", "", 2)],
    ids=["words", "long", "no spaces"],
)
def test_edits_of_a_text_are_one_family(originals):
    assert families(with_edits(originals)) == np.repeat(range(20), len(EDITS)).tolist()


def test_families_are_found_across_blocks(monkeypatch):
    monkeypatch.setattr(near_copies, "_TEXTS_AT_ONCE", 7)
    assert families(with_edits(sentences(20))) == np.repeat(range(20), len(EDITS)).tolist()


@pytest.mark.parametrize("count", [1, 2, 10, 25, 200])
def test_a_template_makes_no_family(count):
    texts = [f"Please read this message from a customer and say what it is about: {n}" for n in range(count)]
    assert families(texts) == list(range(count))


def test_short_and_wordless_texts_stay_apart():
    texts = ["!", "?!", "good", "very good", "it is very good", "it is very good indeed", *sentences(20)]
    assert families(texts) == list(range(26))


def coin_flips():
    """Nothing in a text tells its label, but its edits have the same one."""
    labels = np.random.default_rng(1).choice(["a", "b"], 60).repeat(len(EDITS))
    return uneven.Annotations.from_votes(with_edits(sentences(60)), [[label] * 3 for label in labels])


def test_a_split_keeps_edits_on_one_side():
    parts = uneven.split(coin_flips(), test=60)
    in_test = [sum(original in text for text in parts.test.texts) for original in sentences(60)]
    assert sorted(in_test) == [0] * 45 + [len(EDITS)] * 15


def test_edits_do_not_flatter_the_held_out_score():
    held_out = uneven.Classifier(encoder="characters").fit(coin_flips()).card_["held_out"]
    assert held_out["kl"] > 0.9 * held_out["prior_kl"]


def test_edits_do_not_narrow_an_interval():
    data = coin_flips()

    def evaluated(items):
        return uneven.evaluate(uneven.Predictions(items.ids, items.classes, [[0.9, 0.1]] * len(items)), items)

    with_copies, originals = evaluated(data), evaluated(data[:: len(EDITS)])
    assert with_copies.independent_items == 60
    assert with_copies.results["model"].intervals["kl"] == pytest.approx(
        originals.results["model"].intervals["kl"], rel=0.1
    )


def test_edits_do_not_make_up_the_items_that_a_bound_needs():
    model = uneven.Classifier(encoder="characters").fit(["great", "awful"], ["a", "b"])
    with pytest.raises(uneven.UnevenError, match="there are 60 with near copies and groups counted once"):
        uneven.calibrate(model, coin_flips(), max_error=0.02)
