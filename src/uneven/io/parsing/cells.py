"""What one cell of answers says: a label, a list of them, counts, or who chose what."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from uneven.data.classes import as_number, is_missing
from uneven.io import limits, names
from uneven.io.formats.table import header_key
from uneven.support.errors import UnevenError, quoted

SPANS = (
    "this is a span or image annotation. uneven learns labels of whole texts: export a classification "
    "question, or give each span a row of its own and name its column with --mention."
)
DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
BOX_SEPARATORS = ("\n", "#")  # what tools put between the boxes that one person ticked
LABEL_KEYS = ("label", "labels", "choices", "choice", "rating", "vote", "value", "answer", "response", "class")

_SPAN_KEYS = ("start end", "start_offset", "startOffset", "x y width", "x y label", "points label", "bbox", "rle")
_OPENS_A_LIST = re.compile(r"""[\[{]["']|\[\{|\[-?\d+,""")
_TOO_MANY_BRACKETS = re.compile(rf"[\[{{(\s]{{{limits.NESTING}}}")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_NUMPY_PIECE = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


class Vote(NamedTuple):
    """`is_set` marks labels that are known to be all of one person's answer, and not a part of a longer list."""

    labels: tuple[str | None, ...]
    annotator: str | None = None
    weight: float = 1.0
    is_set: bool = False


class CellForm(NamedTuple):
    """How a column's cells are written. Counts without names are in the order of `classes`."""

    separator: str | None = None
    holds_counts: bool = False
    keys_are_annotators: bool = False
    classes: Sequence[str] = ()


def votes_in(value: Any, form: CellForm) -> list[Vote]:
    """`value` is the `structure_of` a cell."""
    if isinstance(value, dict):
        return _mapped(value, form)
    if isinstance(value, str):
        pieces = value.split(None if form.separator == " " else form.separator) if form.separator else [value]
        value = [with_decimal_point(piece.strip()) for piece in pieces if piece.strip() or form.separator != "\n"]
        if form.separator in BOX_SEPARATORS and len(set(value)) == len(value):
            return [_set_of(value, None)]
    if form.holds_counts and not all(map(is_missing, value)):
        return _counted(value, form.classes)
    return [_listed(entry) for entry in value]


def structure_of(cell: str) -> Any:
    """A list or dict as JSON, Python or numpy would print it, or else the text itself."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        if _OPENS_A_LIST.match(text):
            raise UnevenError(f"the list {quoted(text)} is not closed. Fix the cell.")
        return text
    if _TOO_MANY_BRACKETS.match(text.replace(" ", "")):
        raise UnevenError(limits.NESTED_TOO_DEEP)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    if (value := _python_literal(text)) is not None:
        return value
    if text.startswith("{"):
        raise UnevenError(f"{quoted(text)} is neither JSON nor a Python dict. Fix the cell.")
    return text if text.startswith("(") else _loose_list(text[1:-1])


def amount(value: Any) -> float:
    """A count or a probability."""
    if is_missing(value):
        return 0.0
    number = as_number(with_decimal_point(str(value).strip()))
    if number is None or not number >= 0:
        raise UnevenError(f"{quoted(value)} is not a count or a probability. Expected a number of 0 or more.")
    if number > limits.VOTES_IN_A_CELL:
        raise UnevenError(f"{quoted(value)} is over the limit of {limits.VOTES_IN_A_CELL:,} votes in one cell.")
    return number


def with_decimal_point(text: str) -> str:
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text


def are_numbers(values: Iterable[Any]) -> bool:
    return all(value is None or as_number(with_decimal_point(str(value))) is not None for value in values)


def is_one_answer(value: dict[Any, Any]) -> bool:
    """Such as {"annotator": "a", "label": "yes"}, and unlike a map from classes or annotators."""
    return _is_span(value) or any(key in value for key in LABEL_KEYS)


def _python_literal(text: str) -> list[Any] | dict[Any, Any] | None:
    if "," not in text and not text.startswith(("{", "[[", "[{")):
        return None  # Python would join the words of numpy's ['a' 'b'] into one
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    if isinstance(value, list | tuple | set):
        return list(value)
    return value if isinstance(value, dict) else None


def _loose_list(inside: str) -> list[str]:
    """What stands between brackets without quotes, or with spaces for commas as numpy prints it."""
    if "' '" not in inside:
        for mark in ";,":
            if mark in inside:
                return [piece.strip(" '\"") for piece in inside.split(mark)]
    pieces = ["".join(groups) for groups in _NUMPY_PIECE.findall(inside)]
    return [re.sub(r"^(-?\d+)\.$", r"\1", piece) for piece in pieces]


def _listed(entry: Any) -> Vote:
    if isinstance(entry, dict):
        return _answer(entry)
    if not isinstance(entry, list | tuple):
        return Vote((_label(entry),))
    if [type(part) for part in entry] == [int, int, str]:  # such as [0, 4, "PERSON"]
        raise UnevenError(SPANS)
    return _set_of(entry, None)


def _mapped(value: dict[Any, Any], form: CellForm) -> list[Vote]:
    if form.holds_counts and are_numbers(value.values()):
        return [Vote((str(label),), weight=amount(number)) for label, number in value.items()]
    if is_one_answer(value):
        return [_answer(value)]
    if not form.keys_are_annotators and all(isinstance(part, list | None) for part in value.values()):
        return [Vote((str(label),), _label(person)) for label, people in value.items() for person in people or ()]
    return [_set_of(labels, str(person)) for person, labels in value.items()]


def _set_of(labels: Any, person: str | None) -> Vote:
    """One person's answer: a label, or a list of them."""
    labels = labels if isinstance(labels, list | tuple) else [labels]
    return Vote(tuple(map(_label, labels)), person, is_set=True)


def _answer(answer: dict[Any, Any]) -> Vote:
    if _is_span(answer):
        raise UnevenError(SPANS)
    fields = {header_key(str(key)): value for key, value in answer.items()}
    key = next((key for key in LABEL_KEYS if key in fields), None)
    if key is None:
        raise UnevenError(f"{quoted(answer)} has no key 'label'. Name the right one, as in --label COLUMN.KEY.")
    person = next((fields[name] for name in (*names.ANNOTATOR, *names.PERHAPS_ANNOTATOR) if name in fields), None)
    return _set_of(fields[key], _label(person) or None)


def _counted(values: list[Any], classes: Sequence[str]) -> list[Vote]:
    if len(values) != len(classes):
        raise UnevenError(
            f"{quoted(values)} is read as a count or probability per class. "
            f"Name the {len(values)} classes in that order with --classes."
        )
    return [Vote((name,), weight=amount(value)) for name, value in zip(classes, values, strict=True)]


def _label(value: Any) -> str | None:
    if isinstance(value, list | tuple | set | dict):
        raise UnevenError(f"expected a label, but found {quoted(value)}.")
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value).encode(errors="replace").decode()


def _is_span(value: dict[Any, Any]) -> bool:
    return any(all(key in value for key in keys.split()) for keys in _SPAN_KEYS)
