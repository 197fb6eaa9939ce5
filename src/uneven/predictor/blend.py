"""A blend: the weighted sum of several scorers' logits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uneven.data.types import Bools, Floats, Item
from uneven.predictor.scorer import Scorer
from uneven.support.stored import parsed

_MEMBERS = "members"


class Weighted(NamedTuple):
    encoder: str
    weight: float
    scorer: Scorer


@dataclass(frozen=True)
class _Description:
    encoders: list[str]
    weights: list[float]
    scorers: list[dict[str, Any]]
    bias: list[float]


@dataclass(frozen=True, eq=False)
class Blend:
    members: tuple[Weighted, ...]
    bias: Floats

    @property
    def folder_kind(self) -> str:
        return self.members[0].scorer.folder_kind

    @property
    def items_at_once(self) -> int:
        return min(member.scorer.items_at_once for member in self.members)

    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        return sum((member.weight * member.scorer.logits(items, classes) for member in self.members), self.bias)

    def are_cut(self, items: Sequence[Item]) -> Bools:
        return reduce(np.logical_or, (member.scorer.are_cut(items) for member in self.members))

    def save(self, folder: Path) -> dict[str, Any]:
        scorers = []
        for number, member in enumerate(self.members):
            (own := folder / _MEMBERS / str(number)).mkdir(parents=True)
            scorers.append(member.scorer.save(own))
        encoders, weights = [each.encoder for each in self.members], [each.weight for each in self.members]
        return {"kind": "blend"} | vars(_Description(encoders, weights, scorers, self.bias.tolist()))

    @classmethod
    def load(
        cls, folder: Path, description: dict[str, Any], loaders: Mapping[str, Callable[[Path, dict[str, Any]], Scorer]]
    ) -> Blend:
        stored = parsed(_Description, description)
        scorers = [loaders[own["kind"]](folder / _MEMBERS / str(at), own) for at, own in enumerate(stored.scorers)]
        return cls(tuple(map(Weighted, stored.encoders, stored.weights, scorers)), np.array(stored.bias))


def members_of(scorer: Scorer, encoder: str) -> tuple[Weighted, ...]:
    """A scorer that is no blend is its own only member."""
    return scorer.members if isinstance(scorer, Blend) else (Weighted(encoder, 1.0, scorer),)
