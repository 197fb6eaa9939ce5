import json
import shutil
import subprocess
import sys

import pytest

import uneven
from uneven import UnevenError
from uneven.predictor.manifest import checksum

TEXTS = ["a good day", "the film was poor"]


def test_a_moved_model_predicts_the_same(trained, model_copy):
    loaded = uneven.load(model_copy)
    assert (loaded.predict_proba(TEXTS) == trained.predict_proba(TEXTS)).all()
    assert loaded.get_params()["settings"] == trained.settings


def test_the_folder_holds_no_training_text_and_no_pickle(saved, reviews):
    files = [file for file in saved.rglob("*") if file.is_file()]
    assert {file.suffix or file.name for file in files} <= {".uneven-receipt", ".json", ".safetensors", ".md"}
    assert not any(text.encode() in file.read_bytes() for file in files for text in reviews.items["text"])


@pytest.mark.parametrize("name", ["head.safetensors", "encoder/model.safetensors", "encoder/tokenizer.json"])
def test_a_cut_changed_or_missing_file_is_named(model_copy, name):
    file = model_copy / name
    for content in (file.read_bytes()[:-4] + b"1234", file.read_bytes()[:-4]):
        file.write_bytes(content)
        with pytest.raises(UnevenError, match=f"{name} is cut short, changed"):
            uneven.load(model_copy)
    file.unlink()
    with pytest.raises(UnevenError, match=f"{name} is missing"):
        uneven.load(model_copy)


def test_changed_line_endings_do_no_harm(model_copy):
    for file in model_copy.rglob("*.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert uneven.load(model_copy).predict(TEXTS).tolist() == ["pos", "neg"]


def test_the_card_has_the_facts_and_keeps_class_names_as_text(saved, encoder, tmp_path):
    assert all(fact in (saved / "README.md").read_text() for fact in ("`pos`: 50.0%", "440 votes", "auto", "KL"))
    uneven.Classifier(encoder=encoder).fit(TEXTS, ["`<b>", "x"]).save(tmp_path / "model")
    assert "- `` `<b> ``" in (tmp_path / "model/README.md").read_text()


def test_a_model_loads_by_its_hub_name(saved, tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--team--votes", "a" * 40
    shutil.copytree(saved, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert uneven.load("team/votes").predict(TEXTS).tolist() == ["pos", "neg"]


def test_a_newer_format_asks_for_an_upgrade(model_copy):
    (model_copy / "uneven.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(UnevenError, match="Upgrade"):
        uneven.load(model_copy)


@pytest.mark.parametrize("part", ["scorer", "output"])
def test_the_folder_names_each_kind_and_an_unknown_one_asks_for_an_upgrade(model_copy, part):
    manifest = json.loads((model_copy / "uneven.json").read_text())
    assert manifest[part]["kind"] == {"scorer": "network", "output": "distribution"}[part]
    manifest[part]["kind"] = "later"
    (model_copy / "uneven.json").write_text(json.dumps(manifest))
    with pytest.raises(UnevenError, match=f"the {part} 'later'.*Upgrade"):
        uneven.load(model_copy)


WITHOUT_TORCH = """
import sys
from pathlib import Path

import numpy as np
import uneven
import uneven.api.classifier
from uneven.support.markers import MODEL_FOLDER
from uneven.predictor.folder import load_model, save_model
from uneven.predictor.model import Model
from uneven.predictor.outputs import Distribution


class ByLength:
    items_at_once = 2
    folder_kind = MODEL_FOLDER

    def logits(self, items, classes):
        return np.log([[1, len(item.text)] for item in items])

    def save(self, folder):
        return {"kind": "by-length"}


save_model(Model(ByLength(), Distribution(), "classify", ("short", "long")), folder := Path(sys.argv[1]))
model = load_model(folder, {"by-length": lambda folder, description: ByLength()})
predictions = model.predict(uneven.Annotations.from_votes(["abc", "abcdefghi", "a"]))
print(predictions.probabilities[:, 1].round(3).tolist(), "torch" in sys.modules)
"""


def test_a_model_with_another_scorer_is_saved_loaded_and_run_without_torch(tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tmp_path / "m"], capture_output=True, text=True)
    assert done.stdout == "[0.75, 0.9, 0.5] False\n", done.stderr


def test_a_text_in_another_spelling_counts_as_seen(trained, reviews):
    data = uneven.Annotations.from_votes([f" {reviews.texts[0].upper()}".replace(" ", "  "), "new"], ["pos", "neg"])
    assert uneven.evaluate(trained, data).results["model"].seen == 1


def test_only_a_model_is_replaced_and_the_users_files_in_it_stay(trained, model_copy, write):
    notes = write("notes/mine.txt", "mine")
    with pytest.raises(UnevenError, match="a model from uneven"):
        trained.save(notes.parent)
    inside = write("copy/mine.txt", "mine")
    trained.save(model_copy)
    assert notes.read_text() == inside.read_text() == "mine"


def test_loading_runs_no_code_from_the_folder(model_copy, tmp_path):
    (model_copy / "encoder/custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config, manifest = (json.loads((model_copy / name).read_text()) for name in ("encoder/config.json", "uneven.json"))
    config |= {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (model_copy / "encoder/config.json").write_text(json.dumps(config))
    manifest["files"] = {}
    (model_copy / "uneven.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))
    with pytest.raises(UnevenError, match="custom code"):
        uneven.load(model_copy)
    assert not (tmp_path / "ran").exists()
