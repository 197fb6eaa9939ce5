"""Finding a model and its files, in a folder or on the Hugging Face hub."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import huggingface_hub

from uneven.support.console import log
from uneven.support.errors import UnevenError, quoted
from uneven.support.markers import GRAPH
from uneven.support.markers import MODEL as MANIFEST

# The commits at which the default encoders were measured.
PINNED = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "cross-encoder/nli-deberta-v3-base": "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "facebook/bart-large-mnli": "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce",
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

_CONFIG = "config.json"
_WEIGHTS_FILE = "model.safetensors"
_ANY_WEIGHTS = (_WEIGHTS_FILE, "pytorch_model.bin")
_ANY_VOCABULARY = ("tokenizer.json", "vocab.txt", "merges.txt", "*.model")
_MODEL_FILES = [MANIFEST, "*.safetensors", "encoder/*", "members/*", GRAPH, "*tokenizer.json"]
_SECONDS_TO_ASK = 10


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name))


def revision_to_open(name: str) -> str | None:
    """A default encoder's pinned commit, unless the hub, which may be a mirror, cannot give it. None is the latest."""
    pinned = None if Path(name).exists() else PINNED.get(name)
    return pinned if pinned and (_cached(name, _CONFIG, pinned) or _offers(name, pinned)) else None


def cached_commit(name: str) -> str | None:
    """Of a hub model whose configuration was read."""
    config = None if Path(name).exists() else _cached(name, _CONFIG, revision_to_open(name))
    return config.parent.name if config else None


def cached_checkpoint(name: str) -> Path | None:
    """The folder of a whole transformers model in the cache. Asking the hub would mean long retries when offline."""
    config = None if Path(name).exists() else _cached(name, _CONFIG, revision_to_open(name))
    return config.parent if config and _is_whole(config.parent) else None


def optional_file(name: str, file: str) -> Path | None:
    """A file that a model may or may not have. Only the hub's own word shows that it has none."""
    if Path(name).exists():
        return Path(name, file) if Path(name, file).is_file() else None
    commit = cached_commit(name)  # the latest one's settings may not suit these weights
    if (cached := _cached(name, file, commit)) or _is_known_absent(name, file, commit):
        return cached
    try:
        if _has(name, file, commit):
            return Path(huggingface_hub.hf_hub_download(name, file, revision=commit))
        _ask_for(name, _CONFIG, commit)  # a mirror says the same when it lacks the whole commit
    except Exception as error:  # the HTTP client's errors have no common class
        raise UnevenError(
            f"Cannot tell how {quoted(name)} is to be used, because the Hugging Face hub did not say whether it has "
            f"a {file}. Run this once more with the network, or give the model's folder. ({first_line(error)})"
        ) from error
    _note_absent(name, file, commit)
    return None


def find_model(name: str) -> Path | None:
    """The folder of the model that uneven saved under this path or hub name, if it did."""
    if Path(name).exists() or not is_hub_name(name):
        return Path(name) if (Path(name) / MANIFEST).is_file() else None
    manifest = _cached(name, MANIFEST)
    if manifest and _has_all_its_files(manifest):
        return manifest.parent
    if not manifest and (name in PINNED or _cached(name, _CONFIG)):
        return None
    try:
        if not (manifest or _has(name, MANIFEST)):
            return None  # it may be a transformers model; if not, opening it as one names the trouble
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=_MODEL_FILES))
    except Exception as error:  # the HTTP client's errors have no common class
        raise not_on_hub(name, error) from error


def bytes_to_download(name: str) -> int:
    """The size of a hub model's weights; 0 if they are here already, or if the hub does not say."""
    if Path(name).exists() or not is_hub_name(name) or cached_checkpoint(name):
        return 0
    try:
        return _ask_for(name, _WEIGHTS_FILE, revision_to_open(name)).size or 0
    except Exception:  # opening the model will name the trouble
        return 0


def not_on_hub(name: str, error: Exception) -> UnevenError:
    return UnevenError(
        f"Cannot get the model {quoted(name)}: it is no folder here, and the Hugging Face hub did not "
        f"give it. Check the name and the network, or give a folder. ({first_line(error)})"
    )


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _ask_for(name: str, file: str, revision: str | None) -> "huggingface_hub.HfFileMetadata":
    url = huggingface_hub.hf_hub_url(name, file, revision=revision)
    return huggingface_hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_ASK)


def _has(name: str, file: str, revision: str | None = None) -> bool:
    """Raises unless the hub says yes or no."""
    try:
        _ask_for(name, file, revision)
    except huggingface_hub.errors.HfHubHTTPError as error:
        if error.response.status_code == 404:
            return False
        raise
    return True


@cache
def _offers(name: str, pinned: str) -> bool:
    try:
        if _has(name, _CONFIG, pinned):
            return True
    except Exception as error:
        if not _cached(name, _CONFIG):
            raise not_on_hub(name, error) from error
    log.warning("The hub did not give the tested revision of %s, %s. Going on with another.", name, pinned[:7])
    return False


def _cached(name: str, file: str, revision: str | None = None) -> Path | None:
    try:
        found = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
    except ValueError:  # no valid name
        return None
    return Path(found) if isinstance(found, str) else None


def _is_whole(folder: Path) -> bool:
    has_weights = any((folder / file).is_file() or _has_all_shards(folder, file) for file in _ANY_WEIGHTS)
    return has_weights and any(any(folder.glob(pattern)) for pattern in _ANY_VOCABULARY)


def _has_all_shards(folder: Path, weights: str) -> bool:
    try:
        shards = json.loads((folder / f"{weights}.index.json").read_bytes())["weight_map"].values()
        return all((folder / shard).is_file() for shard in shards)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _is_known_absent(name: str, file: str, commit: str | None) -> bool:
    if huggingface_hub.try_to_load_from_cache(name, file, revision=commit) is huggingface_hub._CACHED_NO_EXIST:
        return True
    with suppress(Exception):  # newer clients keep the list of a model's files when they download all of it
        return file not in [each.path for each in huggingface_hub.get_cached_repo_tree(name, revision=commit)]
    return False


def _note_absent(name: str, file: str, commit: str | None) -> None:
    """Where the client notes it, so that the next run needs no network. It makes no note of a mirror's answer."""
    if config := _cached(name, _CONFIG, commit):
        note = config.parents[2] / ".no_exist" / config.parent.name / file
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def _has_all_its_files(manifest: Path) -> bool:
    try:
        return all((manifest.parent / file).is_file() for file in json.loads(manifest.read_bytes())["files"])
    except (ValueError, LookupError, TypeError):
        return False
