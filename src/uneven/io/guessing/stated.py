"""The part of a reading that the user's options state."""

import re
from collections.abc import Sequence
from typing import Any

from uneven.data.reading import AnswerColumns, Machine
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.guessing.candidates import adds_up
from uneven.io.guessing.profile import Draft
from uneven.io.options import NONE, ONE_COLUMN, SEVERAL_COLUMNS
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

_LABEL_ENDINGS = ("label", "answer", "prediction", "pred")
_CONFIDENCE_ENDINGS = ("confidence", "conf")


def with_stated_roles(draft: Draft) -> Draft:
    """A named column applies to the files that have it. Those from `split` know their own columns."""
    table, options, roles = draft.table, draft.options, dict[str, Any]()
    for role in ("group", "gold") if draft.source.stored else ONE_COLUMN:
        if found := table.found(*options.columns(role)):
            roles[role] = found[0]
    if draft.source.stored:
        return draft.but(**roles)
    for role, field in (("text", "texts"), ("option", "options"), ("id", "id")):
        found = table.found(*options.columns(role))
        if found and len(found) == len(options.columns(role)):
            roles[field] = found
        elif found and not draft.source.from_work_list:  # that has names of its own for the texts
            raise UnevenError(f"{table.name} has only {listing(found)} of the columns given to --{role}.")
    if counts := columns_named(table, options.counts):
        roles["answers"] = (AnswerColumns(columns=counts, kind="counts"),)
    elif (labels := columns_named(table, options.label)) or options.label == (NONE,):
        roles["answers"] = (AnswerColumns(columns=labels),) if labels else ()
    return draft.but(**roles, machines=_machines(draft))


def columns_named(table: Table, wanted: Sequence[str]) -> tuple[str, ...]:
    """`FIRST..LAST` stands for those two columns and all between them."""
    columns: list[str] = []
    for name in wanted:
        ends = [table.columns.index(end) for end in table.found(*name.split(".."))] if ".." in name else []
        columns += table.found(name) or (table.columns[ends[0] : ends[1] + 1] if len(ends) == 2 else [])
    return tuple(dict.fromkeys(columns))


def question_asked(draft: Draft) -> tuple[str, str] | None:
    """Where `--label` names a question that has rows of its own: the column that holds it, and its name."""
    for name in (name for name in draft.options.label if name != NONE and not columns_named(draft.table, [name])):
        for column in sorted(draft.free(), key=lambda column: column.key not in names.QUESTION):
            if header_key(name) in map(header_key, set(column.cells)) and not column.is_numeric:
                return column.name, name
    return None


def check_names_are_known(drafts: Sequence[Draft]) -> None:
    """Each named column must be in some file. `--label` may also name a question, as a survey's header does."""
    options, found = drafts[0].options, list(dict.fromkeys(column for draft in drafts for column in draft.columns))
    for role in ["group"] if all(draft.source.stored for draft in drafts) else (*SEVERAL_COLUMNS, *ONE_COLUMN):
        for name in options.columns(role):
            if name == NONE or any(
                columns_named(each.table, [name]) or name in each.source.unsupported for each in drafts
            ):
                continue
            in_header = any(name.lower() in column.lower() and " " in column for column in found)
            if role == "label" and (in_header or any(name in (question_asked(draft) or ()) for draft in drafts)):
                continue
            lacks_header = re.fullmatch(r"column_\d+", header_key(name)) and "column 1" not in found
            hint = " If the first row is data, add --no-header." if lacks_header else did_you_mean(name, found[:1000])
            files = ", ".join(draft.table.name for draft in drafts)
            raise UnevenError(
                f"There is no column {quoted(name)} for --{role} in {files}. Found {listing(found, most=30)}.{hint}"
            )


def _machines(draft: Draft) -> tuple[Machine, ...]:
    """The longer name chooses first, so that `gpt-4o` does not take the columns of `gpt-4o-mini`."""
    found: dict[str, Machine] = {}
    for name in sorted(draft.options.machine, key=len, reverse=True):
        words = r"[\W_]*".join(map(re.escape, header_key(name).split("_")))
        pattern = re.compile(words + r"(?:_|[\W_]+?(?=-\d)|[\W_]+)(.+)", re.IGNORECASE)
        free = draft.but(machines=tuple(found.values())).free()
        endings = {match[1]: each for each in free if (match := pattern.fullmatch(each.name))}
        by_key = {header_key(ending): each.name for ending, each in endings.items()}
        label = draft.table.find(name) or next((by_key[key] for key in _LABEL_ENDINGS if key in by_key), None)
        confidence = next((by_key[key] for key in _CONFIDENCE_ENDINGS if key in by_key), None)
        numbers = {
            ending: each for ending, each in endings.items() if each.is_numeric and each.name not in (label, confidence)
        }
        by_class = {names.counted_class(ending): each.name for ending, each in numbers.items()}
        if len(by_class) < 2 or (label and not adds_up(list(numbers.values()))):
            by_class, confidence = {}, label and confidence
        found[name] = Machine(name=name, label=label, by_class=by_class, confidence=confidence)
    return tuple(found[name] for name in draft.options.machine)
