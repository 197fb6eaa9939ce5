"""What `compare` returns. The fields are the keys of `uneven compare --json`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class System:
    """A mean score, or in battles the chance of beating an average system. Without votes it is only a guess.

    Attributes:
        low, high: A 95% interval that holds however bad the judges are.
        rank_low, rank_high: Its best and worst place among the systems with votes. All ranges hold together.
        from_votes, from_machines: What the votes alone give, and each judge alone.
    """

    estimate: float
    low: float | None
    high: float | None
    rank_low: int | None
    rank_high: int | None
    items: int
    voted_items: int
    from_votes: float | None
    from_machines: dict[str, float | None]
    is_guess: bool


@dataclass(frozen=True)
class SystemDifference:
    """The first system's score minus the second's, with a 95% interval."""

    first: str
    second: str
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Judge:
    """
    Attributes:
        used: Not if it answered the voted items far more or less often than the others.
        flatters, slights: The systems that it puts higher or lower than people do, beyond chance.
        first_share: In battles, how often it picks the first side when it picks one.
        favours_position: Whether that differs from people beyond chance.
    """

    used: bool
    flatters: tuple[str, ...]
    slights: tuple[str, ...]
    first_share: float | None = None
    favours_position: bool | None = None


@dataclass(frozen=True, repr=False)
class SystemComparison:
    """`systems` has the best first.

    Attributes:
        best: The system that is clearly ahead of every other one with votes, if there is one.
        contenders: Otherwise the leader, and those that it cannot be told apart from.
        more_voted_items: About how many more would settle it three times in four, if the gaps are as they look.
        not_random: How many voted items were left out because they were not drawn at random.
    """

    form: Literal["ratings", "battles"]
    items: int
    voted_items: int
    systems: dict[str, System]
    differences: tuple[SystemDifference, ...]
    best: str | None
    contenders: tuple[str, ...]
    more_voted_items: int | None
    machines: dict[str, Judge]
    not_random: int
