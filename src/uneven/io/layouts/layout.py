"""`Layout`: which column of a table plays which role."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from uneven.data.task_names import VOTE_RULES, TaskName, VoteRules
from uneven.data.types import Level
from uneven.io.options import ONE_COLUMN, SEVERAL_COLUMNS, Roles
from uneven.support.errors import listing


@dataclass(frozen=True, kw_only=True)
class Layout(Roles):
    """A tool's reader fills in what its format fixes; the user's options and guesses give the rest.

    Attributes:
        labels_are_boxes: Each `label` column is a box, and not a rater.
        annotator_slots: For each `label` column, the column that says who gave that label.
        former_columns: Names that options may still use, although the table has been reshaped.
        inputs: The columns among which the text is to be found, where the format narrows them down.
        answers: Likewise for the votes.
        gold_for: The column of right answers that goes with each of `answers`.
        skip: For each row, the reason why its answer is no vote, or null.
        left_out: How many answers the tool's reader has already dropped, by reason.
        from_work_list: The items came from a work list, so other files know them too.
        is_fixed: The roles are final, and ids may repeat, as in the files that `split` writes.
        vote_columns: What a format says of single votes, each known by its `row` and its `place` in the row.
        annotator_columns: Likewise, what it says of those votes' annotators.
        machine_answers: As in `Annotations`, but `item` is a row of the table.
        machines: The machines whose columns were taken off the table.
    """

    tool: str | None = None
    labels_are_boxes: bool = False
    annotator_slots: tuple[str, ...] = ()
    has_no_header: bool = False
    former_columns: tuple[str, ...] = ()
    mention_start: str | None = None
    majority: str | None = None
    old_label: str | None = None
    task: TaskName | None = None
    classes: tuple[str, ...] = ()
    ordinal: bool | None = None
    levels: tuple[Level, ...] = ()
    inputs: tuple[str, ...] | None = None
    answers: tuple[str, ...] | None = None
    gold_for: Mapping[str, str] = field(default_factory=dict)
    skip: pl.Series | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    file_is_annotator: bool = False
    from_work_list: bool = False
    is_fixed: bool = False
    vote_columns: pl.DataFrame | None = None
    annotator_columns: pl.DataFrame | None = None
    machine_answers: pl.DataFrame | None = None
    machines: tuple[str, ...] = ()

    @property
    def machine_names(self) -> list[str]:
        """Those that have columns here, even empty ones, or stored answers."""
        if self.machine_answers is None:
            return list(self.machines)
        stored = self.machine_answers["machine"].unique(maintain_order=True)
        return list(dict.fromkeys([*self.machines, *stored]))

    @property
    def used(self) -> set[str]:
        roles = (*SEVERAL_COLUMNS, *ONE_COLUMN, "annotator_slots", "mention_start", "majority", "old_label")
        return {column for role in roles for column in self.columns(role)}

    @property
    def vote_rules(self) -> VoteRules:
        return VOTE_RULES[self.task or "classify"]

    @property
    def has_votes(self) -> bool:
        return bool(self.label or self.counts)

    def describe(self, shape: str) -> str:
        roles = [
            f"{role} {listing(self.columns(role), most=4)}"
            for role in (*SEVERAL_COLUMNS, *ONE_COLUMN, "majority", "machines")
            if self.columns(role)
        ]
        return f"{self.tool or shape} ({'; '.join(roles)})"
