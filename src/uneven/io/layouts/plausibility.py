"""Checking the votes that a layout gives before they are accepted, whatever that layout is."""

from collections.abc import Sequence

import polars as pl

from uneven.io.layouts import answers
from uneven.io.layouts.parsed_files import ParsedFile

_MANY = 10


def have_several_boxes(files: Sequence[ParsedFile]) -> bool:
    """Whether so many answers have several labels that the form must have allowed it, and they are no slips."""
    doubles = total = 0
    for file in files:
        if found := len(answers.double_picks(file.votes)):
            labels = answers.numbered(file.votes.filter(pl.col("label") != ""))
            if labels.select("answer", "label").is_duplicated().any():
                return False  # nobody ticks a box twice
            doubles += found
            total += labels["answer"].n_unique()
        else:
            total += file.votes["label"].count()
    return doubles > 0 and (4 * doubles >= total or (doubles >= _MANY and 10 * doubles >= total))
