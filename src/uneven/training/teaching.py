"""Learning from machines: how their answers relate to people's votes, and through that, the items that have none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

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
from uneven.training import head_fit, machine_choice
from uneven.training.held_out import HeldOutLogits
from uneven.training.machine_choice import FEWEST_TO_JUDGE, Machines
from uneven.training.recipe import FEWEST_TO_FINE_TUNE

Teams = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Learned:
    """
    Attributes:
        tested: The held-out items, with the finished model's logits.
        taught: How many items the machines taught.
        fine_tuned: Whether those trained the encoder.
    """

    tested: HeldOutLogits | None
    machines: Machines = field(default_factory=Machines)
    taught: int = 0
    fine_tuned: bool = False

    def for_card(self) -> dict[str, Any]:
        return {"machines": self.machines.for_card(), "taught_items": self.taught}


@dataclass(frozen=True)
class Teaching:
    """Fits the head on the votes, with the machines' help unless that proves worse.

    Attributes:
        data: All the items.
        fit_head: Fits the head on the votes that the encoder has not seen, and returns their held-out logits.
        fine_tune: Trains the encoder further on items with distributions; None if it must stay frozen.
    """

    model: Model[Network]
    data: Annotations
    fit_head: Callable[[], HeldOutLogits | None]
    fine_tune: Callable[[Annotations], None] | None
    seed: int

    def run(self) -> Learned:
        if not len(self.data.machine_answers):
            return Learned(self.fit_head())
        if self.data.labelled.sum() < FEWEST_TO_JUDGE:
            return self._taken_on_trust()

        before_votes = _Snapshot(self.model.scorer)
        tested = self.fit_head()
        if tested is None:
            log.warning("The machine answers go unused, because no items are held out to judge them on.")
            return Learned(None)
        machines = machine_choice.learned_from(tested, self.seed, names=machine_names(self.data))
        untaught = Learned(tested, machines)
        lessons = self.data[to_teach(self.data, machines.teams)]
        if len(lessons) < FEWEST_TO_JUDGE:
            return untaught

        from_votes_alone = _Snapshot(self.model.scorer, with_encoder=self._would_fine_tune(lessons))
        # The teacher takes the logits from before the head saw the held-out votes, or it would hand those on.
        before_votes.restore()
        unseen = tested._replace(logits=self.model.logits(tested.data))
        self._teach(lessons, machines.refitted(unseen).combinations)
        retested = self.fit_head()
        assert retested is not None, "the same items were enough before"
        before, after = calibrated_kls(tested), calibrated_kls(retested)
        change = f"the held-out KL from {before.mean():.3f} to {after.mean():.3f}"
        if is_clearly_worse(after, before):
            log.info("That raised %s, so it is undone.", change)
            from_votes_alone.restore()
            return untaught
        log.info("That took %s, with no machine at prediction.", change)
        return self._kept(lessons, Learned(retested, machines.refitted(retested)))

    def _taken_on_trust(self) -> Learned:
        machines = machine_choice.taken_on_trust(self.data)
        lessons = self.data[to_teach(self.data, machines.teams)]
        if len(lessons):
            self._teach(lessons, [each.without_the_model() for each in machines.combinations])
        return self._kept(lessons, Learned(self.fit_head(), machines))

    def _teach(self, lessons: Annotations, teachers: Sequence[Combination]) -> None:
        log.info("Teaching the model %s that only machines answered.", counted(len(lessons), "item"))
        if self.fine_tune is not None and self._would_fine_tune(lessons):
            self.fine_tune(lessons.with_distributions(taught_shares(teachers, self.model.logits(lessons), lessons)))
            return
        features, pca = head_fit.features_of(self.model.scorer, lessons)
        targets = taught_shares(teachers, features.logits, lessons)
        head_fit.add_to_head(self.model.scorer, pca, head_fit.correction_for(features, targets, lessons, self.seed))

    def _would_fine_tune(self, lessons: Annotations) -> bool:
        return self.fine_tune is not None and len(lessons) >= FEWEST_TO_FINE_TUNE

    def _kept(self, lessons: Annotations, learned: Learned) -> Learned:
        fine_tuned = self._would_fine_tune(lessons)
        self.model.remember(lessons, by_encoder=fine_tuned)
        return replace(learned, taught=len(lessons), fine_tuned=fine_tuned)


def to_teach(data: Annotations, teams: Teams) -> Bools:
    """The items without votes that one of these machines answered."""
    answered = np.zeros(len(data), dtype=bool)
    for name in {name for team in teams for name in team}:
        answered |= answers_of(data, name).given
    return answered & ~data.labelled


def taught_shares(teachers: Sequence[Combination], logits: Floats, lessons: Annotations) -> Floats:
    """How people are expected to split on items that `to_teach` chose."""
    return with_answers(teachers, np.zeros_like(logits), logits, lessons)


class _Snapshot:
    """The weights to go back to. Fitting replaces the head and leaves the old one whole, so that needs no copy."""

    def __init__(self, network: Network, *, with_encoder: bool = False) -> None:
        self.network, self.head = network, network.head
        weights = network.state_dict() if with_encoder else {}
        self.weights = {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}

    def restore(self) -> None:
        self.network.head = self.head
        if self.weights:
            self.network.load_state_dict(self.weights)


def calibrated_kls(tested: HeldOutLogits) -> Floats:
    """One for each item."""
    predicted = fit_calibration(tested.logits, tested.data).apply(tested.logits)
    return link_of(tested.data).kl(tested.data.distributions(), predicted)


def is_clearly_worse(losses: Floats, earlier: Floats) -> bool:
    """By more than a standard error. Teaching mostly helps, so the luck of a few votes must not undo it."""
    rises = losses - earlier
    return bool(rises.mean() > rises.std() / np.sqrt(len(rises)))
