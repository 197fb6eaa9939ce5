"""`Annotations`: items with zero, one or many votes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from uneven.data import items as item_table
from uneven.data.classes import (
    class_key,
    class_name,
    is_missing,
    natural_order,
    nli_names,
    option_classes,
    positions_in,
)
from uneven.data.tasks import TASKS, Task
from uneven.data.types import SUM_TOLERANCE, Bools, Floats, Ints, Item, Level
from uneven.errors import UnevenError, counted, did_you_mean, listing, quoted, require_choice

if TYPE_CHECKING:
    from scipy.sparse import csr_array

VOTE_SCHEMA = pl.Schema({"item": pl.UInt32(), "label": pl.UInt32(), "annotator": pl.String(), "weight": pl.Float64()})


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """Items, their votes, and the one order of their classes.

    Make one with `uneven.read`, or with `from_votes`, `from_counts` or `from_probabilities`.
    Index it like an array to get a subset.

    `items` has a row per item. `votes` has a row per vote: positions in `items` and `classes`, the
    annotator if known, and a weight, which is above 1 where anonymous votes came already counted and
    a probability where the item is `soft`.
    """

    items: pl.DataFrame
    votes: pl.DataFrame
    classes: tuple[str, ...]
    task: Task = "classify"
    ordinal: bool = False
    levels: tuple[Level, ...] = ()

    @classmethod
    def from_votes(
        cls,
        texts: Iterable[Any],
        votes: Iterable[Any] | None = None,
        *,
        classes: Sequence[object] | None = None,
        task: Task | None = None,
        ordinal: bool = False,
    ) -> Annotations:
        """Each entry of `votes` is one label, a list of labels, or `None` or `[]` for an unlabelled item."""
        items = item_table.from_values(texts)
        task = _task_of(items, task)
        cells = [[]] * len(items) if votes is None else [_labels_in(cell) for cell in votes]
        if len(cells) != len(items):
            raise UnevenError(f"There are {counted(len(items), 'item')}, but votes for {len(cells):,}.")
        spelling = {class_key(label): label for cell in reversed(cells) for label in cell}
        found = tuple(spelling.values())
        position = {key: index for index, key in enumerate(spelling)}
        rows = [(item, position[class_key(label)], None, 1.0) for item, cell in enumerate(cells) for label in cell]
        table = pl.DataFrame(rows, schema=VOTE_SCHEMA, orient="row")
        data = cls(items, table.unique(maintain_order=True) if task == "tag" else table, found, task, ordinal)
        if task == "choose":
            return data.with_classes(option_classes(data.most_options))
        return data.with_classes(natural_order(nli_names(found).values() or found) if classes is None else classes)

    @classmethod
    def from_counts(
        cls, texts: Iterable[Any], counts: ArrayLike, *, classes: Sequence[object], ordinal: bool = False
    ) -> Annotations:
        """`counts` has a row per item and a column per class. A row of zeros is an unlabelled item."""
        data = cls._from_matrix(texts, counts, classes, ordinal)
        if (data.votes["weight"] % 1 != 0).any():
            raise UnevenError("Counts must be whole numbers. For shares, use Annotations.from_probabilities.")
        return data

    @classmethod
    def from_probabilities(
        cls, texts: Iterable[Any], probabilities: ArrayLike, *, classes: Sequence[object], ordinal: bool = False
    ) -> Annotations:
        """Distributions whose vote counts are unknown. Their items count as multi items."""
        data = cls._from_matrix(texts, probabilities, classes, ordinal)
        off = np.flatnonzero((data.totals > 0) & (np.abs(data.totals - 1) > SUM_TOLERANCE))
        if len(off):
            raise UnevenError(
                f"The probabilities of item {off[0]} sum to {data.totals[off[0]]:g}, not 1. "
                "For numbers of votes, use Annotations.from_counts."
            )
        return replace(data, items=data.items.with_columns(soft=pl.Series(data.totals > 0)))

    @classmethod
    def _from_matrix(
        cls, texts: Iterable[Any], values: ArrayLike, classes: Sequence[object], ordinal: bool
    ) -> Annotations:
        items, matrix = item_table.from_values(texts), np.asarray(values, dtype=float)
        if matrix.shape != (len(items), len(classes)):
            raise UnevenError(
                f"Expected a row per item and a column per class, {(len(items), len(classes))}, "
                f"but found the shape {matrix.shape}."
            )
        if not (np.isfinite(matrix) & (matrix >= 0)).all():
            raise UnevenError("Counts and probabilities must be finite and not negative.")
        item, label = np.nonzero(matrix)
        columns = {"item": item, "label": label, "annotator": [None] * len(item), "weight": matrix[item, label]}
        return cls(items, pl.DataFrame(columns, VOTE_SCHEMA), distinct_classes(classes), _task_of(items, None), ordinal)

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"<Annotations: {self.summary()}>"

    def __getitem__(self, key: Any) -> Annotations:
        chosen = np.atleast_1d(np.arange(len(self))[key])
        renumbered = pl.DataFrame({"item": chosen}, {"item": pl.UInt32}).with_row_index("new")
        votes = renumbered.join(self.votes, on="item", maintain_order="left_right")
        return replace(self, items=self.items[chosen], votes=votes.drop("item").rename({"new": "item"}))

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn's splitters index this like an array."""
        return (len(self),)

    @property
    def ids(self) -> list[str]:
        return self.items["id"].to_list()

    @property
    def texts(self) -> list[Any]:
        """The items as `from_votes` takes them: texts, pairs of texts, or dicts where there are options or mentions."""
        return list(map(item_table.to_value, self.to_items()))

    @cached_property
    def counts(self) -> csr_array:
        """Votes per item and class, as a sparse matrix."""
        from scipy.sparse import csr_array

        item, label, weight = (self.votes[name].to_numpy() for name in ("item", "label", "weight"))
        return csr_array((weight, (item, label)), shape=(len(self), len(self.classes)))

    @cached_property
    def totals(self) -> Floats:
        """The sum of each item's weights."""
        item, weight = self.votes["item"].to_numpy(), self.votes["weight"].to_numpy()
        return np.bincount(item, weight, len(self)).astype(float)

    @property
    def soft(self) -> Bools:
        return self.items["soft"].to_numpy()

    @property
    def votes_per_item(self) -> Ints:
        """Zero for items that have only probabilities."""
        return np.where(self.soft, 0, np.rint(self.totals)).astype(np.int64)

    @property
    def labelled(self) -> Bools:
        return self.totals > 0

    @property
    def single(self) -> Bools:
        return np.equal(self.votes_per_item, 1)

    @property
    def multi(self) -> Bools:
        return self.labelled & ~self.single

    @property
    def has_pairs(self) -> bool:
        return self.items["pair"].null_count() < len(self)

    @property
    def most_options(self) -> int:
        return int(self.items["options"].list.len().fill_null(0).to_numpy().max(initial=0))

    def distributions(self) -> Floats:
        """Each item's share of votes per class; all zeros for an unlabelled item."""
        shares: Floats = self.counts.toarray() / np.where(self.labelled, self.totals, 1)[:, None]
        return shares

    def class_totals(self) -> Floats:
        label, weight = self.votes["label"].to_numpy(), self.votes["weight"].to_numpy()
        return np.bincount(label, weight, len(self.classes)).astype(float)

    def majorities(self) -> Ints:
        """A file's stored majority, or else the class with most votes; a tie goes to the earlier class."""
        stored = self.stored_labels("majority")
        return np.where(stored >= 0, stored, self.counts.argmax(axis=1))

    def stored_labels(self, column: str) -> Ints:
        """The class positions of `gold`, `majority` or `old_label`; -1 where an item has none."""
        names = self.items[column].drop_nulls().unique().to_list()
        position = dict(zip(names, positions_in(self.classes, names), strict=True))
        return self.items[column].replace_strict(position, default=None, return_dtype=pl.Int64).fill_null(-1).to_numpy()

    def column(self, name: str) -> list[str | None]:
        """One of the columns that the file had besides texts and votes."""
        prefix = item_table.USER_PREFIX
        own = {key.removeprefix(prefix): key for key in self.items.columns if key.startswith(prefix)}
        own = {key: key for key in ("group", *item_table.LABELS) if self.items[key].count()} | own
        if name not in own:
            found = f"Found {listing(own)}." if own else "The data has no columns besides texts and votes."
            raise UnevenError(f"There is no column {quoted(name)}. {found}{did_you_mean(name, own)}")
        return self.items[own[name]].to_list()

    def to_items(self, positions: Ints | None = None) -> list[Item]:
        return item_table.to_items(self.items if positions is None else self.items[positions])

    def with_classes(self, classes: Sequence[object], *, owner: str = "the classes given") -> Annotations:
        """The same votes with these classes in this order. Classes without votes may come and go."""
        names = distinct_classes(classes)
        if names == self.classes:
            return self
        positions = positions_in(names, self.classes)
        voted = self.class_totals() > 0
        unknown = [name for name, at, used in zip(self.classes, positions, voted, strict=True) if used and at is None]
        if unknown:
            raise UnevenError(
                f"The data has votes for {listing(unknown)}, not among {owner}: {listing(names)}."
                f"{did_you_mean(unknown[0], names)} Map a class with --rename OLD=NEW, or drop it with --missing."
            )
        label = pl.Series("label", positions, pl.UInt32).gather(self.votes["label"])
        return replace(self, votes=self.votes.with_columns(label), classes=names, levels=())

    def followed_by(self, other: Annotations) -> Annotations:
        """These items followed by the other's, which must have the same classes."""
        votes = other.with_classes(self.classes).votes.with_columns(pl.col("item") + len(self))
        items = pl.concat([self.items, other.items], how="diagonal")
        return replace(self, items=items, votes=pl.concat([self.votes, votes]))

    def sizes(self) -> dict[str, int]:
        kinds = {"single": self.single, "multi": self.multi, "unlabelled": ~self.labelled}
        sizes = {kind: int(members.sum()) for kind, members in kinds.items()}
        return {"items": len(self), "votes": int(self.votes_per_item.sum())} | sizes

    def summary(self) -> str:
        sizes = self.sizes()
        kinds = ", ".join(f"{sizes[kind]:,} {kind}" for kind in ("single", "multi", "unlabelled"))
        votes, classes = counted(sizes["votes"], "vote"), counted(len(self.classes), "class")
        return f"{counted(len(self), 'item')} ({kinds}), {votes}, {classes}"


def _labels_in(cell: Any) -> list[str]:
    if isinstance(cell, dict):
        raise UnevenError(f"Expected labels, but found {quoted(cell)}. For counts, use Annotations.from_counts.")
    values = cell if isinstance(cell, Iterable) and not isinstance(cell, str) else [cell]
    return [class_name(value) for value in values if not is_missing(value)]


def distinct_classes(classes: Sequence[object]) -> tuple[str, ...]:
    names = tuple(class_name(name) for name in classes)
    if twice := [key for key, count in Counter(map(class_key, names)).items() if count > 1]:
        raise UnevenError(f"The list of classes has {listing(twice)} twice. Letter case makes no difference.")
    return names


def _task_of(items: pl.DataFrame, task: Task | None) -> Task:
    if task is not None:
        require_choice("task", task, TASKS)
    has_options = items["options"].count() > 0
    if len(items) and task is not None and has_options != (task == "choose"):
        raise UnevenError("Items have options when the task is 'choose', and only then.")
    return task or ("choose" if has_options else "tag" if items["mention_start"].count() else "classify")
