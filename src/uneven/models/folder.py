"""The model folder: `uneven.json`, the encoder, the head, and hashes of the training texts."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors import numpy as safe_numpy
from safetensors.torch import load_file, save_file
from torch import nn

from uneven.atomic import new_folder
from uneven.data.types import Level
from uneven.errors import UnevenError
from uneven.models.bilstm import BiLstmEncoder
from uneven.models.encoder import Encoder
from uneven.models.heads import LinearHead, NameHead
from uneven.models.model import Model
from uneven.models.network import Network
from uneven.models.transformer import TransformerEncoder
from uneven.scoring.calibration import Calibration

FORMAT_VERSION = 1
MANIFEST = "uneven.json"

_ENCODER, _HEAD, _HASHES = "encoder", "head.safetensors", "text-hashes.safetensors"


def is_model_folder(path: str | Path) -> bool:
    return (Path(path) / MANIFEST).is_file()


def save_model(model: Model, path: Path) -> None:
    with new_folder(path, marker=MANIFEST, kind="a model") as folder:
        try:
            encoder = model.network.encoder.save(folder / _ENCODER)
            save_file(model.network.head.state_dict(), folder / _HEAD)
            safe_numpy.save_file({"hashes": model.text_hashes}, folder / _HASHES)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        manifest = {
            "format_version": FORMAT_VERSION,
            "task": model.task,
            "shape": model.shape,
            "encoder": encoder,
            "link": model.link,
            "calibration": asdict(model.calibration),
            "threshold": model.threshold,
            "card": model.card,
            "files": {file.relative_to(folder).as_posix(): file.stat().st_size for file in files},
            "ordinal": model.ordinal,
            "levels": model.levels,
            "classes": model.classes,
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


def load_model(folder: Path) -> Model:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise UnevenError(f"{folder} was saved by a newer release of uneven. Upgrade to open it.")
        _check_files(folder, manifest["files"])
        with torch.random.fork_rng(devices=[]):
            encoder = _load_encoder(folder / _ENCODER, manifest["encoder"])
        calibration = manifest["calibration"]
        return Model(
            Network(encoder, _load_head(folder / _HEAD, encoder)).eval(),
            manifest["task"],
            tuple(manifest["classes"]),
            shape=manifest["shape"],
            link=manifest["link"],
            ordinal=manifest["ordinal"],
            levels=tuple(Level(*level) for level in manifest["levels"]),
            calibration=Calibration(**{**calibration, "bias": tuple(calibration["bias"])}),
            threshold=manifest["threshold"],
            text_hashes=safe_numpy.load_file(folder / _HASHES)["hashes"],
            card=manifest["card"],
        )
    except UnevenError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise UnevenError(f"The model {folder} is damaged, or its {MANIFEST} is: {error!r}. Copy it again.") from error


def _check_files(folder: Path, sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        file = folder / name
        if not file.is_file():
            raise UnevenError(f"{file} is missing. Copy the whole model folder again.")
        # Only weights have a fixed size: version control may change a text file's line endings.
        if file.suffix == ".safetensors" and file.stat().st_size != size:
            raise UnevenError(f"{file} has {file.stat().st_size:,} bytes, not {size:,}. Copy it again.")


def _load_encoder(folder: Path, description: dict[str, Any]) -> Encoder:
    if description["kind"] == "bilstm":
        return BiLstmEncoder.load(folder)
    options = {name: description[name] for name in ("max_length", "prompt", "precision")}
    return TransformerEncoder(str(folder), description["readout"], **options)


def _load_head(file: Path, encoder: Encoder) -> nn.Module:
    weights = load_file(file)
    head: nn.Module
    if "names" in weights:
        head = NameHead(weights["names"], weights["lengths"])
    elif isinstance(encoder, TransformerEncoder) and encoder.readout == "classifier":
        head = LinearHead(encoder.last_layer.weight, encoder.last_layer.bias)
    else:
        head = LinearHead(weights["weight"], weights.get("bias"))
    head.load_state_dict(weights)
    return head
