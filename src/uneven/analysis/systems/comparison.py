"""Putting a comparison of systems together."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from uneven.analysis.systems import estimation, ranking
from uneven.analysis.systems.designs import Battles, Corrected, Design, Ratings
from uneven.analysis.systems.judges import judge_record
from uneven.analysis.systems.results import System, SystemComparison, SystemDifference
from uneven.analysis.systems.values import Values
from uneven.data.annotations import Annotations
from uneven.data.clusters import clusters_of, connected, renumbered
from uneven.data.machines import machine_names
from uneven.data.types import Bools, Floats, Ints
from uneven.scoring import sampling
from uneven.support.errors import UnevenError, counted, listing, quoted

MOST_SYSTEMS = 500

_LEAST_GROWTH = 1.25  # an interval that only just misses needs some more votes, whatever the arithmetic says


def comparison_of(
    data: Annotations, columns: Sequence[str], scores: Mapping[str, float], seed: int
) -> SystemComparison:
    table = pl.DataFrame([_systems_in(data, column) for column in columns])
    names, sides = _numbered(table)
    values = Values(data, table, scores)
    of_people, answers = values.of_votes(), {name: values.of_judge(name) for name in machine_names(data)}
    design = (Battles if values.are_battles else Ratings)(sides, len(names), _clusters(data.items), values.limits)
    voted = _random_votes(data, design, list(answers.values()))
    if values.are_battles:
        _check_connected(design, np.arange(len(data)), names, "battles")
        _check_connected(design, voted, names, "battles with votes")

    votes, counts, sizes = of_people[voted], design.counts(voted), design.counts(np.arange(len(data)))
    known = counts > 0
    anchors = known / known.sum()
    judges = {
        name: judge_record(design, names, own, voted, votes, judges=len(answers)) for name, own in answers.items()
    }
    of_judges = {name: _own_scores(design, own, anchors) for name, own in answers.items()}
    used = [name for name in answers if judges[name].used]
    predicted = estimation.calibrated(design, _filled([answers[name] for name in used], len(data)), voted, votes, seed)
    corrected, expected = estimation.corrected(design, voted, votes, predicted, anchors)

    variances = estimation.usual_variances(corrected.covariance, corrected.leverage, counts)
    noise = _noise(corrected, variances, 1 - counts / sizes, known)
    pooled = estimation.pooled(
        corrected.scores, noise, known, expected, _filled([of_judges[n] for n in used], len(names))
    )
    ends = design.ends(corrected, ranking.TAIL)
    pooled = pooled.clip(ends[:, 0], ends[:, 1])
    estimates, order = design.shown(pooled), np.argsort(-pooled, kind="stable")

    # A difference's interval is stretched to hold its estimate, so that no verdict contradicts the table.
    gaps = estimates[:, None] - estimates
    lowest, jointly = (
        np.minimum(ranking.lowest_differences(design, corrected, tail), gaps)
        for tail in (ranking.TAIL, ranking.joint_tail(int(known.sum())))
    )
    leader, *others = order[known[order]]
    rivals = np.array([other for other in others if lowest[leader, other] <= 0], dtype=int)
    beats = (jointly > 0) & np.outer(known, known)
    if not len(rivals):  # the leader needs no correction for being picked (Hung and Fithian 2019)
        beats[leader, others] = True

    from_votes, ends = design.shown(design.fit(voted, votes, anchors).scores), design.shown(ends)
    systems = {
        names[at]: System(
            estimate=float(estimates[at]),
            low=float(ends[at, 0]) if known[at] else None,
            high=float(ends[at, 1]) if known[at] else None,
            rank_low=1 + int(beats[:, at].sum()) if known[at] else None,
            rank_high=int(known.sum() - beats[at].sum()) if known[at] else None,
            items=int(sizes[at]),
            voted_items=int(counts[at]),
            from_votes=float(from_votes[at]) if known[at] else None,
            from_machines={name: _defined(design, own[at]) for name, own in of_judges.items()},
            is_guess=not known[at],
        )
        for at in order
    }
    return SystemComparison(
        form="battles" if values.are_battles else "ratings",
        items=len(data),
        voted_items=len(voted),
        systems=systems,
        differences=tuple(
            SystemDifference(names[one], names[other], gaps[one, other], lowest[one, other], -lowest[other, one])
            for one, other in combinations([leader, *others], 2)
        ),
        best=names[leader] if others and not len(rivals) else None,
        contenders=tuple(names[at] for at in (leader, *rivals)) if len(rivals) else (),
        more_voted_items=_more_voted_items(design, corrected, pooled, leader, rivals),
        machines=judges,
        not_random=int(data.labelled.sum()) - len(voted),
    )


def _clusters(items: pl.DataFrame) -> Ints:
    """Groups alone, where each item has one: a stock answer to many prompts would otherwise join them all."""
    return clusters_of(items) if items["group"].has_nulls() else renumbered(items["group"].rank("dense").to_numpy())


def _systems_in(data: Annotations, column: str) -> pl.Series:
    systems = pl.Series(column, data.column(column), dtype=pl.String).str.strip_chars().replace("", None)
    if systems.null_count():
        item_id = quoted(data.items["id"][int(systems.is_null().arg_true()[0])])
        raise UnevenError(
            f"The column {quoted(column)} does not name one system for {counted(systems.null_count(), 'item')}, such "
            f"as the id {item_id}. Fill it in, or if systems share an id, name both columns as the id."
        )
    return systems


def _numbered(table: pl.DataFrame) -> tuple[list[str], Ints]:
    names = pl.concat(table.get_columns()).unique().sort()
    if not 2 <= len(names) <= MOST_SYSTEMS:
        raise UnevenError(
            f"--system takes 2 to {MOST_SYSTEMS} systems, and {listing(table.columns)} has {len(names):,}."
        )
    return names.to_list(), table.cast(pl.Enum(names)).select(pl.all().to_physical().cast(pl.Int64)).to_numpy()


def _random_votes(data: Annotations, design: Design, answers: Sequence[Floats]) -> Ints:
    """The positions of the voted items that speak for their systems. Each system may have its own share drawn."""
    if data.labelled.all():
        return np.arange(len(data))
    strata = design.sides[:, 0] * design.systems + design.sides[:, -1]
    traits = np.array(answers).reshape(-1, len(data)).T
    sample = sampling.random_sample(data, data.labelled, traits, design.clusters, strata)
    if not sample.any():
        raise UnevenError(
            "The voted items are no random draw: within a system, they differ from the others in their length or in "
            f"what a judge says of them. Comparing systems takes items that were drawn at random. {sampling.REMEDY}."
        )
    return np.flatnonzero(sample)


def _check_connected(design: Design, rows: Ints, names: Sequence[str], what: str) -> None:
    parts, present = connected(design.sides[rows].T, design.systems), np.flatnonzero(design.counts(rows))
    if len(set(parts[present])) > 1:
        is_first = parts[present] == parts[present[0]]
        one, other = (listing((names[at] for at in present[side]), most=5) for side in (is_first, ~is_first))
        raise UnevenError(f"No {what} connect {one} with {other}. Add some between them, or compare each set alone.")


def _own_scores(design: Design, answers: Floats, anchors: Floats) -> Floats:
    rows = np.flatnonzero(~np.isnan(answers))
    return np.where(design.counts(rows) > 0, design.fit(rows, answers[rows], anchors).scores, np.nan)


def _filled(columns: Sequence[Floats], rows: int) -> Floats:
    """As a matrix. A gap takes its column's mean, which tells nothing."""
    return np.array([np.where(np.isnan(own), np.nanmean(own), own) for own in columns]).reshape(-1, rows).T


def _noise(corrected: Corrected, variances: Floats, unvoted_shares: Floats, known: Bools) -> Floats:
    """How far the corrected scores may be from those with votes on all items. Shared groups make them err together."""
    covariance = corrected.covariance[known][:, known]
    stds, count = np.sqrt(covariance.diagonal()), len(covariance)
    shared = (covariance.sum() - stds @ stds) / max(stds.sum() ** 2 - stds @ stds, 1e-12)
    correlations = np.eye(count) + np.clip(shared, 0, 0.9) * (1 - np.eye(count))
    noise = np.sqrt((variances - corrected.of_judges.diagonal()).clip(variances / 4) * unvoted_shares)[known]
    return np.asarray(correlations * np.outer(noise, noise))


def _more_voted_items(design: Design, corrected: Corrected, pooled: Floats, leader: int, rivals: Ints) -> int | None:
    """For ratings, among the contenders' own items. Battles are drawn from all, since each tells on two systems."""
    if not len(rivals):
        return None
    matters = np.isin(design.sides[:, 0], [leader, *rivals]) | isinstance(design, Battles)
    now = int(matters[corrected.voted].sum())
    growth = ranking.growth_to_settle(corrected, pooled, leader, rivals, matters.sum() / now)
    if growth is None:
        return None
    more = now * (max(growth, _LEAST_GROWTH) - 1)
    step = 10 ** max(0, math.floor(math.log10(more)) - 1)
    return int(math.ceil(more / step) * step)


def _defined(design: Design, score: float) -> float | None:
    return None if np.isnan(score) else float(design.shown(np.array([score]))[0])
