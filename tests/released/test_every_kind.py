"""Format 1 of every task on every kind of encoder, and of every kind of item, as its release wrote them."""

import json
import tarfile
from pathlib import Path

import pytest

import uneven

ARCHIVE = Path(__file__).parent / "every-kind-1.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("expected.json"))


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_predicts_as_it_did(stored, name):
    expected = EXPECTED["models"][name]
    found = uneven.load(stored / "models" / name).predictions(expected["items"]).records()
    for record, earlier in zip(found, expected["records"], strict=True):
        record.pop("seen", None)
        assert record == earlier | {"probabilities": pytest.approx(earlier["probabilities"], abs=1e-5)}


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_a_split_or_work_list_reads_as_it_did(stored, name):
    data = uneven.read(stored / name)
    found = {key: getattr(data, key) for key in ("ids", "texts", "classes", "task")}
    found |= {"counts": data.counts.toarray().tolist(), "multi": data.multi.tolist()}
    expected = EXPECTED["files"][name]
    if name.endswith("work.json"):  # that release took `votes_wanted` for a vote
        expected = expected | {"classes": [], "counts": [[]] * len(data)}
    assert json.loads(json.dumps(found)) == expected
