"""Which runs a job takes. Votes from before a class was added train first, and then the model goes on with the rest."""

from dataclasses import replace

from uneven.data import new_classes
from uneven.data.annotations import Annotations
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.predictor.scorer import working_for
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing
from uneven.tasks import TASKS
from uneven.training import rubric_run, run
from uneven.training.job import Job


@working_for("training")
def fit(job: Job, start: AnyModel | None) -> AnyModel:
    parts = [job.data.question(question.name) for question in job.data.questions]
    if any(new_classes.is_early(part).any() for part in parts):
        return _in_two_stages(job, parts, start)
    if len(parts) > 1 or isinstance(start, Rubric):
        return rubric_run.fit(job, start)
    return run.fit(replace(job, start=start))


def _in_two_stages(job: Job, parts: list[Annotations], start: AnyModel | None) -> AnyModel:
    """Calibration and the held-out score thus rest on votes that could choose any class."""
    earlier, later = zip(*(_before_and_after(part, start) for part in parts), strict=True)
    start = fit(replace(job, data=Annotations.of_questions(earlier), dev=None), start)
    log.info("Going on with the votes that could choose any class.")
    model = fit(replace(job, data=Annotations.of_questions(later), encoders=(), checkpoints_in=None), start)
    for own in models_in(model):
        if len(parts) == 1 or own.name in [part.asked.name for part in parts]:
            own.card["data"] = own.own_question(job.data).sizes()
    return model


def _before_and_after(data: Annotations, start: AnyModel | None) -> tuple[Annotations, Annotations]:
    if not new_classes.is_early(data).any():
        return data, replace(data, votes=data.votes.clear())
    TASKS[data.task].require("new class")
    before, after = new_classes.before_and_after(data)
    added = [name for name in data.classes if name not in before.classes]
    if not (added and before.labelled.any() and after.labelled.any()):
        raise UnevenError("--new-class needs files with all the classes, and others with other items. Leave it out.")
    for model in models_in(start) if start else ():
        if set(added) <= set(model.classes) and (model is start or model.name == data.asked.name):
            raise UnevenError(f"The model has {listing(added)} already. Go on with the files that have it, too.")
    log.info("Training first on %s from before %s.", counted(int(before.labelled.sum()), "item"), listing(added))
    return before, after.with_question(new_classes=(*data.asked.new_classes, *added))
