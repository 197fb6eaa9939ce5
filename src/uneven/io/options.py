"""What a user can say about their files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from uneven.data.task_names import TASK_NAMES, TaskName
from uneven.support.errors import UnevenError, as_flag, require_choice

SEVERAL_COLUMNS = ("text", "label", "counts", "option", "id")
ONE_COLUMN = ("annotator", "group", "gold", "mention", "embedding")
NONE = "none"  # for --text, --label, --annotator and --vote-separator

DoublePicks = Literal["drop", "split"]

_REPEATABLE = (*SEVERAL_COLUMNS, "question", "classes", "new_class", "missing", "machine", "drop_annotator")
_SETTLED_BY_A_READING: tuple[str, ...] = (
    *SEVERAL_COLUMNS,
    *ONE_COLUMN,
    "vote_separator",
    "people_as_rows",
    "annotator_per_file",
)
_SETTLED_BY_A_READING += ("question", "question_column", "guideline")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `uneven.read`, which describes them."""

    reading: str | os.PathLike[str] | None = None
    text: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    option: tuple[str, ...] = ()
    mention: str | None = None
    question: tuple[str, ...] = ()
    question_column: str | None = None
    guideline: str | os.PathLike[str] | None = None
    embedding: str | None = None
    label: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    annotator: str | None = None
    group: str | None = None
    gold: str | None = None
    task: TaskName | None = None
    classes: tuple[str, ...] = ()
    classes_file: str | os.PathLike[str] | None = None
    new_class: tuple[str, ...] = ()
    ordinal: bool | None = None
    missing: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    vote_separator: str | None = None
    double_picks: DoublePicks | None = None
    sheet: str | None = None
    encoding: str | None = None
    no_header: bool = False
    records: str | None = None
    people_as_rows: bool = False
    annotator_per_file: bool = False
    annotators: Any = None
    machine: tuple[str, ...] = ()
    drop_votes: str | os.PathLike[str] | None = None
    drop_annotator: tuple[str, ...] = ()
    min_gold_accuracy: float | None = None
    system: tuple[str, ...] = ()  # for `compare`, which `uneven.read` does not know of

    @classmethod
    def of(cls, **given: Any) -> ReadOptions:
        """Takes one value where several are allowed, and `None` for any default."""
        for name in _REPEATABLE:
            value = given.get(name)
            if value is not None:
                several = isinstance(value, Iterable) and not isinstance(value, str)
                given[name] = tuple(map(str, value if several else [value]))
        given["rename"] = {str(old): str(new) for old, new in (given.get("rename") or {}).items()}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        if self.task is not None:
            require_choice("task", self.task, TASK_NAMES)
        if self.double_picks is not None:
            require_choice("value of --double-picks", self.double_picks, get_args(DoublePicks))
        if self.classes and self.classes_file:
            raise UnevenError("Give --classes or --classes-file, not both.")
        if self.guideline and (self.classes or self.classes_file or self.task):
            raise UnevenError("The guideline states each question's task and classes. Leave out --task and --classes.")
        if self.min_gold_accuracy is not None and not 0 <= self.min_gold_accuracy <= 1:
            raise UnevenError("--min-gold-accuracy is a share from 0 to 1, such as 0.7.")
        for role in ONE_COLUMN:
            if isinstance(getattr(self, role), list | tuple):
                raise UnevenError(f"--{role} takes one column.")
        for role in ("label", "counts", "option", "id", "machine", "question"):
            if len(set(self.columns(role))) < len(self.columns(role)):
                raise UnevenError(f"--{role} names one column twice.")
        if self.reading and (settled := [as_flag(name) for name in _SETTLED_BY_A_READING if getattr(self, name)]):
            raise UnevenError(f"--reading already says what each column is. Leave out {settled[0]}, or edit the file.")

    def plus(self, more: Mapping[str, Any]) -> ReadOptions:
        """As if these were typed after the others, so that repeatable options add up."""
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        for name, value in more.items():
            if name in _REPEATABLE:
                value = (*given[name], *value)
            elif name == "rename":
                value = {**self.rename, **value}
            elif given[name]:
                raise UnevenError(f"{as_flag(name)} is given twice.")
            given[name] = value
        return ReadOptions(**given)

    def columns(self, role: str) -> tuple[str, ...]:
        value = getattr(self, role)
        return value if isinstance(value, tuple) else () if value is None else (value,)

    def named_columns(self) -> list[str]:
        return [name for role in (*SEVERAL_COLUMNS, *ONE_COLUMN, "machine") for name in self.columns(role)]
