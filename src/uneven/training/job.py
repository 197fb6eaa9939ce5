"""What the user asks of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from uneven.data.annotations import Annotations
from uneven.predictor.blend import members_of
from uneven.predictor.linear_scorer import EMBEDDING, NO_ENCODER
from uneven.predictor.model import Model
from uneven.predictor.shape import Shape
from uneven.training.settings import Settings


@dataclass(frozen=True)
class Job:
    """
    Attributes:
        encoders: Those that were named; perhaps none.
        start: The model to go on from.
    """

    data: Annotations
    dev: Annotations | None
    encoders: tuple[str, ...]
    method: str
    effort: str
    settings: Settings
    seed: int
    start: Model[Any] | None = None
    checkpoints_in: Path | None = None

    @property
    def given_encoders(self) -> list[str]:
        """Those of the model to go on from, or those that were named. Items without texts leave no choice."""
        if self.start is not None:
            return [member.encoder for member in members_of(self.start.scorer, self.start.training.get("encoder", ""))]
        if not self.encoders and self.data.is_blank and len(self.data.machine_answers):
            return [NO_ENCODER]
        return self.with_embedding(self.encoders) if self.encoders or not Shape.of(self.data).texts else []

    @property
    def starts(self) -> list[Model[Any]]:
        """The model to go on from, once with each member as its scorer."""
        if self.start is None:
            return []
        return [replace(self.start, scorer=member.scorer) for member in members_of(self.start.scorer, "")]

    def with_embedding(self, encoders: Sequence[str]) -> list[str]:
        is_missing = Shape.of(self.data).embedding and EMBEDDING not in encoders
        return [*encoders, EMBEDDING] if is_missing else list(encoders)
