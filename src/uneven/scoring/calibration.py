"""Corrections to a model's probabilities, fitted on items that it was not trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Gt, Interval

from uneven.data.annotations import Annotations
from uneven.data.types import Bools, Floats
from uneven.scoring.links import LINKS, Link, LinkName, link_of
from uneven.scoring.metrics import corrected_entropy, entropy
from uneven.support.console import log
from uneven.support.errors import UnevenError, require_choice

CORRECTIONS = ("temperature-bias", "temperature", "smoothing")
GOALS = ("kl", "entropy")

_LOG_TEMPERATURES = (-3.0, 4.0)
_ENOUGH_MULTI, _VOTES_TO_SPEAK_FOR_ALL = 30, 5
_L2_PENALTY = 1.0  # keeps a handful of items from making a wild correction


@dataclass(frozen=True)
class Calibration:
    """link(logits / temperature + bias); then `smoothing` of the top class's probability goes to all classes."""

    temperature: Annotated[float, Gt(0)] = 1.0
    bias: tuple[float, ...] = ()
    smoothing: Annotated[float, Interval(ge=0, le=1)] = 0.0
    link: LinkName = "softmax"

    def scaled(self, logits: Floats) -> Floats:
        return logits / self.temperature + (np.array(self.bias) if self.bias else 0.0)

    def apply(self, logits: Floats) -> Floats:
        probabilities = LINKS[self.link].shares(self.scaled(logits))
        if self.smoothing:
            rows, top, present = np.arange(len(logits)), probabilities.argmax(axis=1), probabilities > 0
            moved = np.minimum(self.smoothing, probabilities[rows, top])
            probabilities[rows, top] -= moved
            probabilities += present * (moved / present.sum(axis=1))[:, None]
        return probabilities

    def describe(self) -> str:
        if self.smoothing:
            return f"smoothing {self.smoothing:.3f}"
        return f"temperature {self.temperature:.2f}" + (" and a bias per class" if self.bias else "")


def check_correction(correction: str, goal: str) -> None:
    require_choice("correction", correction, CORRECTIONS)
    require_choice("goal", goal, GOALS)
    if (correction, goal) == ("temperature-bias", "entropy"):
        raise UnevenError("Entropy fixes one number only. Use it with the correction 'temperature' or 'smoothing'.")


def fit_calibration(
    logits: Floats, data: Annotations, *, correction: str = "temperature-bias", goal: str = "kl"
) -> Calibration:
    """Fit to the votes of `data`, all of whose items are labelled, for the best KL or to match their entropy."""
    check_correction(correction, goal)
    if correction == "smoothing":
        smoothing = _fit_number(lambda x: Calibration(smoothing=x).apply(logits), (0, 0.5), data, goal)
        return Calibration(smoothing=smoothing)
    if goal == "kl":
        # Options come in no meaningful order, so a bias per position could only learn noise.
        with_bias = correction == "temperature-bias" and not data.most_options
        return _fit_for_kl(logits, data.distributions(), with_bias, link_of(data))
    log_temperature = _fit_number(lambda x: Calibration(np.exp(x)).apply(logits), _LOG_TEMPERATURES, data, goal)
    return Calibration(float(np.exp(log_temperature)))


def items_to_calibrate_on(data: Annotations) -> Bools:
    """The multi items, whose crowd the output should follow, if they can speak for all."""
    return data.multi if multi_speak_for_all(data) else data.labelled


def multi_speak_for_all(data: Annotations) -> bool:
    """Items with only a few votes do not: they often got a second vote because the first was surprising."""
    votes = np.where(data.soft, _VOTES_TO_SPEAK_FOR_ALL, data.votes_per_item)[data.multi]
    return len(votes) >= _ENOUGH_MULTI and bool(np.median(votes) >= _VOTES_TO_SPEAK_FOR_ALL)


def fit_label_smoothing(probabilities: Floats, data: Annotations) -> float:
    """The label smoothing under which a model that fits its targets would match the votes' entropy."""
    uniform = (probabilities > 0) / (probabilities > 0).sum(axis=1, keepdims=True)
    return _fit_number(lambda share: (1 - share) * probabilities + share * uniform, (0, 0.9), data, "entropy")


def human_entropy(data: Annotations) -> float:
    if not data.multi.any():
        raise UnevenError("Matching human entropy needs multi items: one vote shows no disagreement.")
    return float(corrected_entropy(data.distributions(), data.votes_per_item.astype(float))[data.multi].mean())


def _fit_number(predict: Callable[[float], Floats], bounds: tuple[float, float], data: Annotations, goal: str) -> float:
    from scipy.optimize import brentq, minimize_scalar

    if goal == "kl":
        human = data.distributions()
        return float(minimize_scalar(lambda x: -(human * np.log(predict(x) + 1e-15)).sum(), bounds=bounds).x)
    wanted = human_entropy(data)

    def excess(number: float) -> float:
        return float(entropy(predict(number)[data.multi]).mean()) - wanted

    # Entropy rises with each of these numbers up to a peak, past which smoothing demotes the top class.
    lowest, peak = bounds[0], float(minimize_scalar(lambda x: -excess(x), bounds=bounds).x)
    if excess(lowest) < 0 < excess(peak):
        return float(brentq(excess, lowest, peak))
    log.warning("This correction cannot reach the human entropy of %.3f nats. Using the nearest value.", wanted)
    return min(lowest, peak, key=lambda number: abs(excess(number)))


def _fit_for_kl(logits: Floats, human: Floats, with_bias: bool, link: Link) -> Calibration:
    from scipy.optimize import minimize

    def calibration(numbers: Floats) -> Calibration:
        return Calibration(float(np.exp(numbers[0])), tuple(numbers[1:].tolist()), link=link.name)

    def loss_and_gradient(numbers: Floats) -> tuple[float, Floats]:
        """`numbers` holds the logarithm of the temperature, and then any biases."""
        model = calibration(numbers).apply(logits)
        error = model - human
        by_temperature = -(error * logits).sum() / np.exp(numbers[0])
        gradient = np.append(by_temperature, error.sum(axis=0) if with_bias else [])
        cross_entropy = link.loss_of_logits(human, calibration(numbers).scaled(logits)).sum()
        return cross_entropy + _L2_PENALTY * numbers @ numbers / 2, gradient + _L2_PENALTY * numbers

    biases = logits.shape[1] if with_bias else 0
    bounds = [_LOG_TEMPERATURES] + [(None, None)] * biases
    return calibration(minimize(loss_and_gradient, np.zeros(1 + biases), jac=True, bounds=bounds).x)
