"""Quality control: how each person's votes compare with the others' and with the gold answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from uneven.console import log
from uneven.data.annotations import Annotations
from uneven.errors import UnevenError, counted, did_you_mean, listing, quoted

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
    if data.task == "tag" or not data.votes["annotator"].count():
        return ()
    people = _gold_records(data).join(_agreement_records(data), on="annotator", how="left")
    judged = people.filter(pl.col("compared") >= _FEWEST_TO_FLAG)["kappa"].drop_nulls().to_numpy()
    typical_kappa = float(np.median(judged)) if len(judged) else 0.0
    rows = people.sort("votes", "annotator", descending=[True, False]).iter_rows(named=True)
    return tuple(_record(row, typical_kappa) for row in rows)


def without_annotators(data: Annotations, names: Sequence[str], min_gold_accuracy: float | None) -> Annotations:
    """Leave out the people named, and those below a gold accuracy. Who met no gold item stays."""
    if not names and min_gold_accuracy is None:
        return data
    people = _gold_records(data)
    known = people["annotator"].to_list()
    if not known:
        raise UnevenError("The data does not say who voted, so nobody can be dropped. Add --annotator.")
    for name in sorted(set(names) - set(known)):
        raise UnevenError(f"There is no annotator {quoted(name)} to drop.{did_you_mean(name, known)}")
    dropped = set(names)
    if min_gold_accuracy is not None:
        if not people["gold_items"].sum():
            raise UnevenError("--min-gold-accuracy needs gold answers. Name their column with --gold.")
        dropped |= set(people.filter(pl.col("gold_accuracy") < min_gold_accuracy)["annotator"])
    is_dropped = data.votes["annotator"].is_in(list(dropped)).fill_null(False)
    who = f": {listing(sorted(dropped))}" if dropped else ""
    log.warning("Left out %s by %s%s.", counted(int(is_dropped.sum()), "vote"), counted(len(dropped), "annotator"), who)
    # A stored majority would still count the dropped votes.
    untouched = ~np.isin(np.arange(len(data)), data.votes["item"].filter(is_dropped))
    items = data.items.with_columns(pl.when(pl.Series(untouched)).then("majority"))
    return replace(data, items=items, votes=data.votes.filter(~is_dropped))


def _gold_records(data: Annotations) -> pl.DataFrame:
    votes = data.votes.drop_nulls("annotator")
    votes = votes.with_columns(
        gold=pl.Series(data.stored_labels("gold")).gather(votes["item"]),
        has_gold=data.items["gold"].is_not_null().gather(votes["item"]),
    )
    is_right = (pl.col("label") == pl.col("gold")).filter("has_gold")
    return votes.group_by("annotator").agg(
        votes=pl.len(), gold_items=pl.col("has_gold").sum(), gold_accuracy=is_right.mean()
    )


def _agreement_records(data: Annotations) -> pl.DataFrame:
    """Over the votes on items that someone else has voted on too."""
    from scipy.sparse import csr_array

    others = pl.Series(data.votes_per_item - 1).gather(data.votes["item"])
    votes = data.votes.with_columns(others=others).filter(pl.col("others") > 0).drop_nulls("annotator")
    person = votes["annotator"].rank("dense").to_numpy().astype(np.int64) - 1
    item, label, share = votes["item"].to_numpy(), votes["label"].to_numpy(), 1 / votes["others"].to_numpy()
    matching = usual = np.empty(0)
    if len(votes):
        people = int(person.max()) + 1
        own = csr_array((share, (person, label)), shape=(people, len(data.classes)))
        theirs = csr_array((share, (person, item)), shape=(people, len(data))) @ data.counts - own
        matching = (data.counts[item, label] - 1) * share
        usual = theirs[person, label] / np.bincount(person)[person]

    # `usual` is how often the others chose this vote's class over all of the person's items.
    excess, room = pl.col("matching") - pl.col("usual"), 1 - pl.col("usual").mean()
    is_favourite = pl.col("label") == pl.col("label").mode().min()
    return (
        votes.with_columns(matching=matching, usual=usual)
        .group_by("annotator")
        .agg(
            compared=pl.len(),
            agreement=pl.col("matching").mean(),
            kappa=pl.when(room > 1e-9).then(excess.mean() / room),
            margin=_Z_95 * excess.std() / pl.len().sqrt() / room,
            favourite_votes=is_favourite.sum(),
            favourite_usual=pl.col("usual").filter(is_favourite).first(),
        )
    )


def _record(row: dict[str, Any], typical_kappa: float) -> Annotator:
    kappa, interval = row["kappa"], None
    if kappa is not None and row["margin"] is not None:
        interval = (kappa - row["margin"], min(1.0, kappa + row["margin"]))
    flag = None
    if interval and row["compared"] >= _FEWEST_TO_FLAG:
        is_one_answer = row["favourite_votes"] >= _NEARLY_ALWAYS * row["compared"]
        flag = _constant(row) if is_one_answer else _random(kappa, interval, typical_kappa)
    return Annotator(
        row["annotator"],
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

    usual = min(1.0, row["favourite_usual"])
    chance = bdtrc(row["favourite_votes"] - 1, row["compared"], usual)
    if chance >= 0.05 or (row["favourite_votes"] < row["compared"] and usual > 0.8):
        return None
    return "constant", "likely" if chance < 0.001 else "possible"


def _random(kappa: float, interval: tuple[float, float], typical: float) -> tuple[Flag, Certainty] | None:
    """No better than shuffled answers, in a crowd that does better."""
    low, high = interval
    if not low <= 0 <= high or kappa >= typical / 4 or high >= typical:
        return None
    return "random", "likely" if high < typical / 2 else "possible"
