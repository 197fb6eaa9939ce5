"""What the cells of a vote column say: one label, a list of them, counts, or who chose what."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from uneven.data.classes import as_number, class_key, is_missing
from uneven.data.types import SUM_TOLERANCE
from uneven.errors import UnevenError, quoted
from uneven.io import limits, names
from uneven.io.formats.table import NESTED_TOO_DEEP, Table, header_key
from uneven.io.layouts.columns import ambiguous, flags
from uneven.io.options import NONE

SPANS = (
    "this is a span or image annotation. uneven learns labels of whole texts: export a classification "
    "question, or give each span a row of its own and name its column with --mention."
)

_SPAN_KEYS = (
    {"start", "end"},
    {"start_offset"},
    {"startOffset"},
    {"x", "y", "width"},
    {"x", "y", "label"},
    {"points", "label"},
    {"bbox"},
    {"rle"},
)
_LABEL_KEYS = ("label", "labels", "choices", "choice", "rating", "vote", "value", "answer", "response", "class")
_PERSON_KEYS = (*names.ANNOTATOR, *names.PERHAPS_ANNOTATOR)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_NUMPY_PIECE = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


class Vote(NamedTuple):
    """`is_set` marks labels that are known to be all of one person's answer, and not a part of a longer list."""

    labels: tuple[str | None, ...]
    annotator: str | None = None
    weight: float = 1.0
    is_set: bool = False


@dataclass(frozen=True)
class Hints:
    """What the options say about a column."""

    classes: Sequence[str] = ()
    separator: str | None = None
    holds_counts: bool = False
    holds_annotators: bool = False
    holds_sets: bool = False
    one_label_each: bool = False


def parse_column(table: Table, column: str, hints: Hints) -> dict[str, list[Vote]]:
    """The votes in each distinct cell. The cells together settle how each is read."""

    def each(convert: Callable[[Any], Any], values: dict[str, Any]) -> dict[str, Any]:
        results = {}
        for cell, value in values.items():
            try:
                results[cell] = convert(value)
            except UnevenError as error:
                place = table.place((table[column] == cell).arg_true()[0])
                raise UnevenError(f"{place}, column {quoted(column)}: {error}") from error
        return results

    values = each(structure_of, {cell: cell for cell in table[column].drop_nulls().unique(maintain_order=True)})
    texts = [value for value in values.values() if isinstance(value, str)]
    maps = [value for value in values.values() if isinstance(value, dict) and _is_all_numbers(value.values())]
    lists = [value for value in values.values() if isinstance(value, list) and value]
    says_counts = hints.holds_counts or bool(names.SAYS_COUNTS.search(header_key(column).replace("country", "")))
    maps = [value for value in maps if says_counts or not _is_answer(value)]
    are_vectors = all(map(_is_all_numbers, lists)) and (says_counts or any(map(_are_shares, lists)))
    are_counts = bool(maps) and (says_counts or _maps_count(table, column, maps, hints))
    separator = _separator(table, column, texts, hints)

    def votes_in(value: Any) -> list[Vote]:
        if isinstance(value, str):
            pieces = value.split(separator.strip() or None) if separator else [value]
            value = [_with_decimal_point(piece.strip()) for piece in pieces]
            return _vector(value, hints) if hints.holds_counts and not is_missing(value[0]) else _listed(value)
        if isinstance(value, list):
            return _vector(value, hints) if are_vectors and value else _listed(value)
        if are_counts and _is_all_numbers(value.values()):
            return [Vote((str(label),), None, amount(number)) for label, number in value.items()]
        return _mapped(value, hints)

    return each(votes_in, values)


def structure_of(cell: str) -> Any:
    """A list or dict as JSON, Python or numpy would print it, or else the text itself."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        if text[:2] in ('["', "['", '{"', "{'", "[{") or re.match(r"\[-?\d+,", text):
            raise UnevenError(f"the list {quoted(text)} is not closed. Mend the cell.")
        return text
    if re.match(rf"[\[{{(\s]{{{limits.NESTING}}}", text.replace(" ", "")):
        raise UnevenError(NESTED_TOO_DEEP)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    if "," in text or text[0] == "{":
        try:
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text))
            if isinstance(value, list | tuple | set | dict):
                return value if isinstance(value, dict) else list(value)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    if text[0] == "{":
        raise UnevenError(f"{quoted(text)} is neither JSON nor a Python dict. Mend the cell.")
    if text[0] == "(":
        return text
    if separator := next((mark for mark in ";," if mark in text and "' '" not in text), None):
        return [piece.strip(" '\"") for piece in text[1:-1].split(separator)]
    pieces = ["".join(groups) for groups in _NUMPY_PIECE.findall(text[1:-1])]
    return [re.sub(r"^(-?\d+)\.$", r"\1", piece) for piece in pieces]


def amount(value: Any) -> float:
    """A count or a probability."""
    number = 0.0 if is_missing(value) else as_number(_with_decimal_point(str(value).strip()))
    if number is None or not 0 <= number <= limits.VOTES_IN_A_CELL:
        raise UnevenError(f"{quoted(value)} is not a count or a probability. Expected a number of 0 or more.")
    return number


def _listed(values: list[Any]) -> list[Vote]:
    votes = []
    for value in values:
        if isinstance(value, dict):
            votes.append(_answer(value))
        elif not isinstance(value, list | tuple):
            votes.append(Vote((_label(value),)))
        elif len(value) == 3 and _is_all_numbers(value[:2]) and isinstance(value[2], str):
            raise UnevenError(SPANS)
        else:
            votes.append(_set_of(value, None))
    return votes


def _mapped(value: dict[Any, Any], hints: Hints) -> list[Vote]:
    if _is_answer(value):
        return [_answer(value)]
    is_by_class = all(isinstance(part, list | None) for part in value.values())
    if is_by_class and not (hints.holds_annotators or all(map(_is_person, value))):
        return [Vote((str(label),), _label(person)) for label, people in value.items() for person in people or ()]
    return [_set_of(labels, str(person)) for person, labels in value.items()]


def _set_of(labels: Any, person: str | None) -> Vote:
    """One person's answer: a label, or a list of them."""
    labels = labels if isinstance(labels, list | tuple) else [labels]
    return Vote(tuple(map(_label, labels)), person, is_set=True)


def _answer(answer: dict[Any, Any]) -> Vote:
    """An object such as {"annotator": "a", "label": "yes"}."""
    if _is_span(answer):
        raise UnevenError(SPANS)
    fields = {header_key(str(key)): value for key, value in answer.items()}
    key = next((key for key in _LABEL_KEYS if key in fields), None)
    if key is None:
        raise UnevenError(f"{quoted(answer)} has no label. Expected one under the key 'label'.")
    person = _label(next((fields[name] for name in _PERSON_KEYS if name in fields), None))
    return _set_of(fields[key], person or None)


def _vector(values: list[Any], hints: Hints) -> list[Vote]:
    if len(values) != len(hints.classes):
        raise UnevenError(
            f"{quoted(values)} is read as a count or probability per class. "
            f"Name the {len(values)} classes in that order with --classes."
        )
    return [Vote((name,), None, amount(value)) for name, value in zip(hints.classes, values, strict=True)]


def _label(value: Any) -> str | None:
    if isinstance(value, list | tuple | set | dict):
        raise UnevenError(f"expected a label, but found {quoted(value)}.")
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value).encode(errors="replace").decode()


def _maps_count(table: Table, column: str, maps: list[dict[Any, Any]], hints: Hints) -> bool:
    """Whether {"a": 2, "b": 1} gives classes their counts, or annotators their labels."""
    keys = {class_key(key) for value in maps for key in value}
    if hints.holds_annotators or all(map(_is_person, keys)):
        return False
    known = names.COMMON_CLASSES | {class_key(name) for name in hints.classes}
    if not keys or keys & known or any(_are_shares(value.values()) for value in maps):
        return True
    raise ambiguous(
        table,
        f"the keys in {quoted(column)}, as in {quoted(maps[0])}, could be classes or annotators.",
        [
            f"{flags('counts', [column])}  (classes with their counts)",
            f"{flags('label', [column])} {flags('annotator', [column])}  (annotators with their labels)",
        ],
    )


def _separator(table: Table, column: str, texts: list[str], hints: Hints) -> str:
    """What stands between the votes in a cell; nothing if a cell is one label."""
    if hints.separator is not None:
        return "" if hints.separator == NONE else hints.separator
    whole = {class_key(text) for text in texts}
    if (hints.one_label_each and not hints.holds_sets) or whole <= {class_key(name) for name in hints.classes}:
        return ""
    is_plural = header_key(column) in names.SEVERAL_VOTES or hints.holds_sets or hints.holds_counts
    for mark in ";|, ":
        cells = [text for text in texts if mark in text]
        if not cells:
            continue
        pieces = [[class_key(piece) for piece in text.split(mark) if piece.strip()] for text in cells[:5000]]
        repeats = any(len(set(parts)) < len(parts) for parts in pieces)
        if mark == " ":
            return mark if is_plural and (repeats or all(map(_is_all_numbers, pieces))) else ""
        if mark == "," and not is_plural and all(_DECIMAL_COMMA.fullmatch(text) for text in cells):
            if all(re.fullmatch("(|25|5|75)0*", text.partition(",")[2]) for text in cells):
                return ""
        elif repeats or any(set(parts) <= whole for parts in pieces):
            return mark
        elif mark == "," and all(", " in text for text in cells) and not is_plural:
            return ""
        elif is_plural:
            return mark
        raise ambiguous(
            table,
            f"{quoted(cells[0])} in the column {quoted(column)} could be one label or several votes.",
            [f"--vote-separator '{mark}'  (several votes)", f"--vote-separator {NONE}  (one label)"],
        )
    return ""


def _with_decimal_point(text: str) -> str:
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def _is_span(value: dict[Any, Any]) -> bool:
    return any(keys <= set(value) for keys in _SPAN_KEYS)


def _is_answer(value: dict[Any, Any]) -> bool:
    return _is_span(value) or any(key in value for key in _LABEL_KEYS)


def _is_person(key: Any) -> bool:
    return bool(names.PERSON.fullmatch(header_key(str(key))))


def _is_all_numbers(values: Iterable[Any]) -> bool:
    return all(
        value is None or type(value) in (int, float) or (isinstance(value, str) and as_number(value) is not None)
        for value in values
    )


def _are_shares(values: Collection[Any]) -> bool:
    numbers = [as_number(str(value)) or 0 for value in values]
    return any(0 < number < 1 for number in numbers) and min(numbers) >= 0 and abs(sum(numbers) - 1) < SUM_TOLERANCE
