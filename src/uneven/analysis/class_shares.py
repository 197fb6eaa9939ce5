"""Each class's share of people's votes on the whole corpus, by prediction-powered inference (PPI++).

Angelopoulos, Duchi and Zrnic (2023): a machine's shares on all items, corrected by its error on the voted ones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, machine_names
from uneven.data.types import Bools, Floats
from uneven.support.console import log

FEWEST_VOTED = 10

_PLAINLY_DIFFERENT = 0.001  # a p-value


@dataclass(frozen=True)
class ClassShare:
    """People's share with its 95% interval, beside the share among the machine's own answers."""

    estimate: float
    low: float
    high: float
    machine_share: float


class CorpusShares(NamedTuple):
    by_class: dict[str, ClassShare]
    machine: str | None = None
    voted_look_random: bool | None = None


def corpus_shares(data: Annotations) -> CorpusShares:
    """From the machine that gives the narrowest intervals."""
    if data.labelled.sum() < FEWEST_VOTED or not len(data.machine_answers):
        return CorpusShares({})
    answers = {name: _shares_of(data, name) for name in machine_names(data)}
    human = data.distributions()[data.labelled]
    estimates = {name: _corrected(human, shares, data.labelled) for name, shares in answers.items()}
    best = min(estimates, key=lambda name: sum(share.high - share.low for share in estimates[name]))

    difference = _plain_difference(data, answers[best])
    if difference:
        log.warning(
            "The voted items are no random draw: %s. The shares of the corpus may be off by more than their intervals.",
            difference,
        )
    return CorpusShares(dict(zip(data.classes, estimates[best], strict=True)), best, not difference)


def _shares_of(data: Annotations, machine: str) -> Floats:
    """A gap takes the machine's mean answer, which tells nothing about the item."""
    answers = answers_of(data, machine)
    if not answers.given.any():
        return answers.shares
    return np.where(answers.given[:, None], answers.shares, answers.shares[answers.given].mean(axis=0))


def _corrected(human: Floats, machine: Floats, is_voted: Bools) -> list[ClassShare]:
    from scipy.special import stdtrit

    voted, unvoted = machine[is_voted], machine[~is_voted]
    estimate, variance = human.mean(axis=0), human.var(axis=0, ddof=1) / len(voted)
    if len(unvoted):
        # The weight that gives the least variance. It is 0 for a useless machine, which leaves the votes' own mean.
        covariance = ((human - estimate) * (voted - voted.mean(axis=0))).mean(axis=0)
        spread = (1 + len(voted) / len(unvoted)) * machine.var(axis=0, ddof=1)
        weight = (covariance / np.maximum(spread, 1e-12)).clip(0, 1)
        errors = human - weight * voted
        estimate = (weight * unvoted.mean(axis=0) + errors.mean(axis=0)).clip(0, 1)
        variance = errors.var(axis=0, ddof=1) / len(voted) + weight**2 * unvoted.var(axis=0) / len(unvoted)

    margin = stdtrit(len(voted) - 1, 0.975) * np.sqrt(variance)
    # A class that got no vote, or every vote, has no variance to go by, so it takes the rule of three.
    margin[np.isin(human.mean(axis=0), (0, 1))] = 3 / len(voted)
    columns = estimate, (estimate - margin).clip(0), np.minimum(estimate + margin, 1), machine.mean(axis=0)
    return [ClassShare(*row) for row in np.column_stack(columns).tolist()]


def _plain_difference(data: Annotations, machine: Floats) -> str | None:
    """What tells the voted items from the others, if anything does."""
    from scipy.special import ndtr

    voted, unvoted = data.labelled.sum(), (~data.labelled).sum()
    if not unvoted:
        return None
    lengths = np.log1p(data.items["text"].str.len_chars().to_numpy())
    traits = np.column_stack([machine, lengths])
    gaps = traits[data.labelled].mean(axis=0) - traits[~data.labelled].mean(axis=0)
    z_scores = np.abs(gaps) / np.maximum(traits.std(axis=0) * np.sqrt(1 / voted + 1 / unvoted), 1e-9)
    if 2 * ndtr(-z_scores.max()) * len(z_scores) > _PLAINLY_DIFFERENT:
        return None
    if z_scores.argmax() == len(data.classes):
        return f"they are {'longer' if gaps[-1] > 0 else 'shorter'} than the others"
    return "the machine answers differently on them than on the others"
