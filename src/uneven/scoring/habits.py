"""How a person's or a group's votes depart from the crowd's.

A habit is a row of numbers. The first says how much more closely than the crowd they follow the crowd's logits, and
each of the others is a bias for one class. A row of zeros is the crowd itself.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from uneven.data.classes import class_key, positions_in
from uneven.data.tables import user_columns
from uneven.data.types import Floats
from uneven.scoring.links import Link
from uneven.support.console import log
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

_DECIMALS = 4


@dataclass(frozen=True)
class Attribute:
    """
    Attributes:
        habits: For each value, that of its people together.
        weights: For each value, how much it says about a person who has it.
    """

    habits: dict[str, Floats]
    weights: dict[str, float]


@dataclass(frozen=True, eq=False)
class Habits:
    """`people` are known by the `name_hash` of their names, so that a model's folder names nobody."""

    classes: tuple[str, ...]
    people: dict[str, Floats]
    attributes: dict[str, Attribute]

    def knows(self, name: str) -> bool:
        return name_hash(name) in self.people

    def of(self, who: str) -> Floats:
        """For a name, or for `COLUMN=VALUE`."""
        if (own := self.people.get(name_hash(who))) is not None:
            return own
        column, is_group, value = (part.strip() for part in who.partition("="))
        if not is_group:
            log.warning("The model knows no annotator %s, so it predicts the crowd.", quoted(who))
            return np.zeros(1 + len(self.classes))
        if column not in self.attributes:
            known = f"It knows {listing(self.attributes)}." if self.attributes else "Train with --annotators FILE."
            hint = did_you_mean(column, self.attributes)
            raise UnevenError(f"The model knows no groups of annotators by {quoted(column)}. {known}{hint}")
        groups = self.attributes[column].habits
        for name in sorted(groups, key=lambda name: name != value):
            if class_key(name) == class_key(value):
                return groups[name]
        raise UnevenError(
            f"The model knows no group of two or more people whose {quoted(column)} is {quoted(value)}. "
            f"It knows {listing(groups)}.{did_you_mean(value, groups)}"
        )

    def of_annotators(self, annotators: pl.DataFrame) -> Floats:
        """A row for each. Someone whom the model has not met takes after their groups, or else the crowd."""
        habits = expected_from_groups(self.attributes, annotators, len(self.classes))
        for row, name in enumerate(annotators["name"]):
            habits[row] = self.people.get(name_hash(name), habits[row])
        return habits

    def in_classes(self, classes: Sequence[str]) -> Habits:
        columns = [0, *(-1 if at is None else 1 + at for at in positions_in(self.classes, classes))]

        def reordered(habits: dict[str, Floats]) -> dict[str, Floats]:
            return {name: np.append(habit, 0)[columns] for name, habit in habits.items()}

        attributes = {name: replace(each, habits=reordered(each.habits)) for name, each in self.attributes.items()}
        return Habits(tuple(classes), reordered(self.people), attributes)

    def stored(self) -> dict[str, Any]:
        def as_lists(habits: dict[str, Floats]) -> dict[str, list[float]]:
            return {name: habit.tolist() for name, habit in habits.items()}

        attributes = {
            name: {"habits": as_lists(each.habits), "weights": each.weights} for name, each in self.attributes.items()
        }
        return {"classes": self.classes, "people": as_lists(self.people), "attributes": attributes}

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Habits:
        def as_arrays(habits: dict[str, list[float]]) -> dict[str, Floats]:
            return {name: np.array(habit) for name, habit in habits.items()}

        attributes = {
            name: Attribute(as_arrays(each["habits"]), each["weights"]) for name, each in fields["attributes"].items()
        }
        return cls(tuple(fields["classes"]), as_arrays(fields["people"]), attributes)


def name_hash(name: str) -> str:
    return hashlib.blake2b(name.strip().encode(errors="replace"), digest_size=8).hexdigest()


def rounded(habits: Floats) -> Floats:
    return habits.round(_DECIMALS)


def with_habits(crowd: Floats, habits: Floats, link: Link) -> Floats:
    """The crowd's shares as they are with these habits: one for all rows, or one for each."""
    return link.shares(link.logits(crowd) * (1 + habits[..., :1]) + habits[..., 1:])


def expected_from_groups(attributes: Mapping[str, Attribute], annotators: pl.DataFrame, classes: int) -> Floats:
    """For each person, the weighted mean of their groups' habits."""
    sums, weights = np.zeros((len(annotators), 1 + classes)), np.zeros((len(annotators), 1))
    for name, column in user_columns(annotators).items():
        attribute = attributes.get(name, Attribute({}, {}))
        for value, weight in attribute.weights.items():
            is_member = (annotators[column] == value).fill_null(False).to_numpy()
            sums[is_member] += weight * attribute.habits[value]
            weights[is_member] += weight
    return sums / np.where(weights > 0, weights, 1)
