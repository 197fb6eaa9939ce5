"""What machines' answers change in a plan: the learner starts from what they teach, and they tell about each item."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uneven.data.machines import machine_names
from uneven.planning.learner import Learner
from uneven.scoring.calibration import items_to_calibrate_on
from uneven.scoring.combination import with_answers
from uneven.scoring.posterior import concentration_for
from uneven.training import machine_choice, teaching
from uneven.training.held_out import HeldOutLogits
from uneven.training.ridge import Features


class Learners(NamedTuple):
    """`alone` predicts from the text, as the trained model will. `informed` also takes each item's answers in."""

    alone: Learner
    informed: Learner


def with_machines(learner: Learner, seed: int) -> Learners:
    data = learner.data
    machines = machine_choice.learned_from(_held_out(learner), seed, names=machine_names(data))
    if not machines.combinations:
        return Learners(learner, learner)
    taught = _taught(learner, machines, seed)
    before, after = (teaching.calibrated_kls(_held_out(each)) for each in (learner, taught))
    if not teaching.is_clearly_worse(after, before, _held_out(learner).data):
        learner = taught
    combinations = machines.refitted(_held_out(learner)).combinations
    probabilities = with_answers(combinations, learner.probabilities, learner.logits, data)
    concentration = concentration_for(probabilities, data) or learner.concentration
    return Learners(learner, replace(learner, probabilities=probabilities, concentration=concentration))


def _taught(learner: Learner, machines: machine_choice.Machines, seed: int) -> Learner:
    data, features = learner.data, learner.features
    answered = teaching.to_teach(data, machines.teams)
    if answered.sum() < machine_choice.FEWEST_TO_JUDGE:
        return learner
    voted = items_to_calibrate_on(data)
    teachers = machines.refitted(HeldOutLogits(data[voted], features.logits[voted])).combinations
    correction = teaching.taught_correction(teachers, features[answered], data[answered], seed)
    return Learner.fitted(
        data, Features(features.components, features.corrected(correction)), np.random.default_rng(seed)
    )


def _held_out(learner: Learner) -> HeldOutLogits:
    voted = items_to_calibrate_on(learner.data)
    return HeldOutLogits(learner.data[voted], learner.logits[voted])
