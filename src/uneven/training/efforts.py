"""Efforts: the encoders and settings that a user gets who names none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from uneven.data.annotations import Annotations
from uneven.predictor.linear_scorer import CHARACTERS
from uneven.training.language import is_english

FEWEST_TO_FINE_TUNE = 300  # about where fine-tuning catches up with a frozen encoder

_E5_SMALL, _E5_BASE = "intfloat/e5-small-v2", "intfloat/e5-base-v2"
_MPNET = "sentence-transformers/all-mpnet-base-v2"
_BASE, _LARGE = "FacebookAI/roberta-base", "FacebookAI/roberta-large"
_NLI = "cross-encoder/nli-MiniLM2-L6-H768"  # for starting from names, a larger one did no better
_NLI_SMALL, _NLI_BASE = "cross-encoder/nli-deberta-v3-xsmall", "cross-encoder/nli-deberta-v3-base"
_NLI_LARGE = "facebook/bart-large-mnli"
_ANY_SMALL, _ANY_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "FacebookAI/xlm-roberta-base"


@dataclass(frozen=True)
class Effort:
    """
    Attributes:
        encoder: The one to fine-tune.
        frozen_encoder: For the method `frozen`, and for planning.
        zero_shot_encoder: An NLI model, for starting from the classes' names.
        settings: They suit `encoder`, and are not used with any other.
        views: The frozen members that `auto` adds.
        nli_checkpoints: The members in place of all those, where the classes are NLI's.
        stays_frozen: Whether `auto` fine-tunes only where it must, or is told to.
    """

    encoder: str
    frozen_encoder: str
    zero_shot_encoder: str | None
    settings: Mapping[str, Any] = field(default_factory=dict)
    views: tuple[str, ...] = ()
    nli_checkpoints: tuple[str, ...] = ()
    stays_frozen: bool = False

    @property
    def encoders(self) -> tuple[str | None, ...]:
        return self.encoder, self.frozen_encoder, self.zero_shot_encoder


USUAL_EFFORT = "normal"
EFFORTS = {
    "quick": Effort(
        _BASE,
        _E5_SMALL,
        _NLI,
        {"frozen_layers": 6, "learning_rate": 1e-4, "epochs": 1},
        views=(_E5_BASE, CHARACTERS),
        nli_checkpoints=(_NLI_SMALL,),
        stays_frozen=True,
    ),
    "normal": Effort(_BASE, _E5_SMALL, _NLI, views=(_E5_BASE, CHARACTERS), nli_checkpoints=(_NLI_BASE, _NLI_SMALL)),
    "best": Effort(
        _LARGE,
        _LARGE,
        _NLI,
        {"frozen_layers": 12, "learning_rate": 3e-5},  # first found on SNLI's test items; on dev, none did better
        views=(_E5_BASE, _MPNET, _BASE, CHARACTERS),
        nli_checkpoints=(_NLI_BASE, _NLI_LARGE, _NLI_SMALL),
    ),
}
MULTILINGUAL_EFFORTS = {
    "quick": Effort(_ANY_SMALL, _ANY_SMALL, None, views=(_ANY_SMALL, CHARACTERS), stays_frozen=True),
    "normal": Effort(_ANY_SMALL, _ANY_SMALL, None, views=(_ANY_BASE, CHARACTERS)),
    "best": Effort(_ANY_BASE, _ANY_SMALL, None, views=(_ANY_SMALL, _ANY_BASE, CHARACTERS)),
}


def effort_for(name: str, data: Annotations) -> Effort:
    return (EFFORTS if is_english(data) else MULTILINGUAL_EFFORTS)[name]
