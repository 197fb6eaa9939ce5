"""Letting one question use the machines' answers to all, if held-out votes show a gain."""

from dataclasses import replace
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.machines import machine_names
from uneven.data.new_classes import late_votes
from uneven.predictor.head import Head
from uneven.predictor.model import Model
from uneven.scoring.across import AcrossQuestions, Source, features_of
from uneven.scoring.combination import answered_by_all, cross_validated_losses
from uneven.scoring.intervals import standard_error
from uneven.scoring.links import link_of
from uneven.support.console import log
from uneven.support.errors import counted
from uneven.training import head_fit, ridge

_FEWEST_ITEMS = 30
_LEAST_ANSWERED = 0.8  # of the voted items; a source with more gaps would keep the correction from too many


def with_other_questions(model: Model[Any], data: Annotations, seed: int) -> Model[Any]:
    """The correction is fitted on the items for which the model has held-out logits."""
    own = model.in_own_classes(late_votes(model.own_question(data)))
    is_held_out, logits = model.held_out.logits_for(own, len(model.classes))
    logits, voted = logits[own.labelled[is_held_out]], is_held_out & own.labelled
    if not len(data.machine_answers) or voted.sum() < _FEWEST_ITEMS:
        return model
    own, data = own[voted], data[voted]
    sources = _sources_in(data)
    if all(source.question == model.name for source in sources):
        return model
    features, has_all = features_of(sources, data)
    if has_all.sum() < _FEWEST_ITEMS or not head_fit.can_cross_validate(own := own[has_all]):
        return model

    link, human, folds = link_of(own), own.distributions(), head_fit.folds_for(own, seed)
    logits, vectors = logits[has_all], features[has_all].astype(np.float32)
    from_text, pca = link.logits(model.output.probabilities(logits)), ridge.Pca.of(vectors)
    components = pca.project(vectors)
    # The calibration has seen these items, so the fit without the answers must refit it in each fold too.
    fit, without = (
        ridge.cross_validated(ridge.Features(each, from_text), human, folds, ridge.Classes.of(own))
        for each in (components, components[:, :0])
    )
    losses, clusters = link.loss_of_logits(human, fit.logits), own.clusters
    gains = link.loss_of_logits(human, without.logits) - losses
    if gains.mean() <= standard_error(gains, clusters):
        return model
    # This question's machines were chosen on these very items, which flatters them, so they must be clearly ahead.
    for combination in model.shares.combinations[:1]:
        if answered_by_all(combination.machines, own).all():
            leads = losses - cross_validated_losses(combination.machines, logits, own, folds)
            if leads.mean() > standard_error(leads, clusters):
                return model
    items = counted(len(own), "held-out item")
    log.info("On %s, the machines' answers to all questions lower KL by %.3f.", items, gains.mean())
    head = head_fit.corrected(Head.zeros(features.shape[1], len(model.classes)), pca, fit.correction)
    across = AcrossQuestions(sources, float(fit.correction.scale), *head)
    machines = {
        name: gain | {"used": gain["used"] or name in across.machines} for name, gain in model.card["machines"].items()
    }
    return replace(model, output=replace(model.shares, across=across), card=model.card | {"machines": machines})


def _sources_in(data: Annotations) -> tuple[Source, ...]:
    sources = (
        Source(machine, question.name, question.task, question.classes, question.ordinal)
        for question in data.questions
        for machine in machine_names(data.question(question.name))
    )
    return tuple(source for source in sources if source.read(data)[1].mean() >= _LEAST_ANSWERED)
