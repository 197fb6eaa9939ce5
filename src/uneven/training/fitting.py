"""The whole of a training run: check the data, hold items out, train, then calibrate or set a threshold."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.splits import hold_out
from uneven.errors import UnevenError, counted, quoted, require_choice
from uneven.models import building
from uneven.models.bilstm import LONGEST_TRAINING_MENTION, BiLstmEncoder
from uneven.models.folder import is_model_folder, load_model
from uneven.models.hardware import choose_device, seeded
from uneven.models.model import Model, report_cut
from uneven.scoring import metrics, tagging
from uneven.scoring.calibration import Calibration, fit_calibration, fit_label_smoothing
from uneven.training.loop import train
from uneven.training.methods import METHODS, check_pools, method_for
from uneven.training.sampling import pools_of
from uneven.training.settings import Settings

DEFAULT_ENCODERS = {
    "classify": "distilbert/distilroberta-base",
    "choose": "distilbert/distilroberta-base",
    "tag": "FacebookAI/roberta-base",
}

_FEWEST_HELD_OUT, _ENOUGH_HELD_OUT, _MOST_HELD_OUT = 5, 50, 1000
_ITEMS_FOR_THRESHOLD = 500


def fit(
    data: Annotations,
    dev: Annotations | None,
    *,
    encoder: str | None,
    method_name: str,
    settings: Settings,
    seed: int,
    start: Model | None = None,
) -> Model:
    """Train a new model from `encoder`, or go on training `start`."""
    require_choice("method", method_name, METHODS)
    method, encoder = method_for(method_name, data.task), encoder or DEFAULT_ENCODERS[data.task]
    check_trainable(data)
    check_pools(method_name, method, set(pools_of(data)))
    tunes_smoothing = settings.label_smoothing == "entropy"
    if tunes_smoothing and (data.task == "tag" or start or not (data if dev is None else dev).multi.any()):
        raise UnevenError("Tuning label smoothing needs multi items and a fresh start, and is not for the task 'tag'.")
    if dev is not None and not dev.labelled.any():
        raise UnevenError("The dev data has no votes. Give --dev a file with votes, or leave it out.")
    if start is None and is_model_folder(encoder):
        start = load_model(Path(encoder))
    if start is not None:
        data = _for_further_training(start, data)
    if dev is not None:
        dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
    device = choose_device(settings.device)

    training, held_out = data, dev
    if dev is None and (method.calibrates or tunes_smoothing):
        training, held_out = _hold_out(data, settings.holdout, seed)

    def trained(settings: Settings) -> Model:
        with seeded(seed, device):
            model = start or _new_model(encoder, data, settings)
        model.network.to(device)
        model.calibration = Calibration()
        if held_out is not None:
            model.check_fits(held_out)
        report_cut(model.count_cut(data[data.labelled]))
        train(model, _without_long_mentions(model, training), method, settings, seed)
        return model

    if tunes_smoothing:
        settings = replace(settings, label_smoothing=_tuned_smoothing(trained, settings, held_out))
    model = trained(settings)
    if data.task == "tag":
        model.threshold = _threshold(model, data, held_out, settings)
    scores = _calibrate_and_score(model, held_out, method.calibrates) if held_out and data.task != "tag" else None

    model.remember(data if method.uses_unlabelled else data[data.labelled])
    if dev is not None and (method.calibrates or tunes_smoothing or data.task == "tag"):
        model.remember(dev)
    model.card = {
        "encoder": encoder,
        "method": method_name,
        "seed": seed,
        "settings": asdict(settings),
        "data": data.summary(),
        "class_shares": (data.class_totals() / data.class_totals().sum()).round(6).tolist(),
        "held_out": scores,
    }
    return model


def check_trainable(data: Annotations) -> None:
    if not data.labelled.any():
        raise UnevenError("The data has no votes to train on. Name the column that holds them with --label.")
    voted = np.flatnonzero(data.class_totals())
    if len(voted) < 2 and data.task != "choose":
        raise UnevenError(
            f"Every vote is for one class, {quoted(data.classes[voted[0]])}, so there is nothing to learn. "
            "Check --label, or add items of another class."
        )
    check_has_texts(data)


def check_has_texts(data: Annotations) -> None:
    if len(data) and not data.most_options and (data.items["text"] == "").all():
        raise UnevenError("The items have no texts. Name their column with --text, or add a file of ids and texts.")


def _new_model(encoder: str, data: Annotations, settings: Settings) -> Model:
    if encoder == building.BILSTM:
        return building.bilstm_model(data, settings.vectors)
    if settings.vectors is not None:
        raise UnevenError("--vectors is for --encoder bilstm. Add that, or leave the vectors out.")
    options = {"max_length": settings.max_length, "prompt": settings.prompt, "precision": settings.precision}
    return building.transformer_model(encoder, data, **options)  # type: ignore[arg-type]


def _for_further_training(model: Model, data: Annotations) -> Annotations:
    model.check_fits(data)
    if model.task != data.task:
        raise UnevenError(f"The model's task is '{model.task}', but the data's is '{data.task}'. Set --task.")
    return replace(data.with_classes(model.classes_for(data), owner="the model's classes"), levels=model.levels)


def _hold_out(data: Annotations, share: float, seed: int) -> tuple[Annotations, Annotations | None]:
    """A share of the multi items, but enough to calibrate on: where they are few, single items make up the number."""
    multi, labelled = int(data.multi.sum()), int(data.labelled.sum())
    size = max(round(share * (multi or labelled)), min(_ENOUGH_HELD_OUT, round(share * labelled)))
    held = hold_out(data, min(size, _MOST_HELD_OUT), np.random.default_rng(seed))
    if (held & data.labelled).sum() < _FEWEST_HELD_OUT:
        if share:
            log.warning("There are too few labelled items or groups to hold any out, so nothing is calibrated.")
        return data, None
    return data[~(held & data.labelled)], data[held & data.labelled]


def _without_long_mentions(model: Model, data: Annotations) -> Annotations:
    if not isinstance(model.network.encoder, BiLstmEncoder):
        return data
    words = np.array([len(item.text[slice(*item.mention or (0, 0))].split()) for item in data.to_items()])
    long = words > LONGEST_TRAINING_MENTION
    if not long.any() or not data.labelled[~long].any():
        return data
    log.info("Not training on %s of over %d words.", counted(long.sum(), "mention"), LONGEST_TRAINING_MENTION)
    return data[~long]


def _tuned_smoothing(trained: Callable[[Settings], Model], settings: Settings, held_out: Annotations | None) -> float:
    if held_out is None:
        raise UnevenError("Tuning label smoothing needs held-out items. Give --dev, or a number to --label-smoothing.")
    log.info("Training once without label smoothing, to measure how much is needed.")
    unsmoothed = trained(replace(settings, label_smoothing=0.0))
    smoothing = fit_label_smoothing(unsmoothed.predict(held_out).probabilities, held_out)
    log.info("Label smoothing of %.3f matches the entropy of the held-out votes.", smoothing)
    return smoothing


def _calibrate_and_score(model: Model, held_out: Annotations, calibrates: bool) -> dict[str, float]:
    logits, human = model.logits(held_out), held_out.distributions()
    if calibrates:
        model.calibration = fit_calibration(logits, held_out)
        log.info("Calibrated on %s: %s.", counted(len(held_out), "held-out item"), model.calibration.describe())
    kl = float(metrics.kl(human, model.calibration.apply(logits)).mean())
    prior_kl = float(metrics.kl(human, human.mean(axis=0)).mean())
    log.info("On the held-out items KL is %.3f, against %.3f for the prior, which ignores the text.", kl, prior_kl)
    if kl >= prior_kl:
        log.warning("The model does not beat the prior. It may need more items, more steps or another encoder.")
    return {"items": len(held_out), "kl": kl, "prior_kl": prior_kl}


def _threshold(model: Model, data: Annotations, dev: Annotations | None, settings: Settings) -> float:
    if settings.threshold is not None:
        return settings.threshold
    if dev is not None and settings.labels_per_item is None:
        threshold = tagging.best_threshold(model.predict(dev), dev)
        log.info("The threshold %.4f has the best F1 on %s.", threshold, counted(len(dev), "dev item"))
        return threshold
    if settings.labels_per_item is None and model.link == "sigmoid":
        return 0.5
    size = settings.labels_per_item or float(data.totals[data.labelled].mean())
    if settings.labels_per_item is None:
        log.warning(
            "Predicting %.1f labels per item, as many as were recorded. If items really have more, "
            "say how many with --labels-per-item, or give fully labelled items with --dev.",
            size,
        )
    # Unlabelled items come first: the model is surer of the labelled ones than it will be of new ones.
    order = np.random.default_rng(0).permutation(len(data))
    sample = order[np.argsort(data.labelled[order], kind="stable")][:_ITEMS_FOR_THRESHOLD]
    return tagging.threshold_for_size(model.predict(data[sample]), size)
