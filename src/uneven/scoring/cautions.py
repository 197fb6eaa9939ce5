"""What a reader must know before believing the scores."""

from collections.abc import Iterator, Mapping

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.predictions import MAJORITY, Predictions
from uneven.scoring.baselines import PRIOR
from uneven.scoring.results import FEWEST_FOR_A_VERDICT, Evaluation, Scores
from uneven.support.errors import counted, listing, quoted

_FEWEST_TO_MISS = 3  # items of a class, for it to matter that the class is never predicted
_NEARLY_ALL = 0.9


def cautions_for(evaluation: Evaluation, data: Annotations, models: Mapping[str, Predictions]) -> tuple[str, ...]:
    found = []
    if evaluation.items < FEWEST_FOR_A_VERDICT:
        found.append(
            f"Too few items for a verdict: {evaluation.items:,}, where it takes {FEWEST_FOR_A_VERDICT}. "
            "The scores and their intervals cannot be trusted."
        )
    for name, predictions in models.items():
        if seen := evaluation.results[name].seen:
            found.append(
                f"{name} was trained on {seen:,} of these {counted(len(data), 'item')}, so its scores are too good."
            )
        if evaluation.items >= FEWEST_FOR_A_VERDICT and predictions.tags is None:
            found += _about_labels(name, predictions, data)
            found += _about_accuracy(name, evaluation)
    return tuple(found)


def _about_labels(name: str, predictions: Predictions, data: Annotations) -> Iterator[str]:
    if predictions.boxes:
        predicted, majorities = predictions.ticks.sum(axis=0), (data.distributions() > MAJORITY).sum(axis=0)
    else:
        predicted = np.bincount(predictions.best, minlength=len(data.classes))
        majorities = np.bincount(data.majorities(), minlength=len(data.classes))
    top = int(predicted.argmax())
    if predicted[top] >= _NEARLY_ALL * len(data) and len(data) - predicted[top] < (len(data) - majorities[top]) / 2:
        yield (
            f"{name} gives {predicted[top]:,} of {counted(len(data), 'item')} the same class, "
            f"{quoted(data.classes[top])}, which is the majority's on {majorities[top]:,}."
        )
    if len(missed := np.flatnonzero((predicted == 0) & (majorities >= _FEWEST_TO_MISS))):
        yield (
            f"{name} never predicts {listing((data.classes[at] for at in missed), most=5)}, "
            f"which the majority chose {majorities[missed].sum():,} times."
        )


def _about_accuracy(name: str, evaluation: Evaluation) -> Iterator[str]:
    gap = next(gap for gap in evaluation.differences if (gap.first, gap.second) == (name, PRIOR))
    scores = evaluation.results[name]
    if isinstance(scores, Scores) and gap.intervals["accuracy"][0] <= 0:
        own, blind = scores.accuracy, scores.accuracy - gap.scores["accuracy"]
        how = "no better" if own <= blind else "not clearly better"
        yield f"The accuracy of {name} is {how} than if it ignored the text: {own:.1%} against {blind:.1%}."
