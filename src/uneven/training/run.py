"""A whole training run: settle the method, train, then calibrate or set a threshold."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.errors import UnevenError, as_flag, counted, require_choice
from uneven.networks import new_models, pretrained, processes
from uneven.networks.bilstm import LONGEST_TRAINING_MENTION, BiLstmEncoder
from uneven.networks.hardware import choose_device, seeded
from uneven.networks.network import Network
from uneven.predictor.folder import load_model
from uneven.predictor.hub import find_model
from uneven.predictor.model import Model, report_cut
from uneven.predictor.outputs import Distribution, LabelSet
from uneven.predictor.seen import SeenItems
from uneven.scoring.calibration import fit_label_smoothing
from uneven.tasks import TASKS
from uneven.training import head_fit, held_out, notices, warm_start
from uneven.training.checkpoint import Checkpoint, fingerprint
from uneven.training.checks import check_trainable
from uneven.training.efforts import EFFORTS, USUAL_EFFORT
from uneven.training.held_out import HeldOutLogits, HeldOutScores
from uneven.training.loop import Loop
from uneven.training.methods import Method, method_for
from uneven.training.objective import Objective
from uneven.training.settings import Settings

_USUAL_MAX_LENGTH = 256
_FEWEST_TO_FINE_TUNE, _MOST_FOR_A_KEPT_HEAD = 300, 1500  # about where fine-tuning catches up with a frozen encoder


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
    encoder = encoder or EFFORTS[effort_name].encoder_for(method_name)
    if start is None and encoder != new_models.BILSTM and (folder := find_model(encoder)):
        start = load_model(folder, {"network": Network.load})
    if start is not None:
        data, settings = warm_start.prepare(start, data, settings, has_dev=dev is not None)
    if dev is not None:
        dev = _usable_dev(dev, data)
    freezes = method_name == "frozen" or (method_name == "auto" and _should_freeze(data, encoder, start, settings))
    method = method_for("frozen" if freezes else method_name, has_distribution=TASKS[data.task].has_distribution)
    effort = _effort_in_force(effort_name, encoder, method_name, start)
    if effort and not freezes:
        settings = EFFORTS[effort].filled_in(settings)
    if encoder != new_models.BILSTM:
        notices.announce_choice(effort, encoder, frozen=freezes)

    run = _Run(data, dev, encoder, method, settings, seed, start)
    if checkpoints_in and not freezes:
        run.checkpoint = Checkpoint(checkpoints_in, run.decisive_facts(method_name), settings.checkpoint_seconds)
    model, scores = run.fit_head() if freezes else run.fine_tune()

    model.remember(data[data.labelled])
    if dev is not None and (method.calibrates or run.tunes_smoothing or isinstance(model.output, LabelSet)):
        model.remember(dev)
    shares = (data.class_totals() / data.class_totals().sum()).round(6)
    model.card = {
        "release": version("uneven"),
        "encoder": encoder,
        "method": method_name,
        "effort": effort,
        "frozen": freezes,
        "seed": seed,
        "settings": asdict(run.settings),
        "data": data.sizes(),
        "class_shares": dict(zip(data.classes, shares.tolist(), strict=True)),
        "held_out": None if scores is None else asdict(scores),
    }
    return model


def new_model(encoder: str, data: Annotations, method: Method, settings: Settings, seed: int) -> Model[Network]:
    device = choose_device(settings.device)
    with seeded(seed, device):
        if encoder == new_models.BILSTM:
            model = new_models.bilstm_model(data, settings.vectors)
            model.scorer.to(device)
            return model
        if settings.vectors is not None:
            raise UnevenError("--vectors is for --encoder bilstm. Add that, or leave the vectors out.")
        options = new_models.ModelOptions(
            max_length=settings.max_length or _USUAL_MAX_LENGTH,
            precision=settings.precision,
            prompt=settings.prompt,
            class_words=settings.class_words,
            prompts_by_default=method.prompts,
            frozen=not method.phases,
            device=device,
        )
        return new_models.transformer_model(encoder, data, options)


@dataclass
class _Run:
    data: Annotations
    dev: Annotations | None
    encoder: str
    method: Method
    settings: Settings
    seed: int
    start: Model[Network] | None
    checkpoint: Checkpoint | None = None

    def __post_init__(self) -> None:
        self.tunes_smoothing = self.settings.label_smoothing == "entropy"

    def decisive_facts(self, method_name: str) -> dict[str, Any]:
        """All that the model depends on, by the names that a user knows."""
        facts = {"the data": fingerprint(self.data), "the dev data": fingerprint(self.dev), "--encoder": self.encoder}
        facts |= {"--method": method_name, "--seed": str(self.seed)}
        values = asdict(self.settings) | {"micro_batch_size": self.settings.items_at_once(processes.count())}
        return facts | {as_flag(name): values[name] for name in values if name not in ("device", "checkpoint_seconds")}

    def fit_head(self) -> tuple[Model[Network], HeldOutScores | None]:
        data = self.data[self.data.labelled]
        model = self._starting_model(data)
        log.info("Fitting the head on %s.", counted(len(data), "item"))
        notices.announce_time(model.scorer, data, to_encode=len(data))
        tested = head_fit.fit_head(model.scorer, data, model.seen.has(data), self.seed)
        return model, self._calibrate_and_score(model, tested)

    def fine_tune(self) -> tuple[Model[Network], HeldOutScores | None]:
        fits_head = self.method.calibrates and TASKS[self.data.task].can_freeze
        training, held = self._training_and_held_out(fits_head)
        if self.tunes_smoothing:
            smoothing = self._tuned_smoothing(training, held if self.dev is None else self.dev)
            self.settings = replace(self.settings, label_smoothing=smoothing)
        model = self._trained(training, self.settings)
        model.remember(training if self.method.uses_unlabelled else training[training.labelled], by_encoder=True)
        if isinstance(model.output, LabelSet):
            threshold = held_out.label_threshold(model, model.output, self.data, self.dev, self.settings)
            model.output = replace(model.output, threshold=threshold)
            return model, None
        tested = None if held is None else self._held_out_logits(model, held, fits_head)
        return model, self._calibrate_and_score(model, tested)

    def _training_and_held_out(self, fits_head: bool) -> tuple[Annotations, Annotations | None]:
        needs_own_dev = self.dev is None and (self.method.calibrates or self.tunes_smoothing)
        if not (fits_head or needs_own_dev):
            return self.data, None
        learned = self.start.seen_by_encoder if self.start else SeenItems()
        for_head = fits_head and not self.tunes_smoothing
        return held_out.divided(self.data, learned.has(self.data), self.settings.holdout, self.seed, for_head=for_head)

    def _held_out_logits(self, model: Model[Network], held: Annotations, fits_head: bool) -> HeldOutLogits | None:
        unfit = warm_start.unfit_to_test(model, held)
        if fits_head and head_fit.can_cross_validate(held):
            log.info("Fitting the head on %s that the encoder has not seen.", counted(len(held), "item"))
            return head_fit.fit_head(model.scorer, held, unfit, self.seed)
        return HeldOutLogits(held[~unfit], model.logits(held[~unfit]))

    def _calibrate_and_score(self, model: Model[Network], tested: HeldOutLogits | None) -> HeldOutScores | None:
        """On the dev items, if there are any."""
        if self.dev is not None:
            tested = HeldOutLogits(self.dev, model.logits(self.dev))
        if tested is None:
            return None
        model.output = held_out.fitted_output(tested, calibrates=self.method.calibrates)
        return held_out.scores(model.output, tested)

    def _trained(self, training: Annotations, settings: Settings) -> Model[Network]:
        model = self._starting_model(training)
        objective = Objective(model, _without_long_mentions(model.scorer, training), settings)
        loop = Loop(objective, self.method, self.seed, self.checkpoint)
        to_train = loop.batches_left * settings.batch_size
        to_encode = len(self.data) - len(training) + (0 if self.dev is None else len(self.dev))
        notices.announce_time(model.scorer, training, to_train=to_train, to_encode=to_encode)
        loop.run()
        return model

    def _starting_model(self, training: Annotations) -> Model[Network]:
        model = self.start or new_model(self.encoder, self.data, self.method, self.settings, self.seed)
        model.scorer.to(choose_device(self.settings.device))
        if isinstance(model.output, Distribution):
            model.output = Distribution()  # an earlier calibration will not fit the new weights
        if self.dev is not None:
            model.check_fits(self.dev)
        report_cut(model.count_cut(training[training.labelled]))
        return model

    def _tuned_smoothing(self, training: Annotations, held: Annotations | None) -> float:
        if held is None:
            raise UnevenError("Tuning label smoothing needs held-out items. Give --dev, or set --label-smoothing.")
        stopped_at = self.checkpoint.stopped_at if self.checkpoint else None
        if stopped_at and stopped_at.label_smoothing:
            return stopped_at.label_smoothing
        log.info("Training once without label smoothing, to measure how much is needed.")
        unsmoothed = self._trained(training, replace(self.settings, label_smoothing=0.0))
        smoothing = fit_label_smoothing(unsmoothed.predict(held).probabilities, held)
        log.info("Label smoothing of %.3f matches the entropy of the held-out votes.", smoothing)
        return smoothing


def _effort_in_force(name: str, encoder: str, method_name: str, start: Model[Network] | None) -> str | None:
    """An effort's settings go with its encoder, so a model to go on from keeps the effort that it was made with."""
    in_force: str | None = None
    if start is not None and start.card.get("effort") in EFFORTS:
        in_force = start.card["effort"]
    elif start is None and encoder == EFFORTS[name].encoder_for(method_name):
        in_force = name
    if name not in (USUAL_EFFORT, in_force):
        log.warning("--effort %s has no effect, because it chooses the encoder, and that is given.", name)
    return in_force


def _usable_dev(dev: Annotations, data: Annotations) -> Annotations:
    dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
    if shared := SeenItems().with_added(data[data.labelled]).count(dev):
        log.warning("The training data has %s too, which can mislead the calibration.", counted(shared, "dev item"))
    return dev


def _should_freeze(data: Annotations, encoder: str, start: Model[Network] | None, settings: Settings) -> bool:
    """A head that already predicts these classes needs only correcting, and a few items can teach no more than that."""
    if not TASKS[data.task].can_freeze or encoder == new_models.BILSTM or settings.fine_tuning_flags():
        return False
    labelled = int(data.labelled.sum())
    if labelled < _FEWEST_TO_FINE_TUNE:
        return True
    if labelled > _MOST_FOR_A_KEPT_HEAD:
        return False
    if start:
        return warm_start.has_own_head(start.scorer)
    return bool(new_models.rows_in_own_head(pretrained.read_config(encoder), data))


def _without_long_mentions(network: Network, data: Annotations) -> Annotations:
    if not isinstance(network.encoder, BiLstmEncoder):
        return data
    words = np.array([len(item.mention_text.split()) for item in data.to_items()])
    long = words > LONGEST_TRAINING_MENTION
    if not long.any() or not data.labelled[~long].any():
        return data
    log.info("Not training on %s of over %d words.", counted(long.sum(), "mention"), LONGEST_TRAINING_MENTION)
    return data[~long]
