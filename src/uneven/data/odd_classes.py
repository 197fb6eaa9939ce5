"""Classes that may be mistakes: marks for no vote, and misspellings."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import combinations

from uneven.data.classes import as_number, class_key

_NO_ANSWER = re.compile(r"none|skip(ped)?|n[/.]a\.?|na|\?+|\.|--+|missing|nil|blank|no (answer|response)")
_CODE = re.compile(r"-\d+|9{2,}[89]?")
_FAR_CODE = 9
_MOST_TO_COMPARE = 200


def odd_ones(votes_per_class: Mapping[str, float]) -> list[str]:
    """Words among numbers, codes such as `-1` among words or beyond a scale, and words such as `skip`."""
    numbers = {name: number for name in votes_per_class if (number := as_number(name)) is not None}
    words = [name for name in votes_per_class if name not in numbers]
    codes = list(filter(_CODE.fullmatch, numbers))
    if len(numbers) < 2 or 2 * sum(votes_per_class[name] for name in words) > sum(votes_per_class.values()):
        odd_words = [name for name in words if _NO_ANSWER.fullmatch(class_key(name))]
        return odd_words + codes if words else []
    scale = [number for name, number in numbers.items() if name not in codes or abs(number) < _FAR_CODE]
    lowest, highest = min(scale, default=0), max(scale, default=0)
    reach = highest - lowest + 2
    far = [name for name in codes if not lowest - reach <= numbers[name] <= highest + reach] if scale else []
    # A scale that goes below zero goes about as far above it.
    has_lone_minus_one = lowest == -1 and highest > 1 and not any(-1 < number < 0 for number in scale)
    is_continuous = len(far) > 3
    return words + ([] if is_continuous else far) + (["-1"] if has_lone_minus_one else [])


def alike_pairs(classes: Sequence[str]) -> list[tuple[str, str]]:
    pairs = combinations(classes if len(classes) <= _MOST_TO_COMPARE else (), 2)
    return [pair for pair in pairs if _are_alike(*map(class_key, pair))]


def _are_alike(first: str, second: str) -> bool:
    """Misspellings and abbreviations; not opposites (`agree`, `disagree`) or series (`level 1`, `level 2`)."""
    words = [re.findall(r"[^\W_]+|\+", name) for name in (first, second)]
    if not re.search(r"[^\W\d]", first) or re.sub(r"\D", "", first) != re.sub(r"\D", "", second):
        return False
    if len(words[0]) != len(words[1]):
        return "".join(words[0]) == "".join(words[1])
    pairs = [sorted(pair, key=len) for pair in zip(*words, strict=True) if pair[0] != pair[1]]
    return all(
        (len(one) >= 3 and other.startswith(one))
        or (one[0] == other[0] and SequenceMatcher(None, one, other).ratio() > 0.8)
        for one, other in pairs
    )
