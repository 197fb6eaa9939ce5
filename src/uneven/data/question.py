"""`Question`: what is asked of each item."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from uneven.data.task_names import TaskName
from uneven.data.types import Level


@dataclass(frozen=True)
class Question:
    """
    Attributes:
        name: What tells it from a data set's other questions.
        classes: In the one order that votes and probabilities follow.
        ordinal: Whether the classes are a scale.
        wording: The question as people and LLMs are asked it.
        descriptions: What each class means, by its name.
        levels: For the task `tag`, the granularities of the vocabulary.
        new_classes: Those that were added after votes had been cast, or a model trained.
        parts: The questions that it stands for, if `joint.joined` made it.
    """

    name: str = "label"
    task: TaskName = "classify"
    classes: tuple[str, ...] = ()
    ordinal: bool = False
    wording: str | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    levels: tuple[Level, ...] = ()
    new_classes: tuple[str, ...] = ()
    parts: tuple["Question", ...] = ()
