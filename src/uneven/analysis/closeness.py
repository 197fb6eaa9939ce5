"""How close a person, a machine and the best constant answer come to the other votes on an item."""

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import as_number
from uneven.data.machines import Answers
from uneven.data.majorities import top_credit
from uneven.data.types import Bools, Floats
from uneven.scoring.links import link_of

_NO_CLASS_FITS = ("none of the above", "none of these", "neither", "other")


def closeness_of(data: Annotations, machine: str, answers: Answers, items: Bools) -> tuple[pl.DataFrame, Bools]:
    """A row for each named vote on those of the `items` that the machine answered, and all that it answered.

    In the columns `person`, `machine` and `constant`, higher is closer. They can be compared only within a row.
    """
    points = _answered_points(data, machine, answers) if data.ordinal else None
    has_answer = answers.given | _rejects_every_class(data, machine) if points is None else ~np.isnan(points)
    votes = data.votes.with_row_index("vote").drop_nulls("annotator").filter(pl.col("weight") == 1)
    votes = votes.filter((items & has_answer)[votes["item"].to_numpy()])
    item, own = votes["item"].to_numpy(), data.choices()[votes["vote"].to_numpy()].toarray()
    others = (data.counts[item].toarray() - own) / (data.totals[item, None] - 1)

    link = link_of(data)
    if points is None:
        by_class = link.in_favour(others)
        of_machine = (by_class * link.labels(answers.shares[item])).sum(axis=1) * answers.given[item]
        constant = link.labels(others.sum(axis=0, keepdims=True) / max(1, len(others)))[0]
    else:
        scale = _points(data.classes)
        by_class = -((scale - (others @ scale)[:, None]) ** 2)
        of_machine = -((points[item] - others @ scale) ** 2)
        constant = top_credit(by_class.sum(axis=0, keepdims=True))[0]
    columns = {"person": (by_class * own).sum(axis=1), "machine": of_machine, "constant": by_class @ constant}
    return votes.select("item", "annotator").hstack(pl.DataFrame(columns)), has_answer


def _rejects_every_class(data: Annotations, machine: str) -> Bools:
    """Such an answer can be read, and differs from every vote. As a gap it would flatter the machine."""
    label = pl.col("labels").list.first().str.to_lowercase().str.replace_all("[-_]", " ")
    rows = data.machine_answers.filter(pl.col("machine") == machine, label.is_in(_NO_CLASS_FITS))
    return np.isin(np.arange(len(data)), rows["item"])


def _points(classes: tuple[str, ...]) -> Floats:
    numbers = np.array([as_number(name) for name in classes], dtype=float)
    return np.arange(len(classes), dtype=float) if np.isnan(numbers).any() else numbers


def _answered_points(data: Annotations, machine: str, answers: Answers) -> Floats:
    """On a scale of numbers, one that nobody voted for has its place too. Any other answer without a class is NaN."""
    points = np.where(answers.given, top_credit(answers.shares) @ _points(data.classes), np.nan)
    if None not in map(as_number, data.classes):
        rows = data.machine_answers.filter(pl.col("machine") == machine)
        item, numbers = rows["item"].to_numpy(), rows["labels"].list.first().cast(pl.Float64, strict=False).to_numpy()
        points[item] = np.where(answers.given[item], points[item], np.where(np.isfinite(numbers), numbers, np.nan))
    return points
