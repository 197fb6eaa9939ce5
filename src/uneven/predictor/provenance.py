"""How a model was made. The keys of both types together are those of `Classifier.card_`."""

from typing import Any

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict


class Training(TypedDict, total=False):
    """What further training goes on with. A classifier from the hub has only its `encoder`."""

    encoder: str
    method: str
    effort: str | None
    seed: int
    settings: dict[str, Any]


class HeldOut(TypedDict):
    items: int
    kl: float
    prior_kl: float


class MemberFacts(TypedDict):
    """`kl` is its own, on the held-out items. One that was dropped has a weight of 0."""

    encoder: str
    weight: float
    kl: float | None


@with_config(ConfigDict(extra="allow", allow_inf_nan=True))
class Card(TypedDict, total=False):
    """For people to read. Nothing that a model does depends on it."""

    release: str
    frozen: bool
    zero_shot: bool
    data: dict[str, int]
    class_shares: dict[str, float]
    held_out: HeldOut | None
    members: list[MemberFacts]
    machines: dict[str, dict[str, Any]]
    taught_items: int
    distillation: dict[str, Any]
    export: str
