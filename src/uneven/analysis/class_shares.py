"""Each class's share of people's votes on the whole corpus, by prediction-powered inference (PPI++).

Angelopoulos, Duchi and Zrnic (2023): a machine's shares on all items, corrected by its error on the voted ones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.clusters import COUNTED_ONCE, independent_items
from uneven.data.machines import Answers, answers_of, machine_names, traits_of
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring import sampling
from uneven.scoring.intervals import mean_interval
from uneven.scoring.links import link_of

_FEWEST_VOTED = 10


@dataclass(frozen=True)
class ClassShare:
    """People's share with its 95% interval, beside the share among the machine's own answers."""

    estimate: float
    low: float
    high: float
    machine_share: float


class CorpusShares(NamedTuple):
    """`items` counts the voted items that the shares rest on. Without shares, `lacking` says what they need."""

    by_class: dict[str, ClassShare]
    machine: str | None = None
    voted_look_random: bool | None = None
    items: int | None = None
    lacking: str | None = None


def corpus_shares(data: Annotations, clusters: Ints) -> CorpusShares:
    """From the machine that gives the narrowest intervals."""
    if not len(data.machine_answers):
        return CorpusShares({})
    needed = f"{_FEWEST_VOTED} items with votes, {COUNTED_ONCE}"
    if independent_items(clusters[data.labelled]) < _FEWEST_VOTED:
        return CorpusShares({}, lacking=needed)
    sample = data.labelled
    if not sample.all():
        sample = sampling.random_sample(data, sample, traits_of(data), clusters)
    if independent_items(clusters[sample]) < _FEWEST_VOTED:
        lacking = f"{_FEWEST_VOTED} voted items that were drawn at random, and these were not. {sampling.REMEDY}"
        return CorpusShares({}, voted_look_random=False, lacking=lacking)

    estimates = {name: _corrected(data, answers_of(data, name), sample, clusters) for name in machine_names(data)}
    best = min(estimates, key=lambda name: sum(share.high - share.low for share in estimates[name]))
    return CorpusShares(dict(zip(data.classes, estimates[best], strict=True)), best, True, int(sample.sum()))


def _corrected(data: Annotations, answers: Answers, sample: Bools, clusters: Ints) -> list[ClassShare]:
    human, others = data.distributions()[sample], answers.given & ~sample
    weights, of_others, variances = np.zeros((3, len(data.classes)))
    if others.any():
        of_others = answers.shares[others].mean(axis=0)
        variances = answers.shares[answers.given].var(axis=0) / independent_items(clusters[others])
    # A gap takes the mean answer, which tells nothing about the item.
    machine = np.where(answers.given[sample, None], answers.shares[sample], of_others)
    if others.any():
        weights = _best_weights(human, machine, variances * independent_items(clusters[sample]))

    corrected = human - weights * (machine - of_others)
    estimates = link_of(data).normalised(corrected.mean(axis=0, keepdims=True).clip(0, 1))[0]
    own_shares = answers.shares.sum(axis=0) / max(1, answers.given.sum())
    shares = []
    for at, (estimate, weight) in enumerate(zip(estimates.tolist(), weights, strict=True)):
        limits = -weight * (1 - of_others[at]), 1 + weight * of_others[at]
        low, high = mean_interval(corrected[:, at], clusters[sample], limits, weight**2 * variances[at])
        shares.append(
            ClassShare(estimate, max(min(low, estimate), 0), min(max(high, estimate), 1), float(own_shares[at]))
        )
    return shares


def _best_weights(human: Floats, machine: Floats, cost_of_others: Floats) -> Floats:
    """For each class, the machine's weight that gives the least variance. A useless machine gets about 0."""
    covariance = ((human - human.mean(axis=0)) * machine).mean(axis=0)
    weights: Floats = (covariance / np.maximum(machine.var(axis=0) + cost_of_others, 1e-12)).clip(0, 1)
    return weights
