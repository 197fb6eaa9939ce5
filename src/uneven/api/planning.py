"""`plan`: how to spend the next votes, and on which items."""

import os
from collections.abc import Sequence

from uneven.api.classifier import Classifier, any_model_from
from uneven.api.results import Plan
from uneven.data.annotations import Annotations
from uneven.data.team import checked_names
from uneven.planning.planner import measured_plan, priors_of
from uneven.planning.problem import Problem
from uneven.predictor.linear_scorer import EMBEDDING
from uneven.predictor.model import check_has_texts
from uneven.predictor.shape import Shape
from uneven.support.errors import UnevenError
from uneven.training.checks import saved_model
from uneven.training.efforts import USUAL_EFFORT, effort_for


def plan(
    data: Annotations,
    *,
    budget: int,
    people: str | Sequence[str] | None = None,
    goal: str = "distribution",
    item_cost: float = 0,
    strategy: str = "gain",
    max_votes: int = 20,
    model: Classifier | str | os.PathLike[str] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Plan:
    """Recommend how to spend `budget` votes on the items of `data`, labelled or not.

    With several questions, a vote is one person's answers to all of them on one item.

    Args:
        people: Who will vote. Nobody gets an item twice, and `write_sheets` gives each a sheet. By default they are
            those who have voted, if they are ten or fewer; `any` stands for a crowd.
        goal: The best model of the `distribution`, the best majority `accuracy`, or the best estimates of the `items`.
        item_cost: What a new item costs beyond its votes, in votes.
        strategy: Which items come first: `gain`, `random` or `uncertainty`; or `easy`, `hard` or `ambiguous`,
            which give labelled items ten votes each.
        max_votes: No item is taken beyond so many.
        model: A trained model, whose predictions choose the items.
        encoder: For the frozen learner that measures what votes are worth.

    With too few votes to measure what more are worth, the plan is a pilot:

    >>> texts = uneven.Annotations.from_votes([f"text {number}" for number in range(1000)])
    >>> found = uneven.plan(texts, budget=600)
    >>> found.is_pilot, sum(request.votes for request in found.work)
    (True, 600)
    """
    names = () if people is None else checked_names(people)
    problem = Problem(data, budget, goal, item_cost, strategy, max_votes, seed, names)
    if problem.needs_pilot:
        return Plan.of(problem.pilot(), data)
    check_has_texts(data)
    if encoder is None:
        encoder = EMBEDDING if Shape.of(data).embedding else effort_for(USUAL_EFFORT, data).frozen_encoder
    name = os.fspath(encoder)
    if (name == EMBEDDING and not Shape.of(data).embedding) or (name != EMBEDDING and not Shape.of(data).texts):
        raise UnevenError(f"The encoder {name} cannot read {Shape.of(data)}. Leave --encoder out.")
    if saved_model(name):
        raise UnevenError(f"{name} is a trained model, which may have seen these votes. Give it with --model.")
    trained = [] if model is None else priors_of(any_model_from(model, device), problem)
    return Plan.of(measured_plan(problem, name, trained, device), data)
