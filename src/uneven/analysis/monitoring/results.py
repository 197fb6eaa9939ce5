"""What `monitor` finds. The fields are the JSON keys."""

from dataclasses import dataclass

from uneven.scoring.drift import Change


@dataclass(frozen=True)
class UnfamiliarItem:
    """`novelty` is None for a text in another script, or one that is far too long."""

    id: str
    text: str
    novelty: float | None


@dataclass(frozen=True)
class BoundCheck:
    """
    Attributes:
        voted_items: The decided items whose votes count.
        decided_error, error_interval: The share of those that is wrong, and its 90% interval.
        dissent: How much of that error comes of having fewer votes on an item than the bound was set with.
        bound_holds: None if that cannot be told. `bound_withheld` says why, unless the interval does.
        assumes_random: Whether the voted items have no record of being drawn at random.
        not_random: The decided items whose votes are left out, because they were not drawn at random.
        unanswered: The items of an audit that have no vote yet.
    """

    voted_items: int = 0
    decided_error: float | None = None
    error_interval: tuple[float, float] | None = None
    dissent: float = 0.0
    bound_holds: bool | None = None
    bound_withheld: str | None = None
    assumes_random: bool = False
    not_random: int = 0
    unanswered: int = 0


@dataclass(frozen=True, repr=False, kw_only=True)
class Monitoring(BoundCheck):
    """
    Attributes:
        items: Those that are compared with the `calibration_items`. The `seen` ones, which it was trained on, are not.
        confidence: The mean top probability.
        class_shares: The share of the items that gets each class.
        changes: By measure. A class's is its mean probability.
        drifted: None if that cannot be told, and `drift_withheld` then says why.
        audit: The ids of the items that were drawn for one.
    """

    items: int
    seen: int
    calibration_items: int
    unfamiliar_share: float | None
    decided_share: float | None
    confidence: float | None
    class_shares: dict[str, float]
    changes: dict[str, Change]
    drifted: bool | None
    drift_withheld: str | None
    most_unfamiliar: list[UnfamiliarItem]
    max_error: float
    audit: list[str]

    @property
    def needs_attention(self) -> bool:
        """Whether the traffic has drifted or the bound is broken. The command then exits with 3."""
        return self.drifted is True or self.bound_holds is False
