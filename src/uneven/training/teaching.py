"""Learning from machines: how their answers relate to people's votes, and through that, the items that have none."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, machine_names
from uneven.data.types import Bools, Floats
from uneven.networks.network import Network
from uneven.predictor.model import Model
from uneven.scoring.calibration import fit_calibration
from uneven.scoring.combination import Combination, with_answers
from uneven.scoring.links import link_of
from uneven.support.console import log
from uneven.support.errors import counted
from uneven.training import fine_tuning, head_fit, machine_choice, members, ridge
from uneven.training.held_out import HeldOutLogits
from uneven.training.machine_choice import FEWEST_TO_JUDGE, Machines
from uneven.training.members import Member
from uneven.training.recipe import FEWEST_TO_FINE_TUNE
from uneven.training.ridge import Correction, Features

Teams = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Learned:
    """
    Attributes:
        tested: The held-out items, with the finished model's logits.
        taught: How many items the machines taught.
        fine_tuned: Whether those trained the encoder.
    """

    model: Model[Network]
    tested: HeldOutLogits | None
    machines: Machines = field(default_factory=Machines)
    taught: int = 0
    fine_tuned: bool = False


def with_machines(member: Member, data: Annotations, seed: int) -> Learned:
    """Fits the head on the votes, after the items that only machines answered, unless that proves worse."""
    if data.labelled.sum() < FEWEST_TO_JUDGE:
        return _taken_on_trust(member, data, seed)
    model, tested = members.fitted_on_votes(member, seed)
    if tested is None:
        log.warning("The machine answers go unused, because no items are held out to judge them on.")
        return Learned(model, None)
    machines = machine_choice.learned_from(tested, seed, names=machine_names(data))
    answered = data[to_teach(data, machines.teams)]
    if len(answered) < FEWEST_TO_JUDGE:
        return Learned(model, tested, machines)

    # The teacher takes the logits from before the head saw the held-out votes, or it would hand those on.
    teachers = machines.refitted(tested._replace(logits=member.model.logits(tested.data))).combinations
    taught = _taught(member, answered, teachers, seed)
    assert taught.tested is not None, "the same items were enough before"
    before, after = calibrated_kls(tested), calibrated_kls(taught.tested)
    change = f"the held-out KL from {before.mean():.3f} to {after.mean():.3f}"
    if is_clearly_worse(after, before):
        log.info("That raised %s, so it is undone.", change)
        return Learned(model, tested, machines)
    log.info("That took %s, with no machine at prediction.", change)
    return replace(taught, machines=machines.refitted(taught.tested))


def _taken_on_trust(member: Member, data: Annotations, seed: int) -> Learned:
    machines = machine_choice.taken_on_trust(data)
    answered = data[to_teach(data, machines.teams)]
    if not len(answered):
        return Learned(*members.fitted_on_votes(member, seed), machines)
    teachers = [each.without_the_model() for each in machines.combinations]
    return replace(_taught(member, answered, teachers, seed), machines=machines)


def _taught(member: Member, answered: Annotations, teachers: Sequence[Combination], seed: int) -> Learned:
    """Learns the pseudo-labelled items, and then the votes."""
    log.info("Teaching the model %s that only machines answered.", counted(len(answered), "item"))
    model = member.model
    tuning = member.tuning if len(answered) >= FEWEST_TO_FINE_TUNE else None
    if tuning:
        model = deepcopy(model)
        pseudo_labelled = answered.with_distributions(taught_shares(teachers, model.logits(answered), answered))
        fine_tuning.train(model, pseudo_labelled, tuning, then_encodes=len(member.votes))
    else:
        model = _with_taught_head(model, answered, teachers, seed)
    model.remember(answered, by_encoder=tuning is not None)
    fitted = members.fitted_on_votes(replace(member, model=model), seed)
    return Learned(*fitted, taught=len(answered), fine_tuned=tuning is not None)


def _with_taught_head(
    model: Model[Network], answered: Annotations, teachers: Sequence[Combination], seed: int
) -> Model[Network]:
    head = model.scorer.linear_head()
    features, pca = head_fit.features_of(members.Encoded(model.scorer, answered), head)
    correction = taught_correction(teachers, features, answered, seed)
    return replace(model, scorer=model.scorer.with_head(head_fit.corrected(head, pca, correction)))


def taught_correction(
    teachers: Sequence[Combination], features: Features, answered: Annotations, seed: int
) -> Correction:
    """What brings these items' logits to their pseudo-labels."""
    targets = taught_shares(teachers, features.logits, answered)
    folds = head_fit.folds_for(answered, seed)
    return ridge.cross_validated(features, targets, folds, ridge.Classes.of(answered)).correction


def to_teach(data: Annotations, teams: Teams) -> Bools:
    """The items without votes that one of these machines answered."""
    answered = np.zeros(len(data), dtype=bool)
    for name in {name for team in teams for name in team}:
        answered |= answers_of(data, name).given
    return answered & ~data.labelled


def taught_shares(teachers: Sequence[Combination], logits: Floats, answered: Annotations) -> Floats:
    """How people are expected to split on items that `to_teach` chose."""
    return with_answers(teachers, np.zeros_like(logits), logits, answered)


def calibrated_kls(tested: HeldOutLogits) -> Floats:
    """One for each item."""
    predicted = fit_calibration(tested.logits, tested.data).apply(tested.logits)
    return link_of(tested.data).kl(tested.data.distributions(), predicted)


def is_clearly_worse(losses: Floats, earlier: Floats) -> bool:
    """By more than a standard error. Teaching mostly helps, so the luck of a few votes must not undo it."""
    rises = losses - earlier
    return bool(rises.mean() > rises.std() / np.sqrt(len(rises)))
