"""Training a small model on a large one's predictions, together with whatever votes the items have."""

import time
from dataclasses import asdict, dataclass, replace
from functools import reduce
from importlib.metadata import version
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.clusters import clusters_of
from uneven.data.joint import columns_of, joined
from uneven.data.machines import with_only
from uneven.data.new_classes import late_votes
from uneven.data.splits import groups_that_fit
from uneven.data.types import Bools, Floats
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.predictor.blend import members_of
from uneven.predictor.columns import Columns, apart
from uneven.predictor.model import Model, report_cut
from uneven.predictor.onnx_scorer import OnnxScorer
from uneven.predictor.provenance import Training
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.predictor.scorer import working_for
from uneven.predictor.seen import HeldOutItems, SeenItems
from uneven.predictor.shape import Shape
from uneven.scoring import posterior
from uneven.scoring.calibration import fit_calibration
from uneven.scoring.links import Link, link_of
from uneven.support.console import about, errors_only, log
from uneven.support.errors import UnevenError, as_flag, counted
from uneven.tasks import TASKS
from uneven.training import fine_tuning, notices, run
from uneven.training.efforts import MULTILINGUAL_EFFORTS, USUAL_EFFORT
from uneven.training.language import is_english
from uneven.training.methods import METHODS
from uneven.training.settings import Settings

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"

_FEWEST_TEXTS = 20
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 500
_SCORED_SHARE = 0.2  # of the items with new votes; the others are worth more in training
_EPOCHS = 3
_TEMPERATURE = 2  # softened targets also teach how unlikely the unlikely classes are (Hinton et al. 2015)
_ITEMS_TO_START_FROM, _ITEMS_TO_TIME = 128, 128
_FOR_TRAIN_ALONE = (
    *("holdout", "threshold", "labels_per_item", "checkpoint_seconds", "finetune_steps"),
    *("mixup_beta", "mixup_weight", "ramp_steps", "pseudo_labels"),
)


@dataclass(frozen=True)
class Side:
    """One of the two models. `kl` is against the votes of those held-out items that neither was trained on."""

    encoder: str
    megabytes: float
    items_per_second: float
    kl: float | None


@dataclass(frozen=True)
class Distillation:
    """
    Attributes:
        held_out_items, scored_items: Those that the small model was not trained on, and those behind each `kl`.
        kl_from_teacher, same_label: How far the two differ on the held-out items.
    """

    teacher: Side
    student: Side
    held_out_items: int
    scored_items: int
    kl_from_teacher: float
    same_label: float


def distilled(
    whole: AnyModel, data: Annotations, encoder: str | None, layers: int | None, settings: Settings, seed: int
) -> AnyModel:
    """One student learns all of the teacher's questions."""
    if not isinstance(data, Annotations):
        raise UnevenError("Give the texts as uneven.read or Annotations.from_votes returns them.")
    teachers = [whole] if isinstance(whole, Model) else list(whole.sharing().values())
    data = data if isinstance(whole, Model) else whole.aligned(data)
    if idle := [as_flag(name) for name in settings.changed() if name in _FOR_TRAIN_ALONE]:
        log.warning("Distilling makes no use of %s.", ", ".join(idle))
    if settings.label_smoothing == "entropy":
        raise UnevenError("--label-smoothing entropy is not for distilling. Give a share, or leave it out.")
    parts = [_prepared(teacher, teacher.own_question(data)) for teacher in teachers]
    data, seen = joined(parts), reduce(or_, (teacher.seen for teacher in teachers))
    is_held_out = _held_out(seen, data, np.random.default_rng(seed))
    training = [(teacher, part[~is_held_out]) for teacher, part in zip(teachers, parts, strict=True)]
    encoder = encoder or (STUDENT if is_english(data) else MULTILINGUAL_EFFORTS[USUAL_EFFORT].frozen_encoder)
    notices.announce_choice(None, [encoder], frozen=False)
    # Made first, so that a wrong encoder is named before the long wait.
    a_few = joined([_as_predicted(teacher, part[:_ITEMS_TO_START_FROM]) for teacher, part in training])
    student = fine_tuning.new_model(encoder, a_few, METHODS["plain"], settings, seed, stock=True)
    if layers is not None:
        if not isinstance(student.scorer.encoder, TransformerEncoder):
            raise UnevenError("--layers is for a transformer. Leave it out.")
        student.scorer.encoder.keep_layers(layers)
    report_cut(student.count_cut(data))

    settings = replace(settings, epochs=settings.epochs or _EPOCHS)
    log.info("Asking the large model about %s.", counted(int((~is_held_out).sum()), "item"))
    with working_for("training"):
        pseudo_labelled = joined([_pseudo_labelled(teacher, part) for teacher, part in training])
    fine_tuning.Tuning(METHODS["plain"], settings, seed).train(student, pseudo_labelled)
    student.training = Training(encoder=encoder, method="plain", effort=None, seed=seed, settings=asdict(settings))
    student.remember(data[~is_held_out & data.labelled], by_encoder=True)

    if isinstance(whole, Model):
        return _finished(student, whole, data, is_held_out)
    scorers: list[Any] = apart(student.scorer, columns_of(data.asked.parts))
    students = []
    for teacher, scorer, part in zip(models_in(whole), scorers, parts, strict=True):
        with about(teacher.name):
            students.append(_finished(replace(student, scorer=scorer), teacher, part, is_held_out))
    return Rubric.of(student.scorer, students)


def _finished(trained: Model[Any], teacher: Model[Any], data: Annotations, is_held_out: Bools) -> Model[Any]:
    """The student of one question, calibrated to its teacher."""
    output = teacher.shares
    student = replace(
        teacher,
        scorer=trained.scorer,
        classes=data.classes,
        shape=Shape.of(data),
        seen=teacher.seen | trained.seen,  # it has learned what the teacher knew of those votes
        seen_by_encoder=trained.seen_by_encoder,
        held_out=HeldOutItems(),
        training=trained.training,
    )
    held = data[is_held_out]
    taught = _as_predicted(teacher, held)
    calibration = fit_calibration(_TEMPERATURE * student.logits(held), taught)
    calibration = replace(calibration, temperature=calibration.temperature / _TEMPERATURE)
    # Annotator effects and the boxes' thresholds apply to probabilities, so only they carry over.
    student.output = replace(output.without_bound(), calibration=calibration, combinations=(), across=None)
    if output.error_bound:
        log.warning("The error bound does not hold for another model. Set it again with uneven calibrate --max-error.")
    if output.machines:
        log.warning("The small model takes in no machines' answers until you calibrate it with --machine.")
    student.card = {
        "release": version("uneven"),
        "frozen": False,
        "zero_shot": bool(teacher.card.get("zero_shot")) and not data.labelled.any(),
        "data": data.sizes(),
        "class_shares": run.class_shares(data),
        "held_out": None,
    }
    student.card["distillation"] = asdict(_compared(teacher, student, held, taught.distributions()))
    student.shape = replace(Shape.of(data), embedding=0)  # it reads only the texts
    student.reading = student.reading and student.reading.but(embedding=None)
    return student


def _as_predicted(teacher: Model[Any], data: Annotations) -> Annotations:
    return data.with_distributions(teacher.predict(data).probabilities)


def _prepared(teacher: Model[Any], data: Annotations) -> Annotations:
    TASKS[teacher.task].require("distilling")
    teacher.check_has_inputs(data, ())
    teacher.check_knows_its_texts("Distilling")
    if not Shape.of(data).texts:
        raise UnevenError("The items have no texts for a small model to read. Name their column with --text.")
    teacher.check_fits(data)
    teacher.check_task(data)
    if len(data) < _FEWEST_TEXTS:
        raise UnevenError(
            f"Distilling takes at least {_FEWEST_TEXTS} texts, and thousands to do well, but there are {len(data)}. "
            "Add a file of texts. They need no votes."
        )
    return with_only(teacher.in_own_classes(teacher.as_own_task(late_votes(data))), ())


def _held_out(seen: SeenItems, data: Annotations, rng: np.random.Generator) -> Bools:
    """A few items with votes that are new to the teacher, and then other new texts. Near copies stay together."""
    is_new = ~seen.has(data)
    with_new_votes = rng.permutation(np.flatnonzero(is_new & data.labelled))
    to_score = np.isin(np.arange(len(data)), with_new_votes[: round(_SCORED_SHARE * len(with_new_votes))])
    order = np.lexsort((rng.random(len(data)), data.labelled, ~is_new, ~to_score))
    size = min(_MOST_HELD_OUT, max(5, round(_HELD_OUT_SHARE * len(data))))
    # So does a group, unless it is too large to keep from the student.
    is_small = pl.len().over("group") <= size
    clusters = clusters_of(data.items.with_columns(group=pl.when(is_small).then("group")))
    in_order = pl.Series(clusters[order]).unique(maintain_order=True).to_numpy()
    is_held_out = np.isin(clusters, groups_that_fit(in_order, np.bincount(clusters), size))
    if not is_held_out.any():
        raise UnevenError("The texts are all the same. Distilling takes many different ones.")
    return is_held_out


def _pseudo_labelled(teacher: Model[Any], training: Annotations) -> Annotations:
    """The teacher's prediction counts as so many votes, beside those of the item's own that it has not learned."""
    weight = teacher.shares.concentration or posterior.USUAL_CONCENTRATION
    is_new = ~teacher.seen.has(training)[:, None]
    counts = weight * teacher.predict(training).probabilities + is_new * training.counts.toarray()
    shares = counts / (weight + is_new * training.totals[:, None])
    return training.with_distributions(_softened(shares, link_of(training)))


def _softened(shares: Floats, link: Link) -> Floats:
    """As if the logits were divided by the temperature. An option that an item lacks keeps its share of 0."""
    powers = link.outcomes(shares).clip(0) ** (1 / _TEMPERATURE)
    return link.per_class(powers / powers.sum(axis=1, keepdims=True), shares.shape[1])


def _compared(teacher: Model[Any], student: Model[Any], held: Annotations, of_teacher: Floats) -> Distillation:
    link, of_student = link_of(held), student.predict(held).probabilities
    is_scored = held.labelled & ~teacher.seen.has(held)

    def side(model: Model[Any], shares: Floats) -> Side:
        kl = float(link.kl(held.distributions(), shares)[is_scored].mean()) if is_scored.any() else None
        members = members_of(model.scorer, model.training.get("encoder", "unknown"))
        megabytes = round(sum(_bytes_of(member.scorer) for member in members) / 1e6, 1)
        return Side(" + ".join(member.encoder for member in members), megabytes, _items_per_second(model, held), kl)

    is_same = (link.labels(of_teacher) == link.labels(of_student)).all(axis=1)
    return Distillation(
        side(teacher, of_teacher),
        side(student, of_student),
        len(held),
        int(is_scored.sum()),
        float(link.kl(of_teacher, of_student).mean()),
        float(is_same.mean()),
    )


def _bytes_of(scorer: Any) -> int:
    if isinstance(scorer, Columns):
        return sum(_bytes_of(member.scorer) for member in members_of(scorer.whole, ""))
    if isinstance(scorer, OnnxScorer):
        return len(scorer.graph)
    return sum(each.nbytes for each in (scorer.parameters() if isinstance(scorer, Network) else scorer.head))


def _items_per_second(model: Model[Any], data: Annotations) -> float:
    sample, start = data[:_ITEMS_TO_TIME], time.perf_counter()
    with errors_only():
        model.logits(sample)
    return round(len(sample) / (time.perf_counter() - start), 1)
