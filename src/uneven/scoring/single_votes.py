"""Scoring a prediction for each named person against that person's own vote."""

from collections.abc import Mapping

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.scoring import baselines
from uneven.scoring.annotator_effects import AnnotatorEffects, with_effects
from uneven.scoring.links import link_of

_MOST_CELLS = 50_000_000  # votes times classes


def with_vote_scores(
    values: Mapping[str, dict[str, Floats]],
    data: Annotations,
    models: Mapping[str, Predictions],
    effects: Mapping[str, AnnotatorEffects],
) -> dict[str, dict[str, Floats]]:
    """The scores by item of each model and baseline, with these added."""
    shares = {name: model.probabilities for name, model in models.items()}
    shares |= {baselines.PRIOR: baselines.prior(data), baselines.UNIFORM: baselines.uniform(data)}
    shares[baselines.CHANCE] = shares[baselines.UNIFORM]
    return {name: own | _vote_scores(data, shares[name], effects.get(name)) for name, own in values.items()}


def _vote_scores(data: Annotations, crowd: Floats, effects: AnnotatorEffects | None) -> dict[str, Floats]:
    """Each item's mean over its named votes, or NaN. Without effects, everyone is predicted as the `crowd`."""
    named = np.flatnonzero(data.votes["annotator"].is_not_null())
    if not 0 < len(named) * len(data.classes) <= _MOST_CELLS:
        return {}
    item, person = (data.votes[name].gather(named).to_numpy() for name in ("item", "annotator"))
    choices, predicted, link = data.choices()[named].toarray(), crowd[item], link_of(data)
    if effects is not None:
        predicted = with_effects(
            predicted, effects.in_classes(data.classes).of_annotators(data.annotators)[person], link
        )

    def by_item(values: Floats) -> Floats:
        sizes = np.bincount(item, minlength=len(data))
        means: Floats = np.bincount(item, values, len(data)) / np.where(sizes, sizes, np.nan)
        return means

    return {
        "vote_log_loss": by_item(link.cross_entropy(choices, predicted)),
        "vote_error": by_item(_errors(data, choices, predicted)),
    }


def _errors(data: Annotations, choices: Floats, predicted: Floats) -> Floats:
    """As LeWiDi 2025 has them. On a scale the prediction is the median, which is nearest on average."""
    if not data.ordinal:
        return link_of(data).errors(choices, predicted)
    medians = (predicted.cumsum(axis=1) < 0.5).sum(axis=1)
    distances = np.abs(np.arange(len(data.classes)) - medians[:, None])
    errors: Floats = (choices * distances).sum(axis=1) / len(data.classes)
    return errors
