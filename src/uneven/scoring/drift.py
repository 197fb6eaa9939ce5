"""Whether traffic differs from the items that an error bound was set on.

Each measure is the mean of one number per item, so either side can be summed up a chunk at a time and holds no text.
The calibration items are a sample too, and their chance counts however large the traffic is.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uneven.data.predictions import Predictions
from uneven.data.types import Floats

FEWEST_ITEMS = 30
CLASS = "class "  # before a class's name, for its mean probability

_RISK = 0.02  # of a false alarm, shared by all measures
_SMALLEST_EFFECT = 0.15  # in standard deviations between items (Cohen's d)


@dataclass(frozen=True)
class Sums:
    """Of one measure, over the items that have it."""

    items: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Floats) -> Sums:
        values = values[~np.isnan(values)]
        return cls(len(values), float(values.sum()), float(values @ values))

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.items + other.items, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return self.total / self.items

    @property
    def variance(self) -> float:
        return max(0.0, self.squares / self.items - self.mean**2)


@dataclass(frozen=True)
class Profile:
    """What a model makes of some items.

    Attributes:
        independent_items: What they are worth as a sample, with near copies and groups counted once.
        labels: How many of them get each class.
    """

    independent_items: float
    measures: dict[str, Sums]
    labels: dict[str, int]

    @classmethod
    def of(cls, predictions: Predictions, novelties: Floats, independent_items: float) -> Profile:
        """`novelties` are those of `Familiarity`, or NaN where the text is unknown."""
        assert predictions.reason is not None, "they come from a model with a bound"
        shares = predictions.probabilities
        values = {
            "unfamiliar": predictions.reason == "unfamiliar",
            "cut": predictions.reason == "cut",
            "decided": ~predictions.reason.astype(bool),
            "confidence": shares.max(axis=1),
            "novelty": np.where(np.isinf(novelties), np.nan, novelties),  # those count as unfamiliar
        }
        values |= {CLASS + name: column for name, column in zip(predictions.classes, shares.T, strict=True)}
        labels = np.bincount(predictions.best, minlength=len(predictions.classes)).tolist()
        measures = {name: Sums.of(np.asarray(own, dtype=float)) for name, own in values.items()}
        return cls(float(independent_items), measures, dict(zip(predictions.classes, labels, strict=True)))

    def __add__(self, other: Profile) -> Profile:
        return Profile(
            self.independent_items + other.independent_items,
            {name: self.sums(name) + other.sums(name) for name in self.measures | other.measures},
            {name: self.labels.get(name, 0) + other.labels.get(name, 0) for name in self.labels | other.labels},
        )

    @property
    def items(self) -> int:
        return sum(self.labels.values())

    def sums(self, name: str) -> Sums:
        """A class that these items lack, such as a fifth option, has no probability."""
        return self.measures.get(name, Sums(self.items))


@dataclass(frozen=True)
class Change:
    """One measure, at calibration and now. It has `drifted` if the change is beyond chance and large."""

    before: float
    now: float
    effect_size: float
    p_value: float
    drifted: bool


def changes(before: Profile, now: Profile) -> Mapping[str, Change]:
    from scipy.special import ndtr

    pairs = {name: (before.sums(name), now.sums(name)) for name in before.measures | now.measures}
    pairs = {name: pair for name, pair in pairs.items() if pair[0].items and pair[1].items}
    found = {}
    for name, (old, new) in pairs.items():
        old_size = before.independent_items * old.items / before.items
        new_size = now.independent_items * new.items / now.items
        # Either usual estimate is too small for a rare event, each on one side.
        variance = max(old.variance / old_size + new.variance / new_size, _pooled(old, old_size, new, new_size))
        gap = new.mean - old.mean
        p_value = float(2 * ndtr(-abs(gap) / max(math.sqrt(variance), 1e-9)))
        effect = gap / max(math.sqrt((old.variance + new.variance) / 2), 1e-3)
        drifted = new_size >= FEWEST_ITEMS and p_value * len(pairs) < _RISK and abs(effect) >= _SMALLEST_EFFECT
        found[name] = Change(old.mean, new.mean, effect, p_value, drifted)
    return found


def _pooled(old: Sums, old_size: float, new: Sums, new_size: float) -> float:
    """The variance of the gap between two samples of these sizes, if they vary alike."""
    return (old.variance * old_size + new.variance * new_size) / (old_size * new_size)
