"""`inspect`: what the data holds, and how people agree. Torch is loaded only if a model is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from uneven.analysis.inspection import inspection_of
from uneven.analysis.stand_in import USUAL_MARGIN
from uneven.api.results import Inspection
from uneven.data.annotations import Annotations
from uneven.data.types import Floats
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted
from uneven.tasks import TASKS

if TYPE_CHECKING:
    from uneven.api.classifier import Classifier


def inspect(
    data: Annotations,
    *,
    by: str | Sequence[str] = (),
    model: Classifier | str | os.PathLike[str] | None = None,
    stand_in_margin: float = USUAL_MARGIN,
) -> Inspection:
    """Count items and votes, measure agreement, and check annotators, single votes and machines.

    Args:
        by: Columns about annotators, whose groups are compared on the same items.
        model: It lets the texts speak on which votes are doubtful, for the items that it was not trained on.
        stand_in_margin: How far a machine may fall behind a person and still stand in, for being cheaper.

    >>> found = uneven.inspect(uneven.Annotations.from_votes(["fine", "sick!"], [["pos", "pos"], ["pos", "neg"]]))
    >>> found.votes_per_class, found.most_disputed[0].text
    ({'neg': 1, 'pos': 3}, 'sick!')
    """
    if not 0 <= stand_in_margin < 1:
        raise UnevenError("--stand-in-margin is a share from 0 to below 1, such as 0.1.")
    columns = [by] if isinstance(by, str) else by
    for column in columns:  # a wrong column is named now, not after the model has run
        data.column_by_vote(column)
    predicted = None if model is None else _predicted(model, data)
    return Inspection.of(inspection_of(data, columns, stand_in_margin, predicted), data)


def _predicted(source: Classifier | str | os.PathLike[str], data: Annotations) -> Floats:
    from uneven.api.classifier import model_from

    TASKS[data.task].require("doubtful votes")
    model = model_from(source, "auto")
    shares = model.shares_in_classes_of(data)
    if (is_seen := model.seen.has(data) & data.labelled).any():
        log.warning(
            "The model has no say on %s whose votes it learned, slips included.", counted(int(is_seen.sum()), "item")
        )
        shares[is_seen] = np.nan
    return shares
