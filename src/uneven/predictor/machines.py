"""Which of the machines that a user names a model can take in."""

from collections.abc import Sequence
from typing import Any

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, machine_names, without_votes
from uneven.predictor.model import Model
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, did_you_mean, listing, quoted


def usable_machines(model: Model[Any], named: Sequence[str]) -> list[str]:
    usable = model.output.machines
    for name in named:
        if name in model.output.idle_machines:
            log.warning("Not using the answers of %s, which added nothing in training.", quoted(name))
        elif name not in usable:
            known = f"It knows {listing(usable)}.{did_you_mean(name, usable)}" if usable else "It knows no machine."
            raise UnevenError(
                f"The model has not learned how {quoted(name)} relates to people. {known} "
                "Train or calibrate it with that --machine, or leave the option out."
            )
    return [name for name in named if name in usable]


def check_has_answers(data: Annotations, machines: Sequence[str]) -> None:
    for name in machines:
        if name not in machine_names(data):
            raise UnevenError(f"The items have no answers of {quoted(name)}. Read them with uneven.read(machine=...).")


def report_gaps(model: Model[Any], data: Annotations, machines: Sequence[str]) -> None:
    for name in machines:
        if gaps := int((~answers_of(model.as_own_task(without_votes(data, model.classes)), name).given).sum()):
            log.warning("%s gave no class for %s, which are predicted without it.", quoted(name), counted(gaps, "item"))
