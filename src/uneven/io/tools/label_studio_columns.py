"""Finding the questions in Label Studio's JSON-MIN and CSV, which do not tell answers from imported data."""

import polars as pl

from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.tools.questions import differing_columns, is_free_text
from uneven.io.tools.work_list import DRAWS, WANTED

# The key under which each kind of control stores its answer. `selected` is that of Pairwise.
ANSWER_KEYS = ("choices", "rating", "taxonomy", "number", "selected")
REGION_KEYS = {"start", "x", "points", "rle"}
_MOST_CHOICES = 30  # a column with more values, of which nothing else is known, is taken for imported data


def question_columns(table: Table, columns: list[str], is_annotated: pl.Series) -> list[str]:
    """Those of `columns` that hold answers. `is_annotated` is false in the row of a task that nobody has seen."""
    candidates = [name for name in columns if table.sample(name) and not _is_imported(table, name, is_annotated)]
    regions = [name for name in candidates if REGION_KEYS & _value_keys(table, name)]
    candidates = [name for name in candidates if name not in regions]
    controls = [name for name in candidates if set(ANSWER_KEYS) & _value_keys(table, name)]
    differing = _differing(table, candidates)

    plausible = [name for name in candidates if name in controls or _may_hold_choices(table, name, differing)]
    if not plausible:
        # In JSON-MIN, answers take the place of imported data of the same name. Regions are refused when read.
        return (
            regions[:1] or [name for name in columns if _is_named_like_votes(name) and table.sample(name)] or differing
        )
    if set(plausible) & set(differing):
        return [name for name in plausible if name in (*differing, *controls) or table.has(f"_data_{name}")]
    # Nobody disagrees. A column such as `label` wins, unless another has its values too.
    values = {cell.casefold() for name in filter(_is_named_like_votes, plausible) for cell in table.sample(name)}
    alike = [name for name in plausible if values & {cell.casefold() for cell in table.sample(name)}]
    return plausible if controls or not alike else alike


def _is_imported(table: Table, column: str, is_annotated: pl.Series) -> bool:
    """Whether the column is known to hold nothing but imported data."""
    if column.startswith("_data_") or column == WANTED or (column in DRAWS and table.has(WANTED)):
        return True
    return _was_there_before(table, column, is_annotated) and not _differing(table, [column])


def _was_there_before(table: Table, column: str, is_annotated: pl.Series) -> bool:
    if table[column].filter(~is_annotated).count():
        return True
    # JSON-MIN has the imported data first, then the task's id, the answers and the annotator.
    place = table.columns.index
    return "id" in table.typed and place(column) < place("id") < place("annotator")


def _differing(table: Table, columns: list[str]) -> list[str]:
    return differing_columns(table, "id", columns) if table.has("id") else []


def _value_keys(table: Table, column: str) -> set[str]:
    """The keys of the objects in a column."""
    cells = (cell if isinstance(cell, list) else [cell] for cell in table.parsed(column))
    return {key for values in cells for value in values if isinstance(value, dict) for key in value}


def _may_hold_choices(table: Table, column: str, differing: list[str]) -> bool:
    if _value_keys(table, column):
        return False
    if _is_named_like_votes(column):
        return True
    if is_free_text(table, column):
        return False
    if column in differing:
        return True
    is_about_item = header_key(column) in (*names.ALL_TEXT, *names.ID, *names.GOLD)
    return not is_about_item and table[column].n_unique() <= _MOST_CHOICES


def _is_named_like_votes(column: str) -> bool:
    return header_key(column) in names.ALL_VOTES
