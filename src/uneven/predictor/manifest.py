"""`uneven.json`: all of a model but its weights."""

import hashlib
import json
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from uneven.data.question import Question
from uneven.data.reading import Reading
from uneven.data.task_names import TaskName
from uneven.data.types import Label, Level
from uneven.predictor.outputs import BoxShares, Distribution, LabelSet
from uneven.predictor.provenance import Card, Training
from uneven.predictor.shape import Shape
from uneven.tasks import TASKS

FORMAT_VERSION = 3


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Folder(_Strict):
    """
    Attributes:
        scorer: Its `kind`, with what its loader needs.
        files: The SHA-256 of each of the folder's other files.
    """

    scorer: dict[str, Any]
    files: dict[str, str]


class StoredQuestion(_Strict):
    """Each field is one of `Model`, and is saved and loaded as it is."""

    name: str = Question.name
    wording: str | None = None
    descriptions: dict[str, str] = {}
    task: TaskName
    classes: tuple[str, ...]
    labels: tuple[Label, ...] | None = None
    shape: Shape | None
    ordinal: bool
    levels: tuple[Level, ...]
    output: Annotated[Distribution | BoxShares | LabelSet, Field(discriminator="kind")]
    withheld_texts: str | None = None
    reading: Reading | None = None
    training: Training
    card: Card

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        if self.output.kind != TASKS[self.task].output_kind:
            raise ValueError(f"the task '{self.task}' has no output of the kind '{self.output.kind}'")
        if not self.output.fits(self.classes):
            raise ValueError("the output was fitted for other classes, or for another link")
        return self


class Manifest(_Folder, StoredQuestion):
    @model_validator(mode="after")
    def _links_agree(self) -> Self:
        if self.scorer.get("link", self.output.link) != self.output.link:
            raise ValueError("the scorer and the output have different links")
        return self


class RubricManifest(_Folder):
    """The scorer's logits are those of the `questions`, in their order."""

    questions: tuple[StoredQuestion, ...]


def checksum(stored: dict[str, Any]) -> str:
    """Of all that steers a model. It shows an edit that leaves every type whole, such as two classes swapped."""
    steering = {key: value for key, value in stored.items() if key not in ("card", "checksum")}
    return hashlib.sha256(json.dumps(steering, sort_keys=True).encode()).hexdigest()
