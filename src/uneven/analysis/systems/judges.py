"""Where a judge departs from people: for some systems, or for a position."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from uneven.analysis.systems.designs import Battles, Design
from uneven.analysis.systems.estimation import usual_variances
from uneven.analysis.systems.results import Judge
from uneven.data.clusters import independent_items
from uneven.data.types import Floats, Ints
from uneven.scoring.intervals import standard_error

_FEWEST_TO_JUDGE = 5  # voted items of a system
_MOST_UNEVEN_COVER, _Z_BEYOND_CHANCE = 0.1, 3


def covers_evenly(design: Design, answers: Floats, voted: Ints) -> bool:
    """A judge that was run mainly on the voted items would look as if it knew the others."""
    is_voted = np.isin(np.arange(len(answers)), voted)
    could_be = ~is_voted & np.isin(design.sides, design.sides[voted]).all(axis=1)
    if np.isnan(answers[voted]).all() or not could_be.any():
        return not np.isnan(answers[voted]).all()
    inside, outside = np.isnan(answers[voted]).mean(), np.isnan(answers[could_be]).mean()
    by_chance = _Z_BEYOND_CHANCE * np.sqrt(outside * (1 - outside) / len(voted))
    return bool(abs(inside - outside) <= max(_MOST_UNEVEN_COVER, by_chance))


def judge_record(
    design: Design, names: Sequence[str], answers: Floats, voted: Ints, votes: Floats, *, judges: int
) -> Judge:
    """The tests allow for the number of systems and of `judges`."""
    used = covers_evenly(design, answers, voted)
    has_answer = ~np.isnan(answers[voted])
    voted, votes = voted[has_answer], votes[has_answer]
    counts, independent = design.counts(voted), independent_items(design.clusters[voted])
    can_be_judged = counts >= _FEWEST_TO_JUDGE
    if can_be_judged.sum() < 2 or independent < _FEWEST_TO_JUDGE:
        return Judge(used, (), ())

    anchors = can_be_judged / can_be_judged.sum()
    own, people = design.fit(voted, answers[voted], anchors), design.fit(voted, votes, anchors)
    gaps = own.scores - people.scores
    gaps -= np.median(gaps[can_be_judged])  # a judge may be stricter than people throughout
    covariance = design.covariance((1, own), (-1, people))
    variances = np.maximum(covariance.diagonal(), usual_variances(covariance, people.leverage, counts))
    variances *= 1 + 1 / can_be_judged.sum()  # for the median's own error
    tail = 0.025 / judges / can_be_judged.sum()
    is_clear = can_be_judged & (np.abs(gaps) > special.stdtrit(independent - 1, 1 - tail) * np.sqrt(variances) + 1e-9)
    flatters, slights = (
        tuple(names[at] for at in np.argsort(-sign * gaps) if is_clear[at] and sign * gaps[at] > 0) for sign in (1, -1)
    )
    if not isinstance(design, Battles):
        return Judge(used, flatters, slights)

    picks, lead = answers[np.abs(answers - 0.5) > 0], answers[voted] - votes
    margin = special.stdtrit(independent - 1, 1 - 0.025 / judges) * standard_error(lead, design.clusters[voted])
    first_share = float((picks > 0.5).mean()) if len(picks) else None
    return Judge(used, flatters, slights, first_share, bool(len(picks) and abs(lead.mean()) > margin))
