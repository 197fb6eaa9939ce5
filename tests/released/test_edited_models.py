"""An edited `uneven.json` is refused in every format, and gives no traceback or wrong answer."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import uneven


def calibration(manifest):
    return manifest.get("output", manifest)["calibration"]


EDITS = {
    "a class removed": lambda manifest: manifest["classes"].pop(),
    "classes reordered": lambda manifest: manifest["classes"].reverse(),
    "a negative temperature": lambda manifest: calibration(manifest).update(temperature=-1),
    "a temperature as text": lambda manifest: calibration(manifest).update(temperature="1"),
    "a temperature that is no number": lambda manifest: calibration(manifest).update(temperature=float("nan")),
    "a bias too many": lambda manifest: calibration(manifest).update(bias=[0] * 4),
    "an unknown link": lambda manifest: (manifest if "link" in manifest else calibration(manifest)).update(link="x"),
    "the other link": lambda each: (each if "link" in each else calibration(each)).update(link="sigmoid"),
    "an unknown shape": lambda manifest: manifest.update(shape="poems"),
    "a length as text": lambda manifest: manifest.get("scorer", manifest)["encoder"].update(max_length="8"),
    "no classes": lambda manifest: manifest.pop("classes"),
}


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("format-*.zip")), ids=lambda path: path.stem)
def models(request, tmp_path_factory):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("stored"))
    return folder / "models"


@pytest.mark.parametrize("name", ["pair-prompt", "calibrated"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_refused(models, name, edit, tmp_path):
    file = shutil.copytree(models / name, tmp_path / name) / "uneven.json"
    EDITS[edit](manifest := json.loads(file.read_text()))
    file.write_text(json.dumps(manifest))
    with pytest.raises(uneven.UnevenError, match=r"is damaged, or its uneven\.json was edited"):
        uneven.load(file.parent)
