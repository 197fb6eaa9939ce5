"""Sums over each person's votes against the other votes on the same items, with no matrix of votes by classes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from uneven.analysis.shortfall import evidence_table
from uneven.data.annotations import Annotations
from uneven.data.types import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TINY = 1e-9


@dataclass(frozen=True)
class Comparisons:
    """The named votes on items that someone else has voted on too. `others` counts those other votes."""

    data: Annotations
    person: Ints
    item: Ints
    label: Ints
    others: Floats

    @classmethod
    def of(cls, data: Annotations) -> Comparisons:
        others = pl.Series(data.votes_per_item - 1.0).gather(data.chosen_labels["item"])
        votes = data.chosen_labels.with_columns(others=others).filter(pl.col("others") > 0).drop_nulls("annotator")
        votes = votes.filter(pl.col("weight") == 1)  # a double pick has no one class to compare
        person, item, label = (votes[name].to_numpy().astype(np.int64) for name in ("annotator", "item", "label"))
        return cls(data, person, item, label, votes["others"].to_numpy())

    def statistics(self) -> pl.DataFrame:
        """A row per annotator who has such votes. A figure is NaN where it is undefined."""
        if not len(self.person):
            return pl.DataFrame(schema={"annotator": pl.UInt32, "compared": pl.Int64})
        with np.errstate(divide="ignore", invalid="ignore"):
            figures = self._agreement() | self._favourite() | self._association()
            if self.data.ordinal:
                figures |= self._on_the_scale()
        table = pl.DataFrame({"compared": self._votes} | figures).with_row_index("annotator")
        return table.filter(pl.col("compared") > 0)

    def _mean(self, values: Floats) -> Floats:
        means: Floats = np.bincount(self.person, values, len(self._votes)) / self._votes
        return means

    def _covariance(self, first: Floats, second: Floats) -> Floats:
        return self._mean(first * second) - self._mean(first) * self._mean(second)

    def _standard_error(self, values: Floats) -> Floats:
        errors: Floats = np.sqrt(self._covariance(values, values).clip(0) / (self._votes - 1))
        return errors

    @cached_property
    def _votes(self) -> Ints:
        return np.bincount(self.person, minlength=len(self.data.annotators))

    @cached_property
    def _same(self) -> Floats:
        """For each vote, how many others chose its class."""
        same: Floats = self.data.counts[self.item, self.label] - 1
        return same

    @cached_property
    def _squares(self) -> Floats:
        """For each vote, the sum of the other votes' squared shares."""
        squares: Floats = (self.data.counts.power(2).sum(axis=1)[self.item] - 2 * self._same - 1) / self.others**2
        return squares

    def _summed_shares(self, row: Ints, rows: int) -> csr_array:
        """The other votes' shares per class, summed over the votes of each row."""
        from scipy.sparse import csr_array

        with_own = csr_array((1 / self.others, (row, self.item)), shape=(rows, len(self.data))) @ self.data.counts
        return with_own - csr_array((1 / self.others, (row, self.label)), shape=with_own.shape)

    @cached_property
    def _others_shares(self) -> csr_array:
        """By person and class, the mean over that person's items."""
        sums = self._summed_shares(self.person, len(self._votes))
        return sums.multiply(1 / np.maximum(self._votes, 1)[:, None]).tocsr()

    @cached_property
    def _own_shares(self) -> csr_array:
        from scipy.sparse import csr_array

        return csr_array((1 / self._votes[self.person], (self.person, self.label)), shape=self._others_shares.shape)

    def _agreement(self) -> dict[str, Floats]:
        observed, expected = self._same / self.others, self._others_shares[self.person, self.label]
        room = 1 - self._mean(expected)
        room[room < _TINY] = np.nan
        return {
            "agreement": self._mean(observed),
            "room": room,
            "kappa": self._mean(observed - expected) / room,
            "kappa_error": self._standard_error(observed - expected) / room,
        }

    def _favourite(self) -> dict[str, Floats]:
        people, favourite = np.arange(len(self._votes)), self._own_shares.argmax(axis=1)
        return {
            "favourite_share": self._own_shares[people, favourite],
            "favourite_expected": self._others_shares[people, favourite],
        }

    def _association(self) -> dict[str, Floats]:
        """How far a person's answer tells what the others chose, whether or not it is the same."""
        of_mean = self._others_shares.power(2).sum(axis=1)
        others_variance = self._mean(self._squares) - of_mean
        others_variance[others_variance < _TINY] = np.nan
        own_variance = 1 - self._own_shares.power(2).sum(axis=1)
        own_variance[own_variance < _TINY] = np.nan
        covariance = self._mean(self._same / self.others) - (self._own_shares * self._others_shares).sum(axis=1)

        # An analysis of variance of the others' shares, by the person's own answer.
        classes = len(self.data.classes)
        cells, cell, sizes = np.unique(self.person * classes + self.label, return_inverse=True, return_counts=True)
        between = self._summed_shares(cell, len(cells)).power(2).sum(axis=1) / sizes
        explained = np.bincount(cells // classes, between, len(self._votes)) / self._votes - of_mean
        return {
            "correlation": covariance / np.sqrt(own_variance * others_variance),
            "explained": explained / others_variance,
            "classes_used": np.bincount(cells // classes, minlength=len(self._votes)).astype(float),
            "others_classes": 1 / of_mean,
            "class_gap": abs(self._own_shares - self._others_shares).sum(axis=1) / 2,
        }

    def evidence(self) -> pl.DataFrame:
        if not len(self.person):
            products = squares = self.others
        elif self.data.ordinal:
            own, others = self.label - self.label.mean(), self._others_on_the_scale - self.label.mean()
            products, squares = own * others, others**2
        else:
            usual = np.bincount(self.label, minlength=len(self.data.classes)) / len(self.label)
            with_usual = ((self.data.counts @ usual)[self.item] - usual[self.label]) / self.others
            products = self._same / self.others - usual[self.label] - with_usual + usual @ usual
            squares = self._squares - 2 * with_usual + usual @ usual
        return evidence_table(self.person, self.item, products, squares, self.others)

    @cached_property
    def _others_on_the_scale(self) -> Floats:
        means: Floats = ((self.data.counts @ np.arange(len(self.data.classes)))[self.item] - self.label) / self.others
        return means

    def _on_the_scale(self) -> dict[str, Floats]:
        own, others = self.label.astype(float), self._others_on_the_scale
        variances = self._covariance(own, own) * self._covariance(others, others)
        variances[variances < _TINY] = np.nan
        return {
            "correlation": self._covariance(own, others) / np.sqrt(variances),
            "shift": self._mean(own - others),
            "shift_error": self._standard_error(own - others),
        }
