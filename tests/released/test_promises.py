"""The two promises: programs keep working, and what users stored still opens. Nothing recorded here may be changed."""

import json
import runpy
import zipfile
from pathlib import Path

import pytest

import uneven

HERE = Path(__file__).parent
RECORD = runpy.run_path(str(HERE / "record.py"))
MODELS = (
    "prompt",
    "pair-prompt",
    "first-token",
    "frozen-pairs",
    "kept-head",
    "calibrated",
    "choose",
    "tag",
    "bilstm-tag",
)


@pytest.fixture(scope="module", params=sorted(HERE.glob("format-*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path_factory):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("stored"))
    return folder


def test_the_public_surface_is_the_recorded_one():
    """What has gone breaks a promise. What is new becomes one, so record it on purpose."""
    assert set(RECORD["surface"]()) == set((HERE / "surface.txt").read_text().splitlines())


def test_the_current_format_is_recorded():
    assert RECORD["archive_path"]().exists()


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_as_it_did(stored, name, tmp_path):
    expected = json.loads((stored / "expected.json").read_text())[name]
    uneven.load(stored / "models" / name).save(tmp_path / "again")
    for model in (uneven.load(stored / "models" / name), uneven.load(tmp_path / "again")):
        for found, record in zip(model.predictions(expected["items"]).records(), expected["records"], strict=True):
            assert found == record | {"seen": True, "probabilities": pytest.approx(record["probabilities"], abs=1e-5)}
        assert model.card_.items() >= expected["card"].items()


def test_a_stored_model_knows_its_training_texts(stored):
    data = uneven.Annotations.from_votes(["the film was good", "a new text"], ["pos", "neg"])
    assert uneven.evaluate({"old": stored / "models/prompt"}, data).results["old"].seen == 1


def test_a_stored_split_has_all_that_went_into_it(stored):
    data = uneven.read(stored / "split/test.jsonl", stored / "split/train.jsonl")
    assert (data.ids, data.classes, data.ordinal) == (["007", "8", "9", "10"], ("low", "middle", "high"), True)
    assert data.texts == ["=good", "bad", "fine", "é poor"]
    assert data.counts.toarray().tolist() == [[1, 0, 2], [1, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert (data.column("group"), data.column("source")) == (["g1", "g2", "g3", "g4"], ["news", "blog"] * 2)
    assert uneven.inspect(data).annotators == 3


def test_a_stored_work_list_joins_the_votes_once_filled_in(stored, write):
    header, *rows = (stored / "work.csv").read_bytes().splitlines()
    filled = write("filled.csv", b"\n".join([header, *(row + b"low" for row in rows)]))
    tasks = json.loads((stored / "work.json").read_text())
    answer = {"completed_by": 1, "result": [{"type": "choices", "from_name": "q", "value": {"choices": ["low"]}}]}
    exported = write("export.json", [task | {"id": at, "annotations": [answer]} for at, task in enumerate(tasks)])
    data = uneven.read(stored / "votes.csv", filled, exported)
    assert (data.ids, data.votes_per_item.tolist()) == (["007", "8", "9", "10"], [5, 3, 3, 2])
