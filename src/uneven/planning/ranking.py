"""The order in which items get votes, for each strategy."""

import numpy as np

from uneven.data.types import Floats, Ints
from uneven.planning.learner import Learner
from uneven.scoring import metrics
from uneven.training.ridge import Vectors

AMONG_LABELLED = ("easy", "hard", "ambiguous")
STRATEGIES = ("gain", "random", "uncertainty", *AMONG_LABELLED)

_AXES = 128
_MOST_CANDIDATES, _MOST_PICKS = 10_000, 5000
_NEAR_DUPLICATE = 0.95  # in cosine


def ranked(strategy: str, learner: Learner, shuffled: Ints, picks: int) -> Ints:
    """All items, best first; the paper's strategies give only the labelled ones. `picks` new ones may be needed."""
    if strategy == "random":
        return shuffled
    if strategy == "gain":
        return _by_expected_gain(learner, shuffled, picks)
    if strategy == "uncertainty":
        scores = metrics.entropy(learner.probabilities)
    else:
        confidence, variability = learner.data_map()
        scores = {"easy": confidence, "hard": -confidence, "ambiguous": variability}[strategy]
        shuffled = shuffled[learner.data.labelled[shuffled]]
    return shuffled[np.argsort(-scores[shuffled], kind="stable")]


def _by_expected_gain(learner: Learner, shuffled: Ints, picks: int) -> Ints:
    """Each pick is the item whose vote would most shrink the head's doubt about all items.

    That doubt is a covariance over the head's weights, so no item is ever compared with all others.
    """
    places, probabilities = learner.features.places[:, :_AXES], learner.probabilities
    information = (1 - (probabilities**2).sum(axis=1)) / (probabilities.shape[1] - 1)
    is_labelled = learner.data.labelled[shuffled]
    labelled, unlabelled = shuffled[is_labelled], shuffled[~is_labelled]
    known = places[labelled] * np.sqrt(information[labelled, None])
    doubt = np.linalg.inv(known.T @ known + learner.penalty * np.eye(places.shape[1]))
    pool = (places.T @ places).astype(float) / len(places)

    candidates = unlabelled[: max(_MOST_CANDIDATES, 2 * min(picks, _MOST_PICKS))]
    chosen = candidates[_greedy(places[candidates], information[candidates], doubt, pool, min(picks, _MOST_PICKS))]
    effects = known @ doubt
    best_labelled = labelled[np.argsort(-((effects @ pool) * effects).sum(axis=1), kind="stable")]
    return np.concatenate([chosen, unlabelled[~np.isin(unlabelled, chosen)], best_labelled])


def _greedy(places: Vectors, information: Floats, doubt: Floats, pool: Floats, picks: int) -> list[int]:
    effects = places @ doubt
    own, shared = (effects * places).sum(axis=1), ((effects @ pool) * effects).sum(axis=1)
    lengths, open_share = np.linalg.norm(places, axis=1), np.ones(len(places))
    chosen = []
    for _ in range(min(picks, len(places))):
        pick = int(np.argmax(np.where(open_share > 0, open_share * information * shared / (1 + information * own), -1)))
        chosen.append(pick)
        effect = doubt @ places[pick] * np.sqrt(information[pick] / (1 + information[pick] * own[pick]))
        directions = np.array([effect, doubt @ (pool @ effect), places[pick]], dtype=np.float32)
        along, across, alike = directions @ places.T
        own -= along**2
        shared += along**2 * (effect @ pool @ effect) - 2 * along * across
        doubt = doubt - np.outer(effect, effect)
        open_share[alike >= _NEAR_DUPLICATE * lengths * lengths[pick]] *= 1e-3
        open_share[pick] = 0
    return chosen
