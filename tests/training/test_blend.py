"""Blends of tiny encoders, on a simulated crowd."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.data.tables import MACHINE_ANSWERS
from uneven.data.types import Item
from uneven.predictor.linear_scorer import ENCODERS
from uneven.scoring.links import SOFTMAX
from uneven.training.efforts import EFFORTS, MULTILINGUAL_EFFORTS, Effort
from uneven.training.weights import fit_weights, out_of_fold

FILLER = ["the", "film", "was", "a", "day", "is", "person", "place", "city", "this"]
# The tiny encoders know the first two words, and cannot tell the other two apart.
KNOWN, UNKNOWN = {"good": 1.5, "bad": -1.5}, {"superb": 1.5, "dreadful": -1.5}
TUNING = Settings(steps=30, learning_rate=3e-3, batch_size=8)


def crowd(items, seed=0, cues=(KNOWN, UNKNOWN), filler=FILLER):
    rng, texts, votes = random.Random(seed), [], []
    for _ in range(items):
        words = [rng.choice(list(cue)) for cue in cues]
        chance = 1 / (1 + np.exp(-sum((KNOWN | UNKNOWN)[word] for word in words)))
        texts.append(" ".join([*rng.choices(filler, k=6), *words]))
        votes.append(["pos" if rng.random() < chance else "neg" for _ in range(3)])
    return Annotations.from_votes(texts, votes)


TRAIN, TEST = crowd(120), crowd(200, seed=1)


def kl(model, data=TEST):
    return uneven.evaluate(model, data).results["model"].kl


def weights_of(model):
    return {member["encoder"]: member["weight"] for member in model.card_["members"]}


@pytest.fixture(scope="module")
def blend(encoder):
    return Classifier(encoder=[encoder, "characters"]).fit(TRAIN)


@pytest.fixture
def defaults(encoder, make_checkpoint, nli_checkpoint, monkeypatch):
    """The encoders to fine-tune, for English and for other languages."""
    english, multilingual = make_checkpoint(), make_checkpoint(head="")
    normal = Effort(english, encoder, nli_checkpoint, views=(encoder, "characters"), nli_checkpoints=(nli_checkpoint,))
    monkeypatch.setitem(EFFORTS, "normal", normal)
    monkeypatch.setitem(EFFORTS, "quick", replace(normal, stays_frozen=True))
    monkeypatch.setitem(MULTILINGUAL_EFFORTS, "normal", Effort(multilingual, multilingual, None, views=("characters",)))
    monkeypatch.setattr("uneven.training.recipe.FEWEST_TO_FINE_TUNE", 100)
    return english, multilingual


def test_the_weights_recover_a_mixture_and_drop_noise():
    logits = np.random.default_rng(0).normal(size=(3, 2000, 4))
    targets = softmax(0.9 * logits[0] + 0.4 * logits[1] + [1, 0, 0, -1], axis=1)
    weights = fit_weights(logits, targets, np.full(3, 1 / 3), SOFTMAX)
    assert weights.of_members == pytest.approx([0.9, 0.4, 0], abs=0.02)
    assert weights.of_members[2] == 0
    assert softmax(weights.blended(logits), axis=1) == pytest.approx(targets, abs=0.02)


def test_members_that_mislead_leave_the_prior():
    targets = np.eye(2)[np.random.default_rng(0).binomial(1, 0.2, 400)]
    logits = np.array([-targets, -2 * targets])
    shares = softmax(fit_weights(logits, targets, np.full(2, 0.5), SOFTMAX).blended(logits), axis=1)
    assert shares == pytest.approx(np.tile(targets.mean(axis=0), (400, 1)), abs=0.01)


def test_an_items_own_votes_do_not_reach_its_held_out_logits():
    rng = np.random.default_rng(0)
    logits, targets, folds = rng.normal(size=(3, 50, 2)), rng.dirichlet([1, 1], 50), np.arange(50) % 5
    changed = np.vstack([targets[0, ::-1], targets[1:]])
    before, after = (out_of_fold(logits, each, np.full(3, 1 / 3), SOFTMAX, folds) for each in (targets, changed))
    assert (before[0] == after[0]).all()
    assert (before[1] != after[1]).any()


def test_a_blend_learns_what_one_encoder_cannot(blend, encoder):
    assert kl(blend) < kl(Classifier(encoder=encoder).fit(TRAIN)) - 0.05
    assert blend.card_["held_out"]["kl"] == pytest.approx(kl(blend), abs=0.05)


def test_a_member_that_adds_nothing_is_not_kept(encoder, tmp_path):
    model = Classifier(encoder=[encoder, "characters"]).fit(crowd(200, cues=[UNKNOWN]))
    model.save(tmp_path / "model")
    assert weights_of(model)[encoder] == 0
    assert not list(tmp_path.rglob("model.safetensors"))
    uneven.export(tmp_path / "model", tmp_path / "export")
    text = "this day was a film the city superb"
    assert (expected := model.predict_proba([text])[0, 1]) == pytest.approx(0.82, abs=0.1)
    for folder in ("model", "export"):
        assert uneven.load(tmp_path / folder).predict_proba([text])[0, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("task", ["classify", "tick"])
def test_a_blend_is_saved_and_exported_whole(encoder, nli_checkpoint, tmp_path, task):
    votes = [["pos" if "good" in text else "neg"] for text in TRAIN.texts]
    votes = [[each] for each in votes] if task == "tick" else votes
    model = Classifier(encoder=[encoder, "characters"], task=task).fit(TRAIN.texts, votes)
    assert all(weights_of(model).values())
    model.save(tmp_path / "model")
    uneven.export(tmp_path / "model", tmp_path / "export")
    for folder in ("model", "export"):
        assert uneven.load(tmp_path / folder).predict_proba(TEST) == pytest.approx(model.predict_proba(TEST), abs=1e-4)
    with pytest.raises(UnevenError, match="cannot be trained further"):
        Classifier(encoder=tmp_path / "export").fit(TRAIN)
    with pytest.raises(UnevenError, match="uneven distil"):
        uneven.export(model, tmp_path / "stock", to="transformers")


def test_a_fine_tuned_member_is_scored_only_on_items_that_it_did_not_see(encoder):
    model = Classifier(encoder=[encoder, "characters"], settings=replace(TUNING, holdout=0.25)).fit(TRAIN)
    assert all(weights_of(model).values())
    assert (model.card_["frozen"], model.card_["held_out"]["items"]) == (False, 30)
    assert kl(model) < kl(Classifier(encoder=encoder, settings=TUNING).fit(TRAIN)) - 0.05


def test_without_held_out_items_a_fine_tuned_member_gets_half(encoder):
    model = Classifier(encoder=[encoder, "characters"], settings=replace(TUNING, holdout=0)).fit(TRAIN)
    assert weights_of(model)[encoder] == pytest.approx(0.5, abs=0.1)
    assert model.card_["held_out"] is None


@pytest.mark.parametrize("settings", [None, TUNING])
def test_a_blend_goes_on_training(encoder, tmp_path, settings):
    first = Classifier(encoder=[encoder, "characters"]).fit(TRAIN[:40])
    first.save(tmp_path / "first")
    further = Classifier(encoder=tmp_path / "first", settings=settings).fit(TRAIN)
    assert list(weights_of(further)) == [name for name, weight in weights_of(first).items() if weight]
    assert kl(further) < kl(first)
    assert further.card_["held_out"]["items"] <= 80


def test_a_few_new_votes_leave_a_blend_much_as_it_was(blend, tmp_path):
    blend.save(tmp_path / "first")
    assert kl(Classifier(encoder=tmp_path / "first").fit(crowd(4, seed=3))) == pytest.approx(kl(blend), abs=0.03)


def test_a_machine_teaches_every_member(encoder):
    data = crowd(30).followed_by(Annotations.from_votes(crowd(200, seed=2).texts, classes=["neg", "pos"]))
    labels = ["pos" if "superb" in text else "neg" for text in data.texts]
    rows = [(at, "llm", [label], None, None) for at, label in enumerate(labels)]
    data = replace(data, machine_answers=pl.DataFrame(rows, MACHINE_ANSWERS, orient="row"))
    model = Classifier(encoder=[encoder, "characters"]).fit(data)
    assert model.card_["machines"]["llm"]["used"]
    assert kl(model) < uneven.evaluate(model, TEST).results["prior"].kl - 0.1


def test_a_blend_takes_a_bound_and_is_distilled(blend, encoder):
    bounded = uneven.calibrate(blend, crowd(400, seed=4), max_error=0.25)
    assert bounded.predictions(TEST).decided.any()
    small = uneven.distil(blend, TEST, encoder=encoder, layers=1, settings=Settings(steps=2))
    assert small.card_["distillation"]["teacher"]["encoder"] == f"{encoder} + characters"


def test_what_only_one_text_has_leaves_no_trace_among_the_characters():
    secret = "qzxjvkwq"
    data = TRAIN.followed_by(Annotations.from_votes([f"the film {secret}"], [["pos"] * 3], classes=TRAIN.classes))
    scorer = Classifier(encoder="characters").fit(data)._model.scorer
    of_secret, of_others = scorer.fixed_vectors([Item(secret)])[0], scorer.fixed_vectors(TRAIN.to_items()).any(axis=0)
    only_in_secret = (of_secret > 0) & ~of_others
    assert only_in_secret.sum() > 20
    assert abs(scorer.head.weight[:, only_in_secret]).max() == 0


def test_auto_tries_what_suits_the_data(defaults, encoder, nli_checkpoint):
    english, _ = defaults
    unnamed = Annotations.from_counts(TRAIN.texts, TRAIN.counts.toarray(), classes=["0", "1"])
    pairs = Annotations.from_votes(
        [(text, "a day") for text in TRAIN.texts[:42]], ["entailment", "neutral", "contradiction"] * 14
    )
    for classifier, data, expected in [
        (Classifier(), TRAIN[:20], [nli_checkpoint]),
        (Classifier(), TRAIN[:40], [nli_checkpoint, encoder, "characters"]),
        (Classifier(), unnamed[:40], [english, encoder, "characters"]),
        (Classifier(), TRAIN, [english, nli_checkpoint, encoder, "characters"]),
        (Classifier(effort="quick"), unnamed, [encoder, "characters"]),
        (
            Classifier(settings=Settings(class_words="0=bad,1=good")),
            unnamed[:40],
            [nli_checkpoint, encoder, "characters"],
        ),
        (Classifier(), pairs, [nli_checkpoint]),
        (Classifier(method="frozen"), TRAIN, [encoder]),
    ]:
        assert list(weights_of(classifier.fit(data))) == expected
    assert Classifier(effort="quick").fit(unnamed).card_["frozen"]


def test_other_languages_get_multilingual_encoders_and_no_start_from_names(defaults):
    _, multilingual = defaults
    german = crowd(40, filler=["Der Film war wirklich schön", "und wir möchten ihn", "nicht noch einmal sehen"])
    assert list(weights_of(Classifier().fit(german))) == [multilingual, "characters"]
    assert Classifier(method="frozen").fit(german).card_["encoder"] == multilingual
    with pytest.raises(UnevenError, match="only in English"):
        Classifier().fit(Annotations.from_votes(german.texts, classes=["gut", "schlecht"]))


def test_train_shows_each_member(cli, votes, encoder, tmp_path):
    shown = cli("train", votes, "--encoder", encoder, "--encoder", "characters", "-o", tmp_path / "model").out
    assert "weight" in shown
    assert "characters" in shown


def test_what_cannot_be_blended_is_refused(encoder, saved):
    for classifier, remedy in [
        (Classifier(encoder=[encoder, "characters"], method="plain"), "need the method 'auto' or 'frozen'"),
        (Classifier(encoder=[encoder, saved]), "only --encoder"),
        (Classifier(encoder="characters", settings=TUNING), "takes no training steps"),
    ]:
        with pytest.raises(UnevenError, match=remedy):
            classifier.fit(TRAIN)


def test_characters_fall_in_the_buckets_of_scikit_learns_hashing():
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    texts = [
        "",
        " ",
        "a",
        "İ Go\tgo  GO\nto the\x00 théâtre",
        "日本語のテキスト 🙂🙂🙂🙂🙂🙂 x\u2003y\x1fz",
        "ab abc " * 50,
    ]
    hasher = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), n_features=8192, alternate_sign=False, norm=None)
    found = ENCODERS["characters"]([Item(text) for text in texts])
    assert found == pytest.approx(normalize(hasher.transform(texts).log1p()).toarray(), abs=1e-7)
