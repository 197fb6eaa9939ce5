"""Telling answers that ignore the items from answers that follow them in another way than the crowd's.

Every test counts a person's `independent` votes, in which near copies and groups count once.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

FEWEST_TO_JUDGE = 10

_NEARLY_ALWAYS = 0.95
_NEARER_TO_CHANCE = 0.55  # of the usual correlation
_FALSE_DISCOVERY_RATE = 0.05
_Z_95, _Z_BEYOND_CHANCE, _Z_NOT_OPPOSITE, _Z_STEADY = 1.96, 2.2, 2.33, 3.3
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
    people: int


class Verdict(NamedTuple):
    flag: Flag | None = None
    certainty: Certainty | None = None
    tendency: Tendency | None = None


def outsiders(people: Mapping[int, Figures], crowd: Crowd) -> set[int]:
    """Those who follow the others too little for bad luck, in a crowd of this size (Benjamini and Hochberg)."""
    from scipy.special import ndtr

    judged = {number: person for number, person in people.items() if person["independent"] >= FEWEST_TO_JUDGE}
    p_values = np.ones(len(judged))
    for at, person in enumerate(judged.values()):
        if person["favourite_share"] >= _NEARLY_ALWAYS:
            p_values[at] = _chance_of_constant(person)
        elif crowd.correlation > 0 and person["correlation"] < _NEARER_TO_CHANCE * crowd.correlation:
            p_values[at] = ndtr(-person["shortfall"] * np.sqrt(person["independent"]))
    ranked = np.sort(p_values)
    passing = ranked[ranked <= _FALSE_DISCOVERY_RATE * np.arange(1, len(ranked) + 1) / max(1, len(ranked))]
    return {number for number, p_value in zip(judged, p_values, strict=True) if p_value <= passing.max(initial=-1)}


def verdict(person: Figures, crowd: Crowd, *, is_outsider: bool, has_allies: bool) -> Verdict:
    """`has_allies` says that the person agrees with others who also differ from the crowd."""
    votes = person["independent"]
    if votes < FEWEST_TO_JUDGE:
        return Verdict()
    if person["favourite_share"] >= _NEARLY_ALWAYS:
        is_likely = _chance_of_constant(person) * crowd.people < _FALSE_DISCOVERY_RATE / 5
        return Verdict("constant", "likely" if is_likely else "possible") if is_outsider else Verdict()

    beyond_chance = person["correlation"] * np.sqrt(votes - 1)
    if not is_outsider or beyond_chance > _Z_BEYOND_CHANCE:
        return Verdict(tendency=_tendency(person, crowd))
    if beyond_chance < -_Z_BEYOND_CHANCE or has_allies or _tells_of_the_others(person):
        return Verdict(tendency="differs steadily")
    return _as_guesser(person, crowd)


def guessers(people: Mapping[int, Figures], crowd: Crowd) -> dict[int, Verdict]:
    """From figures that are pooled over several questions, which cannot show a constant answer or a tendency."""
    people = {number: person for number, person in people.items() if person["favourite_share"] < _NEARLY_ALWAYS}
    z_scores = {number: person["correlation"] * np.sqrt(person["independent"]) for number, person in people.items()}
    return {
        number: _as_guesser(people[number], crowd)
        for number in outsiders(people, crowd)
        if abs(z_scores[number]) <= _Z_BEYOND_CHANCE
    }


def _as_guesser(person: Figures, crowd: Crowd) -> Verdict:
    # Where the crowd agrees little, a guess cannot be told from the opposite of the usual view.
    if _plausible_correlation(person, -_Z_NOT_OPPOSITE) < -crowd.correlation:
        return Verdict()
    is_likely = _plausible_correlation(person, _Z_95) < crowd.correlation / 2
    return Verdict("random", "likely" if is_likely else "possible")


def agrees_beyond_chance(person: Figures) -> bool:
    votes = person["independent"]
    return votes >= FEWEST_TO_JUDGE and person["correlation"] * np.sqrt(votes) > _Z_STEADY


def _plausible_correlation(person: Figures, z: float) -> float:
    """An end of an interval for it, by Fisher's transformation."""
    transformed = np.arctanh(np.clip(person["correlation"], -0.999, 0.999))
    return float(np.tanh(transformed + z / np.sqrt(person["independent"] - 3)))


def _chance_of_constant(person: Figures) -> float:
    """Of giving one answer so often, going by the others' votes on the same items."""
    from scipy.special import betainc

    expected, share, votes = min(1.0, person["favourite_expected"]), person["favourite_share"], person["independent"]
    if share < 1 and expected > 0.8:
        return 1.0
    return float(betainc(share * votes, (1 - share) * votes + 1, max(expected, 0.0)))


def _tells_of_the_others(person: Figures) -> bool:
    """By an F test, which also finds a person who swaps two classes."""
    from scipy.special import fdtrc

    if "explained" not in person:  # boxes cannot be swapped within one answer
        return False
    between, within = person["classes_used"] - 1, person["independent"] - person["classes_used"]
    dimensions = max(1, person["others_classes"] - 1)
    if within < 1:
        return False
    ratio = person["explained"] / between / (max(1 - person["explained"], 1e-9) / within)
    return bool(fdtrc(between * dimensions, within * dimensions, ratio) < 0.005)


def _tendency(person: Figures, crowd: Crowd) -> Tendency | None:
    from scipy.special import ndtri

    z = max(_Z_STEADY, ndtri(1 - _FALSE_DISCOVERY_RATE / 2 / crowd.people))
    if crowd.std is None:
        by_luck = z * np.sqrt(person["classes_used"] / 8 / person["independent"])
        return "differs steadily" if person["class_gap"] > max(_SMALLEST_CLASS_GAP, by_luck) else None
    if abs(person["shift"]) > max(_SMALLEST_SHIFT * crowd.std, z * person["shift_error"]):
        return "lenient" if person["shift"] > 0 else "strict"
    return None
