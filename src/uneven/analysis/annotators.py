"""Quality control: how each person's votes compare with the others' and with the gold answers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from uneven.analysis import boxes, flags
from uneven.analysis.agreement import krippendorff_alpha
from uneven.analysis.annotator_statistics import Comparisons
from uneven.analysis.flags import Certainty, Crowd, Figures, Flag, Tendency, Verdict
from uneven.analysis.shortfall import shortfalls
from uneven.data.annotations import Annotations
from uneven.data.types import Ints
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, did_you_mean, listing, quoted
from uneven.tasks import TASKS

_Z_95 = 1.96
_FEWEST_BY_CHANCE = 5  # disagreements, for kappa to have an interval


@dataclass(frozen=True)
class Annotator:
    """One person's record.

    Attributes:
        agreement: The share of other people's votes on the same items that match this person's.
        kappa: That agreement, scaled so that 0 is what the same answers would get in a shuffled order.
        kappa_interval: Its 95% interval, unless nearly all answers would agree by chance.
        flag: Set where the answers seem not to depend on the items. Steady disagreement is not flagged.
        tendency: Set where they do depend on the items, but not as the others' do. On a scale, `strict` is
            lower than the others, and `lenient` higher. Among boxes, they tick fewer and more.
        shift: How many steps on a scale, or how many boxes, the person is above the others on average.
    """

    name: str
    votes: int
    agreement: float | None
    kappa: float | None
    kappa_interval: tuple[float, float] | None
    gold_items: int
    gold_accuracy: float | None
    flag: Flag | None
    flag_certainty: Certainty | None
    tendency: Tendency | None = None
    shift: float | None = None


def annotator_records(data: Annotations, clusters: Ints) -> tuple[Annotator, ...]:
    """The busiest first."""
    if not data.votes["annotator"].count():
        return ()
    figures = _figures_by_person(data, clusters)
    crowd = _crowd(data, figures)
    outsiders = flags.outsiders(figures, crowd)
    with_allies = _with_allies(data, outsiders, clusters)
    verdicts = {
        number: flags.verdict(person, crowd, is_outsider=number in outsiders, has_allies=number in with_allies)
        for number, person in figures.items()
    }
    people = _gold_records(data).sort("votes", "name", descending=[True, False])
    return tuple(
        _record(row, figures.get(row["annotator"], {}), verdicts.get(row["annotator"], Verdict()))
        for row in people.iter_rows(named=True)
    )


def guessers(data: Annotations, clusters: Ints) -> dict[str, Verdict]:
    """Who answers at random, on the evidence of all questions. A person's answers to one item count together."""
    parts = [part for part in data.by_question().values() if part.votes["annotator"].count()]
    rows, usual = [], []
    for part in parts:
        figures = _figures_by_person(part, clusters)
        usual.append(_crowd(part, figures).correlation)
        rows += [row for row in figures.values() if math.isfinite(row["correlation"])]
    if not rows:
        return {}
    evidence = pl.concat(_statistics(part)[1] for part in parts)
    evidence = evidence.group_by("annotator", "item").agg(pl.col("product", "square").sum(), pl.col("others").max())
    by_items = shortfalls(evidence, len(data.annotators)) * np.sqrt(
        np.bincount(evidence["annotator"], minlength=len(data.annotators))
    )
    compared = pl.col("compared")
    table = (
        pl.DataFrame(rows, infer_schema_length=None)
        .group_by("annotator")
        .agg(
            compared.sum(),
            pl.col("independent").sum(),
            (pl.col("correlation", "favourite_share") * compared).sum() / compared.sum(),
        )
    )
    table = table.with_columns(shortfall=pl.Series(by_items).gather(table["annotator"]) / compared.sqrt())
    people = {row["annotator"]: row for row in table.iter_rows(named=True)}
    return {
        data.annotators["name"][number]: verdict
        for number, verdict in flags.guessers(people, Crowd(float(np.mean(usual)), None, len(people))).items()
    }


def with_guessers(people: Sequence[Annotator], found: Mapping[str, Verdict]) -> tuple[Annotator, ...]:
    """A doubt from one question alone gives way to the evidence of all. A steady view stays a view."""

    def judged(person: Annotator) -> Annotator:
        if person.flag == "constant" or person.flag_certainty == "likely" or person.tendency == "differs steadily":
            return person
        verdict = found.get(person.name, Verdict())
        return replace(person, flag=verdict.flag, flag_certainty=verdict.certainty)

    return tuple(map(judged, people))


def without_annotators(data: Annotations, names: Sequence[str], min_gold_accuracy: float | None) -> Annotations:
    """Leave out the people named, and those below a gold accuracy. Who met no gold item stays."""
    if not names and min_gold_accuracy is None:
        return data
    if min_gold_accuracy is not None:
        TASKS[data.task].require("gold accuracy")
    people = _gold_records(data) if len(data.questions) == 1 else data.annotators.with_row_index("annotator")
    known = people["name"].to_list()
    if not known:
        raise UnevenError("The data does not say who voted, so nobody can be dropped. Add --annotator.")
    if unknown := sorted(set(names) - set(known)):
        raise UnevenError(f"There is no annotator {quoted(unknown[0])} to drop.{did_you_mean(unknown[0], known)}")
    is_unwanted = pl.col("name").is_in(list(names))
    if min_gold_accuracy is not None:
        if not people["gold_items"].sum():
            raise UnevenError("--min-gold-accuracy needs gold answers. Name their column with --gold.")
        is_unwanted |= pl.col("gold_accuracy") < min_gold_accuracy
    dropped = people.filter(is_unwanted)
    is_dropped = data.votes["annotator"].is_in(dropped["annotator"].implode()).fill_null(False)
    who = f": {listing(sorted(dropped['name']))}" if len(dropped) else ""
    log.warning("Left out %s by %s%s.", counted(int(is_dropped.sum()), "vote"), counted(len(dropped), "annotator"), who)
    parts = data.by_question().values()
    kept = (~each.votes["annotator"].is_in(dropped["annotator"].implode()).fill_null(False) for each in parts)
    return Annotations.of_questions([each.with_votes_kept(own) for each, own in zip(parts, kept, strict=True)])


def _gold_records(data: Annotations) -> pl.DataFrame:
    votes = data.votes.drop_nulls("annotator")
    votes = votes.with_columns(
        gold=pl.Series(data.stored_labels("gold")).gather(votes["item"]),
        has_gold=data.items["gold"].is_not_null().gather(votes["item"]),
    )
    labels, gold = pl.col("labels").list, pl.col("gold").cast(pl.UInt32, strict=False)
    share_right = labels.contains(gold).fill_null(False) / labels.len()
    votes = votes.with_columns(right=pl.when("has_gold").then(share_right))
    people = votes.group_by("annotator").agg(
        votes=pl.len(), gold_items=pl.col("has_gold").sum(), gold_accuracy=pl.col("right").mean()
    )
    return people.with_columns(data.annotators["name"].gather(people["annotator"]))


def _statistics(data: Annotations) -> tuple[pl.DataFrame, pl.DataFrame]:
    if data.has_boxes:
        return boxes.annotator_statistics(data)
    comparisons = Comparisons.of(data)
    return comparisons.statistics(), comparisons.evidence()


def _figures_by_person(data: Annotations, clusters: Ints) -> dict[int, Figures]:
    table, evidence = _statistics(data)
    shortfall = shortfalls(evidence, len(data.annotators))[table["annotator"].to_numpy()]
    table = table.with_columns(independent=pl.col("compared").cast(pl.Float64), shortfall=shortfall)
    if clusters.max() + 1 < len(clusters):
        item = data.votes["item"].to_numpy()
        votes = data.votes.select("annotator", cluster=clusters[item]).filter(data.votes_per_item[item] >= 2)
        sizes = votes.group_by("annotator", "cluster").agg(size=pl.len().cast(pl.Float64))
        repeats = sizes.group_by("annotator").agg(repeats=(pl.col("size") ** 2).sum() / pl.col("size").sum())
        table = table.join(repeats, on="annotator").with_columns(
            pl.col("independent") / pl.col("repeats"), pl.col("^.*_error$") * pl.col("repeats").sqrt()
        )
    return {row["annotator"]: row for row in table.iter_rows(named=True)}


def _crowd(data: Annotations, figures: dict[int, Figures]) -> Crowd:
    judged = [row["correlation"] for row in figures.values() if row["independent"] >= flags.FEWEST_TO_JUDGE]
    defined = [correlation for correlation in judged if not math.isnan(correlation)]
    std = TASKS[data.task].spread_of_votes(data)
    return Crowd(max(float(np.median(defined or [0])), _correlation_of_any_vote(data)), std, max(1, len(judged)))


def _correlation_of_any_vote(data: Annotations) -> float:
    """With the mean of the other votes on its item. It speaks for people who voted too seldom to be judged."""
    alpha = krippendorff_alpha(data, ordinal=data.ordinal)
    if alpha is None or alpha <= 0:
        return 0.0
    others = float(np.median(data.votes_per_item[data.votes_per_item >= 2])) - 1
    return alpha / math.sqrt(alpha + (1 - alpha) / others)


def _with_allies(data: Annotations, outsiders: set[int], clusters: Ints) -> set[int]:
    """People who guess do not agree with one another, but a minority does."""
    if len(outsiders) < 2:
        return set()
    among_them = data.with_votes_kept(data.votes["annotator"].is_in(outsiders).fill_null(False))
    return {
        person for person, row in _figures_by_person(among_them, clusters).items() if flags.agrees_beyond_chance(row)
    }


def _record(row: dict[str, Any], figures: Figures, verdict: Verdict) -> Annotator:
    defined = {name: value for name, value in figures.items() if math.isfinite(value)}
    interval = None
    if "kappa_error" in defined and defined["room"] * defined["independent"] >= _FEWEST_BY_CHANCE:
        margin = _Z_95 * defined["kappa_error"]
        interval = (min(defined["kappa"], max(-1.0, defined["kappa"] - margin)), min(1.0, defined["kappa"] + margin))
    return Annotator(
        name=row["name"],
        votes=row["votes"],
        agreement=defined.get("agreement"),
        kappa=defined.get("kappa"),
        kappa_interval=interval,
        gold_items=row["gold_items"],
        gold_accuracy=row["gold_accuracy"],
        flag=verdict.flag,
        flag_certainty=verdict.certainty,
        tendency=verdict.tendency,
        shift=defined.get("shift"),
    )
