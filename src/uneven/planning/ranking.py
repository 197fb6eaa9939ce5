"""The order in which items get votes, for each strategy."""

from collections.abc import Sequence

import numpy as np

from uneven.data.types import Floats, Ints, Vectors
from uneven.planning.learner import Learner

AMONG_LABELLED = ("easy", "hard", "ambiguous")
STRATEGIES = ("gain", "random", "uncertainty", *AMONG_LABELLED)

_COMPONENTS = 128
_MOST_CANDIDATES, _MOST_PICKS = 10_000, 5000
_NEAR_DUPLICATE = 0.95  # in cosine


def ranked(strategy: str, learners: Sequence[Learner], shuffled: Ints, picks: int) -> Ints:
    """All items, best first; the paper's strategies give only the labelled ones. `picks` new ones may be needed.

    There is a learner for each question, and an item's score is the sum over them.
    """
    is_labelled = np.all([learner.data.labelled[shuffled] for learner in learners], axis=0)
    if strategy == "random":
        return shuffled
    if strategy == "gain":
        return _by_expected_gain(learners, shuffled[is_labelled], shuffled[~is_labelled], picks)
    if strategy == "uncertainty":
        scores = np.sum([each.link.cross_entropy(each.probabilities, each.probabilities) for each in learners], axis=0)
    else:
        confidence, variability = np.sum([learner.data_map() for learner in learners], axis=0)
        scores = {"easy": confidence, "hard": -confidence, "ambiguous": variability}[strategy]
        shuffled = shuffled[is_labelled]
    return shuffled[np.argsort(-scores[shuffled], kind="stable")]


def _by_expected_gain(learners: Sequence[Learner], labelled: Ints, unlabelled: Ints, picks: int) -> Ints:
    """Each pick is the item whose vote would most shrink the predictive variance, summed over all items.

    That is V-optimal design under a Laplace approximation of the head, so no item is compared with all others.
    """
    features, picks = learners[0].features.components[:, :_COMPONENTS], min(picks, _MOST_PICKS)
    second_moments = (features.T @ features).astype(float) / len(features)
    candidates = unlabelled[: max(_MOST_CANDIDATES, 2 * picks)]
    designs, influence = [], np.zeros(len(labelled))
    for learner in learners:
        outcomes = learner.link.outcomes(learner.probabilities)
        by_question = (1 - (outcomes**2).sum(axis=1)) / (outcomes.shape[1] - 1)
        information = by_question.reshape(len(features), -1).mean(axis=1)  # Fisher's, of one vote
        voted = np.r_[labelled, unlabelled[learner.data.labelled[unlabelled]]]
        weighted = features[voted] * np.sqrt(information[voted, None])
        covariance = np.linalg.inv(weighted.T @ weighted + learner.penalty * np.eye(features.shape[1]))
        designs.append(_Design(features[candidates], information[candidates], covariance, second_moments))
        effects = weighted[: len(labelled)] @ covariance
        influence += ((effects @ second_moments) * effects).sum(axis=1)

    chosen = candidates[_greedy(features[candidates], designs, picks)]
    best_labelled = labelled[np.argsort(-influence, kind="stable")]
    return np.concatenate([chosen, unlabelled[~np.isin(unlabelled, chosen)], best_labelled])


class _Design:
    """What a vote on each candidate would teach one question's head."""

    def __init__(self, features: Vectors, information: Floats, covariance: Floats, second_moments: Floats) -> None:
        self.features, self.information = features, information
        self.covariance, self.second_moments = covariance, second_moments
        effects = features @ covariance
        self.variance = (effects * features).sum(axis=1)
        self.influence = ((effects @ second_moments) * effects).sum(axis=1)  # mean squared covariance with all items

    def gains(self) -> Floats:
        gains: Floats = self.information * self.influence / (1 + self.information * self.variance)
        return gains

    def add(self, pick: int) -> None:
        """The covariance and each candidate's two figures get a rank-one update."""
        information, moments = self.information[pick], self.second_moments
        update = self.covariance @ self.features[pick] * np.sqrt(information / (1 + information * self.variance[pick]))
        directions = np.array([update, self.covariance @ (moments @ update)], dtype=np.float32)
        on_update, cross_term = directions @ self.features.T
        self.variance -= on_update**2
        self.influence += on_update**2 * (update @ moments @ update) - 2 * on_update * cross_term
        self.covariance = self.covariance - np.outer(update, update)


def _greedy(features: Vectors, designs: Sequence[_Design], picks: int) -> list[int]:
    norms = np.linalg.norm(features, axis=1)
    eligibility = np.ones(len(features))
    chosen = []
    for _ in range(min(picks, len(features))):
        gains = eligibility * sum(design.gains() for design in designs)
        pick = int(np.argmax(np.where(eligibility > 0, gains, -1)))
        chosen.append(pick)
        for design in designs:
            design.add(pick)
        eligibility[features @ features[pick] >= _NEAR_DUPLICATE * norms * norms[pick]] *= 1e-3
        eligibility[pick] = 0
    return chosen
