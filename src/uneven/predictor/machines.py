"""Which of the machines that a user names a model can take in."""

from collections.abc import Sequence

from uneven.data.annotations import Annotations
from uneven.data.machines import answers_of, machine_names, without_votes
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.support.console import about, log
from uneven.support.errors import UnevenError, counted, did_you_mean, listing, quoted


def usable_machines(model: AnyModel, named: Sequence[str]) -> list[str]:
    outputs = [each.output for each in models_in(model)]
    usable = list(dict.fromkeys(name for output in outputs for name in output.machines))
    for name in (name for name in named if name not in usable):
        if any(name in output.idle_machines for output in outputs):
            log.warning("Not using the answers of %s, which added nothing in training.", quoted(name))
        else:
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


def report_gaps(model: AnyModel, data: Annotations, machines: Sequence[str]) -> None:
    if isinstance(model, Rubric):
        for question, own in model.models.items() if machines else ():
            with about(question):
                report_gaps(own, model.aligned(data), [name for name in machines if name in own.output.machines])
        return
    data = model.own_question(data)
    for name in machines:
        if gaps := int((~answers_of(model.as_own_task(without_votes(data, model.classes)), name).given).sum()):
            log.warning("%s gave no class for %s, which are predicted without it.", quoted(name), counted(gaps, "item"))
