import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
import transformers
from fastapi.testclient import TestClient
from tokenizers import Tokenizer

import uneven
from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.data.hashes import item_hashes
from uneven.exporting import graph, quantisation
from uneven.scoring.annotator_effects import name_hash
from uneven.serving.app import app_for

TEXTS = ["the film was good", "a poor day", "", "bad <mask> </s>", "The day is fine. ", "good day " * 200]
PAIRS = list(zip(TEXTS, TEXTS[::-1], strict=True))
VOTES = ["pos", "neg", "mid", "neg", ["pos", "mid"], "pos"]
BOXES = [[["x", "y"]], [["x"]], [[]], [["y"], []], [["x"]], [["y"]]]
NLI = ["entailment", "neutral", "contradiction"] * 2
STEPS = Settings(steps=3, learning_rate=0.01)


@pytest.fixture(scope="module")
def fitted(make_checkpoint, encoder, nli_checkpoint):
    """Each way of reading an item, by name, with items for it."""

    def fit(name):
        if name == "prompted pairs":
            return Classifier(encoder=make_checkpoint("roberta"), settings=STEPS).fit(PAIRS, VOTES), PAIRS
        if name == "pairs one by one":
            return Classifier(encoder=encoder, method="frozen").fit(PAIRS, VOTES), PAIRS
        if name == "prompted boxes":
            return Classifier(encoder=make_checkpoint(), task="tick", settings=STEPS).fit(TEXTS, BOXES), TEXTS
        if name == "from names":
            return Classifier(encoder=nli_checkpoint).fit(TEXTS, ["good", "bad"] * 3), TEXTS
        if name == "first token, boxes":
            return Classifier(encoder=make_checkpoint(), method="plain", task="tick", settings=STEPS).fit(
                TEXTS, BOXES
            ), TEXTS
        if name == "mean":
            return Classifier(encoder=encoder, settings=STEPS).fit(TEXTS, VOTES), TEXTS
        if name == "first token, pairs":
            model = Classifier(encoder=make_checkpoint("roberta"), method="plain", settings=STEPS).fit(PAIRS, VOTES)
            return uneven.calibrate(model, Annotations.from_votes([(f"day {a}", b) for a, b in PAIRS], VOTES)), PAIRS
        other = make_checkpoint("distilbert", "ForSequenceClassification", NLI[:3])
        correction = "smoothing" if name == "another architecture, smoothed" else "temperature-bias"
        return uneven.calibrate(other, Annotations.from_votes(PAIRS, NLI), correction=correction), PAIRS

    return fit


@pytest.fixture(scope="module")
def exported(reviews, encoder, tmp_path_factory):
    """A model that knows a machine and has an error bound, and its export."""
    rows = [
        {"text": f"{text} {'the ' * copy}", "label": label, "llm": label}
        for copy in range(3)
        for text, label in zip(reviews.texts, ["neg", "pos"] * 50, strict=True)
    ]
    noisy = [row | {"text": f"day {number}"} if number % 3 == 0 else row for number, row in enumerate(rows)]
    data = uneven.read(noisy, machine="llm")
    model = uneven.calibrate(Classifier(encoder=encoder, method="frozen").fit(data[:150]), data[150:], max_error=0.2)
    uneven.export(model, folder := tmp_path_factory.mktemp("exported") / "onnx")
    return model, folder, data


def with_onnxruntime_alone(folder, items):
    encodings = Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(items)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    names = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    feed = {each.name: np.array([getattr(one, names[each.name]) for one in encodings]) for each in session.get_inputs()}
    return session.run(["probabilities"], feed)[0]


@pytest.mark.parametrize(
    "name", ["prompted pairs", "pairs one by one", "prompted boxes", "from names", "another architecture, smoothed"]
)
def test_onnxruntime_and_tokenizers_give_the_models_answers(fitted, name, tmp_path):
    model, items = fitted(name)
    uneven.export(model, tmp_path / "onnx")
    expected = model.predict_proba(items)
    assert np.ptp(expected, axis=0).max() > 1e-3
    # Other software reads only the first window of a long text.
    assert with_onnxruntime_alone(tmp_path / "onnx", items[1:5]) == pytest.approx(expected[1:5], abs=2e-5)
    assert uneven.load(tmp_path / "onnx").predict_proba(items) == pytest.approx(expected, abs=2e-5)
    has_one_window = name.startswith("another")  # a checkpoint that is only calibrated reads as it always did
    rising = [(f"{'day ' * size}bad", "good") if items is PAIRS else f"{'day ' * size}bad" for size in (40, 70, 9000)]
    for each in (model, uneven.load(tmp_path / "onnx")):
        assert each._model.are_cut(Annotations.from_votes(rising).to_items()).tolist() == [False, has_one_window, True]
    assert str(Path(uneven.__file__).parent).encode() not in (tmp_path / "onnx/model.onnx").read_bytes()


@pytest.mark.parametrize("name", ["mean", "first token, boxes", "first token, pairs", "another architecture"])
def test_the_stock_pipeline_gives_the_models_answers(fitted, name, tmp_path):
    model, items = fitted(name)
    uneven.export(model, tmp_path / "stock", to="transformers")
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "stock"), top_k=None, truncation=True)
    items = [item for item in items[1:5] if all(item) and item]
    answers = pipeline([item if isinstance(item, str) else {"text": item[0], "text_pair": item[1]} for item in items])
    found = [
        [next(each["score"] for each in one if each["label"] == name) for name in model.classes_] for one in answers
    ]
    assert np.array(found) == pytest.approx(model.predict_proba(items), abs=2e-5)
    assert uneven.load(tmp_path / "stock").predict_proba(items) == pytest.approx(np.array(found), abs=2e-5)


@pytest.mark.parametrize("name", ["prompted boxes", "pairs one by one", "another architecture, smoothed"])
def test_what_a_stock_classifier_cannot_express_is_refused(fitted, name, tmp_path):
    with pytest.raises(UnevenError, match="uneven distil"):
        uneven.export(fitted(name)[0], tmp_path / "stock", to="transformers")
    assert not list(tmp_path.iterdir())


def test_an_export_with_other_answers_is_not_written(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(graph.Graph, "_calibrated", lambda self, logits: (2 * logits).softmax(1))
    with pytest.raises(UnevenError, match="differ from the model's"):
        uneven.export(trained, tmp_path / "onnx")
    assert not list(tmp_path.iterdir())


def test_int8_is_close_and_does_not_depend_on_the_batch(cli, saved, trained, votes, tmp_path, monkeypatch):
    monkeypatch.setattr(quantisation, "_SMALLEST_TO_QUANTISE", 500)
    found = cli("export", saved, "-o", tmp_path / "onnx", "--int8", "--sample", votes, "--json").json
    assert (found["sample_items"], 1e-6 < found["largest_difference"] < 0.05) == (100, True)
    together = with_onnxruntime_alone(tmp_path / "onnx", TEXTS)
    assert together == pytest.approx(
        np.vstack([with_onnxruntime_alone(tmp_path / "onnx", [text]) for text in TEXTS]), abs=1e-6
    )


def test_the_bound_and_the_machines_travel(exported):
    model, folder, data = exported
    loaded = uneven.load(folder)
    assert loaded.predictions(data).decided.tolist() == model.predictions(data).decided.tolist()
    with_answers = model.predict_proba(data, machine="llm")
    assert with_answers != pytest.approx(model.predict_proba(data), abs=0.05)
    assert loaded.predict_proba(data, machine="llm") == pytest.approx(with_answers, abs=1e-4)


def test_no_unfamiliar_or_cut_text_is_decided(exported, cli, write):
    model, folder, _ = exported
    texts = ["the film was good", "the film was good это", "good " * 100 + "awful", "good " * 9000 + "awful"]
    reasons = [None, "unfamiliar", "unfamiliar", "cut"]
    for each in (model, uneven.load(folder)):
        for items in (texts, Annotations.from_votes(texts)):
            found = each.predictions(items)
            assert (found.reason.tolist(), found.decided.tolist()) == (reasons, [True, False, False, False])
    file = write("new.jsonl", [{"text": text} for text in texts])
    cli("predict", folder, file, "-o", output := file.with_name("p.csv"))
    assert pl.read_csv(output)["reason"].to_list() == reasons
    with TestClient(app_for(uneven.load(folder)._model, "m", None)) as client:
        served = client.post("/predict", json={"items": texts}).json()["predictions"]
    assert [each.get("reason") for each in served] == reasons


@pytest.mark.parametrize("to", ["onnx", "transformers"])
def test_an_export_holds_nothing_on_texts_or_people_and_a_bound_needs_its_original(encoder, reviews, tmp_path, to):
    rows = [
        {"text": text, "annotator": f"p{person}", "label": ["neg", "pos"][at % 2]}
        for at, text in enumerate(reviews.texts)
        for person in range(5)
    ]
    people = [{"name": f"p{person}", "faith": "quaker"} for person in range(5)]
    data, folder = uneven.read(rows, annotators=people), tmp_path / "export"
    model = Classifier(encoder=encoder, settings=STEPS).fit(data)
    uneven.export(model, folder, to=to)
    stored = b"".join(file.read_bytes() for file in folder.iterdir())
    secrets = [b"quaker", name_hash("p0").encode(), *(each.tobytes() for each in item_hashes(data.to_items()))]
    assert not any(secret in stored for secret in secrets)
    with pytest.raises(UnevenError, match="Put the saved model"):
        uneven.calibrate(folder, data, max_error=0.2)
    model.save(tmp_path / "model")
    with pytest.raises(UnevenError, match="has not seen, all of them right, and there are 0"):
        uneven.calibrate(folder, data, max_error=0.2)
    if to == "onnx":
        uneven.export(model, folder, keep_annotators=True)
        expected = model.predict_proba(TEXTS, as_="faith=quaker")
        assert uneven.load(folder).predict_proba(TEXTS, as_="faith=quaker") == pytest.approx(expected, abs=1e-4)


def test_a_model_and_its_export_never_replace_each_other(cli, exported, model_copy, votes):
    assert "is the model itself" in cli("export", model_copy, "-o", model_copy, code=2).err
    assert "a model from uneven" in cli("train", votes, "-o", exported[1], code=2).err
    assert "cannot be trained" in cli("train", votes, "--encoder", exported[1], "-o", model_copy, code=2).err
    assert "Calibrate the original" in cli("calibrate", exported[1], votes, "-o", model_copy.with_name("x"), code=2).err


def test_an_export_is_used_without_torch(exported, votes, tmp_path):
    script = """
import sys
from importlib.abc import MetaPathFinder

class Absent(MetaPathFinder):
    def find_spec(self, name, *others):
        if name in ("torch", "transformers", "onnx"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
import uneven.serving.server
from uneven.cli import main

model, votes = sys.argv[1:]
for words in (["predict", model, votes], ["evaluate", votes, "--model", model, "--include-seen"],
              ["inspect", votes, "--model", model],
              ["train", votes, "-o", "model"]):
    try:
        main(words)
    except SystemExit as stop:
        print("exit", stop.code)
"""
    run = subprocess.run(
        [sys.executable, "-c", script, exported[1], votes], cwd=tmp_path, capture_output=True, text=True
    )
    assert [line for line in run.stdout.splitlines() if line.startswith("exit")] == ["exit 0"] * 3 + ["exit 2"], (
        run.stderr
    )
    assert "pip install ." in run.stderr


def test_the_dask_example_gives_the_answers_of_predict(cli, exported, reviews, tmp_path):
    (tmp_path / "in").mkdir()
    rows = pl.DataFrame({"key": range(len(reviews)), "text": reviews.texts})
    for number, part in enumerate([*rows.iter_slices(40), rows[:0]]):
        part.write_parquet(tmp_path / f"in/{number}.parquet")
    example = Path(__file__).parents[2] / "examples/parquet_on_dask.py"
    subprocess.run([sys.executable, example, exported[1], tmp_path / "in", tmp_path / "out"], check=True)
    found = pl.read_parquet(tmp_path / "out").sort("key")
    files = [tmp_path / f"in/{number}.parquet" for number in range(3)]
    expected = list(map(json.loads, cli("predict", exported[1], *files).out.splitlines()))
    assert found["p_pos"].to_list() == pytest.approx([each["probabilities"]["pos"] for each in expected], abs=1e-6)
    assert found.select("label", "decided").rows() == [(each["label"], each["decided"]) for each in expected]
