"""What a vote is in each task, and how votes are counted. It is the part of a task that the data needs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import polars as pl

from uneven.data import scales
from uneven.data import votes as vote_table
from uneven.data.classes import positions_in
from uneven.data.matrices import check_are_labels, check_are_sets
from uneven.data.tables import VOTES
from uneven.data.task_names import TaskName
from uneven.data.types import Bools, Floats
from uneven.support.errors import UnevenError, quoted

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Voting:
    """A vote is one label, as in the task `choose`. The other tasks change what differs.

    Attributes:
        link: From logits to the shares of such votes.
        usual_votes: What a budget gives a multi item, unless it is told.
    """

    link: ClassVar[Literal["softmax", "sigmoid"]] = "softmax"
    usual_votes: ClassVar[int] = 10

    def check_entries(self, entries: Sequence[Any], *, has_classes: bool) -> None:
        """Refuse Python values that are a matrix of numbers, and would be misread as votes."""

    def votes_in(self, entry: Any) -> list[list[str]]:
        """The names in each vote of one item's entry."""
        return [[name] for name in vote_table.names_in(entry)]

    def with_shares(self, shares: Floats) -> pl.DataFrame:
        """A table of weighted votes that have these shares."""
        return vote_table.from_matrix(shares, *shares.shape)

    def chosen_labels(self, votes: pl.DataFrame) -> pl.DataFrame:
        """A row per label. Those of a double pick share its weight."""
        return _by_label(votes.with_columns(pl.col("weight") / pl.col("labels").list.len()))

    def counted(self, votes: pl.DataFrame) -> pl.DataFrame:
        """The rows whose weights add up to an item's number of votes."""
        return votes

    def kept(self, votes: pl.DataFrame, counted: pl.DataFrame) -> pl.DataFrame:
        """What is left of the votes, when only these of their `counted` rows are kept."""
        return counted.sort("item", maintain_order=True)

    def entropy_terms(self, shares: Floats) -> Floats:
        """What each share above zero adds to its item's entropy."""
        return -shares * np.log(shares)

    def could_be_a_scale(self, classes: Sequence[str]) -> bool:
        return False

    def frame_columns(self, classes: Sequence[str], counts: csr_array) -> dict[str, Any]:
        return {f"n_{name}": column for name, column in zip(classes, counts.toarray().T, strict=True)}

    def machine_labels(self, labels: pl.DataFrame, classes: Sequence[str]) -> pl.DataFrame:
        """Takes and gives a row per label that a machine named."""
        return labels

    def machine_shares(self, machine: str, weights: Floats, has_answer: Bools) -> tuple[Floats, Bools]:
        """From its weights by item and class: the shares, and which items' answers can be used."""
        totals = weights.sum(axis=1)
        return weights / np.where(totals > 0, totals, 1)[:, None], totals > 0


class OneClass(Voting):
    """The task `classify`."""

    def check_entries(self, entries: Sequence[Any], *, has_classes: bool) -> None:
        if not has_classes:
            check_are_labels(entries)

    def could_be_a_scale(self, classes: Sequence[str]) -> bool:
        return scales.could_be_a_scale(classes)


class Boxes(Voting):
    """The task `tick`: a vote is the set of boxes that one person ticked, and may be empty."""

    link = "sigmoid"

    def check_entries(self, entries: Sequence[Any], *, has_classes: bool) -> None:
        check_are_sets(entries)

    def votes_in(self, entry: Any) -> list[list[str]]:
        return vote_table.sets_in(entry)

    def with_shares(self, shares: Floats) -> pl.DataFrame:
        return vote_table.from_box_shares(shares)

    def chosen_labels(self, votes: pl.DataFrame) -> pl.DataFrame:
        return _by_label(votes)

    def entropy_terms(self, shares: Floats) -> Floats:
        """Each box is a question of its own."""
        return super().entropy_terms(shares) - (1 - shares) * np.log(np.maximum(1 - shares, 1e-300))

    def machine_labels(self, labels: pl.DataFrame, classes: Sequence[str]) -> pl.DataFrame:
        return with_boxes_apart(labels, classes)

    def machine_shares(self, machine: str, weights: Floats, has_answer: Bools) -> tuple[Floats, Bools]:
        if weights.max(initial=0) > 1:
            raise UnevenError(
                f"The machine {quoted(machine)} gives a box {weights.max():g}. For the task 'tick', give each box at "
                "most once, or its probability from 0 to 1."
            )
        return weights, has_answer


class Tags(Voting):
    """The task `tag`: an item's votes are joined into one set, in which each label counts as a vote."""

    usual_votes = 2

    def check_entries(self, entries: Sequence[Any], *, has_classes: bool) -> None:
        check_are_sets(entries)

    def votes_in(self, entry: Any) -> list[list[str]]:
        return [names for names in vote_table.sets_in(entry) if names]

    def chosen_labels(self, votes: pl.DataFrame) -> pl.DataFrame:
        return _by_label(votes).unique(["item", "label"], keep="first", maintain_order=True)

    def counted(self, votes: pl.DataFrame) -> pl.DataFrame:
        return self.chosen_labels(votes)

    def kept(self, votes: pl.DataFrame, counted: pl.DataFrame) -> pl.DataFrame:
        """A vote may keep a part of its set."""
        sets = counted.group_by("vote", maintain_order=True).agg(labels="label")
        return votes[sets["vote"]].with_columns(sets["labels"])

    def frame_columns(self, classes: Sequence[str], counts: csr_array) -> dict[str, Any]:
        """The vocabulary is too large for a column per class."""
        return {"labels": [[classes[label] for label in labels] for labels in counts.tolil().rows]}


VOTING: dict[TaskName, Voting] = {"classify": OneClass(), "choose": Voting(), "tag": Tags(), "tick": Boxes()}


def _by_label(votes: pl.DataFrame) -> pl.DataFrame:
    numbered = votes.select(VOTES.names()).with_row_index("vote")
    return numbered.rename({"labels": "label"}).explode("label").drop_nulls("label")


def with_boxes_apart(labels: pl.DataFrame, classes: Sequence[str]) -> pl.DataFrame:
    """A row per box, where a row's `labels` has several in one string."""
    names = labels["labels"].drop_nulls().unique().to_list()
    pieces = {
        name: [name] if position is not None else [piece.strip() for piece in re.split("[;|,#]", name) if piece.strip()]
        for name, position in zip(names, positions_in(classes, names), strict=True)
    }
    as_lists = pl.col("labels").replace_strict(pieces, default=None, return_dtype=pl.List(pl.String))
    return labels.with_columns(as_lists).explode("labels").drop_nulls("labels") if pieces else labels
