"""The order in which items get votes, for each strategy."""

import numpy as np

from uneven.data.types import Floats, Ints, Vectors
from uneven.planning.learner import Learner

AMONG_LABELLED = ("easy", "hard", "ambiguous")
STRATEGIES = ("gain", "random", "uncertainty", *AMONG_LABELLED)

_COMPONENTS = 128
_MOST_CANDIDATES, _MOST_PICKS = 10_000, 5000
_NEAR_DUPLICATE = 0.95  # in cosine


def ranked(strategy: str, learner: Learner, shuffled: Ints, picks: int) -> Ints:
    """All items, best first; the paper's strategies give only the labelled ones. `picks` new ones may be needed."""
    if strategy == "random":
        return shuffled
    if strategy == "gain":
        return _by_expected_gain(learner, shuffled, picks)
    if strategy == "uncertainty":
        scores = learner.link.cross_entropy(learner.probabilities, learner.probabilities)
    else:
        confidence, variability = learner.data_map()
        scores = {"easy": confidence, "hard": -confidence, "ambiguous": variability}[strategy]
        shuffled = shuffled[learner.data.labelled[shuffled]]
    return shuffled[np.argsort(-scores[shuffled], kind="stable")]


def _by_expected_gain(learner: Learner, shuffled: Ints, picks: int) -> Ints:
    """Each pick is the item whose vote would most shrink the predictive variance, summed over all items.

    That is V-optimal design under a Laplace approximation of the head, so no item is compared with all others.
    """
    features, outcomes = learner.features.components[:, :_COMPONENTS], learner.link.outcomes(learner.probabilities)
    by_question = (1 - (outcomes**2).sum(axis=1)) / (outcomes.shape[1] - 1)
    information = by_question.reshape(len(features), -1).mean(axis=1)  # Fisher's, of one vote
    is_labelled = learner.data.labelled[shuffled]
    labelled, unlabelled = shuffled[is_labelled], shuffled[~is_labelled]
    weighted = features[labelled] * np.sqrt(information[labelled, None])
    covariance = np.linalg.inv(weighted.T @ weighted + learner.penalty * np.eye(features.shape[1]))
    second_moments = (features.T @ features).astype(float) / len(features)

    picks = min(picks, _MOST_PICKS)
    candidates = unlabelled[: max(_MOST_CANDIDATES, 2 * picks)]
    chosen = candidates[_greedy(features[candidates], information[candidates], covariance, second_moments, picks)]
    effects = weighted @ covariance
    best_labelled = labelled[np.argsort(-((effects @ second_moments) * effects).sum(axis=1), kind="stable")]
    return np.concatenate([chosen, unlabelled[~np.isin(unlabelled, chosen)], best_labelled])


def _greedy(
    features: Vectors, information: Floats, covariance: Floats, second_moments: Floats, picks: int
) -> list[int]:
    """After each pick, the covariance and each candidate's two figures get a rank-one update."""
    effects = features @ covariance
    variance = (effects * features).sum(axis=1)
    influence = ((effects @ second_moments) * effects).sum(axis=1)  # mean squared covariance with all items
    norms = np.linalg.norm(features, axis=1)
    eligibility = np.ones(len(features))
    chosen = []
    for _ in range(min(picks, len(features))):
        gains = eligibility * information * influence / (1 + information * variance)
        pick = int(np.argmax(np.where(eligibility > 0, gains, -1)))
        chosen.append(pick)
        update = covariance @ features[pick] * np.sqrt(information[pick] / (1 + information[pick] * variance[pick]))
        directions = np.array([update, covariance @ (second_moments @ update), features[pick]], dtype=np.float32)
        on_update, cross_term, similarity = directions @ features.T
        variance -= on_update**2
        influence += on_update**2 * (update @ second_moments @ update) - 2 * on_update * cross_term
        covariance = covariance - np.outer(update, update)
        eligibility[similarity >= _NEAR_DUPLICATE * norms * norms[pick]] *= 1e-3
        eligibility[pick] = 0
    return chosen
