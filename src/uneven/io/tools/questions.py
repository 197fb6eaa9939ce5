"""What the tools' readers share: the form in which they hand over answers, and how they find the questions."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import is_prose
from uneven.io.options import NONE, ReadOptions
from uneven.support.console import log
from uneven.support.errors import listing

_REMARK = re.compile(r"(.*_)?(comments?|notes?|remarks?|feedback|explanation|rationale|justification)")


def wants_votes(options: ReadOptions) -> bool:
    """If not, as in `predict`, the answers need not be of a kind that uneven reads."""
    return options.label != (NONE,)


def answer_by(person: Any, label: Any) -> dict[str, Any]:
    """One of the answers in a cell. `label` may be a list, which is empty if the person picked nothing."""
    return {"annotator": person, "label": label}


def sole_answer(labels: Iterable[Any]) -> list[list[Any]]:
    """The cell for a row that is one person's answer. A bare list would be read as several people's votes."""
    return [list(labels)]


def differing_columns(table: Table, item: str, columns: Sequence[str]) -> list[str]:
    """The columns that differ between the rows of an item, as answers do and imported data cannot."""
    differs = table.frame.group_by(item).agg(pl.col(name).str.strip_chars().n_unique() > 1 for name in columns)
    return [name for name in columns if differs[name].any()]


def is_free_text(table: Table, column: str) -> bool:
    """Whether people wrote in this column, rather than picked. A long class name recurs, and a remark does not."""
    if _REMARK.fullmatch(header_key(column)):
        return True
    cells = table[column].drop_nulls()
    return is_prose(table, column) and cells.n_unique() > len(cells) / 2


def point_out_merged_labels(table: Table, columns: Sequence[str], remedy: str) -> None:
    log.warning(
        "In %s, %s holds one label per item, merged from the workers' answers. It counts as one vote. %s",
        table.name,
        listing(columns),
        remedy,
    )
