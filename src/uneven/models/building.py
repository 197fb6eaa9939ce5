"""The model that training starts from, and hub classifiers taken as they are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.classes import class_name, nli_names, positions_in
from uneven.errors import UnevenError, listing, quoted
from uneven.models import checkpoints, prompts
from uneven.models.bilstm import BiLstmEncoder
from uneven.models.heads import LinearHead, NameHead
from uneven.models.model import Model, shape_of
from uneven.models.network import Network
from uneven.models.transformer import Reading, TransformerEncoder
from uneven.models.word_vectors import read_vectors, split_words

BILSTM = "bilstm"


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What the settings and the method ask of a new model."""

    max_length: int
    precision: str
    prompt: str | None
    class_words: str | None
    prompts_by_default: bool
    frozen: bool
    device: torch.device


def bilstm_model(data: Annotations, vectors: str | None) -> Model:
    if vectors is None:
        raise UnevenError("The encoder 'bilstm' needs word vectors. Give a file in GloVe's format with --vectors.")
    texts = [*data.items["text"], *data.items["pair"].drop_nulls()]
    encoder = BiLstmEncoder(*read_vectors(Path(vectors), {word for text in texts for word in split_words(text)}))
    model = _model(Network(encoder, LinearHead.fresh(encoder.width, _outputs(data), bias=False)), data)
    model.link = "sigmoid" if data.task == "tag" else "softmax"
    return model


def transformer_model(name: str, data: Annotations, wishes: Wishes) -> Model:
    """Keeps the checkpoint's classification head if that has the data's classes, matched by name."""
    config = checkpoints.read_config(name)
    rows = own_rows(config, data)
    encoder = TransformerEncoder(name, _reading(config, data, wishes, keeps_head=bool(rows))).to(wishes.device)
    head: nn.Module
    if rows:
        log.info("Keeping the classification head of %s.", name)
        encoder.reorder_classes(data.classes, rows)
        head = LinearHead.own(encoder)
    elif data.task == "tag":
        head = NameHead.reading(prompts.words_for(data.classes, wishes.class_words), data.class_totals(), encoder)
    elif encoder.readout == "mask":
        words = prompts.words_for(data.classes, wishes.class_words)
        log.info("Starting from the prompt %s with the words %s.", quoted(encoder.reading.prompt), listing(words))
        head = LinearHead.reading(words, data[data.labelled], encoder)
    else:
        if own := checkpoints.head_classes(config):
            log.warning("The head of %s predicts %s, not this data's classes. Starting a new one.", name, listing(own))
        head = LinearHead.fresh(encoder.width, _outputs(data), spread=0.0 if wishes.frozen else 0.02)
    return _model(Network(encoder, head).to(wishes.device), data)


def own_rows(config: Any, data: Annotations) -> list[int]:
    """The row of each class in the checkpoint's own head; none unless that has just the data's classes."""
    own = checkpoints.head_classes(config)
    rows = [row for row in positions_in(own, data.classes) if row is not None]
    return rows if data.task == "classify" and len(own) == len(set(rows)) == len(data.classes) else []


def hub_classifier(name: str, *, max_length: int) -> Model:
    own = checkpoints.head_classes(checkpoints.read_config(name))
    if not own:
        raise UnevenError(
            f"{name} is neither a model saved by uneven nor a classifier. Train one from it with --encoder {name}."
        )
    encoder = TransformerEncoder(name, Reading(readout="classifier", max_length=max_length))
    standard = nli_names(own)
    classes = tuple(standard.get(label, class_name(label)) for label in own)
    return Model(Network(encoder, LinearHead.own(encoder)).eval(), "classify", classes, card={"encoder": name})


def _reading(config: Any, data: Annotations, wishes: Wishes, *, keeps_head: bool) -> Reading:
    can_prompt = checkpoints.fills_masks(config) and data.task != "choose"
    prompt = wishes.prompt
    if prompt is None and can_prompt and (wishes.prompts_by_default or wishes.class_words or data.task == "tag"):
        prompt = prompts.default_prompt(data)
    prompt = None if prompt == prompts.NO_PROMPT else prompt
    if (prompt and not can_prompt) or (wishes.class_words and not prompt and data.task != "tag"):
        raise UnevenError(
            "--prompt and --class-words need an encoder that fills masks, such as roberta-base, "
            "and are not for the task 'choose'."
        )
    depth, is_embedder = config.num_hidden_layers, checkpoints.embeds_sentences(config)
    return Reading(
        readout="classifier" if keeps_head else "mask" if prompt else None,
        max_length=wishes.max_length,
        prompt=prompt,
        precision=wishes.precision,
        apart=is_embedder and data.task != "tag" and (data.has_pairs or data.task == "choose"),
        layers=tuple(range(depth // 2, depth - is_embedder)) if wishes.frozen and not keeps_head else (),
    )


def _outputs(data: Annotations) -> int:
    return 1 if data.task == "choose" else len(data.classes)


def _model(network: Network, data: Annotations) -> Model:
    return Model(network, data.task, data.classes, shape_of(data), ordinal=data.ordinal, levels=data.levels)
