"""Learning from machines, on a simulated crowd: a text's one telling word sets how people split."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.data.machines import answers_of
from uneven.data.tables import MACHINE_ANSWERS
from uneven.scoring.combination import Combination
from uneven.training import machine_choice, teaching
from uneven.training.efforts import EFFORTS, Effort
from uneven.training.held_out import HeldOutLogits

FILLER = ["the", "film", "was", "a", "day", "is", "person", "place", "city", "this"]
CHANCE_OF_POS = {"good": 0.9, "great": 0.9, "fine": 0.45, "bad": 0.1, "awful": 0.1, "poor": 0.1}
MACHINES = {
    "rosy": lambda word, rng: "pos" if CHANCE_OF_POS[word] > 0.2 else "neg",
    "gushing": lambda word, rng: "neg" if word in ("bad", "awful") else "pos",
    "contrary": lambda word, rng: "neg" if CHANCE_OF_POS[word] > 0.5 else "pos",
    "random": lambda word, rng: rng.choice(["neg", "pos"]),
    "constant": lambda word, rng: "pos",
}


def crowd(voted, unvoted, machines=(), seed=0):
    rng = random.Random(seed)
    words = rng.choices(list(CHANCE_OF_POS), k=voted + unvoted)
    texts = [" ".join(rng.sample([*rng.choices(FILLER, k=24), word], 25)) for word in words]
    votes = [["pos" if rng.random() < CHANCE_OF_POS[word] else "neg" for _ in range(5)] for word in words[:voted]]
    data = Annotations.from_votes(texts, votes + [[]] * unvoted, classes=["neg", "pos"])
    rows = [(at, name, [MACHINES[name](word, rng)], None, None) for name in machines for at, word in enumerate(words)]
    return replace(data, machine_answers=pl.DataFrame(rows, MACHINE_ANSWERS, orient="row"))


TEST = crowd(300, 0, MACHINES, seed=1)


@pytest.fixture(scope="module")
def frozen(encoder):
    return lambda data: Classifier(encoder=encoder, method="frozen").fit(data)


@pytest.fixture(scope="module")
def taught(frozen):
    return frozen(crowd(25, 400, ["rosy", "random"]))


def kl(model, **options):
    return uneven.evaluate(model, TEST, **options).results["model"].kl


def test_a_machine_teaches_the_model(frozen, taught):
    assert kl(taught) < kl(frozen(crowd(25, 400))) - 0.03
    card = taught.card_
    assert (card["taught_items"], card["data"]["votes"]) == (400, 125)
    assert {name: each["used"] for name, each in card["machines"].items()} == {"rosy": True, "random": False}


def test_a_machines_bias_does_not_become_the_models(frozen):
    assert answers_of(TEST, "gushing").shares[:, 1].mean() > 0.62
    model = frozen(crowd(30, 400, ["gushing"]))
    assert model.card_["machines"]["gushing"]["used"]
    for predicted in (model.predict_proba(TEST), model.predict_proba(TEST, machine="gushing")):
        assert predicted[:, 1].mean() == pytest.approx(TEST.distributions()[:, 1].mean(), abs=0.1)


def test_a_machine_that_is_always_wrong_tells_as_much_as_one_that_is_right(frozen):
    model = frozen(crowd(30, 0, ["contrary"]))
    assert kl(model, machine="contrary") < kl(model) - 0.03


@pytest.mark.parametrize("machine", ["random", "constant"])
def test_a_useless_machine_changes_nothing(frozen, machine, caplog):
    model = frozen(crowd(60, 200, [machine]))
    assert f"Ignoring the machine '{machine}'" in caplog.text
    assert model.predict_proba(TEST, machine=machine) == pytest.approx(frozen(crowd(60, 200)).predict_proba(TEST))


def test_few_votes_keep_a_good_machine_beside_a_good_model_but_seldom_a_random_one():
    used = {"rosy": 0, "random": 0}
    for seed in range(30):
        data = crowd(20, 0, used, seed=seed)
        data = uneven.split(data, test=0, single=20, seed=seed).train
        knows_the_word = [[0, 2 * sum(CHANCE_OF_POS.get(word, 0) for word in text.split()) - 1] for text in data.texts]
        noise = np.random.default_rng(seed).normal(size=(20, 2)) / 2
        card = machine_choice.learned_from(HeldOutLogits(data, knows_the_word + noise), seed).for_card()
        used = {name: count + card[name]["used"] for name, count in used.items()}
    assert used["rosy"] >= 22
    assert used["random"] <= 5


def test_answers_are_used_only_on_request_and_where_there_are_any(frozen, tmp_path):
    frozen(crowd(40, 0, ["rosy"])).save(tmp_path / "model")
    model = uneven.load(tmp_path / "model")
    with_gap = replace(TEST, machine_answers=TEST.machine_answers.filter(pl.col("item") > 0))[:2]
    alone, informed = model.predict_proba(with_gap), model.predict_proba(with_gap, machine="rosy")
    assert alone == pytest.approx(model.predict_proba(with_gap.texts))
    assert informed[0] == pytest.approx(alone[0])
    assert informed[1] != pytest.approx(alone[1], abs=0.01)


def test_a_machine_that_the_model_or_the_items_lack_is_an_error(taught):
    with pytest.raises(UnevenError, match="Did you mean 'rosy'"):
        taught.predict_proba(TEST, machine="rosie")
    with pytest.raises(UnevenError, match="no answers of 'rosy'"):
        taught.predict_proba(["a good film"], machine="rosy")


def test_calibrating_learns_the_machines_anew(frozen):
    model = frozen(crowd(12, 0))
    calibrated = uneven.calibrate(model, crowd(80, 0, ["rosy"], seed=2))
    assert kl(calibrated, machine="rosy") < kl(calibrated) - 0.03


def test_auto_fine_tunes_on_many_answers_beside_few_votes(encoder, monkeypatch):
    monkeypatch.setitem(EFFORTS, "normal", Effort(encoder, encoder, encoder, {"learning_rate": 3e-3}))
    model = Classifier(encoder=encoder).fit(crowd(25, 400, ["rosy"]))
    assert (model.card_["frozen"], model.card_["taught_items"]) == (False, 400)
    assert kl(model) < kl(Classifier(encoder=encoder).fit(crowd(25, 400))) - 0.03


@pytest.mark.parametrize(("rises", "helps"), [([-0.1, -0.1], True), ([0.3, -0.25], True), ([0.1, 0.1], False)])
def test_teaching_a_fine_tuned_encoder_is_undone_if_it_does_clear_harm(encoder, monkeypatch, rises, helps):
    scores = iter([np.ones(len(rises)), 1 + np.array(rises)])
    monkeypatch.setattr(teaching, "calibrated_kls", lambda tested: np.resize(next(scores), len(tested.data)))
    settings = Settings(steps=3, learning_rate=1e-3, holdout=0.5)
    with_machine, without = (
        Classifier(encoder=encoder, settings=settings).fit(crowd(60, 300, machines)) for machines in (["rosy"], [])
    )
    assert with_machine.card_["taught_items"] == (300 if helps else 0)
    assert np.allclose(with_machine.predict_proba(TEST), without.predict_proba(TEST), atol=1e-6) != helps


def test_without_votes_a_machine_is_taken_on_trust_and_the_model_is_marked(frozen, caplog):
    model = frozen(crowd(0, 400, ["rosy"]))
    assert "on trust" in caplog.text
    assert model.card_["zero_shot"]
    assert np.mean(model.predictions(TEST).best == answers_of(TEST, "rosy").labels) > 0.85


def test_the_papers_methods_say_that_they_leave_answers_unused(encoder, caplog):
    Classifier(encoder=encoder, method="plain", settings=Settings(steps=1)).fit(crowd(20, 20, ["rosy"]))
    assert "machine answers go unused" in caplog.text


def test_a_combination_recovers_the_crowd_behind_each_answer_and_confidence():
    cases = [("pos", 0.95, [0.1, 0.9]), ("pos", 0.6, [0.45, 0.55]), ("neg", 0.95, [0.97, 0.03])] * 500
    data = Annotations.from_probabilities(["x"] * len(cases), [each for *_, each in cases], classes=["neg", "pos"])
    rows = [(at, "llm", [label], None, confidence) for at, (label, confidence, _) in enumerate(cases)]
    data, logits = replace(data, machine_answers=pl.DataFrame(rows, MACHINE_ANSWERS, orient="row")), np.zeros((1500, 2))
    fitted = Combination.fitted(["llm"], logits, data)
    assert fitted.apply(logits, data)[:3] == pytest.approx(data.distributions()[:3], abs=0.01)


@pytest.mark.parametrize("goal", ["distribution", "items"])
def test_a_plan_counts_a_machine_in(encoder, goal):
    def now(machines):
        return uneven.plan(crowd(40, 300, machines), budget=100, goal=goal, encoder=encoder).now.expected

    assert now(["rosy"]) < now([]) - 0.005
    assert now(["constant"]) == pytest.approx(now([]))


def test_the_commands_take_answers_from_the_same_file_or_another(cli, taught, tmp_path):
    taught.save(model := tmp_path / "model")
    answers = [TEST.classes[label] for label in answers_of(TEST, "rosy").labels]
    rows = pl.DataFrame({"id": TEST.ids, "text": TEST.texts, "rosy": answers, "label": "pos"}).head(20)
    for name, columns in {"both": rows.columns, "texts": ["id", "text"], "answers": ["id", "rosy"]}.items():
        rows.select(columns).write_csv(tmp_path / f"{name}.csv")
    expected = taught.predict_proba(TEST[:20], machine="rosy")[:, 1]
    for files in (["both.csv"], ["texts.csv", "answers.csv"]):
        cli("predict", model, *(tmp_path / name for name in files), "--machine", "rosy", "-o", tmp_path / "out.csv")
        assert pl.read_csv(tmp_path / "out.csv")["p_pos"].to_list() == pytest.approx(expected, abs=1e-5)
    found = cli("evaluate", tmp_path / "both.csv", "--model", model, "--machine", "rosy", "--json").json
    assert found["results"][str(model)]["kl"] == pytest.approx(-np.log(expected).mean(), abs=1e-4)
