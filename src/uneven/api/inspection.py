"""`inspect`: what the data holds, and how people agree. Torch is loaded only if a model is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from uneven.analysis.annotators import guessers, with_guessers
from uneven.analysis.inspection import inspection_of
from uneven.analysis.stand_in import USUAL_MARGIN
from uneven.api.results import ByQuestion, Inspection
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
) -> Inspection | ByQuestion[Inspection]:
    """Count items and votes, measure agreement, and check annotators, single votes and machines.

    With several questions, the result has one of these for each under `questions`.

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
    parts, found = data.by_question(), {}
    for column in columns:  # a wrong column is named now, not after the model has run
        next(iter(parts.values())).column_by_vote(column)
    classifier = None if model is None else _loaded(model)
    for name, part in parts.items():
        predicted = None if classifier is None else _predicted(classifier, part, is_one_of_several=len(parts) > 1)
        found[name] = inspection_of(part, columns, stand_in_margin, predicted)
    if len(parts) > 1:
        pooled = guessers(data, data.clusters)
        for name, own in found.items():
            found[name] = replace(own, annotator_records=with_guessers(own.annotator_records, pooled))
    return ByQuestion.or_one({name: Inspection.of(found[name], parts[name]) for name in parts})


def _loaded(source: Classifier | str | os.PathLike[str]) -> Classifier:
    from uneven.api.classifier import Classifier, load

    return source if isinstance(source, Classifier) else load(source)


def _predicted(source: Classifier, data: Annotations, *, is_one_of_several: bool) -> Floats:
    from uneven.api.classifier import model_for

    TASKS[data.task].require("doubtful votes")
    model = model_for(source, data.asked.name, is_one_of_several=is_one_of_several)
    shares = model.shares_in_classes_of(data)
    if (is_seen := model.seen.has(data) & data.labelled).any():
        log.warning(
            "The model has no say on %s whose votes it learned, slips included.", counted(int(is_seen.sum()), "item")
        )
        shares[is_seen] = np.nan
    return shares
