"""Whether a machine can stand in for a person: the alternative annotator test of Calderon, Reichart and Dror (2025).

Where one class is most of the votes, always answering it passes that test. So the verdict also asks for a clear lead
over the best constant answer.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from uneven.analysis.closeness import closeness_of
from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.clusters import COUNTED_ONCE, independent_items
from uneven.data.machines import Answers, answers_of, traits_of
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring import sampling
from uneven.scoring.intervals import standard_error
from uneven.scoring.links import link_of
from uneven.support.errors import counted

USUAL_MARGIN = 0.1

FEWEST_ITEMS, FEWEST_ANNOTATORS = 30, 3
_FALSE_DISCOVERY_RATE = 0.05
_PASSING_RATE = 0.5
_LEAST_ANSWERED = 0.5
_Z_ONE_SIDED = 1.645
_SHARE_OF_A_PERSONS_LEAD = 1 / 3
_FEWEST_TO_MISS = 5  # items of a class


@dataclass(frozen=True)
class MachineSlice:
    """Some voted items, and the share of them on which the machine's answer is the majority's."""

    name: str
    items: int
    accuracy: float


@dataclass(frozen=True)
class MachineRecord:
    """One machine against the people.

    Attributes:
        answers: How many items it answered, with votes or without.
        answers_without_class: How many of those answers could not be read as an answer. They are gaps.
        answered_share: The share of the items with two or more votes that have no gap.
        items: How many items the test is on: those with two or more votes and an answer that were drawn at random.
        annotators: How many people voted on enough of those to be compared with it.
        winning_rate: The share of those people for whom it is shown to be as good, within the margin.
        advantage_probability: How often it is at least as close to the other votes as a person is.
        beats_constant: Whether it is clearly closer to the votes than the best answer that ignores the item.
        missed_classes: Those for which it gives another answer on most of the items where they are the majority.
        lacking: What keeps the test from a verdict, if there is none.
        by_class: By the items' majority.
        by_agreement: The multi items on which all agree, and the disputed ones.
    """

    answers: int
    answers_without_class: int
    items: int
    annotators: int
    winning_rate: float | None
    advantage_probability: float | None
    can_stand_in: bool | None
    lacking: str | None
    by_class: tuple[MachineSlice, ...]
    by_agreement: tuple[MachineSlice, ...]
    answered_share: float | None = None
    beats_constant: bool | None = None
    missed_classes: tuple[str, ...] = ()


def machine_record(data: Annotations, machine: str, margin: float, clusters: Ints) -> MachineRecord:
    answers, is_multi = answers_of(data, machine), data.votes_per_item >= 2
    sample = sampling.random_sample(data, is_multi & ~draws.marked(data, draws.TOPPED_UP), traits_of(data), clusters)
    votes, has_answer = closeness_of(data, machine, answers, sample)
    votes = votes.with_columns(cluster=clusters[votes["item"].to_numpy()])
    people = _comparisons(votes).filter(pl.col("independent") >= FEWEST_ITEMS)
    answered_share = float(has_answer[is_multi].mean()) if is_multi.any() else None
    lacking = _lacking(data, is_multi & has_answer, sample, clusters, len(people))

    winning_rate = None if lacking else _winning_rate(people, margin)
    beats_constant = None if lacking else _beats_constant(votes)
    by_class, by_agreement = _slices(data, answers, has_answer)
    rows = int((data.machine_answers["machine"] == machine).sum())
    return MachineRecord(
        answers=rows,
        answers_without_class=rows - int(has_answer.sum()),
        items=int((sample & has_answer).sum()),
        annotators=len(people),
        winning_rate=winning_rate,
        advantage_probability=None if lacking else float(people["advantage"].to_numpy().mean()),
        can_stand_in=None if winning_rate is None else winning_rate >= _PASSING_RATE and beats_constant,
        lacking=lacking,
        by_class=by_class,
        by_agreement=by_agreement,
        answered_share=answered_share,
        beats_constant=beats_constant,
        missed_classes=tuple(part.name for part in by_class if part.items >= _FEWEST_TO_MISS and part.accuracy < 0.5),
    )


def _comparisons(votes: pl.DataFrame) -> pl.DataFrame:
    """A row per person, with their mean lead over the machine. Its standard error takes each cluster as one draw."""
    ahead, size = pl.col("ahead"), pl.col("size")
    by_cluster = (
        votes.with_columns(ahead=(pl.col("person") - pl.col("machine")).round(9).sign())
        .group_by("annotator", "cluster")
        .agg(ahead.sum(), size=pl.len().cast(pl.Float64), advantage=(ahead <= 0).sum())
    )
    mean = ahead.sum() / size.sum()
    return by_cluster.group_by("annotator").agg(
        mean=mean,
        error=(((ahead - mean * size) ** 2).sum() * pl.len() / (pl.len() - 1)).sqrt() / size.sum(),
        independent=size.sum() ** 2 / (size**2).sum(),
        advantage=pl.col("advantage").sum() / size.sum(),
    )


def _lacking(data: Annotations, answered: Bools, sample: Bools, clusters: Ints, annotators: int) -> str | None:
    """`answered` marks the items that have two or more votes and an answer."""
    multi = int((data.votes_per_item >= 2).sum())
    if answered.sum() < _LEAST_ANSWERED * multi:
        return f"a readable answer on most items with two or more votes, but {answered.sum():,} of {multi:,} have one"
    if (items := int(independent_items(clusters[answered]))) < FEWEST_ITEMS:
        once = f" {COUNTED_ONCE}" if items < answered.sum() else ""
        return f"{FEWEST_ITEMS} items with an answer and two or more votes, but there are {items}{once}"
    if independent_items(clusters[answered & sample]) < FEWEST_ITEMS:
        return (
            f"{FEWEST_ITEMS} items with several votes that were drawn at random, and these were not. {sampling.REMEDY}"
        )
    if not data.votes["annotator"].count():
        return "to know who voted (--annotator)"
    if annotators < FEWEST_ANNOTATORS:
        return (
            f"{FEWEST_ANNOTATORS} annotators who each share {FEWEST_ITEMS} items with the machine and "
            f"another person, but it found {counted(annotators, 'annotator')}"
        )
    return None


def _winning_rate(people: pl.DataFrame, margin: float) -> float:
    from scipy import stats

    items, mean, error = (people[name].to_numpy() for name in ("independent", "mean", "error"))
    p_values = stats.t.cdf((mean - margin) / np.maximum(error, 1e-12), items - 1)
    return float((stats.false_discovery_control(p_values, method="by") <= _FALSE_DISCOVERY_RATE).mean())


def _beats_constant(votes: pl.DataFrame) -> bool:
    """Beyond chance, and by a third of a person's lead, since many items make any lead significant."""
    lead, persons_lead = ((votes[name] - votes["constant"]).to_numpy() for name in ("machine", "person"))
    by_chance = _Z_ONE_SIDED * standard_error(lead, votes["cluster"].to_numpy())
    return bool(lead.mean() > max(by_chance, _SHARE_OF_A_PERSONS_LEAD * persons_lead.mean(), 1e-9))


def _slices(
    data: Annotations, answers: Answers, has_answer: Bools
) -> tuple[tuple[MachineSlice, ...], tuple[MachineSlice, ...]]:
    """An item on which classes tie belongs to each of them in part."""
    is_scored = has_answer & data.labelled
    shares, of_machine = data.distributions()[is_scored], answers.shares[is_scored]
    link = link_of(data)
    majorities = link.majorities(data).toarray()[is_scored]
    labels = link.labels(of_machine) * (of_machine > 0)
    by_question = (link.outcomes(majorities) * link.outcomes(labels)).sum(axis=1)
    is_right = by_question.reshape(len(shares), len(by_question) // max(1, len(shares))).prod(axis=1)

    def scored(name: str, weights: Floats | Bools, right: Floats) -> list[MachineSlice]:
        members = int(np.count_nonzero(weights))
        return [MachineSlice(name, members, float(np.average(right, weights=weights)))] if members else []

    by_class = []
    for position, name in enumerate(data.classes):
        by_class += scored(name, majorities[:, position], labels[:, position])
    is_multi, is_unanimous = data.multi[is_scored], np.isin(shares, (0, 1)).all(axis=1)
    agreed = scored("agreed", is_multi & is_unanimous, is_right)
    return tuple(by_class), (*agreed, *scored("disputed", is_multi & ~is_unanimous, is_right))
