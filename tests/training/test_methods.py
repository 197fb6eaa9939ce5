from dataclasses import replace

import numpy as np
import pytest
import torch

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.training import held_out, mixup
from uneven.training.loop import Loop
from uneven.training.methods import METHODS
from uneven.training.objective import Objective
from uneven.training.sampler import Sampler, pools_of

FINE_TUNING = [name for name, method in METHODS.items() if method.phases]
NEW = ["this day was great", "this day was awful"]


@pytest.fixture(scope="module")
def questions():
    """The good option is the right one, wherever it stands among two or three."""
    options = [np.roll(["good", "bad", "poor"][: 2 + n % 2], n // 2).tolist() for n in range(24)]
    votes = [[own.index("good") + 1] * (n // 8) for n, own in enumerate(options)]
    return Annotations.from_votes([{"text": "the film was", "options": own} for own in options], votes)


@pytest.mark.parametrize("method", FINE_TUNING)
def test_every_method_learns_to_classify(reviews, encoder, quick, method):
    model = Classifier(encoder=encoder, method=method, settings=replace(quick, steps=60)).fit(reviews)
    assert model.predict(NEW).tolist() == ["pos", "neg"]


@pytest.mark.parametrize("method", FINE_TUNING)
def test_every_method_learns_to_choose(questions, encoder, quick, method):
    model = Classifier(encoder=encoder, method=method, settings=replace(quick, steps=25, finetune_steps=10)).fit(
        questions
    )
    probabilities = model.predict_proba(
        [{"text": "a day", "options": own} for own in (["bad", "good"], ["poor", "bad", "bad", "good"])]
    )
    assert probabilities.argmax(axis=1).tolist() == [1, 3]
    assert probabilities[0, 2:].tolist() == [0, 0]


@pytest.mark.parametrize("kind", ["transformer", "bilstm"])
@pytest.mark.parametrize("method", ["auto", "mixup-semi"])
def test_both_models_learn_to_tag_and_survive_saving(make_checkpoint, quick, write, tmp_path, kind, method):
    items = [
        {"text": f"the {word} was {end}", "mention": word}
        for end in ("fine", "bad", "poor")
        for word in ("singer", "city")
    ]
    data = Annotations.from_votes(items, [["person", "singer"], ["place", "city"], "person", "place", [], []])
    vectors = write("vectors.txt", "singer 1 0 0\ncity 0 1 0\nthe 0 0 1\n")
    settings = replace(quick, labels_per_item=2, vectors=vectors if kind == "bilstm" else None)
    Classifier(encoder=make_checkpoint() if kind == "transformer" else kind, method=method, settings=settings).fit(
        data
    ).save(tmp_path / "m")
    assert [set(labels) for labels in uneven.load(tmp_path / "m").predict(items[:2])] == [
        {"person", "singer"},
        {"place", "city"},
    ]


def test_targets_are_the_distribution_or_on_request_the_majority(reviews, encoder, quick):
    def sureness(targets):
        settings = replace(quick, targets=targets, steps=120)
        return (
            Classifier(encoder=encoder, method="plain", settings=settings)
            .fit(reviews[reviews.multi])
            .predict_proba(NEW)[0, 1]
        )

    assert sureness("distribution") == pytest.approx(0.9, abs=0.03)
    assert sureness("majority") > 0.95


@pytest.mark.parametrize(("batch", "micro_batch"), [(4, None), (4, 1), (3, 2), (1, None)])
def test_mixup_never_mixes_an_item_with_itself(encoder, monkeypatch, batch, micro_batch):
    pairs, mix = [], mixup.mix

    def note(first, second, shares):
        pairs.extend(zip(first.targets.argmax(1).tolist(), second.targets.argmax(1).tolist(), strict=True))
        return mix(first, second, shares)

    monkeypatch.setattr(mixup, "mix", note)
    settings = Settings(steps=2, batch_size=batch, micro_batch_size=micro_batch)
    Classifier(encoder=encoder, method="mixup", settings=settings).fit(list("abcdefghij"), list("abcdefghij"))
    assert len({first for first, _ in pairs}) == len(pairs) == 2 * batch
    assert all(first != second for first, second in pairs)


def test_pseudo_labels_are_the_current_models_argmax_without_dropout(trained, reviews):
    trained._model.scorer.train()
    positions = np.flatnonzero(~reviews.labelled)
    targets = Objective(trained._model, reviews, Settings())._pseudo_labels(positions)
    assert not trained._model.scorer.training
    assert np.array_equal(targets, np.eye(2)[trained._model.logits(reviews[positions]).argmax(axis=1)])


def test_upsampling_matches_the_rarer_kind_to_the_other(reviews):
    data = reviews[:45]
    pools = pools_of(data)
    assert (data.multi[pools["labelled"]].mean(), data.multi[pools["upsampled"]].mean()) == (5 / 45, 0.5)


def test_a_sampler_visits_every_item_once_an_epoch():
    sampler = Sampler(np.arange(10), 4, (0,))
    first, second = np.split(np.concatenate([sampler.items(step, 0, 4) for step in range(5)]), 2)
    assert sorted(first) == sorted(second) == list(range(10))
    assert first.tolist() != second.tolist()


def test_pools_of_one_item_work(encoder):
    model = Classifier(encoder=encoder, method="mixup-semi", settings=Settings(steps=2))
    assert model.fit(["good", "bad", "day"], ["pos", ["neg", "pos"], []]).predict_proba(NEW).sum(
        axis=1
    ) == pytest.approx(1)


@pytest.mark.parametrize(("kind", "absent"), [("single", "multi"), ("multi", "single")])
def test_one_kind_of_item_is_enough_and_what_drops_out_is_named(reviews, encoder, quick, caplog, kind, absent):
    for method in ("auto", "curriculum"):
        model = Classifier(encoder=encoder, method=method, settings=replace(quick, finetune_steps=40))
        assert model.fit(reviews[getattr(reviews, kind)]).predict(NEW).tolist() == ["pos", "neg"]
    assert caplog.text.count(f"There are no {absent} items") == 1


@pytest.mark.parametrize(
    ("single", "multi", "share", "held_multi", "held_single"),
    [
        (600, 200, None, 200, 0),
        (600, 900, None, 300, 0),
        (0, 1000, None, 150, 0),
        (900, 40, None, 40, 10),
        (600, 400, 0.25, 100, 0),
    ],
)
def test_the_head_gets_the_multi_items_that_the_encoder_can_spare(single, multi, share, held_multi, held_single):
    data = Annotations.from_votes(map(str, range(single + multi)), ["a"] * single + [["a", "b"] * 3] * multi)
    _, held = held_out.divided(data, np.zeros(len(data), dtype=bool), share, 0, for_head=True)
    assert (held.multi.sum(), held.single.sum()) == (held_multi, held_single)


def test_items_that_got_a_second_vote_do_not_speak_for_all():
    data = Annotations.from_votes(map(str, range(2000)), ["a"] * 1900 + [["a", "b"]] * 100)
    _, held = held_out.divided(data, np.zeros(len(data), dtype=bool), None, 0, for_head=True)
    assert len(held) == 300
    assert held.multi.sum() < 30


def test_one_held_out_group_is_still_calibrated_on(encoder):
    data = uneven.read([{"text": f"t{n}", "label": "ab"[n % 2], "story": n // 10} for n in range(90)], group="story")
    assert Classifier(encoder=encoder, settings=Settings(steps=1)).fit(data).card_["held_out"]["items"] == 10


def test_dev_items_are_scored_and_an_overlap_is_named(reviews, encoder, caplog):
    model = Classifier(encoder=encoder, settings=Settings(steps=1)).fit(reviews[:72], dev=reviews[70:])
    assert model.card_["held_out"]["items"] == 8
    assert "Leaving out 2 dev items" in caplog.text


def test_the_multi_items_define_the_output_where_the_two_crowds_differ(reviews, encoder, quick):
    """Only the crowd behind the multi items says `mixed`, and only of good reviews."""
    texts = reviews.items["text"].to_list()
    habits = [["neg"] * 10, ["pos", "mixed"] * 5]
    votes = [habits[n % 2][: 1 if n < 68 else 10] for n in range(100)]
    model = Classifier(encoder=encoder, settings=quick).fit(texts, votes)
    assert model.predict_proba(NEW) == pytest.approx(np.array([[0.5, 0, 0.5], [0, 1, 0]]), abs=0.1)


def test_auto_calibrates_on_whole_groups_that_it_did_not_train_on(encoder, quick, monkeypatch):
    data = uneven.read([{"text": f"t{n}", "votes": ["a", "b"], "story": n // 3} for n in range(90)], group="story")
    met = {}
    calibrate = held_out.fit_calibration
    monkeypatch.setattr(Loop, "run", lambda loop: met.update(trained=loop.objective.data))
    # The first call is the model's own calibration. Later ones are the folds of its held-out score.
    monkeypatch.setattr(
        held_out, "fit_calibration", lambda logits, data: met.setdefault("held", data) and calibrate(logits, data)
    )
    Classifier(encoder=encoder, settings=quick).fit(data)
    assert (len(met["trained"]), len(met["held"])) == (78, 12)
    assert not set(met["trained"].column("story")) & set(met["held"].column("story"))


def test_label_smoothing_can_be_tuned_to_the_votes_entropy(reviews, encoder, quick):
    settings = replace(quick, label_smoothing="entropy", steps=80)
    model = Classifier(encoder=encoder, method="plain", settings=settings).fit(
        reviews[reviews.single], dev=reviews[reviews.multi]
    )
    # Nine votes against one have a corrected entropy of 0.425, which a top share of 0.85 matches.
    assert model.predict_proba(reviews[reviews.single]).max(axis=1).mean() == pytest.approx(0.85, abs=0.02)


def test_a_loss_that_is_not_finite_stops_the_run(reviews, encoder):
    with pytest.raises(UnevenError, match="not finite"):
        Classifier(encoder=encoder, settings=Settings(learning_rate=1e30)).fit(reviews)


@pytest.mark.parametrize(
    ("method", "votes", "message"),
    [
        ("auto", [[], []], "no votes"),
        ("auto", ["x", ["x", "x"]], "one class"),
        ("mixup-semi", ["x", "y"], "needs unlabelled items"),
        ("mixpu", ["x", "y"], "Did you mean 'mixup'"),
    ],
)
def test_bad_input_is_named_before_the_encoder_is_opened(tmp_path, method, votes, message):
    with pytest.raises(UnevenError, match=message):
        Classifier(encoder=tmp_path / "absent", method=method).fit(["a", "b"], votes)


def test_running_out_of_memory_names_the_option_to_lower(reviews, encoder, quick, monkeypatch):
    monkeypatch.setattr(Objective, "loss", lambda *_: torch.empty(2**55))
    with pytest.raises(UnevenError, match="Lower --micro-batch-size"):
        Classifier(encoder=encoder, settings=quick).fit(reviews)


def test_frozen_layers_stay_as_they_were(reviews, encoder):
    def weights(**settings):
        model = Classifier(encoder=encoder, settings=Settings(steps=1, frozen_layers=1, **settings)).fit(reviews[:10])
        return model._model.scorer.encoder.state_dict()

    slow, fast = weights(learning_rate=1e-3), weights(learning_rate=1e-2)
    assert {name.split(".")[3] for name in slow if not torch.equal(slow[name], fast[name])} == {"1"}


def test_the_preset_has_the_appendixs_settings():
    paper = Settings.preset("paper", micro_batch_size=8)
    assert (paper.steps, paper.finetune_steps, paper.batch_size, paper.learning_rate) == (3500, 30, 128, 1e-5)
    assert (paper.mixup_beta, paper.mixup_weight, paper.ramp_steps, paper.micro_batch_size) == (1, 2, 100, 8)


@pytest.mark.parametrize(
    "change", [{"steps": 0}, {"batch_size": 1.5}, {"epochs": float("nan")}, {"holdout": 1}, {"targets": "soft"}]
)
def test_unusable_settings_are_named(change):
    with pytest.raises(UnevenError, match=next(iter(change))):
        Settings(**change)
