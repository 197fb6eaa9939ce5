"""Finding a model that uneven saved, in a folder or on the Hugging Face hub."""

import re
from pathlib import Path

import huggingface_hub

from uneven.errors import UnevenError, quoted
from uneven.markers import MODEL as MANIFEST

_WEIGHTS_FILE = "model.safetensors"
_MODEL_FILES = [MANIFEST, "*.safetensors", "encoder/*"]


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name))


def find_model(name: str) -> Path | None:
    """The folder of the model that uneven saved under this path or hub name, if it did."""
    if Path(name).exists() or not is_hub_name(name):
        return Path(name) if (Path(name) / MANIFEST).is_file() else None
    try:
        # The cache remembers that a model has no such file, which spares a request, and its retries when offline.
        if not isinstance(huggingface_hub.try_to_load_from_cache(name, MANIFEST), str | None):
            return None
        huggingface_hub.hf_hub_download(name, MANIFEST)
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
        return None  # it may be a transformers model; if not, opening it as one names the trouble
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=_MODEL_FILES))
    except (OSError, ValueError, RuntimeError) as error:
        raise not_on_hub(name, error) from error


def bytes_to_download(name: str) -> int:
    """The size of a hub model's weights; 0 if they are here already, or if the hub does not say."""
    if Path(name).exists() or not is_hub_name(name):
        return 0
    try:
        if huggingface_hub.try_to_load_from_cache(name, _WEIGHTS_FILE) is not None:
            return 0
        return huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, _WEIGHTS_FILE)).size or 0
    except Exception:  # the HTTP client's errors have no common class, and opening the model will name the trouble
        return 0


def not_on_hub(name: str, error: Exception) -> UnevenError:
    return UnevenError(
        f"Cannot get the model {quoted(name)}: it is no folder here, and the Hugging Face hub did not "
        f"give it. Check the name and the network, or give a folder. ({first_line(error)})"
    )


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
