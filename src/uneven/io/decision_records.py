"""Reading back what `predict` or the server said of each item, so that `monitor` need not predict it again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.predictions import Predictions
from uneven.io import prediction_files
from uneven.io.formats.table import Table
from uneven.predictor.model import Model
from uneven.support.errors import UnevenError, listing, quoted
from uneven.tasks import TASKS

_REASONS = ("unsure", "unfamiliar", "cut")
_KEYS = r"label|labels|probabilities|decided|reason|seen|p_.*"
_ROUNDING = 0.005  # of a probability that was logged with two decimals


def with_row_per_record(table: Table) -> Table:
    """A log of the server's answers has a list of records in each."""
    return table.with_row_per_record("predictions") if "predictions" in table.typed else table


def has_predictions(table: Table, questions: Sequence[str]) -> bool:
    """Then its column `label` is the model's, and holds no votes."""
    marks = ["decided", "probabilities", *(f"{name}_decided" for name in questions)]
    has_shares = sum(name.startswith(prediction_files.PROBABILITY_PREFIX) for name in table.columns) > 1
    return bool(table.found(*marks)) or "questions" in table.typed or (has_shares and table.has("label"))


def has_decisions(table: Table, questions: Sequence[str]) -> bool:
    tables = (_of_question(table, name) for name in questions)
    return all(
        own.has("decided") and any(re.match("probabilities$|p_", name) for name in own.columns) for own in tables
    )


def without_predictions(table: Table, questions: Sequence[str]) -> Table:
    own = re.compile(rf"questions|(({'|'.join(map(re.escape, questions))})_)?({_KEYS})")
    return table.without(*filter(own.fullmatch, table.columns))


def decisions_in(table: Table, model: Model[Any]) -> Predictions:
    """Refuses records that this model cannot have written."""
    assert model.error_bound, "only a bound decides"
    table = _of_question(table, model.name)
    found = prediction_files.distributions_in(table, tuple(map(str, range(len(table)))))
    another = "Give the model that wrote them, or a file of the texts alone."
    if not TASKS[model.task].takes_options:
        if set(found.classes) != set(model.classes):
            raise UnevenError(f"{table.name} has predictions for other classes: {listing(found.classes)}. {another}")
        found = found.in_classes(model.classes, np.array([model.classes.index(name) for name in found.classes]))

    marks = prediction_files.marks_in(table)
    reasons = np.array([cell or None for cell in table["reason"]], dtype=object)
    is_decided = marks.get("decided", np.zeros(len(table), dtype=bool))
    if len(faulty := np.flatnonzero(is_decided == np.array([reason in _REASONS for reason in reasons]))):
        raise UnevenError(
            f"{table.place(int(faulty[0]))}: expected 'decided' to be true, or false with a 'reason' among "
            f"{listing(_REASONS)}, but the reason is {quoted(reasons[faulty[0]])}. Keep the records whole."
        )
    reasons[is_decided] = None
    above = found.probabilities.max(axis=1) - model.error_bound.threshold
    if len(odd := np.flatnonzero((is_decided & (above < -_ROUNDING)) | ((reasons == "unsure") & (above > _ROUNDING)))):
        raise UnevenError(f"{table.place(int(odd[0]))}: this was decided by another threshold. {another}")
    return replace(found, decided=is_decided, reason=reasons, seen=marks.get("seen"))


def _of_question(table: Table, name: str) -> Table:
    return prediction_files.of_question(table, name) or table
