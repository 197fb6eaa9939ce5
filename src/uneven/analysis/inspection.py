"""What `inspect` returns, gathered from each analysis of the votes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uneven.analysis.agreement import krippendorff_alpha, pairwise_agreement
from uneven.analysis.annotators import Annotator, annotator_records
from uneven.analysis.boxes import BoxAgreement, BoxPair, box_agreements, box_pairs
from uneven.analysis.class_shares import ClassShare, corpus_shares
from uneven.analysis.doubtful_votes import DoubtfulVote, doubtful_votes
from uneven.analysis.groups import GroupComparison, compare_groups
from uneven.analysis.stand_in import MachineRecord, machine_record
from uneven.data.annotations import Annotations
from uneven.data.machines import machine_names
from uneven.data.majorities import changed_majorities
from uneven.data.task_names import TaskName
from uneven.data.types import Floats
from uneven.support.display import Shown

_MOST_DISPUTED = 5


@dataclass(frozen=True)
class DisputedItem:
    id: str
    text: str
    entropy: float
    counts: dict[str, float]


@dataclass(frozen=True)
class FileReading:
    """The role of each column, the number of rows, and how many gave no vote, by reason."""

    file: str
    columns: dict[str, str]
    rows: int
    left_out: dict[str, int]


@dataclass(frozen=True)
class EntropySpread:
    """Over the multi items, in nats."""

    mean: float
    lowest: float
    lower_quartile: float
    median: float
    upper_quartile: float
    highest: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Inspection(Shown):
    """`None` stands wherever the data leaves a figure undefined.

    Attributes:
        votes_per_class: Whole numbers, unless double picks were split. For `tick`, how many votes tick each box.
        annotators: How many people are named.
        krippendorff_alpha: The nominal alpha. The ordinal one is given for ordinal classes only.
        agreement: The share of pairs of votes on one item that are the same.
        items_by_votes: How many items have each number of votes. Probabilities count as no votes.
        changed_majorities: The share of items whose majority differs from their old label.
        machines: Whether each machine can stand in for a person, and where it errs.
        class_shares: How people would vote on the whole corpus, from the voted items and a machine's answers.
        class_shares_machine: The machine that went into them.
        class_shares_items: How many voted items they rest on: those that were drawn at random.
        class_shares_lacking: What they need, if there is a machine and they are withheld.
        voted_look_random: Whether enough of the voted items look like a random draw.
        groups: For each column asked for, how its groups of annotators differ on the same items.
        doubtful_votes: The votes that are likeliest to be slips, most doubtful first.
        boxes, box_pairs: For the task `tick`: how people agree on each box, and which boxes go together.
        reading: How the file was read, or a list if there were several.
    """

    items: int
    votes: int
    unlabelled: int
    single: int
    multi: int
    annotators: int | None
    task: TaskName
    classes: tuple[str, ...]
    votes_per_class: dict[str, float]
    krippendorff_alpha: float | None = None
    krippendorff_alpha_ordinal: float | None = None
    items_by_votes: dict[int, int]
    entropy: EntropySpread | None = None
    changed_majorities: float | None
    most_disputed: tuple[DisputedItem, ...] = ()
    annotator_records: tuple[Annotator, ...] = ()
    machines: dict[str, MachineRecord] = field(default_factory=dict)
    class_shares: dict[str, ClassShare] = field(default_factory=dict)
    class_shares_machine: str | None = None
    voted_look_random: bool | None = None
    groups: dict[str, GroupComparison] = field(default_factory=dict)
    doubtful_votes: tuple[DoubtfulVote, ...] = ()
    boxes: dict[str, BoxAgreement] = field(default_factory=dict)
    box_pairs: tuple[BoxPair, ...] = ()
    ordinal: bool = False
    reading: FileReading | list[FileReading] | None = None
    agreement: float | None = None
    class_shares_items: int | None = None
    class_shares_lacking: str | None = None


def inspection_of(data: Annotations, by: Sequence[str], stand_in_margin: float, predicted: Floats | None) -> Inspection:
    """`predicted` has a model's shares for each item."""
    readings = [FileReading(each.file, each.columns, each.rows, each.left_out) for each in data.accounts]
    per_class = map(_plain_number, data.counts.T @ ~data.soft)
    sizes, items = np.unique(data.votes_per_item, return_counts=True)
    totals: dict[str, Any] = data.sizes()
    found = Inspection(
        **totals,
        annotators=data.votes["annotator"].drop_nulls().n_unique() or None,
        task=data.task,
        classes=data.classes,
        ordinal=data.ordinal,
        reading=readings[0] if len(readings) == 1 else readings or None,
        votes_per_class=dict(zip(data.classes, per_class, strict=True)),
        items_by_votes=dict(zip(sizes.tolist(), items.tolist(), strict=True)),
        changed_majorities=changed_majorities(data),
        groups={column: compare_groups(data, column) for column in by},
    )
    if data.task == "tag":  # its votes are joined, so there are none to compare
        return found

    clusters, entropies = data.clusters, data.entropies()
    shares = corpus_shares(data, clusters)
    found = replace(
        found,
        krippendorff_alpha=krippendorff_alpha(data),
        krippendorff_alpha_ordinal=krippendorff_alpha(data, ordinal=True) if data.ordinal else None,
        entropy=_spread(entropies[data.multi]) if data.multi.any() else None,
        most_disputed=_most_disputed(data, entropies) if data.multi.any() else (),
        annotator_records=annotator_records(data, clusters),
        machines={name: machine_record(data, name, stand_in_margin, clusters) for name in machine_names(data)},
        class_shares=shares.by_class,
        class_shares_machine=shares.machine,
        class_shares_items=shares.items,
        class_shares_lacking=shares.lacking,
        voted_look_random=shares.voted_look_random,
        doubtful_votes=doubtful_votes(data, predicted),
    )
    if data.has_boxes:
        return replace(found, boxes=box_agreements(data), box_pairs=box_pairs(data))
    return replace(found, agreement=pairwise_agreement(data))


def _plain_number(count: float) -> float:
    return int(count) if count % 1 == 0 else float(count)


def _spread(entropies: Floats) -> EntropySpread:
    quartiles = np.quantile(entropies, np.linspace(0, 1, 5)).tolist()
    return EntropySpread(float(entropies.mean()), *quartiles)


def _most_disputed(data: Annotations, entropies: Floats) -> tuple[DisputedItem, ...]:
    # Among equally split items, the one with more votes is more surely disputed.
    ranked = np.lexsort((-data.totals, -entropies.round(12)))[:_MOST_DISPUTED]
    return tuple(_disputed(data, int(position), entropies[position]) for position in ranked if entropies[position] > 0)


def _disputed(data: Annotations, position: int, entropy: float) -> DisputedItem:
    row = data.counts[[position]].tocoo()
    counts = {data.classes[label]: _plain_number(count) for label, count in zip(row.col, row.data, strict=True)}
    item = data.to_items(np.array([position]))[0]
    return DisputedItem(data.items["id"][position], str(item), float(entropy), counts)
