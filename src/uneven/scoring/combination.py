"""How people's split follows from a model's logits together with machines' answers: a small regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import Answers, answers_of
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring.calibration import Calibration
from uneven.scoring.links import LINKS, Link, LinkName, link_of
from uneven.support.stored import AsLists

_MOST_CLASSES_FOR_CONFUSIONS = 30
_SMOOTHING = 0.02  # added to a machine's shares before their logarithm is taken
_MOST_CONFIDENT = 0.99
_PRIOR_TRUST = 2.0  # the logit that an answer adds before any vote is seen: about 80% among three classes
_PENALTY_ON_SHARED, _PENALTY_BY_CLASS = 0.25, 1.0


@dataclass(frozen=True)
class Combination:
    """It applies to items that all of its `machines` answered.

    Attributes:
        shared: Weights that are the same for every class. The first is for the model's logit. Then each machine has
            four: for its share, the share's logarithm, its confidence, and on a scale the distance from its answer.
        by_class: A column per class. The first row is the bias. Then each machine has a row per class that it may
            answer, which learns what it confuses; with many classes there are none.
        usual_confidence: Each machine's mean confidence, in log odds, which also stands in where one is missing.
    """

    machines: tuple[str, ...]
    shared: Annotated[Floats, AsLists()]
    by_class: Annotated[Floats, AsLists(2)]
    usual_confidence: Annotated[Floats, AsLists()]
    ordinal: bool
    link: LinkName = "softmax"

    @classmethod
    def unfitted(cls, machines: Sequence[str], data: Annotations) -> Combination:
        """Takes the machines at their word, but not as certain."""
        classes = len(data.classes)
        of_each = [_PRIOR_TRUST / max(1, len(machines)), 0, 0, 0]
        confusions = len(machines) * classes if classes <= _MOST_CLASSES_FOR_CONFUSIONS else 0
        usual = np.array([_mean_or_zero(_log_odds(answers_of(data, name).confidence)) for name in machines])
        shared = np.array([1.0, *of_each * len(machines)])
        return cls(
            tuple(machines), shared, np.zeros((1 + confusions, classes)), usual, data.ordinal, link_of(data).name
        )

    @classmethod
    def fitted(cls, machines: Sequence[str], logits: Floats, data: Annotations) -> Combination:
        """On labelled items that all the machines answered, with logits from a model that did not see their votes."""
        start = cls.unfitted(machines, data)
        return start._fitted_to(start._inputs(logits, data), data.distributions())

    def apply(self, logits: Floats, data: Annotations) -> Floats:
        return LINKS[self.link].shares(self._logits(self._inputs(logits, data)))

    def without_the_model(self) -> Combination:
        return replace(self, shared=np.r_[0, self.shared[1:]])

    def on_scaled_logits(self, calibration: Calibration) -> Combination:
        """The same, for logits that already have the calibration's temperature and bias."""
        weight = self.shared[0] * calibration.temperature
        by_class = self.by_class.copy()
        by_class[0] -= weight * np.array(calibration.bias or 0.0)
        return replace(self, shared=np.r_[weight, self.shared[1:]], by_class=by_class)

    def fits(self, classes: int) -> bool:
        machines, (rows, columns) = len(self.machines), self.by_class.shape
        sizes = len(self.shared), len(self.usual_confidence), columns
        return sizes == (1 + 4 * machines, machines, classes) and rows in (1, 1 + machines * classes)

    def _inputs(self, logits: Floats, data: Annotations) -> _Inputs:
        shared = [LINKS[self.link].centred(logits)]
        by_class = [np.ones((len(data), 1))]
        for name, usual in zip(self.machines, self.usual_confidence, strict=True):
            answers = answers_of(data, name)
            shared += _evidence(answers, usual, ordinal=self.ordinal, link=LINKS[self.link])
            if len(self.by_class) > 1:
                by_class.append(answers.shares)
        return _Inputs(np.stack(shared, axis=-1), np.hstack(by_class))

    def _logits(self, inputs: _Inputs) -> Floats:
        return inputs.shared @ self.shared + inputs.by_class @ self.by_class

    def _fitted_to(self, inputs: _Inputs, human: Floats) -> Combination:
        """An L2 penalty pulls the weights towards the present ones."""
        from scipy.optimize import minimize

        split, link = len(self.shared), LINKS[self.link]
        penalties = np.r_[np.full(split, _PENALTY_ON_SHARED), np.full(self.by_class.size, _PENALTY_BY_CLASS)]

        def moved_by(change: Floats) -> Combination:
            by_class = self.by_class + change[split:].reshape(self.by_class.shape)
            return replace(self, shared=self.shared + change[:split], by_class=by_class)

        def loss_and_gradient(change: Floats) -> tuple[float, Floats]:
            logits = moved_by(change)._logits(inputs)
            errors = link.shares(logits) - human
            gradient = np.r_[np.tensordot(errors, inputs.shared, 2), (inputs.by_class.T @ errors).ravel()]
            loss = link.loss_of_logits(human, logits).sum() + (penalties * change**2).sum() / 2
            return loss, gradient + penalties * change

        return moved_by(minimize(loss_and_gradient, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x)


@dataclass(frozen=True)
class _Inputs:
    """`shared` is by item, class and weight; `by_class` by item and row of weights."""

    shared: Floats
    by_class: Floats

    def __getitem__(self, key: Bools) -> _Inputs:
        return _Inputs(self.shared[key], self.by_class[key])


def answered_by_all(machines: Sequence[str], data: Annotations) -> Bools:
    answered = np.ones(len(data), dtype=bool)
    for name in machines:
        answered &= answers_of(data, name).given
    return answered


def cross_validated_losses(machines: Sequence[str], logits: Floats, data: Annotations, folds: Ints) -> Floats:
    """Each item's cross entropy under a combination that was fitted on the other folds."""
    start = Combination.unfitted(machines, data)
    inputs, human = start._inputs(logits, data), data.distributions()
    losses = np.empty(len(data))
    for fold in np.unique(folds):
        tested = folds == fold
        fitted = start._fitted_to(inputs[~tested], human[~tested])
        losses[tested] = link_of(data).loss_of_logits(human[tested], fitted._logits(inputs[tested]))
    return losses


def with_answers(combinations: Sequence[Combination], alone: Floats, logits: Floats, data: Annotations) -> Floats:
    """Each item takes the first combination whose machines all answered it, or else its probabilities `alone`."""
    probabilities = alone.copy()
    for combination in reversed(combinations):
        applies = answered_by_all(combination.machines, data)
        probabilities[applies] = combination.apply(logits[applies], data[applies])
    return probabilities


def _evidence(answers: Answers, usual_confidence: float, *, ordinal: bool, link: Link) -> list[Floats]:
    """The four figures that `Combination.shared` weighs, by item and class."""
    shares = answers.shares
    above_usual = np.nan_to_num(_log_odds(answers.confidence) - usual_confidence)
    distances = np.zeros_like(shares)
    if ordinal:
        positions = np.linspace(0, 1, shares.shape[1])
        distances = shares @ np.abs(positions[:, None] - positions)
    in_favour = link.in_favour(shares)
    return [in_favour, np.log(shares + _SMOOTHING), in_favour * above_usual[:, None], distances]


def _log_odds(confidence: Floats) -> Floats:
    bounded = confidence.clip(1 - _MOST_CONFIDENT, _MOST_CONFIDENT)
    log_odds: Floats = np.log(bounded / (1 - bounded))
    return log_odds


def _mean_or_zero(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else 0.0
