"""The frozen-encoder learner, as the planner uses it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.splits import folds_of
from uneven.data.types import Floats, Ints
from uneven.scoring.calibration import Calibration, fit_calibration, items_to_calibrate_on
from uneven.scoring.links import Link, link_of
from uneven.scoring.posterior import USUAL_CONCENTRATION, concentration_for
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
        fit = ridge.cross_validated(features[voted], data.distributions()[voted], folds, ridge.Classes.of(data))
        logits = features.corrected(fit.correction)
        logits[voted] = fit.logits
        chosen = items_to_calibrate_on(data)
        calibration = fit_calibration(logits[chosen], data[chosen])
        probabilities = calibration.apply(logits)
        concentration = concentration_for(probabilities, data) or USUAL_CONCENTRATION
        return cls(data, features, counts, fit.penalty, calibration, logits, probabilities, concentration)

    @property
    def link(self) -> Link:
        return link_of(self.data)

    def replayed(self, trained_on: Ints, shares: Floats, tested_on: Ints) -> Floats:
        """What a head would predict that had only these shares for these items."""
        (correction,) = ridge.fit_heads(self.features[trained_on], shares, [self.penalty], ridge.Classes.of(self.data))
        return self.link.shares(self.features[tested_on].corrected(correction))

    def data_map(self) -> tuple[Floats, Floats]:
        """Mean and spread of the probability of each item's own votes, as the head is let fit them ever more closely.

        The loosening penalty stands for the epochs of Swayamdipta et al. (2020). Unlabelled items get zeros.
        """
        voted = self.data.labelled
        features, shares = self.features[voted], self.data.distributions()[voted]
        path = ridge.fit_heads(features, shares, ridge.PENALTIES[:-2], ridge.Classes.of(self.data))
        history = np.zeros((len(ridge.PENALTIES[:-2]), len(voted)))
        for step, correction in enumerate(path):
            predicted = self.link.outcomes(self.link.shares(features.corrected(correction)))
            by_question = (predicted * self.link.outcomes(shares)).sum(axis=1)
            history[step, voted] = by_question.reshape(len(shares), -1).mean(axis=1)
        return history.mean(axis=0), history.std(axis=0)
