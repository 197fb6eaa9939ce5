"""The model folder: `uneven.json`, the scorer's files, a card, and hashes of the training texts."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from uneven.data.task_names import TASK_NAMES
from uneven.data.types import Level
from uneven.predictor.card import card_text
from uneven.predictor.migrations import in_current_format
from uneven.predictor.model import Model, S
from uneven.predictor.outputs import OUTPUTS
from uneven.predictor.seen import SeenItems
from uneven.support.atomic import new_folder
from uneven.support.errors import UnevenError, quoted
from uneven.support.markers import MODEL as MANIFEST

FORMAT_VERSION = 2

_HASHES, _CARD = "text-hashes.safetensors", "README.md"

# From a model's folder and what the scorer's `save` returned.
ScorerLoader = Callable[[Path, dict[str, Any]], S]


def save_model(model: Model[Any], path: Path) -> None:
    with new_folder(path, model.scorer.folder_kind) as folder:
        scorer = model.scorer.save(folder)
        save_file({"hashes": model.seen.hashes, "encoder": model.seen_by_encoder.hashes}, folder / _HASHES)
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        manifest = {
            "format_version": FORMAT_VERSION,
            "task": model.task,
            "shape": model.shape,
            "scorer": scorer,
            "output": model.output.stored(),
            "card": model.card,
            "files": {file.relative_to(folder).as_posix(): _digest(file) for file in files},
            "ordinal": model.ordinal,
            "levels": model.levels,
            "classes": model.classes,
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
        (folder / _CARD).write_text(card_text(model), encoding="utf-8")


def load_model(folder: Path, loaders: Mapping[str, ScorerLoader[S]]) -> Model[S]:
    """`loaders` has a function for each kind of scorer that the caller can run."""
    try:
        return _read(folder, loaders)
    except UnevenError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise UnevenError(f"The model {folder} is damaged, or its {MANIFEST} is: {error!r}. Copy it again.") from error


def _read(folder: Path, loaders: Mapping[str, ScorerLoader[S]]) -> Model[S]:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] > FORMAT_VERSION:
        raise UnevenError(f"{folder} was saved by a newer release of uneven. Upgrade to open it.")
    manifest = in_current_format(manifest)
    scorer, output = manifest["scorer"], dict(manifest["output"])
    output_kind = output.pop("kind")
    for what, kind, known in (
        ("task", manifest["task"], TASK_NAMES),
        ("scorer", scorer["kind"], loaders),
        ("output", output_kind, OUTPUTS),
    ):
        if kind not in known:
            raise UnevenError(f"{folder} has the {what} {quoted(kind)}, which this release lacks. Upgrade to open it.")
    _check_files(folder, manifest["files"])
    hashes = load_file(folder / _HASHES)
    return Model(
        loaders[scorer["kind"]](folder, scorer),
        OUTPUTS[output_kind].from_stored(output),
        manifest["task"],
        tuple(manifest["classes"]),
        shape=manifest["shape"],
        ordinal=manifest["ordinal"],
        levels=tuple(Level(*level) for level in manifest["levels"]),
        seen=SeenItems(hashes["hashes"]),
        seen_by_encoder=SeenItems(hashes["encoder"]),
        card=manifest["card"],
    )


def _digest(file: Path) -> str:
    if file.suffix != ".safetensors":  # version control may change a text file's line endings
        return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _check_files(folder: Path, digests: dict[str, str]) -> None:
    for name, digest in digests.items():
        file = folder / name
        if not file.is_file():
            raise UnevenError(f"{file} is missing. Copy the whole model folder again.")
        if _digest(file) != digest:
            raise UnevenError(f"{file} is cut short, changed or from another model. Copy it again.")
