"""The commands one after another, on each kind of item and vote. Most other tests take plain texts."""

import json
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

import uneven
from uneven.api.loading import open_model
from uneven.serving.app import app_for

WORDS = {"neg": ("awful", "bad", "poor"), "pos": ("great", "good", "fine")}
THINGS = ("film", "day", "book", "meal")
OPTIONS = {
    "texts": (),
    "pairs": (),
    "embeddings": ("--embedding", "embedding"),
    "both": ("--embedding", "embedding"),
    "options": (),
    "mentions": (),
    "boxes": ("--task", "tick"),
    "questions": ("--question", "tone", "--question", "topic"),
}


def label_of(number):
    return "neg" if number % 2 else "pos"


def item_and_votes(kind, number):
    """The item is as the server takes it."""
    label, thing = label_of(number), THINGS[number // 2 % 4]
    word, vector = WORDS[label][number % 3], [number % 2, number % 7 / 7 + number / 1e6]
    text, votes = f"{word} {thing} {number}", [label] * 4 + [label_of(number + (number % 5 == 0))]
    return {
        "texts": ({"text": text}, {"votes": votes}),
        "pairs": ({"text": text, "text_pair": thing}, {"votes": votes}),
        "embeddings": ({"embedding": vector}, {"votes": votes}),
        "both": ({"text": text, "embedding": vector}, {"votes": votes}),
        "options": ({"text": text, "options": [word, thing]}, {"votes": [1, 1, 2]}),
        "mentions": ({"text": text, "mention": thing}, {"labels": [thing, label]}),
        "boxes": ({"text": text}, {"votes": [[vote, thing] for vote in votes]}),
        "questions": ({"text": text}, {"tone": votes, "topic": [thing] * 3}),
    }[kind]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def records_in(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def shares_in(record):
    return [
        share for part in record.get("questions", {"": record}).values() for share in part["probabilities"].values()
    ]


@pytest.fixture
def train(cli, encoder, tmp_path, monkeypatch):
    """Leaves `parts`, a `model` of them, and unlabelled items in `new.jsonl`."""
    monkeypatch.chdir(tmp_path)

    def run(kind):
        rows = (item_and_votes(kind, number) for number in range(200))
        write(
            "votes.jsonl", ({"id": at, "source": "ab"[at % 2]} | item | votes for at, (item, votes) in enumerate(rows))
        )
        write("new.jsonl", ({"id": at} | item_and_votes(kind, at)[0] for at in range(200, 300)))
        cli("split", "votes.jsonl", *OPTIONS[kind], "-o", "parts", "--test", 120)
        fine_tuned = ("--encoder", encoder, "--steps", 2)
        how = {"embeddings": (), "options": fine_tuned, "mentions": (*fine_tuned, "--labels-per-item", 2)}
        cli("train", "parts/train.jsonl", *how.get(kind, ("--encoder", "characters")), "-o", "model")

    return run


@pytest.mark.parametrize("kind", OPTIONS)
def test_the_server_answers_as_predict_does(kind, train, cli):
    train(kind)
    cli("predict", "model", "new.jsonl", "-o", "found.jsonl")
    with TestClient(app_for(open_model("model", "cpu"), "name", None)) as client:
        served = client.post("/predict", json={"items": records_in("new.jsonl")[:3]}).json()["predictions"]
    for own, predicted in zip(served, records_in("found.jsonl")[:3], strict=True):
        assert own["id"] == predicted["id"]
        assert shares_in(own) == pytest.approx(shares_in(predicted), abs=1e-4)


def test_the_server_ignores_an_embedding_that_the_model_does_not_take(train):
    train("texts")
    with TestClient(app_for(open_model("model", "cpu"), "name", None)) as client:
        items = ["good day", {"text": "good day", "embedding": [1, 2]}]
        plain, with_more = client.post("/predict", json={"items": items}).json()["predictions"]
        assert plain["probabilities"] == with_more["probabilities"]
        assert client.post("/predict", json={"items": [{"embedding": [1, 2]}]}).status_code == 422


@pytest.mark.parametrize("kind", ["pairs", "embeddings", "both", "boxes", "questions"])
def test_own_votes_are_taken_in_beside_the_users_columns(kind, train, cli):
    train(kind)
    cli("predict", "model", "parts/test.jsonl", "--with-votes", "-o", "found.csv")
    found = pl.read_csv("found.csv")
    assert found["source"].to_list() == ["ab"[number % 2] for number in found["id"]]
    assert set(found["tone_own_votes" if kind == "questions" else "own_votes"]) == {5}


@pytest.mark.parametrize("kind", ["pairs", "embeddings", "both"])
def test_a_bound_decides_rightly_and_sees_no_drift(kind, train, cli):
    train(kind)
    cli("calibrate", "model", "parts/test.jsonl", "--max-error", 0.1, "-o", "bounded")
    cli("predict", "bounded", "new.jsonl", "-o", "found.jsonl")
    decided = [record for record in records_in("found.jsonl") if record["decided"]]
    assert len(decided) > 90
    assert all(record["label"] == label_of(int(record["id"])) for record in decided)
    assert cli("monitor", "bounded", "new.jsonl", "--json").json["drifted"] is False


def test_no_audit_is_drawn_that_could_not_be_checked(train, cli):
    train("both")
    cli("calibrate", "model", "parts/test.jsonl", "--max-error", 0.1, "-o", "bounded")
    assert "embeddings" in cli("monitor", "bounded", "new.jsonl", "--audit", 5, "-o", "audit.csv", code=2).err


def test_a_student_needs_no_embeddings(train, cli, encoder):
    train("both")
    assert "reads only the texts" in cli("export", "model", "-o", "exported", code=2).err
    cli("distil", "model", "parts/train.jsonl", "--encoder", encoder, "--steps", 2, "-o", "small")
    assert cli("predict", "small", "new.jsonl", "-o", "found.csv", "--json").json["items"] == 100


@pytest.mark.parametrize("layout", ["a column per question", "a row per question"])
def test_a_model_of_several_questions_finds_a_machines_answers_to_them(layout, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers = [{"tone": label_of(at), "topic": THINGS[at // 2 % 4]} for at in range(120)]
    items = [{"id": at, "text": f"item {at * 7919 % 1009}"} for at in range(120)]
    wide = [item | {f"llm_{name}": own[name] for name in own} for item, own in zip(items, answers, strict=True)]
    long = [items[at] | {"question": name, "llm": own[name]} for at, own in enumerate(answers) for name in own]
    write("votes.jsonl", (row | own for row, own in zip(wide[:100], answers, strict=False)))
    write("new.jsonl", wide[100:] if layout == "a column per question" else long[200:])
    cli("train", "votes.jsonl", *OPTIONS["questions"], "--machine", "llm", "--encoder", "characters", "-o", "model")
    cli("predict", "model", "new.jsonl", "--machine", "llm", "-o", "found.csv")
    assert pl.read_csv("found.csv").select(tone="tone_label", topic="topic_label").to_dicts() == answers[100:]


def test_a_model_without_texts_gets_no_bound():
    rows = [{"id": at, "label": label_of(at), "llm": label_of(at)} for at in range(100)]
    data = uneven.read(rows, machine="llm")
    with pytest.raises(uneven.UnevenError, match="does not cover machines' answers"):
        uneven.calibrate(uneven.Classifier().fit(data[:50]), data[50:], max_error=0.2)


@pytest.mark.parametrize("output", [("-o", "todo.csv"), ("--people", "A,B", "-o", "todo")], ids=["list", "sheets"])
@pytest.mark.parametrize("columns", [("text", "reply"), ("reply", "text"), ("prompt", "text", "reply")], ids=" ".join)
def test_a_work_list_is_read_back_with_the_options_that_made_it(columns, output, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("new.jsonl", ({"id": at} | {name: f"{name} number {at}" for name in columns} for at in range(30)))
    options = [word for name in columns for word in ("--text", name)]
    cli("plan", "new.jsonl", *options, "--classes", "neg,pos", "--budget", 20, *output)
    data = uneven.read("new.jsonl", output[-1], text=columns)
    assert data.texts == [tuple(f"{name} number {at}" for name in columns) for at in range(30)]


@pytest.mark.parametrize("name", ["votes_per_item", "single", "multi", "labelled", "counts", "classes"])
def test_what_belongs_to_one_question_asks_for_one(name):
    data = uneven.read([{"text": "great", "food": "pos", "noise": "low", "source": "a"}], question=["food", "noise"])
    assert data.column("source") == ["a"]
    with pytest.raises(uneven.UnevenError, match="Choose one"):
        getattr(data, name)
