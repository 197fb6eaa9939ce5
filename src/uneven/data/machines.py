"""What machines answered, in terms of the data's classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import positions_in
from uneven.data.types import Bools, Floats, Ints


@dataclass(frozen=True)
class Answers:
    """One machine's answers, with a row per item.

    Attributes:
        shares: A label as a one-hot row; probabilities or samples as shares. All zeros for no answer, or no class.
            For the task `tick` each box has a share of its own.
        given: Where there is an answer that can be used.
        confidence: From 0 to 1, or NaN where the machine stated none.
    """

    shares: Floats
    given: Bools
    confidence: Floats

    @property
    def labels(self) -> Ints:
        """The position of each answer's likeliest class, or -1."""
        return np.where(self.given, self.shares.argmax(axis=1), -1)

    def __getitem__(self, key: Ints | Bools) -> "Answers":
        return Answers(self.shares[key], self.given[key], self.confidence[key])


def machine_names(data: Annotations) -> list[str]:
    return data.machine_answers["machine"].unique(maintain_order=True).to_list()


def with_only(data: Annotations, machines: Sequence[str]) -> Annotations:
    """The same items and votes, without the other machines' answers."""
    return replace(data, machine_answers=data.machine_answers.filter(pl.col("machine").is_in(list(machines))))


def without_votes(data: Annotations, classes: tuple[str, ...]) -> Annotations:
    """The items and their machine answers, to be read in these classes."""
    return replace(data, votes=data.votes.clear()).with_question(classes=classes)


def answers_of(data: Annotations, machine: str) -> Answers:
    rows = data.machine_answers.filter(pl.col("machine") == machine)
    confidence = np.full(len(data), np.nan)
    confidence[rows["item"].to_numpy()] = rows["confidence"].to_numpy()

    one_each = pl.col("labels").list.eval(pl.element().is_not_null().cast(pl.Float64))
    labels = rows.with_columns(pl.col("weights").fill_null(one_each)).explode("labels", "weights").drop_nulls("labels")
    labels = data.voting.machine_labels(labels, data.classes)
    names = labels["labels"].unique().to_list()
    position = dict(zip(names, positions_in(data.classes, names), strict=True))
    labels = labels.with_columns(column=pl.col("labels").replace_strict(position, default=None).cast(pl.Int64))
    labels = labels.drop_nulls("column")

    weights = np.zeros((len(data), len(data.classes)))
    np.add.at(weights, (labels["item"].to_numpy(), labels["column"].to_numpy()), labels["weights"].to_numpy())
    says_none = rows.filter(pl.col("labels").list.len() == 0)["item"]
    has_answer = np.zeros(len(data), dtype=bool)
    has_answer[pl.concat([labels["item"], says_none]).to_numpy()] = True
    return Answers(*data.voting.machine_shares(machine, weights, has_answer), confidence)


def traits_of(data: Annotations) -> Floats:
    """All that the machines say about each item, as columns with NaN for a gap."""
    answers = [answers_of(data, name) for name in machine_names(data)]
    return np.hstack([np.c_[np.where(each.given[:, None], each.shares, np.nan), each.confidence] for each in answers])
