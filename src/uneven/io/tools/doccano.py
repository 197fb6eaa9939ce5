"""doccano: a file per annotator, in which a text's labels are a list, or in CSV are joined by `#`."""

import re
from pathlib import Path
from typing import Any

from uneven.data.reading import Reading
from uneven.io.formats.table import Table, as_list
from uneven.io.options import ReadOptions
from uneven.io.source import Source
from uneven.io.tools.questions import sole_answer, votes_under

_JOINER = re.compile(r"(?<=.)#(?=[^#])")  # not the one that ends `C#` or begins `#1`
_SHARED_FILE = re.compile(r"all( ?\(\d+\))?\.\w+(\.gz)?")  # a project with shared annotations is exported as `all`


def flatten(table: Table, options: ReadOptions) -> Source | None:
    text = table.find("text") or table.find("data")
    column = table.find("cats") or table.find("label") or table.find("entities")
    if not (table.has("id") and text and column):
        return None
    if table.has(f"{column} 2", "Comments"):  # the first of that name was imported with the texts
        column = f"{column} 2"
    if not (table.has("Comments") or (options.vote_separator is None and _has_joined_labels(table, column))):
        return None

    is_one_person = not _SHARED_FILE.fullmatch(Path(table.name).name)
    answers = table.mapped(column, lambda cell: _labels_in(cell, options))
    # In a shared file, a label that is there twice shows that the lists hold several people's votes.
    holds_votes = not is_one_person and any(len(set(map(str, labels))) < len(labels) for labels in answers)
    # Every text is in the file, so one without labels may not have been seen: that is no answer.
    cells = [labels if holds_votes or not labels or _has_spans(labels) else sole_answer(labels) for labels in answers]
    reading = Reading(id=("id",), texts=(text,), answers=votes_under(column), annotator_per_file=is_one_person)
    return Source(table.with_values({column: cells}), reading, tool_made_ids=True)


def _has_joined_labels(table: Table, column: str) -> bool:
    """Older versions write no `Comments`, so only a label such as `food#price` beside `food` gives them away."""
    if table.columns[0] != "id" or table.columns[-1] != column or not table[column].str.contains("#").any():
        return False
    answers = [_JOINER.split(cell) for cell in set(table.sample(column))]
    alone = {answer[0] for answer in answers if len(answer) == 1}
    joined = {label for answer in answers if len(answer) > 1 for label in answer}
    # Names such as `FOOD#QUALITY` are single classes, whose parts never stand alone.
    return bool(alone & joined)


def _labels_in(cell: Any, options: ReadOptions) -> list[Any]:
    if not isinstance(cell, str):
        return as_list(cell or [])
    return _JOINER.split(cell) if options.vote_separator in (None, "#") else [cell]


def _has_spans(labels: list[Any]) -> bool:
    """These go on as they are, to be refused."""
    return any(isinstance(label, list | dict) for label in labels)
