"""Quality control: how each person's votes compare with the others' and with the gold answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.data.task_names import VOTE_RULES
from uneven.data.types import Floats
from uneven.errors import UnevenError, counted, did_you_mean, listing, quoted
from uneven.tasks import TASKS

_FEWEST_TO_FLAG = 10
_NEARLY_ALWAYS = 0.95
_Z_95 = 1.96

Flag = Literal["random", "constant"]
Certainty = Literal["likely", "possible"]


@dataclass(frozen=True)
class Annotator:
    """One person's record.

    Attributes:
        agreement: The share of other people's votes on the same items that match this person's.
        kappa: That agreement, scaled so that 0 is what the same answers would get in a shuffled order.
        kappa_interval: Its 95% interval.
        flag: Set where the answers seem not to depend on the items. Steady disagreement is not flagged.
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


def annotator_records(data: Annotations) -> tuple[Annotator, ...]:
    """The busiest first."""
    if not TASKS[data.task].has_distribution or not data.votes["annotator"].count():
        return ()
    people = _gold_records(data).join(_agreement_records(data), on="annotator", how="left")
    judged = people.filter(pl.col("compared") >= _FEWEST_TO_FLAG)["kappa"].drop_nulls().to_numpy()
    typical_kappa = float(np.median(judged)) if len(judged) else 0.0
    rows = people.sort("votes", "name", descending=[True, False]).iter_rows(named=True)
    return tuple(_record(row, typical_kappa) for row in rows)


def without_annotators(data: Annotations, names: Sequence[str], min_gold_accuracy: float | None) -> Annotations:
    """Leave out the people named, and those below a gold accuracy. Who met no gold item stays."""
    if not names and min_gold_accuracy is None:
        return data
    if min_gold_accuracy is not None and VOTE_RULES[data.task].may_be_empty:
        raise UnevenError("--min-gold-accuracy needs one label per vote. Name people with --drop-annotator instead.")
    people = _gold_records(data)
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
    return data.with_votes_kept(~is_dropped)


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


def _agreement_records(data: Annotations) -> pl.DataFrame:
    """Over the votes on items that someone else has voted on too."""
    others = pl.Series(data.votes_per_item - 1).gather(data.chosen_labels["item"])
    votes = data.chosen_labels.with_columns(others=others).filter(pl.col("others") > 0).drop_nulls("annotator")
    votes = votes.filter(pl.col("weight") == 1)  # a double pick has no one class to compare
    observed, expected = _agreement_of_votes(votes, data)
    above_chance = pl.col("observed") - pl.col("expected")
    most_above_chance = 1 - pl.col("expected").mean()
    is_favourite = pl.col("label") == pl.col("label").mode().min()
    return (
        votes.with_columns(observed=observed, expected=expected)
        .group_by("annotator")
        .agg(
            compared=pl.len(),
            agreement=pl.col("observed").mean(),
            kappa=pl.when(most_above_chance > 1e-9).then(above_chance.mean() / most_above_chance),
            margin=_Z_95 * above_chance.std() / pl.len().sqrt() / most_above_chance,
            favourite_votes=is_favourite.sum(),
            favourite_expected=pl.col("expected").filter(is_favourite).first(),
        )
    )


def _agreement_of_votes(votes: pl.DataFrame, data: Annotations) -> tuple[Floats, Floats]:
    """The share of others who chose each vote's class: on its item, and on average over all the person's items."""
    from scipy.sparse import csr_array

    if not len(votes):
        return np.empty(0), np.empty(0)
    person, item, label = (votes[name].to_numpy() for name in ("annotator", "item", "label"))
    per_other = 1 / votes["others"].to_numpy()
    people = len(data.annotators)
    own_votes = csr_array((per_other, (person, label)), shape=(people, len(data.classes)))
    all_votes = csr_array((per_other, (person, item)), shape=(people, len(data))) @ data.counts
    observed = (data.counts[item, label] - 1) * per_other
    expected = (all_votes - own_votes)[person, label] / np.bincount(person)[person]
    return observed, expected


def _record(row: dict[str, Any], typical_kappa: float) -> Annotator:
    kappa, interval = row["kappa"], None
    if kappa is not None and row["margin"] is not None:
        interval = (kappa - row["margin"], min(1.0, kappa + row["margin"]))
    flag = None
    if interval and row["compared"] >= _FEWEST_TO_FLAG:
        is_one_answer = row["favourite_votes"] >= _NEARLY_ALWAYS * row["compared"]
        flag = _constant(row) if is_one_answer else _random(kappa, interval, typical_kappa)
    return Annotator(
        row["name"],
        row["votes"],
        row["agreement"],
        kappa,
        interval,
        row["gold_items"],
        row["gold_accuracy"],
        *(flag or (None, None)),
    )


def _constant(row: dict[str, Any]) -> tuple[Flag, Certainty] | None:
    """One answer nearly always, where the others' votes on the same items make that improbable."""
    from scipy.special import bdtrc

    expected = min(1.0, row["favourite_expected"])
    chance = bdtrc(row["favourite_votes"] - 1, row["compared"], expected)
    if chance >= 0.05 or (row["favourite_votes"] < row["compared"] and expected > 0.8):
        return None
    return "constant", "likely" if chance < 0.001 else "possible"


def _random(kappa: float, interval: tuple[float, float], typical: float) -> tuple[Flag, Certainty] | None:
    """No better than shuffled answers, in a crowd that does better."""
    low, high = interval
    if not low <= 0 <= high or kappa >= typical / 4 or high >= typical:
        return None
    return "random", "likely" if high < typical / 2 else "possible"
