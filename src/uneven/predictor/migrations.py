"""The `uneven.json` of an earlier format, as today's. The folder itself is never changed."""

from typing import Any

_ENCODER_KEYS_OF_FORMAT_1 = {"apart": "bi_encoder", "layers": "pooled_layers"}


def in_current_format(manifest: dict[str, Any]) -> dict[str, Any]:
    return _from_format_1(manifest) if manifest["format_version"] == 1 else manifest


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Its scorer was always a torch network, and its task decided the output."""
    encoder = {_ENCODER_KEYS_OF_FORMAT_1.get(key, key): value for key, value in manifest["encoder"].items()}
    if manifest["task"] == "tag":
        output = {"kind": "label-set", "link": manifest["link"], "threshold": manifest["threshold"]}
    else:
        output = {"kind": "distribution"} | {key: manifest[key] for key in ("calibration", "concentration")}
    return manifest | {"scorer": {"kind": "network", "encoder": encoder}, "output": output}
