"""What each item's votes and each judge's answer are worth, as a number."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.classes import as_number, class_key
from uneven.data.types import Floats
from uneven.scoring.results import Interval
from uneven.support.errors import UnevenError, listing, quoted

_SIDE_WORDS = {
    1.0: "a, first, left",
    0.0: "b, second, right",
    0.5: "tie, draw, equal, same, both, neither, tie bothbad, bothbad, both bad, both good",
}
_SIDES = {word: value for value, words in _SIDE_WORDS.items() for word in words.split(", ")}
_FILLERS = {"model", "system", "response", "answer", "output", "assistant", "winner", "is", "better", "wins"}


class Values:
    """`sides` has a column with each item's system, or two for battles. `stated` is what the user gave as `--score`."""

    def __init__(self, data: Annotations, sides: pl.DataFrame, stated: Mapping[str, float]) -> None:
        self.data, self.sides = data, sides
        self.stated = {class_key(name): float(value) for name, value in stated.items()}
        self.are_battles = sides.width == 2
        if not np.isfinite(list(self.stated.values())).all():
            raise UnevenError("--score takes CLASS=NUMBER, such as good=1.")
        if self.are_battles and not all(0 <= value <= 1 for value in self.stated.values()):
            raise UnevenError("In battles, --score is the first side's share of the win: 1, 0, or 0.5 for a tie.")

    @property
    def limits(self) -> Interval:
        if self.are_battles:
            return 0.0, 1.0
        known = [value for name in (*self.data.classes, *self.stated) if (value := self._of_label(name)) is not None]
        if min(known) == max(known):
            raise UnevenError("All votes have one score. List the scale's other classes with --classes or --score.")
        return min(known), max(known)

    def of_votes(self) -> Floats:
        """NaN for an unlabelled item."""
        counts = self.data.counts.tocoo()
        names = pl.Series(self.data.classes, dtype=pl.String).gather(counts.col)
        rows = self._valued(pl.DataFrame({"item": counts.row, "labels": names, "weights": counts.data}))
        if len(unknown := rows.filter(pl.col("value").is_null())["labels"].unique(maintain_order=True)):
            raise UnevenError(self._what_is_asked(unknown.to_list()))
        return self._means(rows)

    def of_judge(self, machine: str) -> Floats:
        """NaN for a gap. An answer that nobody voted for has its value too."""
        rows = self.data.machine_answers.filter(pl.col("machine") == machine)
        one_each = pl.col("labels").list.eval(pl.element().is_not_null().cast(pl.Float64))
        rows = rows.select("item", "labels", pl.col("weights").fill_null(one_each)).explode("labels", "weights")
        return self._means(self._valued(rows.drop_nulls("labels")).drop_nulls("value"))

    def _valued(self, rows: pl.DataFrame) -> pl.DataFrame:
        by_name = {name: self._of_label(name) for name in rows["labels"].unique()}
        value = pl.col("labels").replace_strict(by_name, default=None, return_dtype=pl.Float64)
        if self.are_battles:  # a vote may name the winner itself, which comes first: a system can be called "B"
            first, second = (side.gather(rows["item"]).str.to_lowercase() for side in self.sides)
            names = set(first.unique()) | set(second.unique())
            if any(by_name[name] is None and name.lower() in names for name in by_name):
                label = pl.col("labels").str.to_lowercase()
                value = pl.when(label == first).then(1.0).when(label == second).then(0.0).otherwise(value)
        return rows.with_columns(value=value)

    def _of_label(self, label: str) -> float | None:
        key = class_key(label)
        if key in self.stated:
            return self.stated[key]
        if not self.are_battles:
            return as_number(label)
        if key in (columns := [class_key(name) for name in self.sides.columns]):
            return 1.0 - columns.index(key)
        words = "".join(symbol if symbol.isalnum() else " " for symbol in key).split()
        return _SIDES.get(" ".join(word for word in words if word not in _FILLERS))

    def _means(self, rows: pl.DataFrame) -> Floats:
        item, weights, values = (rows[name].to_numpy() for name in ("item", "weights", "value"))
        totals = np.bincount(item, weights, len(self.data))
        means: Floats = np.bincount(item, weights * values, len(self.data)) / np.where(totals > 0, totals, np.nan)
        return means

    def _what_is_asked(self, unknown: Sequence[str]) -> str:
        option = f"--score {quoted(unknown[0] + '=1')}"
        if self.are_battles:
            first, second = map(quoted, self.sides.columns)
            return (
                f"Which side wins with a vote for {listing(unknown)}? Add {option} if {first} does, "
                f"0 if {second} does, and 0.5 for a tie, or leave such votes out with --missing."
            )
        return (
            f"There is no score for {listing(unknown)}. Give each a number, as in {option}, or drop one with --missing."
        )
