"""What the tools' modules share: the form in which they hand over answers, and how they find the questions."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from uneven.data.reading import AnswerColumns
from uneven.io import names
from uneven.io.formats.table import Table, header_key


def answer_by(person: Any, label: Any) -> dict[str, Any]:
    """One of the answers in a cell. `label` may be a list, which is empty if the person picked nothing."""
    return {"annotator": person, "label": label}


def sole_answer(labels: Iterable[Any]) -> list[list[Any]]:
    """The cell for a row that is one person's answer. A bare list would be read as several people's votes."""
    return [list(labels)]


def votes_under(column: str) -> tuple[AnswerColumns]:
    return (AnswerColumns(columns=(column,)),)


def differing_columns(table: Table, item: str, columns: Sequence[str]) -> list[str]:
    """The columns that differ between the rows of an item, as answers do and imported data cannot."""
    differs = table.frame.group_by(item).agg(pl.col(name).str.strip_chars().n_unique() > 1 for name in columns)
    return [name for name in columns if differs[name].any()]


def is_free_text(table: Table, column: str) -> bool:
    """Whether people wrote in this column, rather than picked. A long class name recurs, and a remark does not."""
    cells = table.sample(column)
    are_sentences = sum(len(cell.split()) for cell in cells) > 2 * len(cells) and column not in table.typed
    return bool(names.REMARK.fullmatch(header_key(column))) or (are_sentences and len(set(cells)) > len(cells) / 2)
