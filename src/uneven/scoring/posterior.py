"""An item's own votes combined with a model's prediction, which counts as `concentration` votes."""

from dataclasses import replace

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.scoring.links import link_of

INTERVAL = (0.05, 0.95)
USUAL_CONCENTRATION = 5.0

_LOG_CONCENTRATIONS = (np.log(0.1), np.log(200))
_PRIOR_STD = 1.5  # of its logarithm: a weak prior, so that a few items give no wild answer
_TINY = 1e-9


def concentration_for(probabilities: Floats, data: Annotations) -> float | None:
    link = link_of(data)
    return fit_concentration(link.outcomes(probabilities), link.outcomes(data.counts.toarray(), data.totals))


def fit_concentration(probabilities: Floats, counts: Floats) -> float | None:
    """The Dirichlet-multinomial's best fit to items that the model has not seen. One vote says nothing about it."""
    from scipy.optimize import minimize_scalar
    from scipy.special import gammaln

    several = counts.sum(axis=1) > 1.5
    if not several.any():
        return None
    totals, has_votes = counts.sum(axis=1)[several], (counts > 0) & several[:, None]  # other classes add nothing
    shares, counts = np.maximum(probabilities[has_votes], _TINY), counts[has_votes]

    def loss(logarithm: float) -> float:
        weight = np.exp(logarithm)
        by_class = gammaln(counts + weight * shares) - gammaln(weight * shares)
        by_item = gammaln(weight) - gammaln(totals + weight)
        log_prior = -(((logarithm - np.log(USUAL_CONCENTRATION)) / _PRIOR_STD) ** 2) / 2
        return -float(log_prior + by_class.sum() + by_item.sum())

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_CONCENTRATIONS).x))


def with_votes(predictions: Predictions, data: Annotations, concentration: float | Floats) -> Predictions:
    """The posterior mean, and a 90% interval for each class's share. Each item may have its own concentration."""
    from scipy.special import betaincinv

    concentration = np.reshape(concentration, (-1, 1))
    dirichlet = concentration * predictions.probabilities + data.counts.toarray()
    totals = concentration + data.totals[:, None]
    own, others = np.maximum(dirichlet, _TINY), np.maximum(totals - dirichlet, _TINY)
    intervals = np.stack([betaincinv(own, others, level) for level in INTERVAL], axis=-1)
    shares = dirichlet / totals
    return replace(predictions, probabilities=shares, choices=None, ticked=None, decided=None, intervals=intervals)
