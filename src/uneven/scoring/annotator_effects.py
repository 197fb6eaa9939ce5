"""How a person's or a group's votes depart from the crowd's.

An effect is a row of numbers. The first says how much more closely than the crowd they follow the crowd's logits, and
each of the others is a bias for one class. A row of zeros is the crowd itself.
"""

from __future__ import annotations

import hashlib
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl

from uneven.data.classes import class_key, positions_in
from uneven.data.tables import user_columns
from uneven.data.types import Floats
from uneven.scoring.links import Link
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted
from uneven.support.stored import AsLists

Effect = Annotated[Floats, AsLists()]

_DECIMALS = 4
_MOST_NEAR_NAMES = 5


@dataclass(frozen=True)
class Attribute:
    """
    Attributes:
        effects: For each value, that of its people together.
        weights: For each value, how much it says about a person who has it.
    """

    effects: dict[str, Effect]
    weights: dict[str, float]


@dataclass(frozen=True, eq=False)
class AnnotatorEffects:
    """`people` are known by the `name_hash` of their names, so that a model's folder names nobody."""

    classes: tuple[str, ...]
    people: dict[str, Effect]
    attributes: dict[str, Attribute]

    def knows(self, name: str) -> bool:
        return name_hash(name) in self.people

    def of(self, who: str) -> Floats:
        """For a name, or for `COLUMN=VALUE`."""
        if (own := self.people.get(name_hash(who))) is not None:
            return own
        column, is_group, value = (part.strip() for part in who.partition("="))
        if not is_group:
            near = sorted(filter(self.knows, _near_spellings(who.strip())))[:_MOST_NEAR_NAMES]
            hint = f"Did you mean {listing(near)}?" if near else "`uneven inspect` lists those of the training file."
            raise UnevenError(f"The model knows no annotator {quoted(who)}. {hint} For the crowd, leave --as out.")
        if column not in self.attributes:
            known = f"It knows {listing(self.attributes)}." if self.attributes else "Train with --annotators FILE."
            hint = did_you_mean(column, self.attributes)
            raise UnevenError(f"The model knows no groups of annotators by {quoted(column)}. {known}{hint}")
        groups = self.attributes[column].effects
        for name in sorted(groups, key=lambda name: name != value):
            if class_key(name) == class_key(value):
                return groups[name]
        raise UnevenError(
            f"The model knows no group of five or more people whose {quoted(column)} is {quoted(value)}. "
            f"It knows {listing(groups)}.{did_you_mean(value, groups)}"
        )

    def of_annotators(self, annotators: pl.DataFrame) -> Floats:
        """A row for each. Someone whom the model has not met takes after their groups, or else the crowd."""
        effects = expected_from_groups(self.attributes, annotators, len(self.classes))
        for row, name in enumerate(annotators["name"]):
            effects[row] = self.people.get(name_hash(name), effects[row])
        return effects

    def in_classes(self, classes: Sequence[str]) -> AnnotatorEffects:
        columns = [0, *(-1 if at is None else 1 + at for at in positions_in(self.classes, classes))]

        def reordered(effects: dict[str, Floats]) -> dict[str, Floats]:
            return {name: np.append(effect, 0)[columns] for name, effect in effects.items()}

        attributes = {name: replace(each, effects=reordered(each.effects)) for name, each in self.attributes.items()}
        return AnnotatorEffects(tuple(classes), reordered(self.people), attributes)

    def without_small_groups(self) -> AnnotatorEffects:
        """Only a group of five or more has a weight. A smaller one's effect would give its members' away."""
        attributes = {
            name: replace(each, effects={value: each.effects[value] for value in each.weights})
            for name, each in self.attributes.items()
            if each.weights
        }
        return replace(self, attributes=attributes)

    def fits(self, classes: tuple[str, ...]) -> bool:
        tables = [self.people, *(each.effects for each in self.attributes.values())]
        return self.classes == classes and all(len(row) == 1 + len(classes) for rows in tables for row in rows.values())


def name_hash(name: str) -> str:
    return hashlib.blake2b(name.strip().encode(errors="replace"), digest_size=8).hexdigest()


def _near_spellings(name: str) -> set[str]:
    """Those one slip away, in any usual letter case. Only hashes of names are stored, so each must be tried."""
    letters = {*string.ascii_letters, *string.digits, *" ._-@äåçéèíñöóüß", *name, ""}
    spellings = {name}
    for at in range(min(len(name), 100) + 1):
        before, after = name[:at], name[at:]
        spellings |= {before + letter + rest for letter in letters for rest in (after, after[1:])}
        spellings.add(before + after[1:2] + after[:1] + after[2:])
    return {form.strip() for each in spellings for form in (each, each.lower(), each.upper(), each.title())}


def rounded(effects: Floats) -> Floats:
    return effects.round(_DECIMALS)


def with_effects(crowd: Floats, effects: Floats, link: Link) -> Floats:
    """The crowd's shares as they are with these effects: one for all rows, or one for each."""
    return link.shares(link.logits(crowd) * (1 + effects[..., :1]) + effects[..., 1:])


def expected_from_groups(attributes: Mapping[str, Attribute], annotators: pl.DataFrame, classes: int) -> Floats:
    """For each person, the weighted mean of their groups' effects."""
    sums, weights = np.zeros((len(annotators), 1 + classes)), np.zeros((len(annotators), 1))
    for name, column in user_columns(annotators).items():
        attribute = attributes.get(name, Attribute({}, {}))
        for value, weight in attribute.weights.items():
            is_member = (annotators[column] == value).fill_null(False).to_numpy()
            sums[is_member] += weight * attribute.effects[value]
            weights[is_member] += weight
    return sums / np.where(weights > 0, weights, 1)
