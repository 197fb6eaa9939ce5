"""How unlikely it is that a usual member of the crowd follows the other votes as little as a person does."""

import numpy as np
import polars as pl

from uneven.data.types import Bools, Floats, Ints

_MOST_OTHERS = 10  # more votes than these tell about as much
_MOST_VOTES = 20_000
_Z_PLAINLY_APART = 4
_TILTS = np.geomspace(0.02, 10, 60)


def evidence_table(person: Ints, item: Ints, products: Floats, squares: Floats, others: Floats) -> pl.DataFrame:
    """`products` has each vote times the mean of the `others` on its item, and `squares` that mean squared.

    Both are departures from the mean of all votes. They are scaled, so that those of several questions can be added.
    """
    scale = max(products.std(), 1e-9) if len(products) else 1
    columns = {"annotator": person, "item": item, "product": products / scale, "square": squares / scale}
    return pl.DataFrame(columns | {"others": others}).cast({"annotator": pl.Int64, "item": pl.Int64})


def shortfalls(evidence: pl.DataFrame, people: int) -> Floats:
    """For each person, a z-score per square root of their number of rows; 0 if they follow as well as is usual.

    The tail comes from the crowd's own residuals, by Cramér's rate function, because a rare class makes it far heavier
    than a normal one.
    """
    if not len(evidence):
        return np.zeros(people)
    person, products, squares, others = (
        evidence[name].to_numpy() for name in ("annotator", "product", "square", "others")
    )
    level, votes = np.minimum(others, _MOST_OTHERS).astype(np.int64), np.bincount(person, minlength=people)
    z_scores = _against(np.ones(len(person), dtype=bool), person, products, squares, level, votes)
    # A few busy guessers can cast much of a crowd's votes, and would hide the others.
    is_usual = (z_scores * np.sqrt(votes) < _Z_PLAINLY_APART)[person]
    return z_scores if is_usual.all() else _against(is_usual, person, products, squares, level, votes)


def _against(is_usual: Bools, person: Ints, products: Floats, squares: Floats, level: Ints, votes: Ints) -> Floats:
    slopes = np.bincount(level, products * is_usual) / np.maximum(np.bincount(level, squares * is_usual), 1e-12)
    residuals = slopes[level] * squares - products
    residuals /= max(residuals.std(), 1e-9)
    means = np.bincount(person, residuals, len(votes)) / np.maximum(votes, 1)

    ranked = np.sort(residuals[is_usual])
    sample = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_VOTES)).astype(int)]
    exponents = np.outer(_TILTS, sample - sample[-1])
    cumulants = np.log(np.exp(exponents).mean(axis=1)) + _TILTS * (sample[-1] - sample.mean())
    rates = (np.outer(means, _TILTS) - cumulants).max(axis=1)
    z_scores: Floats = np.sqrt(2 * rates.clip(0))
    return z_scores
