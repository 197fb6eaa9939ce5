"""Efforts: the encoder and settings that a user gets who names none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_SMALL = "sentence-transformers/all-MiniLM-L6-v2"
_BASE = "FacebookAI/roberta-base"
_LARGE = "FacebookAI/roberta-large"
_NLI = "cross-encoder/nli-MiniLM2-L6-H768"  # a larger one did no better


@dataclass(frozen=True)
class Effort:
    """
    Attributes:
        frozen_encoder: For the method `frozen`.
        zero_shot_encoder: An NLI model, for starting from the classes' names.
        settings: They suit `encoder`, and are not used with any other.
    """

    encoder: str
    frozen_encoder: str
    zero_shot_encoder: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def encoders(self) -> tuple[str, ...]:
        return self.encoder, self.frozen_encoder, self.zero_shot_encoder

    def encoder_for(self, method: str) -> str:
        return self.frozen_encoder if method == "frozen" else self.encoder


USUAL_EFFORT = "normal"
EFFORTS = {
    "quick": Effort(_BASE, _SMALL, _NLI, {"frozen_layers": 6, "learning_rate": 1e-4, "epochs": 1}),
    "normal": Effort(_BASE, _SMALL, _NLI),
    "best": Effort(_LARGE, _LARGE, _NLI, {"frozen_layers": 12, "learning_rate": 3e-5}),
}
