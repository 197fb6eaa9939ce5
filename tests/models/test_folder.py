import json

import pytest

import uneven
from uneven import UnevenError

TEXTS = ["a good day", "the film was poor"]


def test_a_moved_model_predicts_the_same(trained, model_copy):
    loaded = uneven.load(model_copy)
    assert (loaded.predict_proba(TEXTS) == trained.predict_proba(TEXTS)).all()
    assert loaded.get_params()["settings"] == trained.settings


def test_the_folder_holds_no_training_text_and_no_pickle(saved, reviews):
    files = [file for file in saved.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} <= {".json", ".safetensors", ".md"}
    assert not any(text.encode() in file.read_bytes() for file in files for text in reviews.items["text"])


@pytest.mark.parametrize("name", ["head.safetensors", "encoder/model.safetensors"])
def test_a_cut_or_missing_file_is_named(model_copy, name):
    file = model_copy / name
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(UnevenError, match=f"{name} has .* bytes"):
        uneven.load(model_copy)
    file.unlink()
    with pytest.raises(UnevenError, match=f"{name} is missing"):
        uneven.load(model_copy)


def test_a_newer_format_asks_for_an_upgrade(model_copy):
    (model_copy / "uneven.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UnevenError, match="Upgrade"):
        uneven.load(model_copy)


def test_only_a_model_is_replaced_and_the_users_files_in_it_stay(trained, model_copy, write):
    notes = write("notes/mine.txt", "mine")
    with pytest.raises(UnevenError, match="is not a model"):
        trained.save(notes.parent)
    inside = write("copy/mine.txt", "mine")
    trained.save(model_copy)
    assert notes.read_text() == inside.read_text() == "mine"


def test_a_failed_save_leaves_the_earlier_model(trained, model_copy, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("uneven.models.folder.save_file", full)
    with pytest.raises(UnevenError, match="No space left"):
        trained.save(model_copy)
    assert list(model_copy.parent.iterdir()) == [model_copy]
    assert uneven.load(model_copy).predict(TEXTS).tolist() == ["pos", "neg"]
