"""The user's own vectors, as the only view or as one more."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss

import uneven
from uneven import Annotations, Classifier, UnevenError

VECTORS = np.random.default_rng(0).normal(size=(300, 6)).astype(np.float32)
LABELS = np.where(VECTORS[:, 0] > 0, "pos", "neg").tolist()


@pytest.fixture(scope="module")
def model():
    return Classifier().fit(VECTORS[:200], LABELS[:200])


def test_an_array_is_learned_saved_and_trained_further_without_torch(tmp_path):
    script = """
import sys, numpy as np, uneven
X = np.random.default_rng(0).normal(size=(200, 6))
y = (X[:, 0] > 0).astype(int)
uneven.Classifier().fit(X[:60], y[:60]).save("first")
model = uneven.Classifier(encoder="first").fit(X[:120], y[:120])
assert (model.predict(X[120:]) == y[120:]).mean() > 0.9
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_vector_is_seen_only_if_it_was_trained_on(model):
    assert model.predictions(VECTORS[198:202]).seen.tolist() == [True, True, False, False]
    assert model.card_["held_out"]["items"] == 200


def test_beside_texts_it_is_one_more_member(encoder):
    texts = [f"the {word} film" for word in np.where(VECTORS[:, 1] > 0, "good", "bad")]
    items = [{"text": f"{text} {at}", "embedding": VECTORS[at, :1]} for at, text in enumerate(texts)]
    labels = np.where(VECTORS[:, 0] + np.sign(VECTORS[:, 1]) > 0, "pos", "neg")
    model = Classifier(encoder=encoder).fit(items[:200], labels[:200])
    assert [member["encoder"] for member in model.card_["members"] if member["weight"]] == [encoder, "embedding"]
    alone = Classifier().fit(VECTORS[:200, :1], labels[:200]).predict_proba(VECTORS[200:, :1])
    by_text = np.where(VECTORS[200:, 1:2] > 0, [0.16, 0.84], [0.84, 0.16])  # the best that the text allows
    losses = [log_loss(labels[200:], each) for each in (model.predict_proba(items[200:]), alone, by_text)]
    assert losses[0] < 0.8 * min(losses[1:])
    with pytest.raises(UnevenError, match="texts with embeddings of 1 numbers"):
        model.predict(texts)


def test_a_plan_measures_on_the_vectors():
    votes = [[label] * 3 for label in LABELS[:100]] + [[]] * 200
    assert uneven.plan(Annotations.from_votes(VECTORS, votes), budget=50).now.expected < 0.3


@pytest.mark.parametrize(
    ("items", "fault"),
    [
        (VECTORS[:, :5], "embeddings of 5 numbers"),
        (["a film"], "the items are texts"),
        ([[np.nan] * 6], "finite numbers"),
        ([{"embedding": "[1, 2]"}], "finite numbers"),
        ([[1.0] * 6, [1.0] * 5], "differ in length"),
    ],
)
def test_other_items_are_refused(model, items, fault):
    with pytest.raises(UnevenError, match=fault):
        model.predict(items)


@pytest.mark.parametrize("ending", ["parquet", "jsonl"])
def test_the_commands_read_a_column_of_lists(cli, model, tmp_path, ending):
    rows = pl.DataFrame({"vector": VECTORS.tolist(), "label": LABELS})
    train, new = tmp_path / f"train.{ending}", tmp_path / f"new.{ending}"
    for path, own in ((train, rows[:200]), (new, rows[200:].drop("label"))):
        own.write_parquet(path) if ending == "parquet" else own.write_ndjson(path)
    cli("train", train, "--embedding", "vector", "-o", tmp_path / "model")
    records = [json.loads(line) for line in cli("predict", tmp_path / "model", new).out.splitlines()]
    expected = model.predict_proba(VECTORS[200:])[:, 1]
    assert [record["probabilities"]["pos"] for record in records] == pytest.approx(expected, abs=1e-5)
    assert "vector" not in records[0]

    cli("split", train, "--embedding", "vector", "--test", 50, "-o", tmp_path / "parts")
    cli("train", tmp_path / "parts/train.jsonl", "-o", tmp_path / "second")
    found = cli("evaluate", tmp_path / "parts/test.jsonl", "--model", tmp_path / "second", "--json").json
    assert found["results"][str(tmp_path / "second")]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("last", "fault"),
    [
        ({"id": "b"}, "no embedding"),
        ({"id": "b", "vector": [1]}, "another length"),
        ({"id": "b", "vector": ["x", "y"]}, "finite numbers"),
        ({"id": "a", "vector": [1, 3]}, "another embedding"),
    ],
)
def test_a_faulty_embedding_is_named_by_its_line(write, last, fault):
    path = write("votes.jsonl", [{"id": "a", "vector": [1, 2], "label": "pos"}, last | {"label": "neg"}])
    with pytest.raises(UnevenError, match=f"line 2: .*{fault}"):
        uneven.read(path, embedding="vector")
