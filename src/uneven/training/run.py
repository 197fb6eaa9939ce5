"""A whole training run: settle the method, train, then calibrate or set a threshold."""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from uneven.data.annotations import Annotations
from uneven.networks import new_models
from uneven.networks.network import Network
from uneven.predictor.folder import load_model
from uneven.predictor.hub import find_model
from uneven.predictor.model import Model
from uneven.predictor.onnx_scorer import OnnxScorer
from uneven.predictor.outputs import LabelSet
from uneven.predictor.provenance import HeldOut, Training
from uneven.predictor.seen import SeenItems
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, require_choice
from uneven.tasks import TASKS
from uneven.training import held_out, members, notices, starts, teaching, warm_start
from uneven.training.checks import check_trainable
from uneven.training.effect_fit import learned_effects
from uneven.training.efforts import EFFORTS
from uneven.training.held_out import HeldOutLogits, HeldOutScores
from uneven.training.recipe import Recipe, default_encoder, recipe_for
from uneven.training.settings import Settings
from uneven.training.teaching import Learned


def fit(
    data: Annotations,
    dev: Annotations | None,
    *,
    encoder: str | None,
    method_name: str,
    effort_name: str,
    settings: Settings,
    seed: int,
    start: Model[Network] | None = None,
    checkpoints_in: Path | None = None,
) -> Model[Network]:
    """Train a new model from `encoder`, or go on training `start`."""
    check_trainable(data, dev, method_name, settings)
    require_choice("effort", effort_name, EFFORTS)
    encoder = encoder or default_encoder(data, method_name, effort_name, settings)
    if start is None and encoder != new_models.BILSTM and (folder := find_model(encoder)):
        start = load_model(folder, {"network": Network.load, "onnx": OnnxScorer.load})  # type: ignore[dict-item]
    if start is not None:
        if not isinstance(start.scorer, Network):
            raise UnevenError("An export cannot be trained further. Go on from the model that it was made from.")
        data, settings = warm_start.prepare(start, data, settings, has_dev=dev is not None)
    if dev is not None:
        dev = _usable_dev(dev, data)
    recipe = recipe_for(data, encoder, method_name, effort_name, settings, start)
    if encoder != new_models.BILSTM:
        notices.announce_choice(recipe.effort, encoder, frozen=recipe.freezes)

    job = starts.Job(data, dev, seed, checkpoints_in)
    if recipe.freezes:
        member, tuned_with = starts.frozen_member(job, recipe), recipe.settings
    else:
        member, tuned_with = starts.fine_tuned_member(job, recipe)
    if recipe.ends_with_head and len(data.machine_answers):
        learned = teaching.with_machines(member, data, seed)
    else:
        learned = Learned(*members.fitted_on_votes(member, seed))
    model, scores = _with_fitted_output(learned, data, dev, recipe)
    model = _with_effects(model, data, start)

    model.remember(data[data.labelled])
    if dev is not None and (recipe.method.calibrates or recipe.tunes_smoothing or TASKS[data.task].takes_sets):
        model.remember(dev)
    is_frozen = recipe.freezes and not learned.fine_tuned
    is_zero_shot = not data.labelled.any() and dev is None
    if is_zero_shot:
        log.warning("No votes went into this model, so it is uncalibrated. `uneven plan` says which to collect first.")
    used = asdict(settings if is_frozen else tuned_with)
    model.training = Training(encoder=encoder, method=method_name, effort=recipe.effort, seed=seed, settings=used)
    model.card = {
        "release": version("uneven"),
        "frozen": is_frozen,
        "zero_shot": is_zero_shot,
        "data": data.sizes(),
        "class_shares": class_shares(data),
        "held_out": None if scores is None else HeldOut(items=scores.items, kl=scores.kl, prior_kl=scores.prior_kl),
        "machines": learned.machines.for_card(),
        "taught_items": learned.taught,
    }
    return model


def _with_fitted_output(
    learned: Learned, data: Annotations, dev: Annotations | None, recipe: Recipe
) -> tuple[Model[Network], HeldOutScores | None]:
    """Calibrated and scored on the dev items, if there are any."""
    model, output = learned.model, learned.model.output
    if isinstance(output, LabelSet):
        threshold = held_out.label_threshold(model, output, data, dev, recipe.settings)
        return replace(model, output=replace(output, threshold=threshold)), None
    output = model.shares
    tested = learned.tested if dev is None else HeldOutLogits(dev, model.logits(dev))
    if tested is not None:
        output = held_out.fitted_output(output, tested, calibrates=recipe.method.calibrates)
    output = output.with_thresholds(recipe.settings.threshold, None if dev is None else tested)
    output = replace(output, combinations=learned.machines.combinations, idle_machines=learned.machines.idle)
    unseen = model.held_out if tested is None else model.held_out.with_added(*tested)
    return replace(model, output=output, held_out=unseen), None if tested is None else held_out.scores(output, tested)


def _with_effects(model: Model[Network], data: Annotations, start: Model[Network] | None) -> Model[Network]:
    """If these votes name nobody, a model that goes on from another keeps the effects that it had."""
    if not TASKS[model.task].can_freeze:
        return model
    effects = learned_effects(model, data) or (start.effects if start else None)
    return replace(model, output=replace(model.shares, effects=effects))


def class_shares(data: Annotations) -> dict[str, float]:
    if not data.labelled.any():
        return {}
    shares = data.class_totals() / data.totals.sum()
    return dict(zip(data.classes, shares.round(6).tolist(), strict=True))


def _usable_dev(dev: Annotations, data: Annotations) -> Annotations:
    dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
    is_shared = SeenItems().with_added(data[data.labelled]).has(dev)
    if not is_shared.any():
        return dev
    if is_shared.all():
        raise UnevenError("The training data has all of the dev items too. Give --dev other items, or leave it out.")
    log.warning("Leaving out %s that the training data has too.", counted(int(is_shared.sum()), "dev item"))
    return dev[~is_shared]
