"""The whole of a training run: check the data, settle the method, train, then calibrate or set a threshold."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.types import Bools
from uneven.errors import UnevenError, as_flag, counted, quoted, require_choice
from uneven.models import building, checkpoints, processes
from uneven.models.bilstm import LONGEST_TRAINING_MENTION, BiLstmEncoder
from uneven.models.folder import find_model, load_model
from uneven.models.hardware import choose_device, seeded
from uneven.models.model import Model, report_cut
from uneven.scoring.calibration import Calibration, fit_label_smoothing
from uneven.training import finishing, frozen
from uneven.training.loop import train
from uneven.training.methods import METHODS, Method, check_pools, method_for
from uneven.training.resuming import Checkpoint, fingerprint
from uneven.training.sampling import pools_of
from uneven.training.settings import Settings

DEFAULT_ENCODER = "FacebookAI/roberta-base"
DEFAULT_FROZEN_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_FEWEST_TO_FINE_TUNE = 50  # with fewer, too few could be held out to calibrate on
_MOST_FOR_A_KEPT_HEAD = 5000

Scores = dict[str, float] | None


def fit(
    data: Annotations,
    dev: Annotations | None,
    *,
    encoder: str | None,
    method_name: str,
    settings: Settings,
    seed: int,
    start: Model | None = None,
    checkpoints_in: Path | None = None,
) -> Model:
    """Train a new model from `encoder`, or go on training `start`."""
    _check(data, dev, method_name, settings)
    encoder = encoder or (DEFAULT_FROZEN_ENCODER if method_name == "frozen" else DEFAULT_ENCODER)
    if start is None and encoder != building.BILSTM and (folder := find_model(encoder)):
        start = load_model(folder)
    if start is not None:
        data = _for_further_training(start, data, settings)
    if dev is not None:
        dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
    freezes = method_name == "frozen" or (method_name == "auto" and _should_freeze(data, encoder, start, settings))
    method = method_for("frozen" if freezes else method_name, data.task)

    run = _Run(data, dev, encoder, method, settings, seed, start)
    if checkpoints_in and not freezes:
        described = {"the data": fingerprint(data), "the dev data": fingerprint(dev), "--encoder": encoder}
        described |= {"--method": method_name, "--seed": str(seed)}
        run.checkpoint = Checkpoint(checkpoints_in, described | _decisive(settings), settings.checkpoint_seconds)
    model, scores = run.fit_head() if freezes else run.fine_tune()

    model.remember(data if method.uses_unlabelled else data[data.labelled])
    if dev is not None and (method.calibrates or settings.label_smoothing == "entropy" or data.task == "tag"):
        model.remember(dev)
    model.card = {
        "encoder": encoder,
        "method": method_name,
        "frozen": freezes,
        "seed": seed,
        "settings": asdict(run.settings),
        "data": data.summary(),
        "class_shares": (data.class_totals() / data.class_totals().sum()).round(6).tolist(),
        "held_out": scores,
    }
    return model


def check_has_texts(data: Annotations) -> None:
    if len(data) and not data.most_options and (data.items["text"] == "").all():
        raise UnevenError("The items have no texts. Name their column with --text, or add a file of ids and texts.")


def new_model(encoder: str, data: Annotations, method: Method, settings: Settings, seed: int) -> Model:
    device = choose_device(settings.device)
    with seeded(seed, device):
        if encoder == building.BILSTM:
            model = building.bilstm_model(data, settings.vectors)
            model.network.to(device)
            return model
        if settings.vectors is not None:
            raise UnevenError("--vectors is for --encoder bilstm. Add that, or leave the vectors out.")
        return building.transformer_model(
            encoder,
            data,
            building.Wishes(
                max_length=settings.max_length,
                precision=settings.precision,
                prompt=settings.prompt,
                class_words=settings.class_words,
                prompts_by_default=method.prompts,
                frozen=not method.phases,
                device=device,
            ),
        )


@dataclass
class _Run:
    data: Annotations
    dev: Annotations | None
    encoder: str
    method: Method
    settings: Settings
    seed: int
    start: Model | None
    checkpoint: Checkpoint | None = None

    def fit_head(self) -> tuple[Model, Scores]:
        data = self.data[self.data.labelled]
        log.info("Keeping %s frozen, and fitting its head on %s.", self.encoder, counted(len(data), "item"))
        model = self._starting_model(data, self.dev)
        tested = frozen.fit_head(model, data, self._seen(data), self.seed)
        if self.dev is not None:
            tested = model.logits(self.dev), self.dev
        return model, tested and finishing.calibrate_and_score(model, *tested, calibrates=True)

    def fine_tune(self) -> tuple[Model, Scores]:
        training, held_out, tunes = self.data, self.dev, self.settings.label_smoothing == "entropy"
        fits_head = self.method.calibrates and self.data.task == "classify"
        if held_out is None and (self.method.calibrates or tunes):
            training, held_out = finishing.held_out_part(
                training, self._seen(training), self.settings.holdout, self.seed, for_head=fits_head
            )
        if tunes:
            self.settings = replace(self.settings, label_smoothing=self._tuned_smoothing(training, held_out))
        model = self._trained(training, held_out, self.settings)
        if self.data.task == "tag":
            model.threshold = finishing.tag_threshold(model, self.data, held_out, self.settings)
        elif held_out is not None and fits_head:
            log.info("Fitting the head on %s that the encoder has not seen.", counted(len(held_out), "item"))
            tested = frozen.fit_head(model, held_out, self._seen(held_out), self.seed)
            return model, tested and finishing.calibrate_and_score(model, *tested, calibrates=True)
        elif held_out is not None:
            logits = model.logits(held_out)
            return model, finishing.calibrate_and_score(model, logits, held_out, calibrates=self.method.calibrates)
        return model, None

    def _trained(self, training: Annotations, held_out: Annotations | None, settings: Settings) -> Model:
        model = self._starting_model(training, held_out)
        train(model, _without_long_mentions(model, training), self.method, settings, self.seed, self.checkpoint)
        return model

    def _starting_model(self, training: Annotations, held_out: Annotations | None) -> Model:
        model = self.start or new_model(self.encoder, self.data, self.method, self.settings, self.seed)
        model.network.to(choose_device(self.settings.device))
        model.calibration, model.concentration = Calibration(), None
        if held_out is not None:
            model.check_fits(held_out)
        report_cut(model.count_cut(training[training.labelled]))
        return model

    def _seen(self, data: Annotations) -> Bools:
        """What the model that training goes on from has seen cannot be held out."""
        return self.start.has_seen(data) if self.start else np.zeros(len(data), dtype=bool)

    def _tuned_smoothing(self, training: Annotations, held_out: Annotations | None) -> float:
        if held_out is None:
            raise UnevenError("Tuning label smoothing needs held-out items. Give --dev, or set --label-smoothing.")
        if self.checkpoint and self.checkpoint.place and self.checkpoint.place.label_smoothing:
            return self.checkpoint.place.label_smoothing
        log.info("Training once without label smoothing, to measure how much is needed.")
        unsmoothed = self._trained(training, held_out, replace(self.settings, label_smoothing=0.0))
        smoothing = fit_label_smoothing(unsmoothed.predict(held_out).probabilities, held_out)
        log.info("Label smoothing of %.3f matches the entropy of the held-out votes.", smoothing)
        return smoothing


def _check(data: Annotations, dev: Annotations | None, method_name: str, settings: Settings) -> None:
    require_choice("method", method_name, METHODS)
    if not data.labelled.any():
        raise UnevenError("The data has no votes to train on. Name the column that holds them with --label.")
    voted = np.flatnonzero(data.class_totals())
    if len(voted) < 2 and data.task != "choose":
        raise UnevenError(
            f"Every vote is for one class, {quoted(data.classes[voted[0]])}, so there is nothing to learn. "
            "Check --label, or add items of another class."
        )
    check_has_texts(data)
    check_pools(method_name, METHODS[method_name], set(pools_of(data)))
    if method_name == "frozen" and data.task != "classify":
        raise UnevenError(f"The method 'frozen' is for the task 'classify', not '{data.task}'. Use the method 'auto'.")
    if method_name == "frozen" and (flags := settings.fine_tuning_flags()):
        raise UnevenError(f"The method 'frozen' takes no training steps. Leave out {', '.join(flags)}.")
    if dev is not None and not dev.labelled.any():
        raise UnevenError("The dev data has no votes. Give --dev a file with votes, or leave it out.")
    has_multi = (data if dev is None else dev).multi.any()
    if settings.label_smoothing == "entropy" and (data.task == "tag" or not has_multi):
        raise UnevenError("Tuning label smoothing needs multi items, and is not for the task 'tag'.")


def _should_freeze(data: Annotations, encoder: str, start: Model | None, settings: Settings) -> bool:
    """A head that already predicts these classes needs only correcting, and a few items can teach no more than that."""
    if data.task != "classify" or encoder == building.BILSTM or settings.fine_tuning_flags():
        return False
    if data.labelled.sum() < _FEWEST_TO_FINE_TUNE:
        return True
    has_head = start.card.get("frozen") if start else building.own_rows(checkpoints.read_config(encoder), data)
    return bool(has_head and data.labelled.sum() <= _MOST_FOR_A_KEPT_HEAD)


def _decisive(settings: Settings) -> dict[str, object]:
    """The settings that decide the model, by their flags."""
    values = asdict(settings) | {"micro_batch_size": settings.items_at_once(processes.count())}
    return {as_flag(name): values[name] for name in values if name not in ("device", "checkpoint_seconds")}


def _for_further_training(model: Model, data: Annotations, settings: Settings) -> Annotations:
    model.check_fits(data)
    if model.task != data.task:
        raise UnevenError(f"The model's task is '{model.task}', but the data's is '{data.task}'. Set --task.")
    if settings.label_smoothing == "entropy":
        raise UnevenError("Tuning label smoothing trains twice, so it cannot go on from a model. Give it a number.")
    return replace(data.with_classes(model.classes_for(data), owner="the model's classes"), levels=model.levels)


def _without_long_mentions(model: Model, data: Annotations) -> Annotations:
    if not isinstance(model.network.encoder, BiLstmEncoder):
        return data
    words = np.array([len(item.text[slice(*item.mention or (0, 0))].split()) for item in data.to_items()])
    long = words > LONGEST_TRAINING_MENTION
    if not long.any() or not data.labelled[~long].any():
        return data
    log.info("Not training on %s of over %d words.", counted(long.sum(), "mention"), LONGEST_TRAINING_MENTION)
    return data[~long]
