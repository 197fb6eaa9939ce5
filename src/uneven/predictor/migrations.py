"""Model folders of earlier formats, as today's. No other module knows those formats, and no folder is changed."""

import re
from pathlib import Path
from typing import Any

from safetensors import safe_open

from uneven.predictor.card import class_line
from uneven.predictor.manifest import checksum
from uneven.predictor.provenance import Training

Stored = dict[str, Any]


def migrated(manifest: Stored, folder: Path) -> Stored:
    if manifest["format_version"] == 1:
        manifest = _from_format_1(manifest)
    if manifest["format_version"] == 2:
        _check_classes(manifest, folder)
        manifest = _from_format_2(manifest)
        manifest["checksum"] = checksum(manifest)
    return manifest


def migrated_arrays(arrays: Stored) -> Stored:
    """Format 1 hashed texts as they were written, and format 2 may mix those with today's hashes."""
    if "hashes" not in arrays:
        return arrays
    owners = {"seen": arrays["hashes"], "seen_by_encoder": arrays["encoder"]}
    return {f"{owner}.{name}": hashes for owner, hashes in owners.items() for name in ("hashes", "verbatim")}


def _from_format_1(old: Stored) -> Stored:
    """Its scorer was always a torch network, and its task decided the output."""
    keys = {"apart": "bi_encoder", "layers": "pooled_layers"}
    encoder = {keys.get(key, key): value for key, value in old["encoder"].items()}
    scorer = {"kind": "network", "encoder": encoder, "renamed_weights": {"lean": "log_prior"}}
    if old["task"] == "tag":
        output = {"kind": "label-set", "link": old["link"], "threshold": old["threshold"]}
    else:
        calibration = old["calibration"] | {"link": old["link"]}
        output = {"kind": "distribution", "calibration": calibration, "concentration": old["concentration"]}
    kept = {key: old[key] for key in ("task", "classes", "shape", "ordinal", "levels", "card", "files")}
    return kept | {"format_version": 2, "scorer": scorer, "output": output}


def _from_format_2(old: Stored) -> Stored:
    """Its card steered further training, and its shape was in English."""
    card, output = dict(old["card"]), dict(old["output"])
    training = {key: card.pop(key) for key in Training.__annotations__ if key in card}
    if machines := card.get("machines"):
        output["idle_machines"] = [name for name, gain in machines.items() if not gain["used"]]
    if habits := output.pop("habits", None):
        attributes = habits["attributes"].items()
        groups = {name: {"effects": each["habits"], "weights": each["weights"]} for name, each in attributes}
        output["effects"] = habits | {"attributes": groups}
    changed = {"shape": _shape(old["shape"]), "output": output, "training": training, "card": card}
    return old | changed | {"format_version": 3}


def _shape(name: str | None) -> Stored | None:
    if name is None:
        return None
    if several := re.fullmatch(r"sets of (\d+) texts", name):
        return {"texts": int(several[1])}
    return {"has_mention": True} if name == "mentions" else {"texts": {"texts": 1, "text pairs": 2}[name]}


def _check_classes(old: Stored, folder: Path) -> None:
    """These formats have no checksum, but the card, the README and the head each show what the classes were."""
    classes = old["classes"]
    if old["task"] == "choose":  # its classes are only the options' numbers
        are_whole = classes == [str(number + 1) for number in range(len(classes))]
    else:
        in_card = list(old["card"].get("class_shares") or classes)
        are_whole = classes == in_card and _fit_head(classes, folder) and _fit_readme(classes, folder)
    if not are_whole:
        raise ValueError("its classes are not those that the model was made with, in their order")


def _fit_head(classes: list[str], folder: Path) -> bool:
    if not (file := folder / "head.safetensors").is_file():
        return True
    with safe_open(file, "np") as head:
        name = "names" if "names" in head.keys() else "weight"  # noqa: SIM118
        return bool(head.get_slice(name).get_shape()[0] == len(classes))


def _fit_readme(classes: list[str], folder: Path) -> bool:
    """Users may rewrite it, so only the order of the classes that it still lists counts."""
    if not (file := folder / "README.md").is_file():
        return True
    listing = file.read_text(encoding="utf-8", errors="replace").partition("## Classes")[2]
    places = [place for name in classes if (place := listing.find(f"\n{class_line(name)}")) >= 0]
    return places == sorted(places)
