"""What format 3 added, as `record_kinds_3.py` stored it."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import uneven

ARCHIVE = Path(__file__).with_name("new-kinds-3.tar.xz")


def roughly(record):
    if isinstance(record, dict):
        return {key: roughly(value) for key, value in record.items()}
    return pytest.approx(record, abs=1e-5) if isinstance(record, float) else record


@pytest.mark.parametrize("name", ["rubric", "exported-rubric", "blend"])
def test_a_model_predicts_and_decides_as_it_did(stored, name):
    expected = json.loads((stored / "expected.json").read_text())[name]
    found = uneven.load(stored / "models" / name).predictions(expected["items"]).records()
    assert list(found) == list(map(roughly, expected["records"]))


@pytest.mark.parametrize("name", ["rubric", "exported-rubric"])
def test_a_bound_can_be_monitored(stored, name):
    found = uneven.monitor(stored / "models" / name, [f"день {number}" for number in range(50)])
    assert [each.drifted for each in found.questions.values()] == [True, True]


def test_a_split_keeps_its_questions_and_their_wording(stored):
    data = uneven.read(stored / "split/test.jsonl", stored / "split/train.jsonl")
    assert [(each.name, each.classes) for each in data.questions] == [
        ("tone", ("neg", "pos")),
        ("topic", ("film", "other")),
    ]
    assert data.questions[0].wording == "Is it kind?"
    assert data.question("topic").counts.sum(axis=0).tolist() == [40, 80]


def test_a_reading_still_applies(stored):
    assert uneven.read(stored / "votes.csv", reading=stored / "reading.json").counts.sum(axis=0).tolist() == [60, 60]


def test_sheets_are_read_once_filled_in(stored, tmp_path):
    sheets = shutil.copytree(stored / "sheets", tmp_path / "sheets")
    sheet = pl.read_csv(sheets / "A.csv", infer_schema=False)
    sheet.with_columns(votes_tone=pl.lit("pos")).write_csv(sheets / "A.csv")
    assert uneven.read(sheets).question("tone").counts.sum(axis=0).tolist() == [0, len(sheet)]
