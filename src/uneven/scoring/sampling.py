"""Finding the voted items that are a random sample of the corpus. A promise about the corpus rests on those alone."""

import numpy as np
import polars as pl

from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.clusters import independent_items
from uneven.data.types import Bools, Floats, Ints

REMEDY = "`uneven plan --strategy random` draws such items"

_PLAINLY_DIFFERENT = 0.001  # a p-value


def random_sample(
    data: Annotations, candidates: Bools, traits: Floats, clusters: Ints, strata: Ints | None = None
) -> Bools:
    """Those of the `candidates` that were not picked for what they are. There may be none.

    Items without a record are trusted unless they plainly differ from the other items in their length or their
    `traits`. Those have a row per item, with NaN where one is unknown. `strata` are compared within themselves.
    """
    lengths = np.log1p(data.items["text"].str.len_chars().to_numpy())
    traits = np.column_stack([traits, np.where(lengths > 0, lengths, np.nan)])
    if strata is not None:
        columns = pl.DataFrame(traits, nan_to_null=True)
        traits = columns.select(pl.all() - pl.all().mean().over(pl.Series(strata))).to_numpy()
    sample = candidates & ~draws.chosen(data)
    return sample & draws.marked(data, draws.RANDOM) if stands_out(sample, traits, clusters) else sample


def stands_out(sample: Bools, traits: Floats, clusters: Ints) -> bool:
    """Whether these items plainly differ from the others in any trait."""
    return any(_differs(trait, sample, clusters, tests=traits.shape[1]) for trait in traits.T)


def _differs(trait: Floats, sample: Bools, clusters: Ints, *, tests: int) -> bool:
    from scipy.special import ndtr

    is_known = ~np.isnan(trait)
    inside, outside = sample & is_known, ~sample & is_known
    if not (inside.any() and outside.any()):
        return False
    variance = trait[is_known].var() * sum(1 / independent_items(clusters[side]) for side in (inside, outside))
    z_score = abs(trait[inside].mean() - trait[outside].mean()) / max(np.sqrt(variance), 1e-9)
    return bool(2 * ndtr(-z_score) * tests < _PLAINLY_DIFFERENT)
