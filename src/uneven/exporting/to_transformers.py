"""The export that transformers' own `pipeline("text-classification")` opens."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from uneven.data.types import Floats
from uneven.exporting import pooling_layer
from uneven.exporting.exportable import Exportable, refusal
from uneven.networks import pretrained
from uneven.networks.heads import LinearHead
from uneven.predictor.card import card_text
from uneven.tasks import TASKS

_FORM = "transformers"
# The stock head has a tanh before its last layer. On numbers this small, tanh changes nothing that fp32 can hold.
_BELOW_TANH = 2.0**-14


def write_folder(source: Exportable, folder: Path) -> None:
    _check_expressible(source)
    network = _classifier(source)
    tokenizer = deepcopy(source.encoder.tokeniser.tokenizer)
    tokenizer.model_max_length = source.encoder.config.max_length
    tokenizer.init_kwargs["split_special_tokens"] = tokenizer.split_special_tokens = True
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(source.encoder.pad_id)
    with pretrained.quietly():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    (folder / "README.md").write_text(card_text(source.model, for_transformers=True), encoding="utf-8")


def predicted_by_pipeline(source: Exportable, folder: Path) -> Floats:
    items = source.sample.to_items()
    inputs = [item.text if item.pair is None else {"text": item.text, "text_pair": item.pair} for item in items]
    options = {"use_kernels": False}
    with pretrained.quietly():
        pipeline = transformers.pipeline("text-classification", str(folder), device="cpu", model_kwargs=options)
        answers: Any = pipeline(inputs, top_k=None, truncation=True)  # type: ignore[arg-type]
    by_class = [{each["label"]: each["score"] for each in answer} for answer in answers]
    return np.array([[shares[name] for name in source.model.classes] for shares in by_class])


def _check_expressible(source: Exportable) -> None:
    """A stock classifier reads the last layer in one fixed place, and ends in a softmax or a sigmoid."""
    encoder, config = source.encoder, source.encoder.config
    has_room = len(source.model.classes) + pooling_layer.SPARE_DIMENSIONS <= encoder.hidden_size
    obstacles = {
        "it reads a prompt": config.prompt is not None or config.hypotheses or config.prefix,
        "it encodes the texts of a pair one by one": config.bi_encoder,
        "it reads several layers, or the last token": config.pooled_layers or encoder.readout == "last",
        "its head is not its architecture's": encoder.readout != "classifier" and not encoder.packs,
        "it pools over tokens for so many classes": encoder.readout == "mean" and not has_room,
        "its calibration is smoothing": source.output.calibration.smoothing,
    }
    for reason, applies in obstacles.items():
        if applies:
            raise refusal(_FORM, f"{reason}, which a stock classifier cannot express")


@torch.no_grad()
def _classifier(source: Exportable) -> Any:
    encoder, classes = source.encoder, source.model.classes
    config = deepcopy(encoder.network.config)
    config.uneven_withheld_texts = source.model.without_texts().withheld_texts
    config.id2label = dict(enumerate(classes))
    config.label2id = {name: position for position, name in enumerate(classes)}
    config.problem_type = TASKS[source.model.task].problem_type
    if encoder.readout == "mean":
        config.num_hidden_layers += 1
    with torch.random.fork_rng(devices=[]):
        network = transformers.AutoModelForSequenceClassification.from_config(config)
    weight, bias = _calibrated_head(source)
    if encoder.readout == "classifier":
        network.load_state_dict(encoder.network.state_dict())
        last = network.get_submodule(encoder.last_layer_name)
    else:
        network.base_model.load_state_dict(encoder.network.base_model.state_dict(), strict=False)
        if encoder.readout == "mean":
            weight, bias = pooling_layer.fill_in(network.base_model.encoder.layer[-1], weight, bias), 0 * bias
        is_bert = config.model_type == "bert"
        dense = network.base_model.pooler.dense if is_bert else network.classifier.dense
        last = network.classifier if is_bert else network.classifier.out_proj
        dense.weight.copy_(_BELOW_TANH * torch.eye(config.hidden_size))
        dense.bias.zero_()
        weight = weight / _BELOW_TANH
    last.weight.copy_(weight)
    if last.bias is not None:
        last.bias.copy_(bias)
    elif bias.any():
        raise refusal(_FORM, "its architecture's stock head has no bias to hold the calibration")
    return network


def _calibrated_head(source: Exportable) -> tuple[Tensor, Tensor]:
    head, calibration = source.model.scorer.head, source.output.calibration
    assert isinstance(head, LinearHead), "fixed classes have such a head"
    bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
    return head.weight / calibration.temperature, bias / calibration.temperature + torch.tensor(calibration.bias or 0.0)
