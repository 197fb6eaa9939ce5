"""Efforts: the encoder and settings that a user gets who names none. They were chosen on dev items."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from uneven.training.settings import Settings

_SMALL = "sentence-transformers/all-MiniLM-L6-v2"
_BASE = "FacebookAI/roberta-base"
_LARGE = "FacebookAI/roberta-large"


@dataclass(frozen=True)
class Effort:
    """`settings` suit `encoder`, and are not used with any other. The method `frozen` takes `frozen_encoder`."""

    encoder: str
    frozen_encoder: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def encoder_for(self, method: str) -> str:
        return self.frozen_encoder if method == "frozen" else self.encoder

    def filled_in(self, stated: Settings) -> Settings:
        """What the user stated, with this effort's choice for whatever they left open."""
        return replace(stated, **{name: own for name, own in self.settings.items() if getattr(stated, name) is None})


USUAL_EFFORT = "normal"
EFFORTS = {
    "quick": Effort(_BASE, _SMALL, {"frozen_layers": 6, "learning_rate": 1e-4, "epochs": 1}),
    "normal": Effort(_BASE, _SMALL),
    "best": Effort(_LARGE, _LARGE, {"frozen_layers": 12, "learning_rate": 3e-5}),
}
