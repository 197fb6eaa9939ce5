"""Whether a machine can stand in for a person: the alternative annotator test of Calderon, Reichart and Dror (2025)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import as_number
from uneven.data.machines import Answers, answers_of
from uneven.data.predictions import MAJORITY
from uneven.data.types import Bools, Floats, Ints
from uneven.support.errors import counted

USUAL_MARGIN = 0.1

_FEWEST_ITEMS, _FEWEST_ANNOTATORS = 30, 3
_FALSE_DISCOVERY_RATE = 0.05
_PASSING_RATE = 0.5


@dataclass(frozen=True)
class MachineSlice:
    """Some voted items, and the share of them on which the machine's answer is among the most voted."""

    name: str
    items: int
    accuracy: float


@dataclass(frozen=True)
class MachineRecord:
    """One machine against the people.

    Attributes:
        answers: How many items it answered, with votes or without.
        answers_without_class: How many of those answers are no class. They count as wrong.
        items: How many of its items have two or more votes, which the test needs.
        annotators: How many people voted on enough of those to be compared with it.
        winning_rate: The share of those people for whom it is shown to be as good, within the margin.
        advantage_probability: How often it is at least as close to the other votes as a person is.
        lacking: What keeps the test from a verdict, if there is none.
        by_class: By the items' majority.
        by_agreement: The multi items on which all agree, and the disputed ones.
    """

    answers: int
    answers_without_class: int
    items: int
    annotators: int
    winning_rate: float | None
    advantage_probability: float | None
    can_stand_in: bool | None
    lacking: str | None
    by_class: tuple[MachineSlice, ...]
    by_agreement: tuple[MachineSlice, ...]


def machine_record(data: Annotations, machine: str, margin: float) -> MachineRecord:
    answered = np.zeros(len(data), dtype=bool)
    answered[data.machine_answers.filter(pl.col("machine") == machine)["item"].to_numpy()] = True
    answers = answers_of(data, machine)
    comparable = answered & (data.votes_per_item >= 2)
    people = _comparisons(data, machine, answers, comparable).filter(pl.col("items") >= _FEWEST_ITEMS)
    lacking = _lacking(data, int(comparable.sum()), len(people))
    winning_rate = None if lacking else _winning_rate(people, margin)
    by_class, by_agreement = _slices(data, answers, answered)
    return MachineRecord(
        answers=int(answered.sum()),
        answers_without_class=int((answered & ~answers.given).sum()),
        items=int(comparable.sum()),
        annotators=len(people),
        winning_rate=winning_rate,
        advantage_probability=None if lacking else float(people["advantage"].to_numpy().mean()),
        can_stand_in=None if winning_rate is None else winning_rate >= _PASSING_RATE,
        lacking=lacking,
        by_class=by_class,
        by_agreement=by_agreement,
    )


def _comparisons(data: Annotations, machine: str, answers: Answers, comparable: Bools) -> pl.DataFrame:
    """Each person is left out in turn, and compared with the machine on how close they come to the other votes."""
    votes = data.votes.with_row_index("vote") if data.has_boxes else data.chosen_labels
    votes = votes.drop_nulls("annotator").filter(pl.col("weight") == 1)
    votes = votes.filter(comparable[votes["item"].to_numpy()])
    item, labels = votes["item"].to_numpy(), answers.labels
    if data.has_boxes:
        ticks = data.choices()[votes["vote"].to_numpy()].toarray()
        for_ticking = 2 * (data.counts[item].toarray() - ticks) - (
            data.totals[item, None] - 1
        )  # others for less against
        of_machine = np.where(
            answers.given[item], (for_ticking * (answers.shares[item] > MAJORITY)).sum(axis=1), -np.inf
        )
        of_person = (for_ticking * ticks).sum(axis=1)
    elif data.ordinal:
        own = _points(data.classes)[votes["label"].to_numpy()]
        of_machine = _closeness(data, item, own, _answered_points(data, machine, labels)[item])
        of_person = _closeness(data, item, own, own)
    else:
        label = votes["label"].to_numpy()
        of_machine, of_person = _agreeing(data, item, label, labels[item]), _agreeing(data, item, label, label)
    person_ahead = np.sign((of_person - of_machine).round(9))
    return (
        votes.with_columns(person_ahead=person_ahead)
        .group_by("annotator")
        .agg(
            items=pl.len(),
            mean=pl.col("person_ahead").mean(),
            std=pl.col("person_ahead").std(),
            advantage=(pl.col("person_ahead") <= 0).mean(),
        )
    )


def _agreeing(data: Annotations, item: Ints, left_out: Ints, answer: Ints) -> Floats:
    """How many of the item's other votes are for the answer."""
    if not len(item):
        return np.empty(0)
    return np.where(answer >= 0, data.counts[item, answer.clip(0)] - (answer == left_out), 0)


def _closeness(data: Annotations, item: Ints, left_out: Floats, answer: Floats) -> Floats:
    """Minus the squared distances to the item's other votes, apart from a term that is the same for every answer."""
    others, their_sum = data.totals[item] - 1, (data.counts @ _points(data.classes))[item] - left_out
    return np.where(np.isnan(answer), -np.inf, 2 * answer * their_sum - others * answer**2)


def _points(classes: tuple[str, ...]) -> Floats:
    numbers = np.array([as_number(name) for name in classes], dtype=float)
    return np.arange(len(classes), dtype=float) if np.isnan(numbers).any() else numbers


def _answered_points(data: Annotations, machine: str, labels: Ints) -> Floats:
    """On a scale of numbers, one that nobody voted for has its place too. Any other answer without a class is NaN."""
    points = np.where(labels >= 0, _points(data.classes)[labels], np.nan)
    if None not in map(as_number, data.classes):
        answers = data.machine_answers.filter(pl.col("machine") == machine)
        item, numbers = answers["item"].to_numpy(), answers["labels"].list.first().cast(pl.Float64, strict=False)
        points[item] = np.where(labels[item] >= 0, points[item], numbers.to_numpy())
    return points


def _lacking(data: Annotations, items: int, annotators: int) -> str | None:
    if items < _FEWEST_ITEMS:
        return f"{_FEWEST_ITEMS} items with an answer and two or more votes, but there are {items}"
    if not data.votes["annotator"].count():
        return "to know who voted (--annotator)"
    if annotators < _FEWEST_ANNOTATORS:
        return (
            f"{_FEWEST_ANNOTATORS} annotators who each share {_FEWEST_ITEMS} items with the machine and "
            f"another person, but it found {counted(annotators, 'annotator')}"
        )
    return None


def _winning_rate(people: pl.DataFrame, margin: float) -> float:
    from scipy import stats

    items, mean, std = (people[name].to_numpy().astype(float) for name in ("items", "mean", "std"))
    standard_error = np.maximum(std, 1e-12) / np.sqrt(items)
    p_values = stats.t.cdf((mean - margin) / standard_error, items - 1)
    return float((stats.false_discovery_control(p_values, method="by") <= _FALSE_DISCOVERY_RATE).mean())


def _slices(
    data: Annotations, answers: Answers, answered: Bools
) -> tuple[tuple[MachineSlice, ...], tuple[MachineSlice, ...]]:
    shares = data.distributions()
    if data.has_boxes:
        is_majority = shares > MAJORITY
        is_right = ((answers.shares > MAJORITY) == is_majority) | (shares == MAJORITY)
    else:
        is_majority = data.majorities()[:, None] == np.arange(len(data.classes))
        is_most_voted = shares[np.arange(len(data)), answers.labels] == shares.max(axis=1)
        is_right = np.broadcast_to(is_most_voted[:, None], shares.shape)
    is_right = is_right & answers.given[:, None]

    def scored(name: str, members: Bools, right: Bools) -> list[MachineSlice]:
        members = members & answered & data.labelled
        return [MachineSlice(name, int(members.sum()), float(right[members].mean()))] if members.any() else []

    by_class = []
    for position, name in enumerate(data.classes):
        by_class += scored(name, is_majority[:, position], is_right[:, position])
    is_unanimous, all_right = np.isin(shares, (0, 1)).all(axis=1), is_right.all(axis=1)
    agreed = scored("agreed", data.multi & is_unanimous, all_right)
    return tuple(by_class), (*agreed, *scored("disputed", data.multi & ~is_unanimous, all_right))
