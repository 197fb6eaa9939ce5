"""Several questions in one model."""

import json
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import uneven
from uneven import Annotations, UnevenError
from uneven.api.classifier import any_model
from uneven.data import tables
from uneven.data.new_classes import with_unoffered
from uneven.networks.transformer import TransformerEncoder
from uneven.serving.app import app_for

NEW = [f"the film was a {words}" for words in ("person good", "city bad", "day good", "singer bad")]
TRUTH = {"mood": ["pos", "neg", "pos", "neg"], "topic": ["person", "city", "day", "singer"]}


def named(data, name):
    return data.with_question(name=name)


def rubric_data(size=120, seed=0):
    """One word decides each question. A third of the items have no vote on the topic."""
    rng = random.Random(seed)
    rows = [(rng.choice(["good", "bad"]), rng.choice(TRUTH["topic"])) for _ in range(size)]
    filler = ["the", "film", "was", "a", "is", "this", "about"]
    texts = [" ".join([*rng.choices(filler, k=4), thing, word]) for word, thing in rows]
    moods = [["pos" if word == "good" else "neg"] * 3 for word, _ in rows]
    topics = [[thing] * 2 if number % 3 else [] for number, (_, thing) in enumerate(rows)]
    boxes = [[["praise"] * (word == "good") + ["urban"] * (thing == "city")] for word, thing in rows]
    parts = [Annotations.from_votes(texts, moods), Annotations.from_votes(texts, topics)]
    parts.append(Annotations.from_votes(texts, boxes, task="tick"))
    return Annotations.of_questions(list(map(named, parts, ["mood", "topic", "boxes"])))


def only(data, *names):
    return Annotations.of_questions([data.question(name) for name in names])


def assert_same(first, second, tolerance=1e-5):
    assert list(first) == list(second)
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=tolerance)


@pytest.fixture(scope="module")
def data():
    return rubric_data()


@pytest.fixture(scope="module")
def model(data, encoder):
    return uneven.Classifier(encoder=[encoder, "characters"], method="frozen").fit(data)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("rubric") / "model")
    return path


@pytest.fixture
def encoded(monkeypatch):
    """Collects each item that goes through an encoder."""
    items, forward = [], TransformerEncoder.forward
    monkeypatch.setenv("UNEVEN_CACHE_MB", "0")
    monkeypatch.setattr(TransformerEncoder, "forward", lambda self, own: items.extend(own) or forward(self, own))
    return items


def test_each_question_gets_what_a_model_of_its_own_would_give(model, data, encoder):
    for name, shares in model.predict_proba(NEW).items():
        if name != "boxes":  # alone, its head would start from the boxes' names
            alone = uneven.Classifier(encoder=[encoder, "characters"], method="frozen").fit(data.question(name))
            np.testing.assert_allclose(shares, alone.predict_proba(NEW), atol=1e-3)
        np.testing.assert_allclose(model.question(name).predict_proba(NEW), shares, atol=1e-5)
    assert model.predict(NEW)["boxes"] == [["praise"], ["urban"], ["praise"], []]
    assert model.card_["questions"]["topic"]["data"]["votes"] == 160
    assert model.score(data) > -0.2


def test_an_item_is_encoded_once(data, encoder, encoded):
    model = uneven.Classifier(encoder=encoder, method="frozen").fit(data)
    assert len(encoded) == len(set(data.texts))
    for items in (NEW, Annotations.from_votes(NEW)):
        encoded.clear()
        model.predictions(items)
        assert len(encoded) == len(NEW)


def test_fine_tuning_learns_all_questions_together(data, encoder, quick):
    model = uneven.Classifier(encoder=encoder, settings=replace(quick, steps=150)).fit(data)
    assert not model.card_["questions"]["mood"]["frozen"]
    assert {name: model.predict(NEW)[name].tolist() for name in TRUTH} == TRUTH
    assert model.predict(NEW)["boxes"] == [["praise"], ["urban"], ["praise"], []]


def test_a_saved_model_and_a_saved_question_give_the_same(model, folder, data, tmp_path):
    loaded = uneven.load(folder)
    assert_same(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert loaded.card_ == model.card_
    seen = loaded.predictions(data[:3])
    assert (seen["mood"].seen.tolist(), seen["topic"].seen.tolist()) == ([True] * 3, [False, True, True])
    loaded.question("topic").save(tmp_path / "topic")
    np.testing.assert_allclose(
        uneven.load(tmp_path / "topic").predict_proba(NEW), model.predict_proba(NEW)["topic"], 1e-4
    )


def test_prediction_files(folder, cli, write, tmp_path):
    items = write("items.csv", "id,text,mood_label\n7,the film was a person good,mine\n")
    record = json.loads(cli("predict", folder, items).out)
    assert (record["id"], record["questions"]["mood"]["label"], record["input_mood_label"]) == ("7", "pos", "mine")
    assert list(record["questions"]["boxes"]) == ["labels", "probabilities"]
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        cli("predict", folder, items, "-o", tmp_path / name)
        (row,) = read(tmp_path / name).to_dicts()
        assert (row["mood_label"], row["boxes_labels"], row["input_mood_label"]) == ("pos", '["praise"]', "mine")
        assert row["topic_p_city"] == pytest.approx(record["questions"]["topic"]["probabilities"]["city"])
    assert "several questions" in cli("predict", folder, items, "-o", tmp_path / "out.json", code=2).err


def test_own_votes_move_only_their_question(model):
    voted = named(Annotations.from_votes(NEW, [["neg"] * 500] * 4), "mood")
    found = model.predictions(voted, with_votes=True)
    assert found["mood"].probabilities[0, 0] > model.predict_proba(NEW)["mood"][0, 0] + 0.1
    np.testing.assert_allclose(found["topic"].probabilities, model.predict_proba(NEW)["topic"], atol=1e-5)
    with pytest.raises(UnevenError, match="Name its questions"):
        model.predictions(named(voted, "label"), with_votes=True)


def test_a_bound_for_each_question(model, encoded):
    fresh = rubric_data(300, seed=1)
    bounded = uneven.calibrate(model, fresh, max_error=0.2)
    assert len(encoded) <= len(fresh)
    found = bounded.predictions(fresh[:20])
    assert [found[name].decided.any() for name in TRUTH] == [True, True]
    assert found["boxes"].decided is None
    corrected = uneven.calibrate(model, only(fresh, "topic"))
    assert corrected.score(only(fresh, "topic")) > model.score(only(fresh, "topic"))
    np.testing.assert_allclose(corrected.predict_proba(NEW)["mood"], model.predict_proba(NEW)["mood"])


def test_one_student_and_one_graph_answer_all(model, encoder, quick, tmp_path):
    texts = Annotations.from_votes(rubric_data(200, seed=2).texts)
    small = uneven.distil(model, texts, encoder=encoder, settings=replace(quick, steps=300))
    assert {name: small.predict(NEW)[name].tolist() for name in TRUTH} == TRUTH
    uneven.export(small, tmp_path / "onnx")
    assert len(list(tmp_path.rglob("*.onnx"))) == 1
    assert not list(tmp_path.rglob("text-hashes*"))
    assert_same(uneven.load(tmp_path / "onnx").predict_proba(NEW), small.predict_proba(NEW), 1e-4)
    with pytest.raises(UnevenError, match="one question"):
        uneven.export(small, tmp_path / "stock", to="transformers")


def test_the_server_answers_each_question(model, data):
    choices = {"mood": ["neg", "pos"], "topic": TRUTH["topic"], "boxes": ["praise", "urban"]}
    tags = "".join(
        f'<Choices name="{name}" toName="t">{"".join(f"<Choice value={each!r}/>" for each in own)}</Choices>'
        for name, own in choices.items()
    )
    with TestClient(app_for(any_model(model), "m", None), base_url="http://localhost") as client:
        (record,) = client.post("/predict", json={"items": data.texts[:1]}).json()["predictions"]
        assert list(record["questions"]["mood"]) == ["label", "probabilities"]
        assert list(client.get("/card").json()["questions"]) == list(choices)
        config = f'<View><Text name="t" value="$text"/>{tags}</View>'
        (found,) = client.post("/predict", json={"tasks": [{"data": {"text": NEW[0]}}], "label_config": config}).json()[
            "results"
        ]
    answers = {each["from_name"]: each["value"]["choices"] for each in found["result"]}
    assert answers == {"mood": ["pos"], "topic": ["person"], "boxes": ["praise"]}


@pytest.mark.parametrize("first", [["mood"], ["mood", "boxes"]])
def test_going_on_with_a_new_question_keeps_the_others(data, encoder, first):
    model = uneven.Classifier(encoder=[encoder, "characters"], warm_start=True).fit(only(data, *first))
    before = model.question("mood").predict_proba(NEW)
    no_mood = replace(data.question("mood"), votes=data.question("mood").votes.clear())
    model.fit(Annotations.of_questions([no_mood, data.question("topic")]))
    assert list(model.predict(NEW)) == [*first, "topic"]
    np.testing.assert_allclose(model.predict_proba(NEW)["mood"], before, atol=1e-5)
    assert model.predict(NEW)["topic"].tolist() == TRUTH["topic"]
    assert model.fit(rubric_data(seed=3)).predict(NEW)["mood"].tolist() == TRUTH["mood"]


@pytest.mark.parametrize("goal", ["distribution", "items"])
def test_a_plan_buys_whole_items(model, data, goal, tmp_path):
    data = only(data, "mood", "topic")
    found = uneven.plan(data, budget=30, goal=goal, encoder="characters", model=model)
    assert not found.is_pilot
    assert sum(request.votes for request in found.work) == 30
    lacks_topic = ~data.question("topic").labelled
    assert lacks_topic[[request.position for request in found.work]].mean() > 0.5
    found.write_work_list(tmp_path / "work.csv", force=False)
    assert pl.read_csv(tmp_path / "work.csv").columns[-2:] == ["votes_mood", "votes_topic"]
    found.write_work_list(tmp_path / "work.json", force=False)
    assert (tmp_path / "work.xml").read_text().count("<Choices ") == 2


def test_what_cannot_be_done_is_refused(model, data):
    with pytest.raises(UnevenError, match="question\\(NAME\\)"):
        _ = model.classes_
    with pytest.raises(UnevenError, match="'auto' or 'frozen'"):
        uneven.Classifier(method="mixup").fit(data)
    unanswered = replace(data.question("topic"), votes=data.question("topic").votes.clear())
    with pytest.raises(UnevenError, match="no votes on 'topic'"):
        uneven.Classifier().fit(Annotations.of_questions([data.question("mood"), unanswered]))


def judged(size, seed, *, is_related):
    """No texts. The machine is right about `detail`, and guesses `overall`, which may follow from it."""
    rng = np.random.default_rng(seed)
    detail = rng.choice(["high", "low"], size)
    overall = detail if is_related else rng.permutation(detail)
    parts = []
    for name, truth, said in (("overall", overall, rng.permutation(detail)), ("detail", detail, detail)):
        answers = {"item": range(size), "machine": "llm", "labels": said[:, None].tolist(), "weights": None}
        answers = pl.DataFrame(answers | {"confidence": None}).cast(tables.MACHINE_ANSWERS)
        parts.append(replace(named(Annotations.from_votes([""] * size, truth), name), machine_answers=answers))
    return Annotations.of_questions(parts)


def test_a_question_uses_the_answers_to_another_without_any_text(tmp_path):
    uneven.Classifier().fit(judged(100, 0, is_related=True)).save(tmp_path / "model")
    model, test = uneven.load(tmp_path / "model"), judged(50, 1, is_related=True)
    found = model.predictions(test, machine="llm")["overall"]
    assert (found.probabilities * test.question("overall").distributions()).sum(axis=1).min() > 0.8
    assert found.seen is None
    with_votes = model.predictions(test, machine="llm", with_votes=True)["overall"]
    assert (with_votes.probabilities * test.question("overall").distributions()).sum(axis=1).min() > 0.8
    lacking = model.predictions(test.question("overall"), machine="llm")["overall"]
    assert np.abs(lacking.probabilities - 0.5).max() < 0.25
    with pytest.raises(UnevenError, match="reads no texts"):
        model.predict(["a text"])


def test_answers_to_another_question_go_unused_if_they_do_not_help():
    model = uneven.Classifier().fit(judged(100, 0, is_related=False))
    assert any_model(model).models["overall"].output.across is None


def with_spam(size, seed, *, is_offered):
    """Before there was a class for it, people called spam negative."""
    data = rubric_data(size, seed).question("mood")
    votes = [
        "spam" if is_offered and "city" in text else "neg" if "city" in text or "bad" in text else "pos"
        for text in data.texts
    ]
    data = named(Annotations.from_votes(data.texts, votes, classes=["neg", "pos", "spam"]), "mood")
    data = replace(data, items=data.items.with_columns(id=pl.col("id") + f"-{seed}"))
    return data if is_offered else with_unoffered(data, ["spam"])


@pytest.mark.parametrize("has_other_question", [False, True])
def test_early_votes_do_not_count_against_a_new_class(has_other_question):
    data = with_spam(300, 0, is_offered=False).followed_by(with_spam(60, 1, is_offered=True))
    if has_other_question:
        topics = Annotations.from_votes(data.texts, [text.split()[-2] for text in data.texts])
        data = Annotations.of_questions([data, replace(named(topics, "topic"), items=data.items)])
    model = uneven.Classifier(encoder="characters").fit(data).question("mood")
    assert model.predict(["this city good", "this day good", "this day bad"]).tolist() == ["spam", "pos", "neg"]
    assert model.card_["data"]["votes"] == 360


def test_going_on_with_a_new_class_takes_its_name():
    old, new = with_spam(100, 0, is_offered=False), with_spam(60, 1, is_offered=True)
    model = uneven.Classifier(encoder="characters", warm_start=True)
    model.fit(old.texts, np.array(old.classes)[old.distributions().argmax(axis=1)])
    with pytest.raises(UnevenError, match="--new-class"):
        model.fit(new)
    model.fit(new.with_question(new_classes=("spam",)))
    assert model.predict(["this city good", "this day good"]).tolist() == ["spam", "pos"]


def test_a_guideline_words_the_start_without_votes_and_is_stored(nli_checkpoint, tmp_path):
    texts = Annotations.from_votes(NEW, classes=["1", "2"])
    food = texts.with_question(name="food", wording="The food?", descriptions={"1": "It is bad.", "2": "It is good."})
    noise = Annotations.from_votes(NEW, classes=["high", "low"]).with_question(name="noise")
    uneven.Classifier(encoder=nli_checkpoint).fit(Annotations.of_questions([food, noise])).save(tmp_path / "model")
    rubric = any_model(uneven.load(tmp_path / "model"))
    assert list(rubric.scorer.encoder.config.hypotheses) == [
        *("The food? It is bad.", "The food? It is good."),
        *("How is the noise? It is high.", "How is the noise? It is low."),
    ]
    assert rubric.models["food"].question == food.asked
