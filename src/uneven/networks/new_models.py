"""The model that training starts from, and hub classifiers taken as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uneven.data.annotations import Annotations
from uneven.data.classes import class_name, nli_names, positions_in
from uneven.networks import hypotheses, packed, pretrained, prompts, templates
from uneven.networks.bilstm import BiLstmEncoder
from uneven.networks.heads import LinearHead, NameHead
from uneven.networks.network import Network
from uneven.networks.pretrained import Readout
from uneven.networks.transformer import EncoderConfig, TransformerEncoder
from uneven.networks.word_vectors import read_vectors, split_words
from uneven.predictor.model import Model, new_model_for
from uneven.predictor.outputs import BoxShares, Distribution
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing, quoted
from uneven.tasks import TASKS
from uneven.tasks.base import HeadKind

BILSTM = "bilstm"

_HUB_CLASSIFIER_MAX_LENGTH = 512


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What the settings and the method ask of a new model. A `stock` one is shaped like transformers' classifiers."""

    max_length: int
    most_tokens: int
    precision: str
    prompt: str | None
    class_words: str | None
    prompts_by_default: bool
    frozen: bool
    device: torch.device
    stock: bool = False


def bilstm_model(data: Annotations, vectors: str | None) -> Model[Network]:
    if vectors is None:
        raise UnevenError("The encoder 'bilstm' needs word vectors. Give a file in GloVe's format with --vectors.")
    words = {word for item in data.to_items() for text in item.texts for word in split_words(text)}
    encoder = BiLstmEncoder(*read_vectors(Path(vectors), words))
    head = LinearHead.random(encoder.width, TASKS[data.task].head_size(data), bias=False)
    return new_model_for(data, Network(encoder, head), is_pretrained=False)


def transformer_model(name: str, data: Annotations, options: ModelOptions) -> Model[Network]:
    """Keeps the checkpoint's classification head if that has the data's classes, matched by name."""
    config = pretrained.read_config(name)
    rows = rows_in_own_head(config, data)
    entailment = hypotheses.entailment_row(config) if options.frozen and not rows else None
    if entailment is not None and (sentences := hypotheses.for_classes(data, options.prompt, options.class_words)):
        return _zero_shot_model(name, data, options, sentences, entailment)
    if not (rows or data.labelled.any() or len(data.machine_answers)):
        raise UnevenError(_why_not_zero_shot(name, data, is_nli=entailment is not None))
    encoder = TransformerEncoder(name, _encoder_config(name, config, data, options, keeps_head=bool(rows)))
    encoder.to(options.device)
    head: nn.Module
    if rows:
        log.info("Keeping the classification head of %s.", name)
        encoder.reorder_classes(data.classes, rows)
        head = LinearHead.of_checkpoint(encoder)
    else:
        head = _new_head(name, data, encoder, options)
    return new_model_for(data, Network(encoder, head).to(options.device))


def _new_head(name: str, data: Annotations, encoder: TransformerEncoder, options: ModelOptions) -> nn.Module:
    """It starts from the classes' names, where the encoder can read them."""
    task, words = TASKS[data.task], prompts.words_for(data.classes, options.class_words)
    if head := _FROM_NAMES[task.head](words, data, encoder):
        return head
    if own := pretrained.head_classes(pretrained.read_config(name)):
        log.warning("The head of %s predicts %s, not this data's classes. Starting a new one.", name, listing(own))
    return LinearHead.random(encoder.width, task.head_size(data), std=0.0 if options.frozen else 0.02)


def _from_class_words(words: list[str], data: Annotations, encoder: TransformerEncoder) -> nn.Module | None:
    if encoder.readout != "mask":
        return None
    log.info("Starting from the prompt %s with the words %s.", quoted(encoder.config.prompt), listing(words))
    return LinearHead.from_class_words(words, data[data.labelled] if data.labelled.any() else data, encoder)


def _from_yes_and_no(words: list[str], data: Annotations, encoder: TransformerEncoder) -> nn.Module | None:
    if encoder.readout != "mask":
        return None
    log.info("Starting from the prompt %s for each option.", quoted(encoder.config.prompt))
    return LinearHead.from_two_words(prompts.FOR_AND_AGAINST, encoder)


_FROM_NAMES: dict[HeadKind, Callable[[list[str], Annotations, TransformerEncoder], nn.Module | None]] = {
    "classes": _from_class_words,
    "boxes": LinearHead.from_box_names,
    "options": _from_yes_and_no,
    "names": lambda words, data, encoder: NameHead.from_names(words, data.class_totals(), encoder),
}


def rows_in_own_head(config: Any, data: Annotations) -> list[int]:
    """The row of each class in the checkpoint's own head; none unless that has just the data's classes."""
    if not TASKS[data.task].has("frozen head"):
        return []
    own = pretrained.head_classes(config)
    rows = [row for row in positions_in(own, data.classes) if row is not None]
    return rows if len(own) == len(set(rows)) == len(data.classes) else []


def hub_classifier(name: str, device: torch.device) -> Model[Network]:
    config = pretrained.read_config(name)
    own = pretrained.head_classes(config)
    if not own:
        raise UnevenError(
            f"{name} is neither a model saved by uneven nor a classifier. Train one from it with --encoder {name}."
        )
    encoder = TransformerEncoder(name, EncoderConfig(readout="classifier", max_length=_HUB_CLASSIFIER_MAX_LENGTH))
    network = Network(encoder, LinearHead.of_checkpoint(encoder)).eval().to(device)
    standard = nli_names(own)
    classes = tuple(standard.get(label, class_name(label)) for label in own)
    origin: dict[str, Any] = {"training": {"encoder": name}}
    origin["withheld_texts"] = getattr(config, "uneven_withheld_texts", None)  # if it is an export
    if config.problem_type == "multi_label_classification":
        return Model(network, BoxShares(), "tick", classes, **origin)
    return Model(network, Distribution(), "classify", classes, **origin)


def _zero_shot_model(
    name: str, data: Annotations, options: ModelOptions, sentences: tuple[str, ...], entailment: int
) -> Model[Network]:
    log.info("Starting from whether each text entails %s.", listing(sentences, most=4))
    config = EncoderConfig(
        readout="classifier",
        max_length=options.max_length,
        most_tokens=options.most_tokens,
        precision=options.precision,
        hypotheses=sentences,
    )
    encoder = TransformerEncoder(name, config)
    head = LinearHead.from_entailment(entailment, hypotheses.TEMPERATURE, encoder)
    return new_model_for(data, Network(encoder, head).to(options.device))


def _why_not_zero_shot(name: str, data: Annotations, *, is_nli: bool) -> str:
    if not is_nli:
        return f"The data has no votes, and {name} cannot start from the classes' names. Leave --encoder out."
    if data.texts_per_item > 1 or data.has_mentions or len(data.classes) > hypotheses.MOST_CLASSES:
        return (
            f"The data has no votes. Starting from names takes single texts and at most {hypotheses.MOST_CLASSES} "
            "classes, so collect some votes first: uneven plan says which."
        )
    return (
        f"The data has no votes, and the names {listing(data.classes)} do not say what the classes mean, or --prompt "
        "does not begin with {text} and go on to {mask}. Describe them with --class-words CLASS=WORDS,CLASS=WORDS,"
        " or in a --guideline."
    )


def _encoder_config(
    name: str, config: Any, data: Annotations, options: ModelOptions, *, keeps_head: bool
) -> EncoderConfig:
    prompt = _prompt(config, data, options)
    readout: Readout | None = None
    if keeps_head:
        readout = "classifier"
    elif prompt:
        readout = "mask"
    elif options.stock and packed.can_run(config):
        readout = "first"

    is_embedder = pretrained.embeds_sentences(config) and not options.stock
    pooled_layers: tuple[int, ...] = ()
    if options.frozen and not keeps_head:
        depth = config.num_hidden_layers
        # The mean of an embedding model's last layer is its vector already.
        pooled_layers = tuple(range(depth // 2, depth - 1 if is_embedder else depth))

    is_plain = TASKS[data.task].has_plain_items(data, most_texts=2)
    return EncoderConfig(
        readout=readout,
        max_length=options.max_length,
        most_tokens=options.most_tokens,
        prompt=prompt,
        templated=prompt is not None and is_plain and templates.can_hold(prompt, data.texts_per_item),
        prefix=pretrained.text_prefix(name) if is_embedder else "",
        precision=options.precision,
        bi_encoder=is_embedder and TASKS[data.task].compares_texts(data),
        texts=max(2, data.texts_per_item),
        pooled_layers=pooled_layers,
    )


def _prompt(config: Any, data: Annotations, options: ModelOptions) -> str | None:
    task = TASKS[data.task]
    default = task.default_prompt(data) if pretrained.fills_masks(config) else None
    reads_names = task.head == "names"
    if options.prompt == prompts.NO_PROMPT:
        prompt = None
    elif options.prompt is None and (options.prompts_by_default or options.class_words or reads_names):
        prompt = default
    else:
        prompt = options.prompt
    if (prompt and not default) or (options.class_words and not (prompt or task.head in ("names", "boxes"))):
        raise UnevenError("--prompt and --class-words need an encoder that fills masks, such as roberta-base.")
    if options.class_words:
        task.require("class words")
    return prompt
