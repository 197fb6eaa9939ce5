"""A run for several questions. The encoders are set up once for all, and then each question is fitted as if alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.joint import columns_of, joined
from uneven.data.question import Question
from uneven.data.types import Floats, Item
from uneven.predictor.blend import Weighted, members_of
from uneven.predictor.columns import Once, apart, side_by_side, with_rows
from uneven.predictor.head import Head
from uneven.predictor.linear_scorer import LinearScorer
from uneven.predictor.model import Model, new_model_for
from uneven.predictor.outputs import Distribution
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.predictor.seen import SeenItems
from uneven.support.console import about, log
from uneven.support.errors import UnevenError, listing
from uneven.tasks import TASKS
from uneven.training import run, warm_start
from uneven.training.across_fit import with_other_questions
from uneven.training.job import Job
from uneven.training.members import Lineup, Member
from uneven.training.methods import METHODS


def fit(job: Job, start: AnyModel | None) -> Rubric:
    """A question of `start` that the data does not answer stays as it is, and so the encoders do too."""
    parts = _parts_to_learn(job, start)
    starts = {model.name: model for model in models_in(start)} if start else {}
    if kept := [name for name in starts if name not in parts]:
        if flags := job.settings.fine_tuning_flags() + ["--max-length"] * bool(job.settings.max_length):
            raise UnevenError(f"Without votes on {listing(kept)}, the encoder must not change. Leave out {flags[0]}.")
        log.warning("Keeping %s as it is, and the encoder with it: the data has no votes on that.", listing(kept))
        job = replace(job, method="frozen")
    jobs = {}
    for name, part in parts.items():
        with about(name):
            jobs[name] = run.prepared(replace(job, data=part, dev=_dev_of(job.dev, name), start=starts.get(name)))

    joint = _joint_job(job, jobs, start)
    lineup = run.lineup_for(joint)
    members = [Weighted(member.encoder, 1.0, member.model.scorer) for member in lineup.members]
    columns = columns_of([own.data.asked for own in jobs.values()])
    heads = zip(*(_with_shared_vectors(apart(member.scorer, columns)) for member in members), strict=True)
    models = dict(starts)
    for (name, own), scorers in zip(jobs.items(), heads, strict=True):
        with about(name):
            model = _fitted_question(own, lineup, scorers, joint.start)
            models[name] = with_other_questions(model, job.data, job.seed)
    return Rubric.of(side_by_side(members, [model.scorer for model in models.values()]), list(models.values()))


def _parts_to_learn(job: Job, start: AnyModel | None) -> dict[str, Annotations]:
    if not METHODS[job.method].calibrates or job.settings.label_smoothing == "entropy":
        raise UnevenError("Several questions take the method 'auto' or 'frozen', and no tuning of label smoothing.")
    if job.settings.class_words:
        raise UnevenError("--class-words is for one question. Describe each question's classes with --guideline.")
    parts = {question.name: job.data.question(question.name) for question in job.data.questions}
    earlier = models_in(start) if start else []
    for task in [part.task for part in parts.values()] + [model.task for model in earlier]:
        TASKS[task].require("several questions")
    known = [model.name for model in earlier]
    if list(parts) == [Question.name] and Question.name not in known:
        raise UnevenError(f"The model has the questions {listing(known)}. Name the data's with --question.")
    answered = {
        name: part
        for name, part in parts.items()
        if part.labelled.any() or (len(part.machine_answers) and name not in known)
    }
    unanswered = [name for name in parts if name not in [*answered, *known]]
    if (answered and unanswered) or (start and not answered):
        raise UnevenError(f"There are no votes on {listing(unanswered or parts)}. Add some, or leave it out.")
    return answered or parts


def _dev_of(dev: Annotations | None, name: str) -> Annotations | None:
    return None if dev is None else dev.question(name)


def _joint_job(job: Job, jobs: dict[str, Job], start: AnyModel | None) -> Job:
    """The job that the encoders see. A model to go on from gets the heads of the questions that are to be learned."""
    first, data = next(iter(jobs.values())), joined([own.data for own in jobs.values()])
    joint = replace(job, data=data, dev=first.dev)
    if start is None:
        return joint
    model = models_in(start)[0]
    warm_start.check_can_go_on(model, data)
    scorers = [
        own.start.scorer
        if own.start
        else with_rows(model.scorer, np.zeros((len(own.data.classes), len(model.classes))))
        for own in jobs.values()
    ]
    scorer = side_by_side(members_of(model.scorer, model.training.get("encoder", "")), scorers)
    settings = warm_start.inherited(model, job.settings, has_dev=True)
    model = replace(model, scorer=scorer, output=Distribution(), classes=data.classes)
    return replace(joint, start=model, settings=settings)


def _fitted_question(job: Job, lineup: Lineup, scorers: Sequence[Any], earlier: Model[Any] | None) -> Model[Any]:
    """An item on which the encoder was trained counts as seen for every question, since their answers go together."""
    by_encoder = lineup.members[0].model.seen_by_encoder
    model = job.start.uncalibrated() if job.start else new_model_for(job.data, scorers[0])
    model = replace(
        model, shape=lineup.members[0].model.shape, seen=model.seen | by_encoder, seen_by_encoder=by_encoder
    )
    members, goes_on = [], job.start and not job.data.asked.new_classes
    for member, scorer in zip(lineup.members, scorers, strict=True):
        votes = job.data[job.data.labelled & np.isin(job.data.ids, member.votes.ids)]
        seen = model.seen.has(votes) if goes_on else warm_start.unfit_to_test(model, votes)
        members.append(Member(member.encoder, replace(model, scorer=scorer), votes, seen, member.fits_head))
    if earlier is not None:
        seen_before = job.start.seen if job.start else SeenItems()
        start = replace(job.start or model, scorer=scorers[0], seen=seen_before | earlier.seen_by_encoder)
        job = replace(job, start=start)
    return run.finished(job, lineup._replace(members=members))


def _with_shared_vectors(scorers: Sequence[Any]) -> Sequence[Any]:
    """These have one encoder."""
    if isinstance(scorers[0], LinearScorer):
        return scorers
    vectors = Once(scorers[0].fixed_vectors)
    return [_OnVectors(each.encoder, vectors, each.linear_head(), each.items_at_once) for each in scorers]


@dataclass(frozen=True, eq=False)
class _OnVectors:
    """A question's head while it is fitted."""

    encoder: object
    fixed_vectors: Once
    head: Head
    items_at_once: int

    def linear_head(self) -> Head:
        return self.head

    def with_head(self, head: Head) -> _OnVectors:
        return replace(self, head=head)

    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        return self.head.logits(self.fixed_vectors(items))
