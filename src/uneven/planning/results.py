"""What `plan` returns. The fields are the JSON keys."""

from dataclasses import dataclass

from uneven.support.display import Shown

RECOMMENDED, ONE_EACH, THREE_EACH = "recommended", "one vote each", "three votes each"


@dataclass(frozen=True)
class Estimate:
    """An expected score with its 90% interval."""

    expected: float
    low: float
    high: float


@dataclass(frozen=True)
class Option:
    """One way to spend the budget. `curve` is what the same rule would score at each of the plan's `curve_budgets`."""

    name: str
    new_single: int
    new_multi: int
    votes_on_new_multi: int
    votes_on_labelled: int
    cost: float
    score: Estimate | None = None
    curve: tuple[Estimate, ...] = ()


@dataclass(frozen=True)
class Request:
    """So many new votes for the item at `position` in the data. `drawn` says how the plan came by it.

    `people` are those who are to cast them, if the plan is for named people.
    """

    position: int
    id: str
    votes: int
    drawn: str | None = None
    people: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Shown):
    """The first of the `options` is the recommendation, and `work` carries it out.

    Attributes:
        score_name: `kl`, `accuracy` or `jsd`, as the goal has it.
        is_pilot: There were too few votes to measure anything, so the work is a pilot.
        now: The score without any new vote.
        multi_items: How many there will be with five votes, or with as many as multi items usually have, if fewer.
        margin: Half the width of the 95% interval of a score on that many.
        people: Those who get a sheet each. The `seed` orders the sheets.
        notes: What the figures cannot be trusted for, in words.
    """

    goal: str
    strategy: str
    budget: int
    item_cost: float
    score_name: str
    is_pilot: bool = False
    now: Estimate | None = None
    options: tuple[Option, ...]
    curve_budgets: tuple[int, ...] = ()
    multi_items: int
    margin: float | None = None
    notes: tuple[str, ...] = ()
    work: tuple[Request, ...]
    people: tuple[str, ...] = ()
    seed: int = 0
