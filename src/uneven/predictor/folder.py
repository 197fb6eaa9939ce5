"""The model folder: `uneven.json`, the scorer's files, a card, and hashes of the training texts."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from uneven.data.task_names import TASK_NAMES
from uneven.predictor.card import card_text
from uneven.predictor.manifest import FORMAT_VERSION, Manifest, RubricManifest, StoredQuestion, checksum
from uneven.predictor.migrations import migrated, migrated_arrays
from uneven.predictor.model import Model, S
from uneven.predictor.outputs import OUTPUTS
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.predictor.seen import HeldOutItems, SeenItems
from uneven.support.errors import UnevenError, quoted
from uneven.support.markers import MODEL as MANIFEST
from uneven.support.markers import ONNX_FOLDER
from uneven.support.outputs import new_output_folder
from uneven.support.receipts import digest, digests_of
from uneven.support.stored import parsed

_CARD = "README.md"
_HASHES = "text-hashes{}.safetensors"  # each question after the first has its number in the name
_IN_HASHES = {"seen": SeenItems, "seen_by_encoder": SeenItems, "held_out": HeldOutItems}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError)

# From a model's folder and what the scorer's `save` returned.
ScorerLoader = Callable[[Path, dict[str, Any]], S]


def save_model(model: AnyModel, path: Path, *, force: bool = False) -> None:
    models = [each.without_small_groups() for each in models_in(model)]
    with new_output_folder(path, model.scorer.folder_kind, force=force) as folder:
        scorer = model.scorer.save(folder)
        if model.scorer.folder_kind == ONNX_FOLDER:
            models = [each.without_texts() for each in models]
        else:
            for number, each in enumerate(models):
                _save_hashes(each, folder / _HASHES.format(number or ""))
        questions = [StoredQuestion.model_construct(**_stored_fields(each)).model_dump(mode="json") for each in models]
        stored = {"format_version": FORMAT_VERSION} | ({"questions": questions} if len(models) > 1 else questions[0])
        stored |= {"scorer": scorer, "files": digests_of(folder)}
        (folder / MANIFEST).write_text(json.dumps(stored | {"checksum": checksum(stored)}, indent=1) + "\n")
        (folder / _CARD).write_text(card_text(*models), encoding="utf-8")


def load_model(folder: Path, loaders: Mapping[str, ScorerLoader[S]]) -> AnyModel:
    """`loaders` has a function for each kind of scorer that the caller can run."""
    try:
        return _read(folder, loaders)
    except UnevenError:
        raise
    except _DAMAGE as error:
        raise UnevenError(
            f"The model {folder} is damaged, or its {MANIFEST} was edited: {_fault(error)}. Copy it again."
        ) from error


def _read(folder: Path, loaders: Mapping[str, ScorerLoader[S]]) -> AnyModel:
    original = json.loads((folder / MANIFEST).read_bytes())
    if original["format_version"] > FORMAT_VERSION:
        raise UnevenError(f"{folder} was saved by a newer release of uneven. Upgrade to open it.")
    stored = migrated(original, folder)
    questions = stored.get("questions", [stored])
    for what, kind, known in (
        *(("task", each["task"], TASK_NAMES) for each in questions),
        ("scorer", stored["scorer"]["kind"], loaders),
        *(("output", each["output"]["kind"], OUTPUTS) for each in questions),
    ):
        if kind not in known:
            raise UnevenError(f"{folder} has the {what} {quoted(kind)}, which this release lacks. Upgrade to open it.")
    form: Any = RubricManifest if "questions" in stored else Manifest
    manifest = parsed(form, {key: stored[key] for key in stored.keys() - {"format_version", "checksum"}})
    if stored["checksum"] != checksum(stored):
        raise ValueError("it does not match its checksum")
    _check_files(folder, manifest.files)

    scorer, models = loaders[manifest.scorer["kind"]](folder, manifest.scorer), []
    for number, question in enumerate(manifest.questions if form is RubricManifest else [manifest]):
        parts = _stored_fields(question)
        if (hashes := _HASHES.format(number or "")) in manifest.files:
            parts |= _read_hashes(folder / hashes)
        models.append(with_original_texts(Model(scorer, **parts), folder))
    return Rubric.of(scorer, models) if len(models) > 1 else models[0]


def _stored_fields(source: Model[Any] | StoredQuestion) -> dict[str, Any]:
    return {name: getattr(source, name) for name in StoredQuestion.model_fields}


def _save_hashes(model: Model[Any], file: Path) -> None:
    parts = {owner: vars(getattr(model, owner)) for owner in _IN_HASHES}
    save_file({f"{owner}.{name}": array for owner, arrays in parts.items() for name, array in arrays.items()}, file)


def _read_hashes(file: Path) -> dict[str, Any]:
    arrays = migrated_arrays(load_file(file))
    parts: dict[str, dict[str, Any]] = {owner: {} for owner in _IN_HASHES}
    for key, array in arrays.items():
        owner, name = key.split(".")
        parts[owner][name] = array
    return {owner: kind(**parts[owner]) for owner, kind in _IN_HASHES.items()}


def with_original_texts(model: Model[S], folder: Path) -> Model[S]:
    """An export holds no hash of a text. The model that it was made from does, and may lie beside it."""
    if model.knows_its_texts or len(model.seen):
        return model
    for file in (
        file for place in (folder.resolve().parent, Path()) for file in place.glob("*/" + _HASHES.format("*"))
    ):
        with suppress(*_DAMAGE):
            if (seen := _read_hashes(file)["seen"]).digest() == model.withheld_texts:
                return replace(model, seen=seen, withheld_texts=None)
    return model


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return f"at {quoted(place)}, {first['msg']}" if place else first["msg"].removeprefix("Value error, ")
    return str(error) if type(error) is ValueError else repr(error)


def _check_files(folder: Path, digests: dict[str, str]) -> None:
    for name, expected in digests.items():
        file = folder / name
        if not file.is_file():
            raise UnevenError(f"{file} is missing. Copy the whole model folder again.")
        if digest(file) != expected:
            raise UnevenError(f"{file} is cut short, changed or from another model. Copy it again.")
