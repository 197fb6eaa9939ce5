"""`calibrate`: a model corrected, or given an error bound, on votes that it was not trained on."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from uneven.api.classifier import Classifier, any_model_from, from_model
from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.machines import machine_names
from uneven.data.new_classes import late_votes
from uneven.data.splits import folds_of
from uneven.data.types import Floats
from uneven.predictor.model import Model, report_cut
from uneven.predictor.provenance import Card
from uneven.predictor.rubric import Rubric
from uneven.predictor.shape import NO_TEXTS
from uneven.scoring import error_bound, posterior
from uneven.scoring.calibration import CORRECTIONS, check_correction, fit_calibration
from uneven.scoring.cautions import FEWEST_TO_MISS
from uneven.scoring.familiarity import Familiarity
from uneven.scoring.links import link_of
from uneven.scoring.reference import Reference
from uneven.support.console import about, log
from uneven.support.errors import UnevenError, counted, listing, quoted
from uneven.support.markers import ONNX_FOLDER
from uneven.tasks import TASKS
from uneven.training import machine_choice
from uneven.training.across_fit import with_other_questions
from uneven.training.held_out import HeldOutLogits

_PARTS_WHEN_BOTH = 4  # a correction needs fewer items than a bound
_MOST_UNVOTED = 3000


def calibrate(
    model: Classifier | str | os.PathLike[str],
    data: Annotations,
    *,
    correction: str | None = None,
    goal: str = "kl",
    max_error: float | None = None,
    device: str = "auto",
) -> Classifier:
    """A copy of the model whose probabilities are corrected to fit votes that it was not trained on.

    Each of several questions gets a correction or a bound of its own.

    Args:
        correction: `temperature-bias`, `temperature` or `smoothing`. It replaces any earlier one.
            The default is the first, or with `max_error` none.
        goal: `kl` for the best KL, or `entropy` to match the entropy of the votes.
        max_error: Mark predictions as `decided`, so that with 90% confidence at most this share of those is wrong.
        device: Where a model that is given by name runs.

    >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
    >>> votes = uneven.Annotations.from_counts(["good", "fine", "poor"], [[9, 1]] * 3, classes=["neg", "pos"])
    >>> uneven.calibrate(model, votes).score(votes) > model.score(votes)
    True
    """
    if max_error is None:
        correction = correction or CORRECTIONS[0]
    check_correction(correction or CORRECTIONS[0], goal)
    if max_error is not None:
        error_bound.check_max_error(max_error)
    if not len(data.votes):
        raise UnevenError("The data has no votes to calibrate on. Name the column that holds them with --label.")
    found = any_model_from(model, device)
    if isinstance(found, Rubric):
        return from_model(_each_calibrated(found, found.aligned(data), correction, goal, max_error))
    return from_model(_calibrated(found, found.own_question(data), correction, goal, max_error))


def _each_calibrated(
    rubric: Rubric, data: Annotations, correction: str | None, goal: str, max_error: float | None
) -> Rubric:
    models = rubric.sharing()
    voted = [name for name in models if data.question(name).labelled.any()]
    # If no question can have a bound, the first says why.
    chosen = [name for name in voted if max_error is None or TASKS[models[name].task].has("error bound")] or voted
    if left := [name for name in models if name not in chosen]:
        log.warning("Leaving %s unchanged: that takes votes, and a bound takes one label per item.", listing(left))
    for name in chosen:
        with about(name):
            model = _calibrated(models[name], data.question(name), correction, goal, max_error)
            models[name] = with_other_questions(model, data[~models[name].seen.has(data)], 0) if correction else model
    return Rubric.of(rubric.scorer, list(models.values()))


def _calibrated(
    found: Model[Any], data: Annotations, correction: str | None, goal: str, max_error: float | None
) -> Model[Any]:
    task = TASKS[found.task]
    if max_error is not None:
        task.require("error bound")
    task.require("calibration")
    if correction == "smoothing" or goal == "entropy":
        task.require("smoothing")
    found.check_fits(data)
    found.check_task(data)
    data = found.in_own_classes(late_votes(data))
    report_cut(found.count_cut(data[data.labelled]))

    if correction and max_error is not None:
        for_correction = folds_of(data, _PARTS_WHEN_BOTH, np.random.default_rng(0)) == 0
        log.info("The correction takes a quarter of the items, since the bound needs others.")
        found, data = _corrected(found, data[for_correction & data.labelled], correction, goal), data[~for_correction]
    elif correction:
        found = _corrected(found, data[data.labelled], correction, goal)
    if max_error is not None:
        found = _with_error_bound(found, data, max_error)
    return found


def _corrected(original: Model[Any], data: Annotations, correction: str, goal: str) -> Model[Any]:
    if original.scorer.folder_kind == ONNX_FOLDER:
        raise UnevenError("An export's calibration is part of its graph. Calibrate the original, and export it again.")
    logits, is_learned = original.unseen_logits(data)
    if is_learned.all():
        raise UnevenError("The model was trained on all of these items. Calibrate it on votes that it has not seen.")
    if is_learned.any():
        log.warning("Leaving out %s that the model was trained on.", counted(is_learned.sum(), "item"))
        logits, data = logits[~is_learned], data[~is_learned]
    if original.output.error_bound:
        log.warning("The model's error bound does not hold for the new probabilities. Set it again with --max-error.")
    human = data.distributions()
    calibration = fit_calibration(logits, data, correction=correction, goal=goal)
    concentration = posterior.concentration_for(calibration.apply(logits), data)
    output = replace(original.shares.without_bound(), calibration=calibration, concentration=concentration)
    output = output.retuned((data, logits))
    if dropped := [name for name in original.output.machines if name not in machine_names(data)]:
        log.warning("The corrected model cannot take in the answers of %s, which these items lack.", listing(dropped))
    machines = machine_choice.learned_from(HeldOutLogits(data, logits), seed=0)
    output = replace(output, combinations=machines.combinations, idle_machines=machines.idle, across=None)
    changes: Card = {"held_out": None, "zero_shot": False, "machines": machines.for_card()}
    corrected = replace(original, output=output, card=original.card | changes)
    corrected.held_out = original.held_out.with_added(data, logits)
    corrected.remember(data)
    before = link_of(data).kl(human, original.output.probabilities(logits)).mean()
    after = link_of(data).kl(human, calibration.apply(logits)).mean()
    fitted = calibration.describe()
    log.info("Fitted %s. On these %s KL goes from %.3f to %.3f.", fitted, counted(len(data), "item"), before, after)
    return corrected


def _with_error_bound(model: Model[Any], data: Annotations, max_error: float) -> Model[Any]:
    """The items are not remembered as seen: they change no probability, and may set another bound later."""
    if model.shape == NO_TEXTS:
        raise UnevenError("An error bound does not cover machines' answers, and this model reads nothing else.")
    model.check_knows_its_texts("An error bound")
    is_seen = model.seen.has(data)
    if seen := (is_seen & data.labelled).sum():
        log.warning("Leaving out %s that the model has seen, on which it errs too rarely.", counted(seen, "item"))
    voted, unvoted = data[data.labelled & ~is_seen], data[~data.labelled & ~is_seen]
    error_bound.check_enough_items(voted, max_error)

    # No cut or unfamiliar item is ever decided, so the bound must hold without them.
    is_cut, novelties = model.are_cut(voted.to_items()), np.full(len(voted), np.nan)
    familiarity, novelties[~is_cut] = Familiarity.fitted(voted[~is_cut])
    is_familiar = novelties <= familiarity.threshold
    if not is_familiar.all():
        cut, unfamiliar = is_cut.sum(), (~is_familiar & ~is_cut).sum()
        log.warning("The bound leaves out %d cut and %d unfamiliar items, which are never decided.", cut, unfamiliar)
    # The items without votes show whether the others were drawn at random.
    unvoted = unvoted[np.random.default_rng(0).permutation(len(unvoted))[:_MOST_UNVOTED]]
    items = unvoted.to_items()
    both = voted.followed_by(unvoted[~model.are_cut(items) & familiarity.are_familiar(items)])
    shares = model.output.probabilities(model.logits(both))
    can_decide = np.r_[is_familiar, np.ones(len(both) - len(voted), dtype=bool)]

    bound = error_bound.fit_error_bound(shares[can_decide], both[can_decide], max_error)
    _point_out_undecided_classes(bound, shares[: len(voted)][is_familiar], voted[is_familiar])
    bound = replace(bound, decided_share=float(bound.decided_share * is_familiar.mean()))
    output = replace(model.shares, error_bound=bound, familiarity=familiarity)

    # The reference is of the same draw as the bound, with its cut and unfamiliar items too.
    is_drawn = ~draws.chosen(voted)
    if bound.items < (is_drawn & is_familiar).sum():  # only those with a record were trusted
        is_drawn &= draws.marked(voted, draws.RANDOM)
    predictions = output.with_shares(tuple(voted.ids), model.classes_for(both), shares[: len(voted)])
    reasons = output.reasons_given(predictions.probabilities, is_familiar, is_cut)
    predictions = replace(predictions, reason=reasons, decided=~reasons.astype(bool))
    reference = Reference.of(voted[is_drawn], predictions[is_drawn], novelties[is_drawn])
    return replace(model, output=replace(output, reference=reference))


def _point_out_undecided_classes(bound: error_bound.ErrorBound, shares: Floats, data: Annotations) -> None:
    """The bound is on all classes together, so a rare one can be wrong every time."""
    is_decided = bound.decides(shares)
    given = np.bincount(shares[is_decided].argmax(axis=1), minlength=len(data.classes))
    majorities = link_of(data).majorities(data[is_decided]).sum(axis=0)
    for at in np.flatnonzero((given == 0) & (majorities >= FEWEST_TO_MISS)):
        log.warning(
            "The model never decides %s, though the majority chose that on %.0f of the decided items. "
            "The bound is on all classes together, and promises nothing for this one.",
            quoted(data.classes[at]),
            majorities[at],
        )
