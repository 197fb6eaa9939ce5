"""Telling answers that ignore the items from answers that follow them in another way than the crowd's."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

FEWEST_TO_JUDGE = 10

_NEARLY_ALWAYS = 0.95
_NEARER_TO_CHANCE = 0.55  # of the usual correlation
_Z_ONE_SIDED, _Z_95, _Z_BEYOND_CHANCE, _Z_STEADY = 1.64, 1.96, 2.2, 3.3
_SMALLEST_SHIFT = 0.4  # in standard deviations of all votes
_SMALLEST_CLASS_GAP = 0.2

Flag = Literal["random", "constant"]
Certainty = Literal["likely", "possible"]
Tendency = Literal["strict", "lenient", "differs steadily"]
Figures = Mapping[str, float]  # one person's row of `Comparisons.statistics`


class Crowd(NamedTuple):
    """The usual person's correlation with the others, and the standard deviation of votes that have a shift."""

    correlation: float
    std: float | None


class Verdict(NamedTuple):
    flag: Flag | None = None
    certainty: Certainty | None = None
    tendency: Tendency | None = None


def verdict(person: Figures, crowd: Crowd, *, has_allies: bool) -> Verdict:
    """`has_allies` says that the person agrees with others who also differ from the crowd."""
    if person["compared"] < FEWEST_TO_JUDGE:
        return Verdict()
    if person["favourite_share"] >= _NEARLY_ALWAYS:
        return _constant(person)
    tendency = _tendency(person, crowd)
    if not is_outsider(person, crowd):
        return Verdict(tendency=tendency)

    beyond_chance = person["correlation"] * np.sqrt(person["compared"] - 1)
    if beyond_chance > _Z_BEYOND_CHANCE:
        return Verdict(tendency=tendency)
    if beyond_chance < -_Z_BEYOND_CHANCE or has_allies or _tells_of_the_others(person):
        return Verdict(tendency="differs steadily")
    if person["correlation"] < -_NEARER_TO_CHANCE * crowd.correlation:  # as likely the opposite of the usual view
        return Verdict()
    is_likely = _highest_plausible(person, _Z_95) < crowd.correlation / 2
    return Verdict("random", "likely" if is_likely else "possible")


def is_outsider(person: Figures, crowd: Crowd) -> bool:
    """Nearer to chance than to the usual person, and too far from the usual person for bad luck."""
    if person["compared"] < FEWEST_TO_JUDGE or not crowd.correlation > 0:
        return False
    is_low = person["correlation"] < _NEARER_TO_CHANCE * crowd.correlation
    return is_low and _highest_plausible(person, _Z_ONE_SIDED) < crowd.correlation


def agrees_beyond_chance(person: Figures) -> bool:
    return person["compared"] >= FEWEST_TO_JUDGE and person["correlation"] * np.sqrt(person["compared"]) > _Z_STEADY


def _highest_plausible(person: Figures, z: float) -> float:
    """The upper end of an interval for the correlation, by Fisher's transformation."""
    transformed = np.arctanh(np.clip(person["correlation"], -0.999, 0.999))
    return float(np.tanh(transformed + z / np.sqrt(person["compared"] - 3)))


def _constant(person: Figures) -> Verdict:
    """One answer nearly always, where the others' votes on the same items make that improbable."""
    from scipy.special import bdtrc

    expected, votes = min(1.0, person["favourite_expected"]), int(person["compared"])
    favourites = round(person["favourite_share"] * votes)
    chance = bdtrc(favourites - 1, votes, expected)
    if chance >= 0.05 or (favourites < votes and expected > 0.8):
        return Verdict()
    return Verdict("constant", "likely" if chance < 0.001 else "possible")


def _tells_of_the_others(person: Figures) -> bool:
    """By an F test, which also finds a person who swaps two classes."""
    from scipy.special import fdtrc

    if "explained" not in person:  # boxes cannot be swapped within one answer
        return False
    between, within = person["classes_used"] - 1, person["compared"] - person["classes_used"]
    dimensions = max(1, person["others_classes"] - 1)
    if within < 1:
        return False
    ratio = person["explained"] / between / (max(1 - person["explained"], 1e-9) / within)
    return bool(fdtrc(between * dimensions, within * dimensions, ratio) < 0.005)


def _tendency(person: Figures, crowd: Crowd) -> Tendency | None:
    if crowd.std is None:
        by_luck = _Z_STEADY * np.sqrt(person["classes_used"] / 8 / person["compared"])
        return "differs steadily" if person["class_gap"] > max(_SMALLEST_CLASS_GAP, by_luck) else None
    if abs(person["shift"]) > max(_SMALLEST_SHIFT * crowd.std, _Z_STEADY * person["shift_error"]):
        return "lenient" if person["shift"] > 0 else "strict"
    return None
