"""Finding a model that uneven saved, in a folder or on the Hugging Face hub."""

import json
import re
from pathlib import Path

import huggingface_hub

from uneven.support.errors import UnevenError, quoted
from uneven.support.markers import GRAPH
from uneven.support.markers import MODEL as MANIFEST

_WEIGHTS_FILE = "model.safetensors"
_ANY_WEIGHTS = (_WEIGHTS_FILE, f"{_WEIGHTS_FILE}.index.json", "pytorch_model.bin")
_ANY_TOKENIZER = ("tokenizer_config.json", "tokenizer.json", "vocab.txt", "vocab.json")
_MODEL_FILES = [MANIFEST, "*.safetensors", "encoder/*", "members/*", GRAPH, "*tokenizer.json"]
_SECONDS_TO_ASK = 3


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name))


def cached_checkpoint(name: str) -> Path | None:
    """The folder of a whole transformers model in the cache. Asking the hub would mean long retries when offline."""
    if Path(name).exists() or not is_hub_name(name):
        return None
    config = _cached(name, "config.json")
    is_whole = all(any(_cached(name, file) for file in files) for files in (_ANY_WEIGHTS, _ANY_TOKENIZER))
    return config.parent if config and is_whole else None


def optional_file(name: str, file: str) -> Path | None:
    """A file that a model may or may not have. The hub is asked at most once, and briefly."""
    if Path(name).exists():
        return Path(name, file) if Path(name, file).is_file() else None
    if cached := _cached(name, file):
        return cached
    try:
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, file), timeout=_SECONDS_TO_ASK)
        return Path(huggingface_hub.hf_hub_download(name, file))
    except Exception:  # the HTTP client's errors have no common class
        return None


def find_model(name: str) -> Path | None:
    """The folder of the model that uneven saved under this path or hub name, if it did."""
    if Path(name).exists() or not is_hub_name(name):
        return Path(name) if (Path(name) / MANIFEST).is_file() else None
    manifest = _cached(name, MANIFEST)
    if manifest and _has_all_its_files(manifest):
        return manifest.parent
    if not manifest and cached_checkpoint(name):
        return None
    try:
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


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _cached(name: str, file: str) -> Path | None:
    try:
        found = huggingface_hub.try_to_load_from_cache(name, file)
    except ValueError:  # no valid name
        return None
    return Path(found) if isinstance(found, str) else None


def _has_all_its_files(manifest: Path) -> bool:
    try:
        return all((manifest.parent / file).is_file() for file in json.loads(manifest.read_bytes())["files"])
    except (ValueError, LookupError, TypeError):
        return False
