"""A whole training run: settle the method, train, then calibrate or set a threshold."""

from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import zip_longest
from typing import Any

from uneven.data.annotations import Annotations
from uneven.data.new_classes import late_votes
from uneven.predictor import linear_scorer
from uneven.predictor.model import Model
from uneven.predictor.outputs import LabelSet
from uneven.predictor.provenance import HeldOut, Training
from uneven.predictor.seen import SeenItems
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, naming_missing_packages
from uneven.tasks import TASKS
from uneven.training import blending, held_out, teaching, warm_start
from uneven.training.checks import check_trainable
from uneven.training.effect_fit import learned_effects
from uneven.training.held_out import HeldOutLogits
from uneven.training.job import Job
from uneven.training.members import Lineup, linear_member
from uneven.training.methods import METHODS, Method
from uneven.training.teaching import Learned


def fit(job: Job) -> Model[Any]:
    """Train a new model, or go on training `job.start`."""
    job = prepared(job)
    return finished(job, lineup_for(job))


def prepared(job: Job) -> Job:
    """Checked, and with the data and the model to go on from in the same classes."""
    check_trainable(job)
    if job.start is not None:
        job = warm_start.prepared(job, job.start)
    return job if job.dev is None else replace(job, dev=_usable_dev(job.dev, job.data))


def finished(job: Job, lineup: Lineup) -> Model[Any]:
    """All that follows the encoders' own training."""
    data, dev = job.data, job.dev
    usual = blending.usual_weights(lineup, job.start)
    if lineup.method.calibrates and TASKS[data.task].has("frozen head") and len(data.machine_answers):
        learned = teaching.with_machines(lineup.members, usual, data, job.seed)
    else:
        learned = Learned(blending.fitted_on_votes(lineup.members, usual, job.seed))
    model, scores = _with_fitted_output(learned, job, lineup.method)
    model = _with_effects(model, data, job.start)

    model.remember(data[data.labelled])
    tunes_smoothing = job.settings.label_smoothing == "entropy"
    if dev is not None and (lineup.method.calibrates or tunes_smoothing or TASKS[data.task].takes_sets):
        model.remember(dev)
    is_zero_shot = not data.labelled.any() and dev is None
    if is_zero_shot:
        log.warning("No votes went into this model, so it is uncalibrated. `uneven plan` says which to collect first.")
    members = learned.fitted.members
    was_fine_tuned = lineup.is_fine_tuned or learned.fine_tuned
    model.training = Training(
        encoder=next((member for member in members if member["weight"]), members[-1])["encoder"],
        method=job.method,
        effort=lineup.effort,
        seed=job.seed,
        settings=asdict(lineup.settings if was_fine_tuned else job.settings),
    )
    model.card = {
        "release": version("uneven"),
        "frozen": not (was_fine_tuned and members[0]["weight"]),
        "zero_shot": is_zero_shot,
        "data": data.sizes(),
        "class_shares": class_shares(data),
        "held_out": scores,
        "members": members,
        "machines": learned.machines.for_card(),
        "taught_items": learned.taught,
    }
    return model


def lineup_for(job: Job) -> Lineup:
    encoders = job.given_encoders
    if encoders and all(name in linear_scorer.ENCODERS for name in encoders):
        members = [linear_member(name, job.data, start) for name, start in zip_longest(encoders, job.starts)]
        return Lineup(members, METHODS["frozen"], None, job.settings, is_fine_tuned=False)
    with naming_missing_packages():
        from uneven.training import starts  # here, because it imports torch
    return starts.lineup_for(job)


def _with_fitted_output(learned: Learned, job: Job, method: Method) -> tuple[Model[Any], HeldOut | None]:
    """Calibrated and scored on the dev items, if there are any."""
    model, tested, _, is_calibrated = learned.fitted
    output, dev = model.output, job.dev
    if isinstance(output, LabelSet):
        threshold = held_out.label_threshold(model, output, job.data, dev, job.settings)
        return replace(model, output=replace(output, threshold=threshold)), None
    output = model.shares
    if dev is not None:
        tested, is_calibrated = HeldOutLogits(dev, model.logits(dev)), False
    scores = None
    if tested is not None:
        calibrates = method.calibrates and not is_calibrated
        output = held_out.fitted_output(output, tested, calibrates=calibrates)
        if job.start is not None and job.start.seen.has(tested.data).any():
            log.warning("There is no held-out score, because the earlier model saw those items. Give new ones.")
        else:
            scores = held_out.scores(tested, job.seed, calibrates=calibrates)
        model = replace(model, held_out=model.held_out.with_added(*tested))
    output = output.with_thresholds(job.settings.threshold, None if dev is None else tested)
    output = replace(output, combinations=learned.machines.combinations, idle_machines=learned.machines.idle)
    return replace(model, output=output), scores


def _with_effects(model: Model[Any], data: Annotations, start: Model[Any] | None) -> Model[Any]:
    """If these votes name nobody, a model that goes on from another keeps the effects that it had."""
    if not TASKS[model.task].has("frozen head"):
        return model
    effects = learned_effects(model, data) or (start.effects if start else None)
    return replace(model, output=replace(model.shares, effects=effects))


def class_shares(data: Annotations) -> dict[str, float]:
    if not data.labelled.any():
        return {}
    shares = data.class_totals() / data.totals.sum()
    return dict(zip(data.classes, shares.round(6).tolist(), strict=True))


def _usable_dev(dev: Annotations, data: Annotations) -> Annotations:
    dev = late_votes(dev)
    dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
    is_shared = SeenItems().with_added(data[data.labelled]).has(dev)
    if not is_shared.any():
        return dev
    if is_shared.all():
        raise UnevenError("The training data has all of the dev items too. Give --dev other items, or leave it out.")
    log.warning("Leaving out %s that the training data has too.", counted(int(is_shared.sum()), "dev item"))
    return dev[~is_shared]
