"""Opening a transformers checkpoint by hub name or folder, quietly and with plain errors."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError

from uneven.predictor import hub
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing

# Where an item's vector is read: before the last layer of the checkpoint's own classifier or
# masked-language-model head, at the first or last token, or as the mean over tokens.
Readout = Literal["classifier", "mask", "first", "last", "mean"]

_MODEL_CLASSES = {"classifier": "AutoModelForSequenceClassification", "mask": "AutoModelForMaskedLM"}
# As sentence-transformers names them, now and in its older files.
_POOLINGS: dict[str, Readout] = {"cls": "first", "cls_token": "first", "lasttoken": "last"}
_POOLINGS |= {"mean": "mean", "mean_tokens": "mean"}
# A hub name, or a folder that is named after one, also in the hub's cache.
_E5_NAME = re.compile(r"(^|[/_-])e5-(small|base|large)[\w.-]*(/snapshots/\w+)?/?$", re.IGNORECASE)


def read_config(name: str) -> Any:
    if not Path(name).is_dir() and not hub.is_hub_name(name):
        raise UnevenError(f"There is no folder {name}. Give a model's folder, or its name on the Hugging Face hub.")
    with _opening(name):
        config = transformers.AutoConfig.from_pretrained(**_source(name), trust_remote_code=False)
    # Some sentence embedding models still name the architecture that they were made from, without its weights.
    if fills_masks(config) and (name.startswith("sentence-transformers/") or Path(name, "1_Pooling").is_dir()):
        config.architectures = ["AutoModel"]
    return config


def head_classes(config: Any) -> list[str]:
    """The classes of the checkpoint's own classification head, if it has one."""
    if not _was_saved_as(config, "ForSequenceClassification") or config.num_labels < 2:
        return []
    return [str(config.id2label[position]) for position in range(config.num_labels)]


def fills_masks(config: Any) -> bool:
    return _was_saved_as(config, "ForMaskedLM")


def plain_readout(name: str, config: Any, tokenizer: Any) -> Readout:
    """A sentence embedding model may state its pooling. One with a head was trained on the first token."""
    if embeds_sentences(config) and (stated := _stated_pooling(name)):
        return stated
    has_head = _was_saved_as(config, "ForMaskedLM") or _was_saved_as(config, "Classification")
    return "first" if has_head and tokenizer.cls_token and not config.is_encoder_decoder else "mean"


def text_prefix(name: str) -> str:
    """What a sentence embedding model expects before each text. The E5 models say so only in their cards."""
    described = _optional_json(name, "config_sentence_transformers.json")
    stated = (described.get("prompts") or {}).get(described.get("default_prompt_name"))
    spellings = (name, str(Path(name).resolve()))
    is_e5 = any(_E5_NAME.search(each.replace("\\", "/")) for each in spellings)
    return str(stated or ("query: " if is_e5 else ""))


def padding_id(config: Any, tokenizer: Any) -> int:
    """A decoder's classifier reads the last token that is not padding, so this must be one that no text has."""
    in_every_text = tokenizer("a")["input_ids"]
    unused = (each for each in tokenizer.all_special_ids if each not in in_every_text)
    candidates = (getattr(config, "pad_token_id", None), tokenizer.pad_token_id, *unused, 0)
    return next(int(each) for each in candidates if each is not None and each >= 0)


def embeds_sentences(config: Any) -> bool:
    return _was_saved_as(config, "Model") and not _was_saved_as(config, "HeadModel") and not config.is_encoder_decoder


def read_tokenizer(name: str) -> Any:
    with _opening(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(**_source(name), trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UnevenError(f"The encoder {name} has no tokenizer files. Save its tokenizer beside its weights.")
    return tokenizer


def read_network(name: str, readout: Readout) -> Any:
    model_class = getattr(transformers, _MODEL_CLASSES.get(readout, "AutoModel"))
    with _opening(name):
        network, report = model_class.from_pretrained(
            **_source(name),
            dtype=torch.float32,
            output_loading_info=True,
            use_kernels=False,  # they are code from the hub
            disable_mmap=sys.platform == "win32",  # there a folder with an open file cannot be replaced
            trust_remote_code=False,
        )
    # The pooler serves only a classifier, and many checkpoints come without one.
    missing = [key for key in report["missing_keys"] if readout == "classifier" or "pooler" not in key]
    if missing:
        raise UnevenError(f"The checkpoint {name} lacks the weights {listing(sorted(missing), most=3)}.")
    return network


def fingerprint(name: str) -> str:
    """Of a checkpoint that was read. A hub model's folder is named after its commit."""
    folder = Path(hub.cached_checkpoint(name) or name).resolve()
    files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.glob("*.*"))
    return f"{folder} {files} {transformers.__version__}"


def longest_input(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length
    reserved = config.pad_token_id + 1 if re.search("roberta|camembert|mpnet", config.model_type) else 0
    return int(min(positions - reserved, tokenizer.model_max_length))


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the library's load reports and bars; what matters in them is checked here."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _source(name: str) -> dict[str, Any]:
    """Every file comes from the commit that the first one came from."""
    if folder := hub.cached_checkpoint(name):
        return {"pretrained_model_name_or_path": str(folder)}
    revision = hub.cached_commit(name) or hub.revision_to_open(name) or "main"
    return {"pretrained_model_name_or_path": name, "revision": revision}


def _stated_pooling(name: str) -> Readout | None:
    described = _optional_json(name, "1_Pooling/config.json")
    flagged = [key.removeprefix("pooling_mode_") for key, on in described.items() if "pooling_mode_" in key and on]
    stated = described.get("pooling_mode") or flagged
    modes = [stated] if isinstance(stated, str) else stated
    if len(modes) == 1 and modes[0] in _POOLINGS:
        return _POOLINGS[modes[0]]
    if modes:
        log.warning("%s pools its tokens by %s. Taking their mean instead.", name, listing(modes))
    return None


def _optional_json(name: str, file: str) -> dict[str, Any]:
    path = hub.optional_file(name, file)
    with _opening(name):
        return dict(json.loads(path.read_bytes())) if path else {}


def _was_saved_as(config: Any, ending: str) -> bool:
    return any(name.endswith(ending) for name in config.architectures or ())


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except UnevenError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        if not Path(name).is_dir():
            raise hub.not_on_hub(name, error) from error
        reason = hub.first_line(error)
        raise UnevenError(f"The folder {name} does not hold a usable transformers model: {reason}") from error
