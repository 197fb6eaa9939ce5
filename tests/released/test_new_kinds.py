"""What format 2 added, as its release wrote it: habits, machines, boxes, error bounds, exports and their splits."""

import json
import shutil
import tarfile
from itertools import permutations
from pathlib import Path

import pytest

import uneven

ARCHIVE = Path(__file__).parent / "new-kinds-2.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("expected.json"))


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_predicts_as_it_did(stored, name):
    expected = EXPECTED["models"][name]
    items, options = expected["items"], expected["options"]
    if machine := options.get("machine"):
        items = uneven.read([{"text": text, machine: "pos"} for text in items], machine=machine)
    found = uneven.load(stored / "models" / name).predictions(items, **options).records()
    for record, earlier in zip(found, expected["records"], strict=True):
        record.pop("seen", None)
        if "decided" in earlier:  # that bound cannot tell which items it holds for
            earlier = earlier | {"decided": False, "reason": "unfamiliar"}
        assert record == earlier | {"probabilities": pytest.approx(earlier["probabilities"], abs=1e-5)}


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_a_split_or_work_list_reads_as_it_did(stored, name):
    data = uneven.read(stored / name)
    found = {key: getattr(data, key) for key in ("ids", "texts", "classes", "task")}
    found |= {"counts": data.counts.toarray().tolist(), "multi": data.multi.tolist()}
    assert json.loads(json.dumps(found)) == EXPECTED["files"][name]


def test_a_split_keeps_its_people_and_machines(stored):
    data = uneven.read(stored / "splits/people/train.jsonl", stored / "splits/people/test.jsonl")
    found = uneven.inspect(data, by="region")
    assert (found.annotators, len(found.machines), len(found.groups)) == (3, 1, 1)
    assert len(data.machine_answers) == 12


@pytest.mark.parametrize("name", ["error-bound", "boxes", "distilled", "zero-shot", "error-bound-onnx"])
def test_an_untouched_model_may_be_replaced_and_then_holds_no_small_group(stored, name, tmp_path):
    folder = shutil.copytree(stored / "models" / name, tmp_path / name)
    uneven.load(folder).save(folder)
    assert "north" not in (folder / "uneven.json").read_text()
    assert (folder / "text-hashes.safetensors").exists() == ("onnx" not in name)


@pytest.mark.parametrize("name", ["error-bound", "error-bound-onnx"])
def test_an_earlier_bound_decides_once_it_is_set_again(stored, name, caplog):
    words = ["the", "film", "day", "was", "singer", "city"]
    texts = [f"{' '.join(three)} {last}" for three in permutations(words, 3) for last in ("good", "bad")]
    data = uneven.Annotations.from_votes(texts, uneven.load(stored / "models" / name).predict(texts))
    assert "Set it again" in caplog.text
    model = uneven.calibrate(stored / "models" / name, data, max_error=0.2)
    assert model.predictions([texts[0], "это хорошо"]).reason.tolist() == [None, "unfamiliar"]
