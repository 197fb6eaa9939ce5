"""One scorer for several questions: its logits are theirs side by side, so that an item is encoded once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uneven.data.types import Bools, Floats, Item
from uneven.predictor.blend import Blend, Weighted, members_of
from uneven.predictor.head import Head
from uneven.predictor.scorer import Scorer
from uneven.support.errors import UnevenError
from uneven.support.markers import ONNX_FOLDER

_MOST_BYTES_KEPT = 10**9


@dataclass(eq=False)
class Once:
    """A function from items to a row for each, which keeps the rows that it has computed."""

    compute: Callable[[Sequence[Item]], Any]
    _rows: dict[Item, Any] = field(default_factory=dict)

    def __call__(self, items: Sequence[Item]) -> Any:
        missing = list(dict.fromkeys(item for item in items if item not in self._rows))
        new = dict(zip(missing, self.compute(missing), strict=True)) if missing else {}
        rows = np.array([new[item] if item in new else self._rows[item] for item in items])
        if len(self._rows) * rows[:1].nbytes < _MOST_BYTES_KEPT:
            self._rows |= new
        return rows


@dataclass(frozen=True, eq=False)
class Columns:
    """One question's part of a scorer's logits."""

    whole: Scorer
    own: slice
    all_logits: Callable[[Sequence[Item]], Floats]
    all_cut: Callable[[Sequence[Item]], Bools]

    @property
    def folder_kind(self) -> str:
        return self.whole.folder_kind

    @property
    def items_at_once(self) -> int:
        return self.whole.items_at_once

    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        return self.all_logits(items)[:, self.own]

    def are_cut(self, items: Sequence[Item]) -> Bools:
        return self.all_cut(items).astype(bool)

    def save(self, folder: Path) -> dict[str, Any]:
        raise UnevenError("One question cannot be taken out of an export. Take it from the model that was exported.")


def sharing(whole: Scorer, columns: Sequence[slice]) -> list[Scorer]:
    """A scorer for each question. Between them they read an item once, so use them for one batch and let them go."""
    logits, are_cut = Once(partial(whole.logits, classes=columns[-1].stop)), Once(whole.are_cut)
    return [Columns(whole, own, logits, are_cut) for own in columns]


def apart(whole: Scorer, columns: Sequence[slice]) -> list[Scorer]:
    """A scorer for each question, which stands on its own."""
    if whole.folder_kind == ONNX_FOLDER:
        return [Columns(whole, own, partial(whole.logits, classes=columns[-1].stop), whole.are_cut) for own in columns]
    return [with_rows(whole, np.eye(columns[-1].stop)[own]) for own in columns]


def with_rows(scorer: Any, rows: Floats) -> Any:
    """On the same encoders. Each of its logits is the sum of the present ones, weighted by a row of this matrix."""
    if isinstance(scorer, Blend):
        members = tuple(member._replace(scorer=with_rows(member.scorer, rows)) for member in scorer.members)
        return replace(scorer, members=members, bias=rows @ scorer.bias)
    head = scorer.linear_head()
    return scorer.with_head(Head(rows @ head.weight, rows @ head.bias))


def side_by_side(members: Sequence[Weighted], scorers: Sequence[Scorer]) -> Scorer:
    """Each scorer has heads on some of these members' encoders. Its own weights for them go into the heads."""
    kept = [member for member in members if any(_on_encoder_of(member, scorer) for scorer in scorers)]
    joint = []
    for member in kept:
        network: Any = member.scorer
        heads = [_head_on(member, scorer, len(kept)) for scorer in scorers]
        head = Head(np.vstack([each.weight for each in heads]), np.concatenate([each.bias for each in heads]))
        joint.append(Weighted(member.encoder, 1 / len(kept), network.with_head(head)))
    return Blend(tuple(joint), np.zeros(len(head.bias))) if len(joint) > 1 else joint[0].scorer


def _on_encoder_of(member: Any, scorer: Scorer) -> Any:
    """The member of the scorer that has the same encoder, if it kept one."""
    own: Sequence[Any] = members_of(scorer, "")
    return next((each for each in own if each.scorer.encoder == member.scorer.encoder), None)


def _head_on(member: Any, scorer: Any, members: int) -> Head:
    """The mean of so many members' heads gives the scorer's logits."""
    bias = scorer.bias if isinstance(scorer, Blend) else np.zeros(len(scorer.linear_head().bias))
    if (own := _on_encoder_of(member, scorer)) is None:
        return Head(np.zeros((len(bias), member.scorer.linear_head().weight.shape[1])), bias)
    head, scale = own.scorer.linear_head(), members * own.weight
    return Head(scale * head.weight, scale * head.bias + bias)
