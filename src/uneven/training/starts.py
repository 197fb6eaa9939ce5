"""Members that are ready for their heads: each encoder is frozen, or was fine-tuned on the items not held out."""

from dataclasses import asdict, replace

from uneven.data.annotations import Annotations
from uneven.networks import hypotheses, pretrained, processes
from uneven.networks.hardware import choose_device
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.predictor import linear_scorer
from uneven.predictor.model import Model, report_cut
from uneven.predictor.seen import SeenItems
from uneven.scoring.calibration import fit_label_smoothing
from uneven.support.console import log
from uneven.support.errors import UnevenError, as_flag, counted
from uneven.training import fine_tuning, head_fit, held_out, notices, warm_start
from uneven.training.checkpoint import Checkpoint, fingerprint
from uneven.training.fine_tuning import Tuning
from uneven.training.job import Job
from uneven.training.members import Lineup, Member, linear_member
from uneven.training.methods import METHODS
from uneven.training.recipe import Recipe, recipes_for
from uneven.training.settings import Settings


def lineup_for(job: Job) -> Lineup:
    recipes = recipes_for(job)
    first = recipes[0]
    notices.announce_choice(first.effort, [recipe.encoder for recipe in recipes], frozen=first.freezes)
    if len(recipes) > 1:
        recipes = [_with_usable_prompt(recipe) for recipe in recipes]
    # These are opened first, so that one that cannot be is named before the long wait.
    members = [_frozen_member(job, recipe) for recipe in recipes if recipe.freezes]
    if members and len(votes := members[0].votes):
        networks = [member.model.scorer for member in members if isinstance(member.model.scorer, Network)]
        log.info("Fitting %s on %s.", "the head" if len(recipes) == 1 else "the heads", counted(len(votes), "item"))
        notices.announce_time(networks, votes, to_encode=len(votes), what="Encoding them")
    settings = first.settings
    if first.freezes:
        report_cut(members[0].model.count_cut(members[0].votes))
    else:
        fine_tuned, settings = _fine_tuned_member(job, recipes[0])
        members.insert(0, fine_tuned)
    return Lineup(members, first.method, first.effort, settings, is_fine_tuned=not first.freezes)


def _with_usable_prompt(recipe: Recipe) -> Recipe:
    """In a blend, the prompt and the classes' words go to those members that can read them."""
    is_stated = recipe.settings.prompt or recipe.settings.class_words
    if not is_stated or recipe.start or recipe.encoder in linear_scorer.ENCODERS:
        return recipe
    config = pretrained.read_config(recipe.encoder)
    if pretrained.fills_masks(config) or hypotheses.entailment_row(config) is not None:
        return recipe
    return replace(recipe, settings=replace(recipe.settings, prompt=None, class_words=None))


def _frozen_member(job: Job, recipe: Recipe) -> Member:
    if recipe.encoder in linear_scorer.ENCODERS:
        return linear_member(recipe.encoder, job.data, recipe.start)
    votes, model = job.data[job.data.labelled], _starting_model(job, recipe)
    tuning = None
    if recipe.may_fine_tune and len(job.data.machine_answers):
        tuning = Tuning(METHODS["plain"], recipe.settings, job.seed, _checkpoint(job, recipe))
    return Member(recipe.encoder, model, votes, model.seen.has(votes), tuning=tuning)


def _fine_tuned_member(job: Job, recipe: Recipe) -> tuple[Member, Settings]:
    """Also gives the settings, in which a label smoothing that was tuned is a number."""
    tuning = Tuning(
        recipe.method, recipe.settings, job.seed, _checkpoint(job, recipe), suggested=not job.settings.epochs
    )
    if len(job.data.machine_answers) and not recipe.ends_with_head:
        log.warning("The machine answers go unused: they serve `auto` and `frozen`, on fixed classes or boxes.")
    training, held = _training_and_held_out(job, recipe)
    if recipe.tunes_smoothing:
        smoothing = _tuned_smoothing(job, recipe, tuning, training, held if job.dev is None else job.dev)
        tuning = _with_smoothing(tuning, smoothing)
    model = _trained(job, recipe, tuning, training)
    model.remember(training if recipe.method.uses_unlabelled else training[training.labelled], by_encoder=True)

    fits_head = recipe.ends_with_head and len(held) > 0 and head_fit.can_cross_validate(held)
    if fits_head:
        log.info("Fitting the head on %s that the encoder has not seen.", counted(len(held), "item"))
    one_more_pass = Tuning(
        recipe.method, replace(tuning.settings, epochs=1), job.seed, rehearsed=training[training.labelled]
    )
    member = Member(recipe.encoder, model, held, warm_start.unfit_to_test(model, held), fits_head, one_more_pass)
    return member, tuning.settings


def _starting_model(job: Job, recipe: Recipe) -> Model[Network]:
    settings = recipe.settings
    model = recipe.start or fine_tuning.new_model(recipe.encoder, job.data, recipe.method, settings, job.seed)
    model.scorer.to(choose_device(settings.device))
    if recipe.start and isinstance(encoder := model.scorer.encoder, TransformerEncoder):
        encoder.set_limits(settings.max_length or encoder.config.max_length, settings.precision, settings.max_length)
    if job.dev is not None:
        model.check_fits(job.dev)
    return model.uncalibrated()


def _trained(job: Job, recipe: Recipe, tuning: Tuning, training: Annotations) -> Model[Network]:
    model = _starting_model(job, recipe)
    report_cut(model.count_cut(training[training.labelled]))
    tuning.train(model, training, then_encodes=len(job.data) - len(training) + len(job.dev or ()))
    return model


def _training_and_held_out(job: Job, recipe: Recipe) -> tuple[Annotations, Annotations]:
    needs_own_dev = job.dev is None and (recipe.method.calibrates or recipe.tunes_smoothing)
    if not (recipe.ends_with_head or needs_own_dev):
        return job.data, job.data[:0]
    learned = recipe.start.seen_by_encoder if recipe.start else SeenItems()
    for_head = recipe.ends_with_head and not recipe.tunes_smoothing
    return held_out.divided(job.data, learned.has(job.data), recipe.settings.holdout, job.seed, for_head=for_head)


def _tuned_smoothing(job: Job, recipe: Recipe, tuning: Tuning, training: Annotations, held: Annotations) -> float:
    if not len(held):
        raise UnevenError("Tuning label smoothing needs held-out items. Give --dev, or set --label-smoothing.")
    stopped_at = tuning.checkpoint.stopped_at if tuning.checkpoint else None
    if stopped_at and stopped_at.label_smoothing:
        return stopped_at.label_smoothing
    log.info("Training once without label smoothing, to measure how much is needed.")
    unsmoothed = _trained(job, recipe, _with_smoothing(tuning, 0.0), training)
    smoothing = fit_label_smoothing(unsmoothed.predict(held).probabilities, held)
    log.info("Label smoothing of %.3f matches the entropy of the held-out votes.", smoothing)
    return smoothing


def _with_smoothing(tuning: Tuning, smoothing: float) -> Tuning:
    return replace(tuning, settings=replace(tuning.settings, label_smoothing=smoothing))


def _checkpoint(job: Job, recipe: Recipe) -> Checkpoint | None:
    """It records all that the model depends on, by the names that a user knows."""
    if job.checkpoints_in is None:
        return None
    settings = recipe.settings
    facts: dict[str, object] = {"the data": fingerprint(job.data), "the dev data": fingerprint(job.dev)}
    facts |= {"--encoder": " ".join(job.encoders) or recipe.encoder, "--method": job.method, "--seed": str(job.seed)}
    values = asdict(settings) | {"micro_batch_size": settings.items_at_once(processes.count())}
    facts |= {as_flag(name): values[name] for name in values if name not in ("device", "checkpoint_seconds")}
    return Checkpoint(job.checkpoints_in, facts, settings.checkpoint_seconds)
