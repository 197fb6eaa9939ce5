"""Learning from machines: how their answers relate to people's votes, and through that, the items that have none."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, machine_names
from uneven.data.types import Bools, Floats
from uneven.scoring.calibration import fit_calibration
from uneven.scoring.combination import Combination, with_answers
from uneven.scoring.intervals import standard_error
from uneven.scoring.links import link_of
from uneven.support.console import log
from uneven.support.errors import counted
from uneven.training import head_fit, machine_choice, ridge
from uneven.training.blending import Fitted, fitted_on_votes
from uneven.training.efforts import FEWEST_TO_FINE_TUNE
from uneven.training.held_out import HeldOutLogits
from uneven.training.machine_choice import FEWEST_TO_JUDGE, Machines
from uneven.training.members import Encoded, Member
from uneven.training.ridge import Correction, Features
from uneven.training.weights import Weights

Teams = Sequence[tuple[str, ...]]
Teachers = Sequence[Combination]


@dataclass(frozen=True)
class Learned:
    """`taught` is the number of pseudo-labelled items, and `fine_tuned` whether those trained the encoder."""

    fitted: Fitted
    machines: Machines = field(default_factory=Machines)
    taught: int = 0
    fine_tuned: bool = False


def with_machines(members: Sequence[Member], usual: Weights, data: Annotations, seed: int) -> Learned:
    """Fits the heads on the votes, after the items that only machines answered, unless that proves worse."""
    if data.labelled.sum() < FEWEST_TO_JUDGE:
        return _taken_on_trust(members, usual, data, seed)
    untaught = fitted_on_votes(members, usual, seed)
    if (tested := untaught.tested) is None:
        log.warning("The machine answers go unused, because no items are held out to judge them on.")
        return Learned(untaught)
    machines = machine_choice.learned_from(tested, seed, names=machine_names(data))
    answered = data[to_teach(data, machines.teams)]
    if len(answered) < FEWEST_TO_JUDGE:
        return Learned(untaught, machines)

    # A teacher takes the logits from before the head saw the held-out votes, or it would hand those on.
    unseen = [tested._replace(logits=member.model.logits(tested.data)) for member in members]
    taught = _taught(members, usual, answered, [machines.refitted(own).combinations for own in unseen], seed)
    retested = taught.fitted.tested
    assert retested is not None, "the same items were enough before"
    in_both = tested.among(retested.data)
    before, after = calibrated_kls(in_both), calibrated_kls(retested.among(tested.data))
    change = f"the held-out KL from {before.mean():.3f} to {after.mean():.3f}"
    if is_clearly_worse(after, before, in_both.data):
        log.info("That raised %s, so it is undone.", change)
        return Learned(untaught, machines)
    log.info("That took %s, with no machine at prediction.", change)
    return replace(taught, machines=machines.refitted(retested))


def _taken_on_trust(members: Sequence[Member], usual: Weights, data: Annotations, seed: int) -> Learned:
    machines = machine_choice.taken_on_trust(data)
    answered = data[to_teach(data, machines.teams)]
    if not len(answered):
        return Learned(fitted_on_votes(members, usual, seed), machines)
    teachers = [each.without_the_model() for each in machines.combinations]
    return replace(_taught(members, usual, answered, [teachers] * len(members), seed), machines=machines)


def _taught(
    members: Sequence[Member], usual: Weights, answered: Annotations, teachers: Sequence[Teachers], seed: int
) -> Learned:
    """Each member learns the pseudo-labelled items from its own teachers, and then the votes."""
    log.info("Teaching the model %s that only machines answered.", counted(len(answered), "item"))
    if len(answered) < FEWEST_TO_FINE_TUNE:
        members = [replace(member, tuning=None) for member in members]
    taught = [_taught_member(member, answered, own, seed) for member, own in zip(members, teachers, strict=True)]
    return Learned(fitted_on_votes(taught, usual, seed), taught=len(answered), fine_tuned=bool(members[0].tuning))


def _taught_member(member: Member, answered: Annotations, teachers: Teachers, seed: int) -> Member:
    model = member.model
    if member.tuning:
        model = deepcopy(model)
        pseudo_labelled = answered.with_distributions(taught_shares(teachers, model.logits(answered), answered))
        member.tuning.train(model, pseudo_labelled, then_encodes=len(member.votes))
    else:
        head = model.scorer.linear_head()
        features, pca = head_fit.features_of(Encoded(model.scorer, answered), head)
        correction = taught_correction(teachers, features, answered, seed)
        model = replace(model, scorer=model.scorer.with_head(head_fit.corrected(head, pca, correction)))
    model.remember(answered, by_encoder=bool(member.tuning))
    return replace(member, model=model)


def taught_correction(teachers: Teachers, features: Features, answered: Annotations, seed: int) -> Correction:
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


def taught_shares(teachers: Teachers, logits: Floats, answered: Annotations) -> Floats:
    """How people are expected to split on items that `to_teach` chose."""
    return with_answers(teachers, np.zeros_like(logits), logits, answered)


def calibrated_kls(tested: HeldOutLogits) -> Floats:
    """One for each item."""
    predicted = fit_calibration(tested.logits, tested.data).apply(tested.logits)
    return link_of(tested.data).kl(tested.data.distributions(), predicted)


def is_clearly_worse(losses: Floats, earlier: Floats, data: Annotations) -> bool:
    """By more than a standard error. Teaching mostly helps, so the luck of a few votes must not undo it."""
    rises = losses - earlier
    return bool(rises.mean() > standard_error(rises, data.clusters))
