"""The model folder: `uneven.json`, the encoder, the head, a card, and hashes of the training texts."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from safetensors import SafetensorError
from safetensors import numpy as safe_numpy
from safetensors.torch import load_file, save_file
from torch import nn

from uneven.atomic import new_folder
from uneven.data.types import Level
from uneven.errors import UnevenError
from uneven.markers import MODEL as MANIFEST
from uneven.models import checkpoints
from uneven.models.bilstm import BiLstmEncoder
from uneven.models.card import card_text
from uneven.models.encoder import Encoder
from uneven.models.heads import LinearHead, NameHead
from uneven.models.model import Model
from uneven.models.network import Network
from uneven.models.transformer import Reading, TransformerEncoder
from uneven.scoring.calibration import Calibration

FORMAT_VERSION = 1

_ENCODER, _HEAD, _HASHES, _CARD = "encoder", "head.safetensors", "text-hashes.safetensors", "README.md"


def find_model(name: str) -> Path | None:
    """The folder of the model that uneven saved under this path or hub name, if it did."""
    if Path(name).exists() or not checkpoints.is_hub_name(name):
        return Path(name) if (Path(name) / MANIFEST).is_file() else None
    try:
        # The cache remembers that a model has no such file, which spares a request, and its retries when offline.
        if not isinstance(huggingface_hub.try_to_load_from_cache(name, MANIFEST), str | None):
            return None
        huggingface_hub.hf_hub_download(name, MANIFEST)
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
        return None  # it may be a transformers model; if not, opening it as one names the trouble
    with checkpoints.opening(name):
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=[MANIFEST, _HEAD, _HASHES, f"{_ENCODER}/*"]))


def save_model(model: Model, path: Path) -> None:
    with new_folder(path, marker=MANIFEST, kind="a model") as folder:
        encoder = model.network.encoder.save(folder / _ENCODER)
        save_file(model.network.head.state_dict(), folder / _HEAD)
        safe_numpy.save_file({"hashes": model.text_hashes, "encoder": model.encoder_hashes}, folder / _HASHES)
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        manifest = {
            "format_version": FORMAT_VERSION,
            "task": model.task,
            "shape": model.shape,
            "encoder": encoder,
            "link": model.link,
            "calibration": asdict(model.calibration),
            "concentration": model.concentration,
            "threshold": model.threshold,
            "card": model.card,
            "files": {file.relative_to(folder).as_posix(): _digest(file) for file in files},
            "ordinal": model.ordinal,
            "levels": model.levels,
            "classes": model.classes,
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
        (folder / _CARD).write_text(card_text(model), encoding="utf-8")


def load_model(folder: Path) -> Model:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise UnevenError(f"{folder} was saved by a newer release of uneven. Upgrade to open it.")
        _check_files(folder, manifest["files"])
        with torch.random.fork_rng(devices=[]):
            encoder = _load_encoder(folder / _ENCODER, manifest["encoder"])
        calibration, hashes = manifest["calibration"], safe_numpy.load_file(folder / _HASHES)
        return Model(
            Network(encoder, _load_head(folder / _HEAD)).eval(),
            manifest["task"],
            tuple(manifest["classes"]),
            shape=manifest["shape"],
            link=manifest["link"],
            ordinal=manifest["ordinal"],
            levels=tuple(Level(*level) for level in manifest["levels"]),
            calibration=Calibration(**{**calibration, "bias": tuple(calibration["bias"])}),
            concentration=manifest["concentration"],
            threshold=manifest["threshold"],
            text_hashes=hashes["hashes"],
            encoder_hashes=hashes["encoder"],
            card=manifest["card"],
        )
    except UnevenError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise UnevenError(f"The model {folder} is damaged, or its {MANIFEST} is: {error!r}. Copy it again.") from error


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


def _load_encoder(folder: Path, description: dict[str, Any]) -> Encoder:
    if description["kind"] == "bilstm":
        return BiLstmEncoder.load(folder)
    return TransformerEncoder(str(folder), Reading(**{key: description[key] for key in description if key != "kind"}))


def _load_head(file: Path) -> nn.Module:
    weights = load_file(file)
    head: nn.Module
    if "names" in weights:
        head = NameHead(weights["names"], weights["lengths"])
    else:
        head = LinearHead(weights["weight"], weights.get("bias"))
    head.load_state_dict(weights)
    return head
