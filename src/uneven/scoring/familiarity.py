"""Whether an item is written like those that an error bound was set on.

A model can be as sure of a text in another language as of any other, and distance between embeddings misses many.
This looks at spelling instead, so it needs no encoder.
"""

import base64
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Floats, Item

_FEWEST_TEXTS = 3  # that have a feature, for it to be known
_ORDINARY_SHARE, _RISK = 0.025, 0.05  # more than that share of ordinary items is unfamiliar, with at most that risk
_BITS_PER_FEATURE = 32
_LONG_QUANTILE, _TIMES_AS_LONG = 0.99, 2
_ADDRESS, _WORD = re.compile(r"https?://\S+|@\w+"), re.compile(r"[^\W\d_]+")


class _Features(NamedTuple):
    """Only the names of scripts are in upper case."""

    scripts: set[str]
    letters: set[str]
    four_grams: set[str]
    words: set[str]


@dataclass(frozen=True)
class Familiarity:
    """
    Attributes:
        scripts: Those that three texts use.
        known: A bit for each hash of a letter, four-gram or word that three texts have, in zlib and base64.
            It holds no order, no count, and nothing that only one or two texts have.
        threshold: The highest novelty of a familiar item.
        longest: Its most characters. In a far longer text, the passage that matters may be outweighed by the rest.
    """

    scripts: tuple[str, ...]
    known: str
    threshold: float
    longest: int

    @classmethod
    def fitted(cls, data: Annotations) -> tuple[Self, Floats]:
        """Also gives the novelty of these items, each judged without its own texts and its group's."""
        from scipy.stats import binom

        items = data.to_items()
        texts, lengths = list(map(_plain_texts, items)), np.array(list(map(_length, items)))
        features = {text: _features(text) for of_item in texts for text in of_item}
        counts = _counts(features.values())
        novelties = np.empty(len(data))
        for positions in _groups(data):
            own = _counts(features[text] for text in {text for at in positions for text in texts[at]})
            known_without = {feature for feature in own if counts[feature] - own[feature] >= _FEWEST_TEXTS}
            for at in positions:
                novelties[at] = _novelty([features[text] for text in texts[at]], known_without.__contains__)

        highest_first = np.sort(np.r_[0, novelties[np.isfinite(novelties)]])[::-1]
        allowed = binom.ppf(_RISK, len(data), _ORDINARY_SHARE) - 1 - np.isinf(novelties).sum()
        threshold = float(highest_first[max(0, int(allowed))])
        known = [feature for feature, count in counts.items() if count >= _FEWEST_TEXTS]
        longest = int(_TIMES_AS_LONG * np.quantile(lengths, _LONG_QUANTILE))
        novelties[lengths > longest] = np.inf
        return cls(tuple(sorted(filter(str.isupper, known))), _packed(known), threshold, longest), novelties

    def are_familiar(self, items: Sequence[Item]) -> Bools:
        return self.novelties(items) <= self.threshold

    def novelties(self, items: Sequence[Item]) -> Floats:
        bits = self._bits

        def is_known(feature: str) -> bool:
            if feature.isupper():
                return feature in self.scripts
            return bool(bits[zlib.crc32(feature.encode()) % len(bits)])

        def novelty_of(item: Item) -> float:
            if _length(item) > self.longest:
                return np.inf
            return _novelty(list(map(_features, _plain_texts(item))), is_known)

        return np.array(list(map(novelty_of, items)), dtype=float)

    @cached_property
    def _bits(self) -> bytes:
        return np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(self.known)), np.uint8)).tobytes()


def _novelty(texts: Sequence[_Features], is_known: Callable[[str], bool]) -> float:
    """The sum of the shares of unknown letters, four-grams and words. An unknown script is beyond any threshold."""
    if not texts:
        return 0.0
    scripts, *others = (set[str]().union(*of_kind) for of_kind in zip(*texts, strict=True))
    if not all(map(is_known, scripts)):
        return np.inf
    # One is added, so that a single rare word does not look as strange as a whole sentence of them.
    return sum((len(kind) - sum(map(is_known, kind))) / (len(kind) + 1) for kind in others)


def _length(item: Item) -> int:
    return sum(map(len, (*item.texts, *item.options)))


def _plain_texts(item: Item) -> list[str]:
    """Only the words: addresses, numbers and marks say nothing about the language."""
    if item.embedding and not item.text:  # a vector has no spelling to judge
        return []
    texts = (unicodedata.normalize("NFKC", text).lower() for text in (*item.texts, *item.options))
    return [" ".join(_WORD.findall(_ADDRESS.sub(" ", text))) for text in texts]


def _features(plain: str) -> _Features:
    words, letters = {f" {word} " for word in plain.split()}, set(plain) - {" "}
    scripts = Counter(unicodedata.name(letter, "OTHER").split()[0] for letter in letters)
    # A lone letter is a symbol or part of a face. A text with no script at all is a kind of its own.
    in_use = {script for script, count in scripts.items() if count > 1} or {"NONE"}
    four_grams = {word[start : start + 4] for word in words for start in range(len(word) - 3)}
    return _Features(in_use, letters, four_grams, words)


def _counts(texts: Iterable[_Features]) -> Counter[str]:
    return Counter(feature for kinds in texts for feature in set[str]().union(*kinds))


def _groups(data: Annotations) -> Iterable[list[int]]:
    positions = defaultdict(list)
    for at, group in enumerate(data.items["group"]):
        positions[at if group is None else group].append(at)
    return positions.values()


def _packed(features: Sequence[str]) -> str:
    bits = np.zeros(_BITS_PER_FEATURE * max(1024, len(features)), dtype=bool)
    bits[[zlib.crc32(feature.encode()) % len(bits) for feature in features]] = True
    return base64.b64encode(zlib.compress(np.packbits(bits).tobytes())).decode()
