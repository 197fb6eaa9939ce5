"""What machines' answers to all the questions say about one: a linear correction of the logits from the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, without_votes
from uneven.data.task_names import TaskName
from uneven.data.types import Bools, Floats
from uneven.scoring.links import Link
from uneven.support.stored import AsLists


@dataclass(frozen=True)
class Source:
    """One machine's answers to one question, as that was asked in training."""

    machine: str
    question: str
    task: TaskName
    classes: tuple[str, ...]
    ordinal: bool

    @property
    def width(self) -> int:
        return 1 if self.ordinal else len(self.classes)

    def read(self, data: Annotations) -> tuple[Floats, Bools]:
        """Each item's shares, or on a scale their mean; and which items have an answer."""
        if self.question not in [question.name for question in data.questions]:
            return np.zeros((len(data), self.width)), np.zeros(len(data), dtype=bool)
        own = without_votes(data.question(self.question), self.classes).with_question(task=self.task)
        answers = answers_of(own, self.machine)
        positions = np.linspace(0, 1, len(self.classes))[:, None]
        return answers.shares @ positions if self.ordinal else answers.shares, answers.given


def features_of(sources: Sequence[Source], data: Annotations) -> tuple[Floats, Bools]:
    """Also gives the items that have all of these answers."""
    features, given = zip(*(source.read(data) for source in sources), strict=True)
    return np.hstack(features), np.all(given, axis=0)


@dataclass(frozen=True)
class AcrossQuestions:
    """The new logits are `scale` times the old, plus a head on the sources' features."""

    sources: tuple[Source, ...]
    scale: float
    weight: Annotated[Floats, AsLists(2)]
    bias: Annotated[Floats, AsLists()]

    @property
    def machines(self) -> list[str]:
        return list(dict.fromkeys(source.machine for source in self.sources))

    def apply(self, shares: Floats, data: Annotations, link: Link) -> tuple[Floats, Bools]:
        """Also gives the items that have all the answers. For the others, the shares mean nothing."""
        features, has_all = features_of(self.sources, data)
        return link.shares(self.scale * link.logits(shares) + features @ self.weight.T + self.bias), has_all

    def fits(self, classes: int) -> bool:
        return self.weight.shape == (classes, sum(each.width for each in self.sources)) and len(self.bias) == classes
