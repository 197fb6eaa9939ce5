"""Which machines tell something about people's votes that the model does not, judged on held-out items."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, machine_names
from uneven.data.splits import folds_of
from uneven.scoring.combination import Combination, answered_by_all, cross_validated_losses
from uneven.scoring.intervals import standard_error
from uneven.support.console import log
from uneven.support.errors import counted, listing, quoted
from uneven.training.held_out import HeldOutLogits
from uneven.training.ridge import FOLDS

FEWEST_TO_JUDGE = 10

_GAIN_WORTH_HAVING = 0.01
_ERRORS_BEYOND_CHANCE = 2


@dataclass(frozen=True)
class MachineGain:
    """How far a machine's answer lowers KL on the held-out `items` that have one; `None` if they are too few."""

    items: int
    kl_gain: float | None = None
    standard_error: float | None = None

    @property
    def is_clear(self) -> bool:
        return self.kl_gain is not None and self.kl_gain > max(self.standard_error or 0, 0.001)

    @property
    def is_possible(self) -> bool:
        """A measured gain below 0 is only the cost of fitting on few votes."""
        margin = _ERRORS_BEYOND_CHANCE * (self.standard_error or 0)
        return self.kl_gain is not None and max(self.kl_gain, 0) + margin > _GAIN_WORTH_HAVING


@dataclass(frozen=True)
class Machines:
    """Each machine's gain, and the combinations of the useful ones, best first."""

    gains: dict[str, MachineGain] = field(default_factory=dict)
    combinations: tuple[Combination, ...] = ()

    @property
    def teams(self) -> list[tuple[str, ...]]:
        return [combination.machines for combination in self.combinations]

    def refitted(self, tested: HeldOutLogits) -> "Machines":
        """The same machines beside another model's logits."""
        return Machines(self.gains, _combinations_for(self.teams, tested))

    @property
    def idle(self) -> tuple[str, ...]:
        return tuple(name for name in self.gains if not any(name in team for team in self.teams))

    def for_card(self) -> dict[str, Any]:
        return {name: asdict(gain) | {"used": name not in self.idle} for name, gain in self.gains.items()}


def learned_from(tested: HeldOutLogits, seed: int, *, names: Sequence[str] = ()) -> Machines:
    """Judges the machines that answered these items, or those that `names` lists, and says what each adds."""
    gains = {name: _gain(name, [], tested, seed) for name in names or machine_names(tested.data)}
    gains = dict(sorted(gains.items(), key=lambda entry: -(entry[1].kl_gain or 0)))
    useful = [
        name for name, gain in gains.items() if gain.is_clear or (gain.is_possible and _beats_chance(name, tested.data))
    ]
    for name, gain in gains.items():
        _report(name, gain, is_used=name in useful)
    return Machines(gains, _combinations_for(_teams_of(useful, tested, seed), tested))


def taken_on_trust(data: Annotations) -> Machines:
    names = machine_names(data)
    log.warning(
        "Taking %s on trust, with any bias: judging a machine takes %d items with votes.",
        listing(names),
        FEWEST_TO_JUDGE,
    )
    combinations = tuple(Combination.unfitted(team, data) for team in _together_then_alone(names, names))
    return Machines(dict.fromkeys(names, MachineGain(0)), combinations)


def _beats_chance(name: str, data: Annotations) -> bool:
    """Whether its answers covary with the votes. A few votes can show that, but not a gain over the model."""
    data = data[answered_by_all([name], data)]
    answers, human = answers_of(data, name).shares, data.distributions()
    products = ((answers - answers.mean(axis=0)) * (human - human.mean(axis=0))).sum(axis=1)
    return bool(products.mean() > _ERRORS_BEYOND_CHANCE * standard_error(products, data.clusters))


def _teams_of(useful: Sequence[str], tested: HeldOutLogits, seed: int) -> list[tuple[str, ...]]:
    """Forward selection: a machine joins if it adds to those that are in already."""
    together = list(useful[:1])
    for name in useful[1:]:
        if _gain(name, together, tested, seed).is_clear:
            together.append(name)
    return _together_then_alone(together, useful)


def _together_then_alone(together: Sequence[str], useful: Sequence[str]) -> list[tuple[str, ...]]:
    """Those alone serve the items that some machine left out."""
    alone: list[tuple[str, ...]] = [(name,) for name in useful]
    return [tuple(together), *alone] if len(together) > 1 else alone


def _combinations_for(teams: Sequence[tuple[str, ...]], tested: HeldOutLogits) -> tuple[Combination, ...]:
    combinations = []
    for team in teams:
        has_answers = answered_by_all(team, tested.data)
        combinations.append(Combination.fitted(team, tested.logits[has_answers], tested.data[has_answers]))
    return tuple(combinations)


def _report(name: str, gain: MachineGain, *, is_used: bool) -> None:
    items = counted(gain.items, "held-out item")
    if gain.kl_gain is None:
        log.warning(
            "Ignoring the machine %s: it answered %s with votes, and judging it takes %d.",
            quoted(name),
            items,
            FEWEST_TO_JUDGE,
        )
    elif gain.is_clear:
        log.info("On %s, the answer of %s lowers KL by %.3f.", items, quoted(name), gain.kl_gain)
    elif is_used:
        log.info("Using the machine %s: it beats guessing, though %s cannot tell what it adds.", quoted(name), items)
    else:
        log.warning("Ignoring the machine %s: on %s its answer adds nothing clear to the model.", quoted(name), items)


def _gain(name: str, others: Sequence[str], tested: HeldOutLogits, seed: int) -> MachineGain:
    has_answers = answered_by_all([name, *others], tested.data)
    data, logits = tested.data[has_answers], tested.logits[has_answers]
    if len(np.unique(data.clusters)) < FEWEST_TO_JUDGE:
        return MachineGain(len(data))
    answers = answers_of(data, name)
    if not np.ptp(np.c_[answers.shares, np.nan_to_num(answers.confidence)], axis=0).any():
        return MachineGain(len(data), 0.0, 0.0)  # always the same answer
    folds = folds_of(data, FOLDS, np.random.default_rng(seed))
    without = cross_validated_losses(others, logits, data, folds)
    by_item = without - cross_validated_losses([*others, name], logits, data, folds)
    return MachineGain(len(data), float(by_item.mean()), standard_error(by_item, data.clusters))
