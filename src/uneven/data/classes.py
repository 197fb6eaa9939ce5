"""Class names: when two spellings are one class, and the order that classes take."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from uneven.support.errors import UnevenError, listing

NLI_CLASSES = ("entailment", "neutral", "contradiction")

_NLI_SPELLINGS = {
    **{name: name for name in NLI_CLASSES},
    **{name[0]: name for name in NLI_CLASSES},
    "entails": "entailment",
    "contradicts": "contradiction",
}
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d\d?)?")
_MISSING = frozenset({"", "nan", "null", "<na>"})
_SIGNS = re.compile(r"[+-]*\+[+-]*")


def class_name(value: object) -> str:
    """A label as text, without stray spaces; `1`, `1.0` and `+1` all give `1`."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).split()).replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(text):
        number = float(text)
        return str(int(number)) if number.is_integer() else repr(number)
    return text


def class_key(value: object) -> str:
    """What all spellings of one class have in common."""
    return class_name(unicodedata.normalize("NFKC", str(value))).casefold()


def is_missing(value: object, *, dash_is_class: bool = False) -> bool:
    key = class_key(value)
    return value is None or key in _MISSING or (key == "-" and not dash_is_class)


def has_signs(labels: Iterable[object]) -> bool:
    """Whether some label is such as `+` or `++`. Beside those, `-` is a class and not a missing vote."""
    return any(_SIGNS.fullmatch(class_key(label).replace("/", "")) for label in labels)


def as_number(name: str) -> float | None:
    try:
        number = float(name)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def nli_names(names: Iterable[str]) -> dict[str, str]:
    """The standard name for each of `names` if together they are the NLI classes, or else nothing."""
    standard = {name: _NLI_SPELLINGS.get(class_key(name), "") for name in names}
    return standard if set(standard.values()) == set(NLI_CLASSES) else {}


def natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, NLI classes by convention, and anything else by the alphabet."""
    names = set(names)
    if names <= set(NLI_CLASSES):
        return tuple(name for name in NLI_CLASSES if name in names)
    return tuple(sorted(names, key=lambda name: (as_number(name) is None, as_number(name), class_key(name))))


def positions_in(classes: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each of `names` stands among `classes`, matched by name."""
    standard = nli_names(classes)
    position = {class_key(standard.get(name, name)): index for index, name in enumerate(classes)}
    keys = [class_key(name) for name in names]
    return [position.get(_NLI_SPELLINGS.get(key, key) if standard else key) for key in keys]


def option_classes(options: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, options + 1))


def distinct_classes(classes: Sequence[object]) -> tuple[str, ...]:
    names = tuple(class_name(name) for name in classes)
    if twice := [key for key, count in Counter(map(class_key, names)).items() if count > 1]:
        raise UnevenError(f"The list of classes has {listing(twice)} twice. Letter case makes no difference.")
    return names
