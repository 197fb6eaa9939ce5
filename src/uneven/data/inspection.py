"""`inspect`: what the data holds, and how people agree."""

from dataclasses import dataclass

import numpy as np

from uneven.data.agreement import krippendorff_alpha
from uneven.data.annotations import Annotations
from uneven.data.annotators import Annotator, annotator_records
from uneven.data.types import Floats

_MOST_DISPUTED = 5


@dataclass(frozen=True)
class DisputedItem:
    id: str
    text: str
    entropy: float
    counts: dict[str, float]


@dataclass(frozen=True)
class EntropySpread:
    """Over the multi items, in nats."""

    mean: float
    lowest: float
    lower_quartile: float
    median: float
    upper_quartile: float
    highest: float


@dataclass(frozen=True)
class Inspection:
    """`None` stands wherever the data leaves a figure undefined.

    Attributes:
        annotators: How many people are named.
        krippendorff_alpha: The nominal alpha. The ordinal one is given for ordinal classes only.
        items_by_votes: How many items have each number of votes. Probabilities count as no votes.
        changed_majorities: The share of items whose majority differs from their old label.
    """

    items: int
    votes: int
    unlabelled: int
    single: int
    multi: int
    annotators: int | None
    task: str
    classes: tuple[str, ...]
    votes_per_class: dict[str, int]
    krippendorff_alpha: float | None
    krippendorff_alpha_ordinal: float | None
    items_by_votes: dict[int, int]
    entropy: EntropySpread | None
    changed_majorities: float | None
    most_disputed: tuple[DisputedItem, ...]
    annotator_records: tuple[Annotator, ...]


def inspect(data: Annotations) -> Inspection:
    """Count items and votes, measure agreement, and list the most disputed items."""
    entropies = item_entropies(data)
    multi = data.multi & (data.task != "tag")
    per_class = np.rint(data.counts.T @ ~data.soft).astype(int).tolist()
    sizes, items = np.unique(data.votes_per_item, return_counts=True)
    spread = None
    if multi.any():
        quartiles = np.quantile(entropies[multi], np.linspace(0, 1, 5)).tolist()
        spread = EntropySpread(float(entropies[multi].mean()), *quartiles)
    # Among equally split items, the one with more votes is more surely disputed.
    ranked = np.lexsort((-data.totals, -entropies.round(12)))[:_MOST_DISPUTED]
    return Inspection(
        **data.sizes(),
        annotators=data.votes["annotator"].drop_nulls().n_unique() or None,
        task=data.task,
        classes=data.classes,
        votes_per_class=dict(zip(data.classes, per_class, strict=True)),
        krippendorff_alpha=krippendorff_alpha(data),
        krippendorff_alpha_ordinal=krippendorff_alpha(data, ordinal=True) if data.ordinal else None,
        items_by_votes=dict(zip(sizes.tolist(), items.tolist(), strict=True)),
        entropy=spread,
        changed_majorities=changed_majorities(data),
        most_disputed=tuple(
            _disputed(data, int(at), entropies[at]) for at in ranked if multi[at] and entropies[at] > 0
        ),
        annotator_records=annotator_records(data),
    )


def item_entropies(data: Annotations) -> Floats:
    """In nats, and without a dense matrix of items by classes."""
    counts = data.counts.tocoo()
    shares = counts.data / data.totals[counts.row]
    return np.bincount(counts.row, -shares * np.log(shares), len(data)).astype(float)


def changed_majorities(data: Annotations) -> float | None:
    old = data.stored_labels("old_label")
    both = (old >= 0) & data.labelled
    return float((old != data.majorities())[both].mean()) if both.any() else None


def _disputed(data: Annotations, position: int, entropy: float) -> DisputedItem:
    row = data.counts[[position]].tocoo()
    counts = {
        data.classes[label]: int(n) if n % 1 == 0 else float(n) for label, n in zip(row.col, row.data, strict=True)
    }
    item = data.to_items(np.array([position]))[0]
    return DisputedItem(data.items["id"][position], str(item), float(entropy), counts)
