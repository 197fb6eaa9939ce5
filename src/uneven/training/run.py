"""A whole training run: settle the method, train, then calibrate or set a threshold."""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.networks import new_models, processes
from uneven.networks.bilstm import LONGEST_TRAINING_MENTION, BiLstmEncoder
from uneven.networks.hardware import choose_device, seeded
from uneven.networks.network import Network
from uneven.predictor.folder import load_model
from uneven.predictor.hub import find_model
from uneven.predictor.model import Model, report_cut
from uneven.predictor.onnx_scorer import OnnxScorer
from uneven.predictor.outputs import BoxShares, Distribution, LabelSet
from uneven.predictor.seen import SeenItems, exact_hashes
from uneven.scoring.calibration import fit_label_smoothing
from uneven.support.console import log
from uneven.support.errors import UnevenError, as_flag, counted, require_choice
from uneven.tasks import TASKS
from uneven.training import head_fit, held_out, notices, warm_start
from uneven.training.checkpoint import Checkpoint, fingerprint
from uneven.training.checks import check_trainable
from uneven.training.efforts import EFFORTS
from uneven.training.habit_fit import learned_habits
from uneven.training.held_out import HeldOutLogits, HeldOutScores
from uneven.training.loop import Loop
from uneven.training.methods import METHODS, Method
from uneven.training.objective import Objective
from uneven.training.recipe import Recipe, default_encoder, recipe_for
from uneven.training.settings import Settings
from uneven.training.teaching import Learned, Teaching

_USUAL_MAX_LENGTH = 256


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

    run = _Run(data, dev, recipe, seed, start, checkpoints_in)
    model, learned = run.fit_head() if recipe.freezes else run.fine_tune()
    scores = run.calibrate_and_score(model, learned)
    run.learn_habits(model, learned)

    model.remember(data[data.labelled])
    if dev is not None and (recipe.method.calibrates or run.tunes_smoothing or TASKS[data.task].takes_sets):
        model.remember(dev)
    is_frozen = recipe.freezes and not learned.fine_tuned
    is_zero_shot = not data.labelled.any() and dev is None
    if is_zero_shot:
        log.warning("No votes went into this model, so it is uncalibrated. `uneven plan` says which to collect first.")
    model.card = {
        "release": version("uneven"),
        "encoder": encoder,
        "method": method_name,
        "effort": recipe.effort,
        "frozen": is_frozen,
        "zero_shot": is_zero_shot,
        "seed": seed,
        "settings": asdict(settings if is_frozen else run.settings),
        "data": data.sizes(),
        "class_shares": class_shares(data),
        "held_out": None if scores is None else asdict(scores),
        **learned.for_card(),
    }
    return model


def new_model(
    encoder: str, data: Annotations, method: Method, settings: Settings, seed: int, *, stock: bool = False
) -> Model[Network]:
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
            stock=stock,
        )
        return new_models.transformer_model(encoder, data, options)


class _Run:
    def __init__(
        self,
        data: Annotations,
        dev: Annotations | None,
        recipe: Recipe,
        seed: int,
        start: Model[Network] | None,
        checkpoints_in: Path | None,
    ) -> None:
        self.data, self.dev, self.recipe, self.seed, self.start = data, dev, recipe, seed, start
        self.method, self.settings = recipe.method, recipe.settings
        self.tunes_smoothing = self.settings.label_smoothing == "entropy"
        self.earlier_habits = start.habits if start else None
        self.checkpoint = None
        if checkpoints_in and (not recipe.freezes or len(data.machine_answers)):
            self.checkpoint = Checkpoint(checkpoints_in, self._decisive_facts(), self.settings.checkpoint_seconds)

    def fit_head(self) -> tuple[Model[Network], Learned]:
        voted = self.data[self.data.labelled]
        model = self._starting_model(voted)
        seen = model.seen.has(voted)

        def fit_head() -> HeldOutLogits | None:
            if not len(voted):
                return None
            log.info("Fitting the head on %s.", counted(len(voted), "item"))
            notices.announce_time(model.scorer, voted, to_encode=len(voted))
            return head_fit.fit_head(model.scorer, voted, seen, self.seed)

        def fine_tune(lessons: Annotations) -> None:
            self._train(model, lessons, METHODS["plain"], self.settings, self.checkpoint)

        may_fine_tune = self.recipe.method_name == "auto"
        return model, Teaching(model, self.data, fit_head, fine_tune if may_fine_tune else None, self.seed).run()

    def fine_tune(self) -> tuple[Model[Network], Learned]:
        fits_head = self.method.calibrates and TASKS[self.data.task].can_freeze
        if len(self.data.machine_answers) and not fits_head:
            log.warning("The machine answers go unused: they serve `auto` and `frozen`, on fixed classes or boxes.")
        training, held = self._training_and_held_out(fits_head)
        if self.tunes_smoothing:
            smoothing = self._tuned_smoothing(training, held if self.dev is None else self.dev)
            self.settings = replace(self.settings, label_smoothing=smoothing)
        model = self._trained(training, self.settings)
        model.remember(training if self.method.uses_unlabelled else training[training.labelled], by_encoder=True)
        if isinstance(model.output, LabelSet):
            threshold = held_out.label_threshold(model, model.output, self.data, self.dev, self.settings)
            model.output = replace(model.output, threshold=threshold)
            return model, Learned(None)

        def fit_head() -> HeldOutLogits | None:
            return None if held is None else self._held_out_logits(model, held, fits_head)

        def fine_tune(lessons: Annotations) -> None:
            """The votes come along, or they would be partly forgotten."""
            one_more_pass = replace(self.settings, epochs=1)
            self._train(model, training[training.labelled].followed_by(lessons), self.method, one_more_pass, None)

        if not fits_head:
            return model, Learned(fit_head())
        return model, Teaching(model, self.data, fit_head, fine_tune, self.seed).run()

    def calibrate_and_score(self, model: Model[Network], learned: Learned) -> HeldOutScores | None:
        """On the dev items, if there are any."""
        if not isinstance(model.output, Distribution):
            return None
        tested = learned.tested if self.dev is None else HeldOutLogits(self.dev, model.logits(self.dev))
        output = model.output
        if tested is not None:
            output = held_out.fitted_output(output, tested, calibrates=self.method.calibrates)
        if isinstance(output, BoxShares):
            output = held_out.with_thresholds(output, None if self.dev is None else tested, self.settings)
        model.output = replace(output, combinations=learned.machines.combinations)
        return None if tested is None else held_out.scores(output, tested)

    def learn_habits(self, model: Model[Network], learned: Learned) -> None:
        """If these votes name nobody, a model that goes on from another keeps the habits that it had."""
        if not isinstance(model.output, Distribution) or TASKS[model.task].head != "classes":
            return
        held_out_shares = {}
        if learned.tested is not None:
            predicted = model.output.calibration.apply(learned.tested.logits)
            held_out_shares = dict(zip(exact_hashes(learned.tested.data).tolist(), predicted, strict=True))
        habits = learned_habits(model, self.data, held_out_shares)
        model.output = replace(model.output, habits=habits or self.earlier_habits)

    def _decisive_facts(self) -> dict[str, Any]:
        """All that the model depends on, by the names that a user knows."""
        facts = {"the data": fingerprint(self.data), "the dev data": fingerprint(self.dev)}
        facts |= {"--encoder": self.recipe.encoder, "--method": self.recipe.method_name, "--seed": str(self.seed)}
        values = asdict(self.settings) | {"micro_batch_size": self.settings.items_at_once(processes.count())}
        return facts | {as_flag(name): values[name] for name in values if name not in ("device", "checkpoint_seconds")}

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

    def _trained(self, training: Annotations, settings: Settings) -> Model[Network]:
        model = self._starting_model(training)
        self._train(model, _without_long_mentions(model.scorer, training), self.method, settings, self.checkpoint)
        return model

    def _train(
        self, model: Model[Network], data: Annotations, method: Method, settings: Settings, kept_in: Checkpoint | None
    ) -> None:
        loop = Loop(Objective(model, data, settings), method, self.seed, kept_in)
        held = max(0, int(self.data.labelled.sum() - data.labelled.sum())) + (len(self.dev) if self.dev else 0)
        notices.announce_time(model.scorer, data, to_train=loop.batches_left * settings.batch_size, to_encode=held)
        loop.run()

    def _starting_model(self, training: Annotations) -> Model[Network]:
        model = self.start or new_model(self.recipe.encoder, self.data, self.method, self.settings, self.seed)
        model.scorer.to(choose_device(self.settings.device))
        if isinstance(model.output, Distribution):
            model.output = type(model.output)()  # an earlier calibration will not fit the new weights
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


def class_shares(data: Annotations) -> dict[str, float]:
    if not data.labelled.any():
        return {}
    shares = data.class_totals() / (data.totals if data.has_boxes else data.class_totals()).sum()
    return dict(zip(data.classes, shares.round(6).tolist(), strict=True))


def _usable_dev(dev: Annotations, data: Annotations) -> Annotations:
    dev = dev[dev.labelled].with_classes(data.classes, owner="the training classes")
    if shared := SeenItems().with_added(data[data.labelled]).count(dev):
        log.warning("The training data has %s too, which can mislead the calibration.", counted(shared, "dev item"))
    return dev


def _without_long_mentions(network: Network, data: Annotations) -> Annotations:
    if not isinstance(network.encoder, BiLstmEncoder):
        return data
    words = np.array([len(item.mention_text.split()) for item in data.to_items()])
    long = words > LONGEST_TRAINING_MENTION
    if not long.any() or not data.labelled[~long].any():
        return data
    log.info("Not training on %s of over %d words.", counted(long.sum(), "mention"), LONGEST_TRAINING_MENTION)
    return data[~long]
