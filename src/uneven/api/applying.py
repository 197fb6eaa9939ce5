"""A model's predictions for data, with all their checks. The command `predict` uses this without scikit-learn."""

from collections.abc import Sequence
from typing import Any

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions, PredictionsByQuestion
from uneven.predictor.machines import check_has_answers, report_gaps, usable_machines
from uneven.predictor.model import report_cut
from uneven.predictor.own_votes import with_own_votes
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.support.console import about
from uneven.support.errors import UnevenError


def predictions_for(model: Any, data: Annotations, named: Sequence[str], who: str | None, *, with_votes: bool) -> Any:
    """`named` are the machines whose answers are taken in."""
    if with_votes and who is not None:
        raise UnevenError("--with-votes estimates the crowd from its votes, so it cannot go with --as. Choose one.")
    effect = model.effect_of(who)
    models_in(model)[0].check_has_inputs(data, named)
    report_cut(model.count_cut(data))
    machines = usable_machines(model, named)
    check_has_answers(data, machines)
    report_gaps(model, data, machines)
    return _with_own_votes(model, data, machines) if with_votes else model.predict(data, machines, effect)


def _with_own_votes(model: AnyModel, data: Annotations, machines: Sequence[str]) -> Predictions | PredictionsByQuestion:
    if not isinstance(model, Rubric):
        return with_own_votes(model, data, machines)
    data, found = model.aligned(data), PredictionsByQuestion()
    for name, own in model.sharing().items():
        with about(name):
            found[name] = with_own_votes(own, data, machines)
    return found
