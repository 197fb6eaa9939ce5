"""`Source`: one file on its way to becoming items and answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import polars as pl

from uneven.data.reading import Reading
from uneven.io.formats.table import Table


class Suggestion(NamedTuple):
    """What a model suggested inside a labelling tool."""

    question: str
    value: Any
    score: Any = None
    model: str | None = None


class Stored(NamedTuple):
    """What a file from `split` says of each vote and its annotator, by `row` and `place`, and its machines' labels."""

    votes: pl.DataFrame
    annotators: pl.DataFrame
    machines: pl.DataFrame


@dataclass(frozen=True)
class Source:
    """A table, flattened if a tool wrote it, with as much of its reading as is known so far.

    Attributes:
        inputs, questions: The columns among which the texts and the votes are, where the tool narrows them down.
        gold_for: The column of right answers that goes with each of `questions`.
        unsupported: Questions that cannot be read, each with the reason.
        suggestions: For each row, oldest first.
        skip: For each row, the reason why its answer is no vote, or null.
        left_out: How many answers or rows are gone already, by reason.
        tool_made_ids: The ids mean nothing outside this export, so its texts join it to other files.
        from_work_list: The ids are those of other files, though a spreadsheet may have altered them.
        file_rows: How many rows the file had before it was flattened.
        knows_question, lacks_question: It says which question its answers are for, or it has only other ones.
        offered: The classes that its people had to choose from, whatever other files have.
        unread: Columns that are gone from the table, such as a survey's bookkeeping.
    """

    table: Table
    reading: Reading = field(default_factory=Reading)
    inputs: tuple[str, ...] | None = None
    questions: tuple[str, ...] | None = None
    gold_for: Mapping[str, str] = field(default_factory=dict)
    unsupported: Mapping[str, str] = field(default_factory=dict)
    suggestions: Sequence[Sequence[Suggestion]] = ()
    skip: pl.Series | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    tool_made_ids: bool = False
    from_work_list: bool = False
    stored: Stored | None = None
    file_rows: int = 0
    unread: tuple[str, ...] = ()
    knows_question: bool = False
    lacks_question: bool = False
    offered: tuple[str, ...] = ()

    def with_roles(self, **roles: object) -> "Source":
        return replace(self, reading=self.reading.but(**roles))

    def without_rows(self, reasons: pl.Series) -> "Source":
        """Only the rows whose reason is null."""
        if not reasons.count():
            return self
        kept = reasons.is_null().arg_true()
        left_out = {**self.left_out, **dict(reasons.drop_nulls().value_counts(sort=True).rows())}
        skip = None if self.skip is None else self.skip[kept]
        return replace(self, table=self.table.rows_at(kept), skip=skip, left_out=left_out)


def reason_where(condition: pl.Series, reason: str) -> pl.Series:
    return pl.select(pl.when(condition).then(pl.lit(reason))).to_series()
