"""What is particular to votes that tick boxes: agreement on each box, boxes that go together, and people's figures."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from uneven.analysis.agreement import disagreements
from uneven.analysis.shortfall import evidence_table
from uneven.data.annotations import Annotations
from uneven.data.types import Floats

_PAIRS_LISTED, _FEWEST_TOGETHER = 10, 3


@dataclass(frozen=True)
class BoxAgreement:
    """The share of all votes that tick the box, and Krippendorff's alpha for ticking it or not."""

    share: float
    krippendorff_alpha: float | None


@dataclass(frozen=True)
class BoxPair:
    """How many votes tick both boxes, and the correlation (phi) between ticking one and the other."""

    first: str
    second: str
    votes: int
    correlation: float


def box_agreements(data: Annotations) -> dict[str, BoxAgreement]:
    observed, expected = disagreements(data)
    shares = data.class_totals() / max(1, data.totals.sum())
    return {
        name: BoxAgreement(float(shares[box]), float(1 - observed[box] / expected[box]) if expected[box] else None)
        for box, name in enumerate(data.classes)
    }


def box_pairs(data: Annotations) -> tuple[BoxPair, ...]:
    """The closest first."""
    choices, weights = data.choices(), data.votes["weight"].to_numpy()
    together = (choices.T @ choices.multiply(weights[:, None])).toarray()
    both = together / max(1, weights.sum())
    shares = both.diagonal()
    stds = np.sqrt(shares * (1 - shares))
    phi = (both - np.outer(shares, shares)) / np.maximum(np.outer(stds, stds), 1e-12)
    pairs = np.argwhere(np.triu((together >= _FEWEST_TOGETHER) & (phi > 0), 1))
    closest = sorted(pairs.tolist(), key=lambda pair: -phi[*pair])[:_PAIRS_LISTED]
    return tuple(BoxPair(data.classes[a], data.classes[b], int(together[a, b]), float(phi[a, b])) for a, b in closest)


def annotator_statistics(data: Annotations) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The statistics and evidence of `Comparisons`, summed over the boxes. A `shift` is in boxes ticked."""
    votes = data.votes.select("item", "annotator", "labels").with_row_index("vote").drop_nulls("annotator")
    votes = votes.filter(data.votes_per_item[votes["item"].to_numpy()] >= 2)
    item, person = votes["item"].to_numpy(), votes["annotator"].to_numpy()
    if not len(votes):
        return pl.DataFrame(schema={"annotator": pl.UInt32, "compared": pl.Int64}), evidence_table(
            person, item, *np.zeros((3, 0))
        )
    compared = np.maximum(np.bincount(person, minlength=len(data.annotators)), 1)

    def mean(values: Floats) -> Floats:
        means: Floats = np.bincount(person, values, len(compared)) / compared
        return means

    ticks, counts = data.choices()[votes["vote"].to_numpy()].tocsc(), data.counts.tocsc()
    agreement, above_chance, extra_ticks, products, squares = np.zeros((5, len(votes)))
    own_variance, others_variance, room = np.zeros((3, len(compared)))
    for box in range(len(data.classes)):
        own = ticks[:, [box]].toarray()[:, 0]
        others = (counts[:, [box]].toarray()[item, 0] - own) / (data.totals[item] - 1)
        observed, expected = 1 - np.abs(own - others), 1 - np.abs(own - mean(others)[person])
        agreement += observed / len(data.classes)
        above_chance += observed - expected
        extra_ticks += own - others
        products += (own - own.mean()) * (others - own.mean())
        squares += (others - own.mean()) ** 2
        room += 1 - mean(expected)
        own_variance += mean(own) - mean(own) ** 2
        others_variance += mean(others**2) - mean(others) ** 2

    def standard_error(values: Floats) -> Floats:
        errors: Floats = np.sqrt((mean(values**2) - mean(values) ** 2).clip(0) / (compared - 1))
        return errors

    variances = own_variance * others_variance
    with np.errstate(divide="ignore", invalid="ignore"):
        figures = {
            "agreement": mean(agreement),
            "room": room,
            "kappa": mean(above_chance) / room,
            "kappa_error": standard_error(above_chance) / room,
            "correlation": mean(above_chance) / 2 / np.sqrt(np.where(variances > 1e-12, variances, np.nan)),
            "shift": mean(extra_ticks),
            "shift_error": standard_error(extra_ticks),
        }
    table = pl.DataFrame(figures).with_row_index("annotator").join(_favourites(votes), on="annotator")
    return table, evidence_table(person, item, products, squares, data.totals[item] - 1)


def _favourites(votes: pl.DataFrame) -> pl.DataFrame:
    """Each person's commonest set of boxes: its share of their votes, and of everyone's."""
    answers = votes.group_by("annotator", pl.col("labels").list.sort()).len().sort("len", "labels")
    answers = answers.with_columns(of_all=pl.col("len").sum().over("labels") / len(votes))
    return answers.group_by("annotator").agg(
        compared=pl.col("len").sum(),
        favourite_share=pl.col("len").last() / pl.col("len").sum(),
        favourite_expected=pl.col("of_all").last(),
    )
