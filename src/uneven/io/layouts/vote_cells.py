"""What the cells of vote columns say: one label, a list of them, counts, or who chose what."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from uneven.data.classes import as_number, class_key, is_missing
from uneven.data.types import SUM_TOLERANCE
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.cells import SPANS, amount, structure_of, with_decimal_point
from uneven.io.layouts.readings import ambiguous, flags
from uneven.io.layouts.separators import Expected, Separator, find_separator
from uneven.io.options import NONE
from uneven.support.errors import UnevenError, quoted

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


class Vote(NamedTuple):
    """`is_set` marks labels that are known to be all of one person's answer, and not a part of a longer list."""

    labels: tuple[str | None, ...]
    annotator: str | None = None
    weight: float = 1.0
    is_set: bool = False


@dataclass(frozen=True)
class Hints:
    """What the options and the layout say about the cells."""

    classes: Sequence[str] = ()
    separator: str | None = None
    holds_counts: bool = False
    holds_annotators: bool = False
    holds_sets: bool = False
    may_be_empty: bool = False


@dataclass(frozen=True)
class _Format:
    """How the cells are written, which they settle together."""

    separator: Separator | None
    lists_are_counts: bool
    maps_are_counts: bool
    empty_list_is_answer: bool


def parse_cells(table: Table, columns: Sequence[str], cells: Iterable[str], hints: Hints) -> dict[str, list[Vote]]:
    """The votes in each of the distinct `cells` of one column, or of a column per rater."""
    values = _converted(table, columns, {cell: cell for cell in cells}, structure_of)
    written_as = _format_of(table, columns, list(values.values()), hints)
    return _converted(table, columns, values, lambda value: _votes_in(value, written_as, hints))


def place_of_cell(table: Table, columns: Sequence[str], cell: str) -> str:
    column = next(column for column in columns if (table[column] == cell).any())
    return f"{table.place((table[column] == cell).arg_true()[0])}, column {quoted(column)}"


def _converted(
    table: Table, columns: Sequence[str], values: Mapping[str, Any], convert: Callable[[Any], Any]
) -> dict[str, Any]:
    results = {}
    for cell, value in values.items():
        try:
            results[cell] = convert(value)
        except UnevenError as error:
            raise UnevenError(f"{place_of_cell(table, columns, cell)}: {error}") from error
    return results


def _format_of(table: Table, columns: Sequence[str], values: Sequence[Any], hints: Hints) -> _Format:
    key = header_key(columns[0]).replace("country", "")
    says_counts = hints.holds_counts or (len(columns) == 1 and bool(names.SAYS_COUNTS.search(key)))
    lists = [value for value in values if isinstance(value, list) and value]
    maps = [value for value in values if isinstance(value, dict) and _are_numbers(value.values())]
    maps = [value for value in maps if says_counts or not _is_answer(value)]
    are_flat = not any(isinstance(part, list | tuple | dict) for value in lists for part in value)
    return _Format(
        separator=_separator(table, columns, [value for value in values if isinstance(value, str)], hints),
        lists_are_counts=all(map(_are_numbers, lists)) and (says_counts or any(map(_are_shares, lists))),
        maps_are_counts=bool(maps) and (says_counts or _are_counts_by_class(table, columns[0], maps, hints)),
        empty_list_is_answer=hints.may_be_empty and bool(lists) and are_flat,
    )


def _separator(table: Table, columns: Sequence[str], texts: Sequence[str], hints: Hints) -> Separator | None:
    if hints.separator is not None:
        return None if hints.separator == NONE else Separator(hints.separator.replace(r"\n", "\n"))
    if hints.holds_sets or hints.holds_counts:
        expected = Expected.SEVERAL
    elif len(columns) > 1:
        expected = Expected.ONE_LABEL
    else:
        expected = Expected.SEVERAL if header_key(columns[0]) in names.SEVERAL_VOTES else Expected.EITHER
    found = find_separator(texts, hints.classes, expected)
    if found is None or found.example is None:
        return found
    split = flags("vote-separator", [found.mark])
    if hints.holds_sets:
        readings = [f"{split}  (several labels)"]
    else:
        readings = [f"{split} --task tick  (the boxes that one person ticked)"]
        if len(columns) == 1:
            readings.insert(0, f"{split}  (several people's votes)")
    doubt = f"{quoted(found.example)} could be one label or several."
    raise ambiguous(table, doubt, [*readings, f"--vote-separator {NONE}  (one label)"])


def _are_counts_by_class(table: Table, column: str, maps: Sequence[Mapping[Any, Any]], hints: Hints) -> bool:
    """Whether {"a": 2, "b": 1} gives classes their counts, and not annotators their labels."""
    keys = {class_key(key) for value in maps for key in value}
    if hints.holds_annotators or all(map(_is_person, keys)):
        return False
    known = names.COMMON_CLASSES | {class_key(name) for name in hints.classes}
    if keys & known or any(_are_shares(value.values()) for value in maps):
        return True
    raise ambiguous(
        table,
        f"the keys in {quoted(column)}, as in {quoted(maps[0])}, could be classes or annotators.",
        [
            f"{flags('counts', [column])}  (classes with their counts)",
            f"{flags('label', [column])} {flags('annotator', [column])}  (annotators with their labels)",
        ],
    )


def _votes_in(value: Any, written_as: _Format, hints: Hints) -> list[Vote]:
    if isinstance(value, str):
        return _votes_in_text(value, written_as.separator, hints)
    if isinstance(value, list):
        if written_as.lists_are_counts and value:
            return _counted(value, hints)
        if written_as.empty_list_is_answer and not value:
            return [_set_of(value, None)]
        return _listed(value)
    if written_as.maps_are_counts and _are_numbers(value.values()):
        return [Vote((str(label),), weight=amount(number)) for label, number in value.items()]
    return _mapped(value, hints)


def _votes_in_text(text: str, separator: Separator | None, hints: Hints) -> list[Vote]:
    pieces = [text]
    if separator:
        pieces = text.split(separator.mark)
    if separator and separator.mark.isspace():
        pieces = [piece for piece in pieces if piece.strip()] or [text]
    pieces = [with_decimal_point(piece.strip()) for piece in pieces]
    if hints.holds_counts and not is_missing(pieces[0]):
        return _counted(pieces, hints)
    if separator and separator.joins_boxes and len(set(pieces)) == len(pieces):
        return [_set_of(pieces, None)]
    return _listed(pieces)


def _listed(values: list[Any]) -> list[Vote]:
    votes = []
    for value in values:
        if isinstance(value, dict):
            votes.append(_answer(value))
        elif not isinstance(value, list | tuple):
            votes.append(Vote((_label(value),)))
        elif _is_span_triple(value):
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


def _counted(values: list[Any], hints: Hints) -> list[Vote]:
    if len(values) != len(hints.classes):
        raise UnevenError(
            f"{quoted(values)} is read as a count or probability per class. "
            f"Name the {len(values)} classes in that order with --classes."
        )
    return [Vote((name,), weight=amount(value)) for name, value in zip(hints.classes, values, strict=True)]


def _label(value: Any) -> str | None:
    if isinstance(value, list | tuple | set | dict):
        raise UnevenError(f"expected a label, but found {quoted(value)}.")
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value).encode(errors="replace").decode()


def _is_span(value: dict[Any, Any]) -> bool:
    return any(keys <= set(value) for keys in _SPAN_KEYS)


def _is_span_triple(value: Sequence[Any]) -> bool:
    """Such as [0, 4, "PERSON"], and unlike three boxes that are called "1", "2" and "3"."""
    return len(value) == 3 and all(type(end) in (int, float) for end in value[:2]) and isinstance(value[2], str)


def _is_answer(value: dict[Any, Any]) -> bool:
    return _is_span(value) or any(key in value for key in _LABEL_KEYS)


def _is_person(key: Any) -> bool:
    return bool(names.PERSON.fullmatch(header_key(str(key))))


def _are_numbers(values: Iterable[Any]) -> bool:
    return all(
        value is None or type(value) in (int, float) or (isinstance(value, str) and as_number(value) is not None)
        for value in values
    )


def _are_shares(values: Collection[Any]) -> bool:
    numbers = [as_number(str(value)) or 0 for value in values]
    return any(0 < number < 1 for number in numbers) and min(numbers) >= 0 and abs(sum(numbers) - 1) < SUM_TOLERANCE
