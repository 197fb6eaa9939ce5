"""The frozen-encoder learner, as the planner uses it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from uneven.data.annotations import Annotations
from uneven.data.splits import folds_of
from uneven.data.types import Floats, Ints
from uneven.scoring.calibration import Calibration, fit_calibration, items_to_calibrate_on
from uneven.scoring.posterior import USUAL_CONCENTRATION, fit_concentration
from uneven.training import ridge
from uneven.training.ridge import Features

LOG_CONCENTRATION_STD = 0.35  # how far a fitted concentration is usually off


@dataclass(frozen=True)
class Learner:
    """`logits` and `probabilities` have every item's prediction from a head that did not see its votes."""

    data: Annotations
    features: Features
    counts: Floats
    penalty: float
    calibration: Calibration
    logits: Floats
    probabilities: Floats
    concentration: float

    @classmethod
    def fitted(cls, data: Annotations, features: Features, rng: np.random.Generator) -> Learner:
        counts, voted = data.counts.toarray(), np.flatnonzero(data.labelled)
        folds = folds_of(data[voted], ridge.FOLDS, rng)
        fit = ridge.cross_validated(features[voted], data.distributions()[voted], folds, ordinal=data.ordinal)
        logits = features.corrected(fit.correction)
        logits[voted] = fit.logits
        chosen = items_to_calibrate_on(data)
        calibration = fit_calibration(logits[chosen], data[chosen])
        probabilities = calibration.apply(logits)
        concentration = fit_concentration(probabilities, counts) or USUAL_CONCENTRATION
        return cls(data, features, counts, fit.penalty, calibration, logits, probabilities, concentration)

    def replayed(self, trained_on: Ints, counts: Floats, tested_on: Ints) -> Floats:
        """What a head would predict that had only these counts for these items."""
        shares = counts / counts.sum(axis=1, keepdims=True)
        (correction,) = ridge.fit_heads(self.features[trained_on], shares, [self.penalty], ordinal=self.data.ordinal)
        probabilities: Floats = softmax(self.features[tested_on].corrected(correction), axis=1)
        return probabilities

    def data_map(self) -> tuple[Floats, Floats]:
        """Mean and spread of the probability of each item's own votes, as the head is let fit them ever more closely.

        The loosening penalty stands for the epochs of Swayamdipta et al. (2020). Unlabelled items get zeros.
        """
        voted = self.data.labelled
        features, shares = self.features[voted], self.data.distributions()[voted]
        path = ridge.fit_heads(features, shares, ridge.PENALTIES[:-2], ordinal=self.data.ordinal)
        history = np.zeros((len(ridge.PENALTIES[:-2]), len(voted)))
        history[:, voted] = [(softmax(features.corrected(each), axis=1) * shares).sum(axis=1) for each in path]
        return history.mean(axis=0), history.std(axis=0)
