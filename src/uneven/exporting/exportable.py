"""What both forms of export need of a model, and the items that they are checked on."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from uneven.data.annotations import Annotations
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.predictor.blend import members_of
from uneven.predictor.model import Model
from uneven.predictor.outputs import Shares
from uneven.predictor.shape import PAIRS, TEXTS
from uneven.support.console import log
from uneven.support.errors import UnevenError
from uneven.support.markers import ONNX_FOLDER
from uneven.tasks import TASKS

_MOST_SAMPLE_ITEMS = 200
_SUBJECTS = ("The film", "This little restaurant near the station", "Your answer", "A man in a red coat")
_REMARKS = (
    "was good.",
    "is awful, and I want my money back!",
    "might be fine, though nobody can say for sure",
    "arrived on Tuesday at 9:30.",
    "made me laugh so much :)",
    "isn't bad at all, is it?",
)
_AWKWARD = ("ok", "  spaces around  ", "Café 😀 東京", "two\nlines...", "<mask> [MASK] </s> [SEP]", "and so on " * 400)


@dataclass(frozen=True)
class Exportable:
    """A copy of a model in fp32 on the CPU."""

    model: Model[Any]
    output: Shares
    sample: Annotations

    @property
    def encoder(self) -> TransformerEncoder:
        """Of a model that is one network."""
        encoder: TransformerEncoder = self.model.scorer.encoder
        return encoder

    @classmethod
    def of(cls, model: Model[Any], form: str, sample: Annotations | None) -> Exportable:
        if model.scorer.folder_kind == ONNX_FOLDER:
            raise UnevenError("This model is an export already. Export the model that it was made from.")
        TASKS[model.task].require("export")
        if model.shape not in (None, TEXTS, PAIRS):
            remedy = "Ship this model with uneven serve."
            if model.shape and replace(model.shape, embedding=0) in (TEXTS, PAIRS):
                remedy += " Or make one that reads only the texts, with uneven distil."
            raise UnevenError(f"Exports take texts and text pairs, not {model.shape}. {remedy}")
        if form != "ONNX" and not isinstance(model.scorer, Network):
            raise refusal(form, "it is not one transformer, as a stock classifier is")
        scorer = deepcopy(model.scorer)
        for member in members_of(scorer, ""):
            if isinstance(member.scorer, Network):
                _prepare(member.scorer, form)
        items = _built_in_sample(model) if sample is None else sample[:_MOST_SAMPLE_ITEMS]
        if len(items) < 3:
            raise UnevenError("--sample needs at least three items.")
        model.check_fits(items)
        return cls(replace(model, scorer=scorer), model.shares, items)


def _prepare(network: Network, form: str) -> None:
    encoder = network.cpu().eval().encoder
    if not (isinstance(encoder, TransformerEncoder) and encoder.tokeniser.tokenizer.is_fast):
        raise refusal(form, "its encoder is no transformer with a tokenizer.json")
    if form != "ONNX" and encoder.windowing:
        log.warning("The pipeline will read only the first %d tokens of a long text.", encoder.config.max_length)
    encoder.set_limits(encoder.config.max_length, "fp32", most_tokens=None if form == "ONNX" else 0)


def refusal(form: str, reason: str) -> UnevenError:
    return UnevenError(
        f"This model cannot be exported to {form}: {reason}. Nothing was written. "
        "Make one that can with: uneven distil MODEL FILE... -o SMALL"
    )


def _built_in_sample(model: Model[Any]) -> Annotations:
    """A model's folder holds none of its texts, so these stand in."""
    texts = [" ".join(parts) for parts in product(_SUBJECTS, _REMARKS)]
    texts += [f"I would call it {name}." for name in model.classes[:10]]
    texts += _AWKWARD
    if model.shape == PAIRS:
        return Annotations.from_votes(zip(texts, texts[1:] + texts[:1], strict=True))
    return Annotations.from_votes(texts)
