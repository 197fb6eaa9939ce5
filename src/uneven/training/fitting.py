"""The whole of a training run: check the data, settle the method, train, then calibrate or set a threshold."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.types import Floats
from uneven.errors import UnevenError, as_flag, counted, quoted, require_choice
from uneven.models import building, checkpoints, processes
from uneven.models.bilstm import LONGEST_TRAINING_MENTION, BiLstmEncoder
from uneven.models.folder import find_model, load_model
from uneven.models.hardware import choose_device, seeded
from uneven.models.model import Model, hash_texts, report_cut
from uneven.scoring.calibration import Calibration, fit_label_smoothing
from uneven.training import continuing, finishing, frozen
from uneven.training.loop import train
from uneven.training.methods import METHODS, Method, check_pools, method_for
from uneven.training.resuming import Checkpoint, fingerprint
from uneven.training.sampling import pools_of
from uneven.training.settings import Settings

DEFAULT_ENCODER = "FacebookAI/roberta-base"
DEFAULT_FROZEN_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_USUAL_MAX_LENGTH = 256
_FEWEST_TO_FINE_TUNE, _MOST_FOR_A_KEPT_HEAD = 300, 1500  # about where fine-tuning catches up with a frozen encoder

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
        data, settings = continuing.prepare(start, data, settings, has_dev=dev is not None)
    if dev is not None:
        dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
        if shared := int(np.isin(hash_texts(dev), hash_texts(data[data.labelled])).sum()):
            log.warning("The training data has %s too, which can mislead the calibration.", counted(shared, "dev item"))
    freezes = method_name == "frozen" or (method_name == "auto" and _should_freeze(data, encoder, start, settings))
    method = method_for("frozen" if freezes else method_name, data.task)

    run = _Run(data, dev, encoder, method, settings, seed, start)
    if checkpoints_in and not freezes:
        described = {"the data": fingerprint(data), "the dev data": fingerprint(dev), "--encoder": encoder}
        described |= {"--method": method_name, "--seed": str(seed)}
        run.checkpoint = Checkpoint(checkpoints_in, described | _decisive(settings), settings.checkpoint_seconds)
    model, scores = run.fit_head() if freezes else run.fine_tune()

    model.remember(data[data.labelled])
    if dev is not None and (method.calibrates or settings.label_smoothing == "entropy" or data.task == "tag"):
        model.remember(dev)
    shares = (data.class_totals() / data.class_totals().sum()).round(6)
    model.card = {
        "release": version("uneven"),
        "encoder": encoder,
        "method": method_name,
        "frozen": freezes,
        "seed": seed,
        "settings": asdict(run.settings),
        "data": data.sizes(),
        "class_shares": dict(zip(data.classes, shares.tolist(), strict=True)),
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
                max_length=settings.max_length or _USUAL_MAX_LENGTH,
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
        model = self._starting_model(data)
        return model, self._scores(model, frozen.fit_head(model, data, model.has_seen(data), self.seed))

    def fine_tune(self) -> tuple[Model, Scores]:
        training, held_out, tunes = self.data, None, self.settings.label_smoothing == "entropy"
        fits_head = self.method.calibrates and self.data.task == "classify"
        if fits_head or (self.dev is None and (self.method.calibrates or tunes)):
            learned = continuing.learned_by_encoder(self.start, training)
            training, held_out = finishing.held_out_part(
                training, learned, self.settings.holdout, self.seed, for_head=fits_head and not tunes
            )
        if tunes:
            smoothing = self._tuned_smoothing(training, held_out if self.dev is None else self.dev)
            self.settings = replace(self.settings, label_smoothing=smoothing)
        model = self._trained(training, self.settings)
        model.remember(training if self.method.uses_unlabelled else training[training.labelled], by_encoder=True)
        if self.data.task == "tag":
            model.threshold = finishing.tag_threshold(model, self.data, self.dev, self.settings)
            return model, None
        return model, self._scores(model, None if held_out is None else self._tested(model, held_out, fits_head))

    def _tested(self, model: Model, held_out: Annotations, fits_head: bool) -> tuple[Floats, Annotations] | None:
        unfit = continuing.unfit_to_test(model, held_out)
        if not (fits_head and frozen.can_cross_validate(held_out)):
            return model.logits(held_out[~unfit]), held_out[~unfit]
        log.info("Fitting the head on %s that the encoder has not seen.", counted(len(held_out), "item"))
        return frozen.fit_head(model, held_out, unfit, self.seed)

    def _scores(self, model: Model, tested: tuple[Floats, Annotations] | None) -> Scores:
        """Calibrates, if the method does, on the dev items or else on those with these held-out logits."""
        if self.dev is not None:
            tested = model.logits(self.dev), self.dev
        return tested and finishing.calibrate_and_score(model, *tested, calibrates=self.method.calibrates)

    def _trained(self, training: Annotations, settings: Settings) -> Model:
        model = self._starting_model(training)
        train(model, _without_long_mentions(model, training), self.method, settings, self.seed, self.checkpoint)
        return model

    def _starting_model(self, training: Annotations) -> Model:
        model = self.start or new_model(self.encoder, self.data, self.method, self.settings, self.seed)
        model.network.to(choose_device(self.settings.device))
        model.calibration, model.concentration = Calibration(), None
        if self.dev is not None:
            model.check_fits(self.dev)
        report_cut(model.count_cut(training[training.labelled]))
        return model

    def _tuned_smoothing(self, training: Annotations, held_out: Annotations | None) -> float:
        if held_out is None:
            raise UnevenError("Tuning label smoothing needs held-out items. Give --dev, or set --label-smoothing.")
        if self.checkpoint and self.checkpoint.place and self.checkpoint.place.label_smoothing:
            return self.checkpoint.place.label_smoothing
        log.info("Training once without label smoothing, to measure how much is needed.")
        unsmoothed = self._trained(training, replace(self.settings, label_smoothing=0.0))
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
    has_head = continuing.has_own_head(start) if start else building.own_rows(checkpoints.read_config(encoder), data)
    return bool(has_head and data.labelled.sum() <= _MOST_FOR_A_KEPT_HEAD)


def _decisive(settings: Settings) -> dict[str, object]:
    """The settings that decide the model, by their flags."""
    values = asdict(settings) | {"micro_batch_size": settings.items_at_once(processes.count())}
    return {as_flag(name): values[name] for name in values if name not in ("device", "checkpoint_seconds")}


def _without_long_mentions(model: Model, data: Annotations) -> Annotations:
    if not isinstance(model.network.encoder, BiLstmEncoder):
        return data
    words = np.array([len(item.text[slice(*item.mention or (0, 0))].split()) for item in data.to_items()])
    long = words > LONGEST_TRAINING_MENTION
    if not long.any() or not data.labelled[~long].any():
        return data
    log.info("Not training on %s of over %d words.", counted(long.sum(), "mention"), LONGEST_TRAINING_MENTION)
    return data[~long]
