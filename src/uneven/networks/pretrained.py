"""Opening a transformers checkpoint by hub name or folder, quietly and with plain errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError

from uneven.errors import UnevenError, listing
from uneven.predictor.hub import first_line, is_hub_name, not_on_hub

# Where an item's vector is read: before the last layer of the checkpoint's own classifier or
# masked-language-model head, at the first token, or as the mean over tokens.
Readout = Literal["classifier", "mask", "first", "mean"]

_MODEL_CLASSES = {"classifier": "AutoModelForSequenceClassification", "mask": "AutoModelForMaskedLM"}


def read_config(name: str) -> Any:
    if not Path(name).is_dir() and not is_hub_name(name):
        raise UnevenError(f"There is no folder {name}. Give a model's folder, or its name on the Hugging Face hub.")
    with _opening(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def head_classes(config: Any) -> list[str]:
    """The classes of the checkpoint's own classification head, if it has one."""
    if not _was_saved_as(config, "ForSequenceClassification") or config.num_labels < 2:
        return []
    return [str(config.id2label[position]) for position in range(config.num_labels)]


def fills_masks(config: Any) -> bool:
    return _was_saved_as(config, "ForMaskedLM")


def plain_readout(config: Any, tokenizer: Any) -> Readout:
    """Sentence embedding models, saved without any head, were trained on the mean; others on the first token."""
    has_head = _was_saved_as(config, "ForMaskedLM") or _was_saved_as(config, "Classification")
    return "first" if has_head and tokenizer.cls_token and not config.is_encoder_decoder else "mean"


def embeds_sentences(config: Any) -> bool:
    return _was_saved_as(config, "Model") and not _was_saved_as(config, "HeadModel") and not config.is_encoder_decoder


def read_tokenizer(name: str) -> Any:
    with _opening(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UnevenError(f"The encoder {name} has no tokenizer files. Save its tokenizer beside its weights.")
    return tokenizer


def read_network(name: str, readout: Readout) -> Any:
    model_class = getattr(transformers, _MODEL_CLASSES.get(readout, "AutoModel"))
    with _opening(name):
        network, report = model_class.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    # The pooler serves only a classifier, and many checkpoints come without one.
    missing = [key for key in report["missing_keys"] if readout == "classifier" or "pooler" not in key]
    if missing:
        raise UnevenError(f"The checkpoint {name} lacks the weights {listing(sorted(missing), most=3)}.")
    return network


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


def _was_saved_as(config: Any, ending: str) -> bool:
    return any(name.endswith(ending) for name in config.architectures or ())


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        if not Path(name).is_dir():
            raise not_on_hub(name, error) from error
        reason = first_line(error)
        raise UnevenError(f"The folder {name} does not hold a usable transformers model: {reason}") from error
