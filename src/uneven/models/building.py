"""The model that training starts from, and hub classifiers taken as they are."""

from pathlib import Path

from torch import nn

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.classes import class_name, nli_names, positions_in
from uneven.errors import UnevenError, listing
from uneven.models import checkpoints
from uneven.models.bilstm import BiLstmEncoder
from uneven.models.heads import LinearHead, NameHead
from uneven.models.model import Model, shape_of
from uneven.models.network import Network
from uneven.models.transformer import TransformerEncoder
from uneven.models.word_vectors import read_vectors, split_words

BILSTM = "bilstm"
MENTION_PROMPT = "{text} {mention} is a {mask}."
TEXT_PROMPT = "{text} This is about {mask}."


def bilstm_model(data: Annotations, vectors: str | None) -> Model:
    if vectors is None:
        raise UnevenError("The encoder 'bilstm' needs word vectors. Give a file in GloVe's format with --vectors.")
    texts = [*data.items["text"], *data.items["pair"].drop_nulls()]
    encoder = BiLstmEncoder(*read_vectors(Path(vectors), {word for text in texts for word in split_words(text)}))
    model = _model(Network(encoder, LinearHead.fresh(encoder.width, _outputs(data), bias=False)), data)
    model.link = "sigmoid" if data.task == "tag" else "softmax"
    return model


def transformer_model(name: str, data: Annotations, *, max_length: int, prompt: str | None, precision: str) -> Model:
    """Keeps the checkpoint's classification head if that has the data's classes, matched by name."""
    config = checkpoints.read_config(name)
    own = checkpoints.head_classes(config)
    rows = [row for row in positions_in(own, data.classes) if row is not None]
    keeps_head = data.task == "classify" and len(own) == len(set(rows)) == len(data.classes)
    reads_mask = data.task == "tag" and checkpoints.fills_masks(config)
    if prompt is not None and not reads_mask:
        raise UnevenError("A prompt needs the task 'tag' and an encoder that fills masks, such as roberta-base.")
    if reads_mask and prompt is None:
        prompt = MENTION_PROMPT if shape_of(data) == "mentions" else TEXT_PROMPT

    readout: checkpoints.Readout | None = "classifier" if keeps_head else "mask" if reads_mask else None
    encoder = TransformerEncoder(name, readout, max_length=max_length, prompt=prompt, precision=precision)
    head: nn.Module
    if keeps_head:
        log.info("Keeping the classification head of %s.", name)
        encoder.reorder_classes(data.classes, rows)
        head = LinearHead(encoder.last_layer.weight, encoder.last_layer.bias)
    elif data.task == "tag":
        head = NameHead.reading(data.classes, encoder)
    else:
        if own:
            log.warning("The head of %s predicts %s, not this data's classes. Starting a new one.", name, listing(own))
        head = LinearHead.fresh(encoder.width, _outputs(data))
    return _model(Network(encoder, head), data)


def hub_classifier(name: str, *, max_length: int) -> Model:
    own = checkpoints.head_classes(checkpoints.read_config(name))
    if not own:
        raise UnevenError(
            f"{name} is neither a model saved by uneven nor a classifier. Train one from it with --encoder {name}."
        )
    encoder = TransformerEncoder(name, "classifier", max_length=max_length)
    standard = nli_names(own)
    classes = tuple(standard.get(label, class_name(label)) for label in own)
    head = LinearHead(encoder.last_layer.weight, encoder.last_layer.bias)
    return Model(Network(encoder, head).eval(), "classify", classes, card={"encoder": name})


def _outputs(data: Annotations) -> int:
    return 1 if data.task == "choose" else len(data.classes)


def _model(network: Network, data: Annotations) -> Model:
    return Model(network, data.task, data.classes, shape_of(data), ordinal=data.ordinal, levels=data.levels)
