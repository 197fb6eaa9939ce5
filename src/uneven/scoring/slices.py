"""Ways to cut the scored items into named parts."""

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.classes import natural_order
from uneven.data.inspection import item_entropies
from uneven.data.types import Bools
from uneven.errors import UnevenError, quoted

Parts = dict[str, Bools]

_AGREEMENT_BINS = 5
_MOST_VALUES = 1000


def by_agreement(data: Annotations) -> Parts:
    """Quantiles of the multi items' entropy, in bits as ChaosNLI has them. Equal entropies share a bin."""
    if not data.multi.any():
        return {}
    bits = (item_entropies(data) / np.log(2)).round(10)
    edges = np.quantile(bits[data.multi], np.linspace(0, 1, _AGREEMENT_BINS + 1)[1:-1])
    # Where many items are unanimous, they get a bin of their own.
    bins = np.searchsorted(np.maximum(edges, 1e-9), bits, side="right")
    parts: Parts = {}
    for number in np.unique(bins[data.multi]):
        members = data.multi & (bins == number)
        name = " to ".join(dict.fromkeys(f"{end:.2f}" for end in (bits[members].min(), bits[members].max()))) + " bits"
        parts[name] = members | parts.get(name, False)
    return parts


def by_class(data: Annotations) -> Parts:
    majorities = data.majorities()
    return {data.classes[label]: majorities == label for label in np.unique(majorities)}


def by_column(data: Annotations, column: str) -> Parts:
    values = np.array([value or "(empty)" for value in data.column(column)], dtype=object)
    distinct = set(values)
    if len(distinct) > _MOST_VALUES:
        raise UnevenError(
            f"The column {quoted(column)} has {len(distinct):,} values. --by takes one with at most {_MOST_VALUES:,}."
        )
    return {value: values == value for value in natural_order(distinct)}
