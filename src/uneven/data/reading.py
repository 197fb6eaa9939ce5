"""`Reading`: how a file becomes items and answers. It is plain data, so it can be shown, saved and used again."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from uneven.data.task_names import TaskName
from uneven.data.types import Level

AnswerKind = Literal["labels", "counts", "probabilities", "boxes"]


class _Plain(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Format(_Plain):
    """What a file cannot say of itself. `records` is the dotted path to the list whose entries are the rows."""

    encoding: str | None = None
    sheet: str | None = None
    no_header: bool = False
    records: str | None = None


class AnswerColumns(_Plain):
    """Where people's answers to one question are.

    Attributes:
        columns: One column, or one per rater, class or box.
        question: The question's name in `Reading.question_column`, if each question has rows of its own.
        separator: What stands between the labels in a cell.
        annotators: For each column, the column that says who gave that answer.
    """

    columns: tuple[str, ...]
    kind: AnswerKind = "labels"
    question: str | None = None
    separator: str | None = None
    annotators: tuple[str, ...] = ()


class Machine(_Plain):
    """Where a machine's answers are: in `label`, in a column for each class, or else under an annotator's name."""

    name: str
    label: str | None = None
    by_class: dict[str, str] = {}
    confidence: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.label, *self.by_class.values(), self.confidence)))


class Reading(_Plain):
    """The role of each column. A name with dots is a path into nested values.

    Attributes:
        tool: The tool whose export this is. The columns are then those of the flattened export.
        item_columns: For a table with a row per person, each column that is an item, with its text or id.
            The table then has the columns `item` and `answer` in their place.
        person_columns: The columns of such a table that stay with the person. The rest is not read.
        question: The name of the question that is read, where the file has several or a guideline names it.
        question_columns: That question's columns, each with the name that it goes by here.
        other_questions: The columns of the file's other questions.
        majority, old_label: The file's own majority label, and the label in the corpus that the item came from.
        new_classes: Those that were not offered to the annotators of a file that never uses them.
        missing: Labels that stand for no vote.
    """

    format: Format = Format()
    tool: str | None = None
    item_columns: dict[str, str] = {}
    person_columns: tuple[str, ...] = ()

    id: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    mention: str | None = None
    mention_start: str | None = None
    embedding: str | None = None
    group: str | None = None
    gold: str | None = None
    majority: str | None = None
    old_label: str | None = None

    answers: tuple[AnswerColumns, ...] = ()
    question: str | None = None
    question_column: str | None = None
    question_columns: dict[str, str] = {}
    other_questions: tuple[str, ...] = ()
    annotator: str | None = None
    annotator_per_file: bool = False
    machines: tuple[Machine, ...] = ()

    task: TaskName | None = None
    classes: tuple[str, ...] = ()
    new_classes: tuple[str, ...] = ()
    wording: str | None = None
    descriptions: dict[str, str] = {}
    instructions: str | None = None
    levels: tuple[Level, ...] = ()
    ordinal: bool | None = None
    missing: tuple[str, ...] = ()
    rename: dict[str, str] = {}
    double_picks: Literal["drop", "split"] | None = None

    @property
    def answer_columns(self) -> tuple[str, ...]:
        return tuple(column for answers in self.answers for column in answers.columns)

    @property
    def item_key(self) -> tuple[str, ...]:
        """The columns that tell one item from another."""
        return self.id or (*self.texts, *self.options, *filter(None, [self.mention]))

    @property
    def has_machine_columns(self) -> bool:
        return any(machine.columns for machine in self.machines)

    def roles(self) -> dict[str, str]:
        """The role of each column that has one. A text that is also an id counts as a text."""
        single = ("question_column", "annotator", "group", "gold", "majority", "old_label", "mention", "mention_start")
        roles = {getattr(self, role): role.removesuffix("_column") for role in single if getattr(self, role)}
        roles |= dict.fromkeys(self.id, "id") | dict.fromkeys(self.texts, "text")
        roles |= dict.fromkeys(self.options, "option") | ({self.embedding: "embedding"} if self.embedding else {})
        for answers in self.answers:
            roles |= dict.fromkeys(answers.annotators, "annotator")
            roles |= dict.fromkeys(answers.columns, "label" if answers.kind in ("labels", "boxes") else "counts")
        return roles | {column: "machine" for machine in self.machines for column in machine.columns}

    def of_items(self) -> "Reading":
        """Only where the items are: all that a model keeps, since the rest may name people."""
        roles = ("id", "texts", "options", "mention", "mention_start", "embedding")
        kept = {name: getattr(self, name) for name in roles}
        return Reading(format=Format(records=self.format.records), **kept)


CARRIED = "carried"


@dataclass(frozen=True)
class Account:
    """What became of one file.

    Attributes:
        columns: The role of each column. One that is `carried` stays with its item, vote or annotator.
        left_out: How many rows gave no vote, by reason. Where a row holds several answers, these are counted.
    """

    file: str
    columns: dict[str, str]
    rows: int
    left_out: dict[str, int]
    reading: Reading
