"""`uneven.json`: all of a model but its weights."""

import hashlib
import json
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from uneven.data.reading import Reading
from uneven.data.task_names import TaskName
from uneven.data.types import Label, Level
from uneven.predictor.outputs import BoxShares, Distribution, LabelSet
from uneven.predictor.provenance import Card, Training
from uneven.predictor.shape import Shape
from uneven.tasks import TASKS

FORMAT_VERSION = 3


class Manifest(BaseModel):
    """A field with the name of one of `Model` is saved and loaded as it is.

    Attributes:
        scorer: Its `kind`, with what its loader needs.
        files: The SHA-256 of each of the folder's other files.
    """

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    task: TaskName
    classes: tuple[str, ...]
    labels: tuple[Label, ...] | None = None
    shape: Shape | None
    ordinal: bool
    levels: tuple[Level, ...]
    scorer: dict[str, Any]
    output: Annotated[Distribution | BoxShares | LabelSet, Field(discriminator="kind")]
    withheld_texts: str | None = None
    reading: Reading | None = None
    training: Training
    card: Card
    files: dict[str, str]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        if self.output.kind != TASKS[self.task].output_kind:
            raise ValueError(f"the task '{self.task}' has no output of the kind '{self.output.kind}'")
        if not self.output.fits(self.classes):
            raise ValueError("the output was fitted for other classes, or for another link")
        if self.scorer.get("link", self.output.link) != self.output.link:
            raise ValueError("the scorer and the output have different links")
        return self


def checksum(stored: dict[str, Any]) -> str:
    """Of all that steers a model. It shows an edit that leaves every type whole, such as two classes swapped."""
    steering = {key: value for key, value in stored.items() if key not in ("card", "checksum")}
    return hashlib.sha256(json.dumps(steering, sort_keys=True).encode()).hexdigest()
