"""A study's scores over its seeds, beside the published ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import uneven
from uneven.api.research import PRIOR, UNIFORM, AnyScores, best_threshold, commonest_labels, kl
from uneven.data.majorities import majority_credit, top_credit
from uneven.data.tag_predictions import as_tags
from uneven.data.types import Floats
from uneven.studies import published
from uneven.studies.catalogue import Row, Table
from uneven.studies.claims import Claim, Verdict, gain_with_interval, verdict_for
from uneven.studies.corpora import UFET_DEV
from uneven.studies.runs import Run
from uneven.studies.store import Store

_TWO_COMMONEST = "the two commonest types"


@dataclass(frozen=True)
class RowOutcome:
    """`scores` are means over the seeds, and `spreads` their standard deviations where there are several."""

    name: str
    published: dict[str, float]
    scores: dict[str, float] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)
    encoder: str | None = None
    seeds: int = 0
    items: float = 0
    seconds: float | None = None
    accuracy_by_agreement: tuple[float, ...] = ()
    entropy_histogram: tuple[float, ...] = ()


@dataclass(frozen=True)
class ClaimOutcome:
    """`gain` is by how much the row `better` beats the row `worse`, so it is positive where the claim holds."""

    wording: str
    better: str
    worse: str
    score: str
    gain: float
    interval: tuple[float, float]
    verdict: Verdict


@dataclass(frozen=True)
class TableOutcome:
    """`skipped` says why a table has no rows."""

    title: str
    rows: tuple[RowOutcome, ...] = ()
    skipped: str | None = None
    score_names: tuple[str, ...] = ()
    entropy_edges: tuple[float, ...] = ()
    human_entropy: float | None = None
    human_entropy_histogram: tuple[int, ...] = ()
    claims: tuple[ClaimOutcome, ...] = ()


@dataclass(frozen=True)
class Outcome:
    study: str
    source: str
    steps: int
    tables: tuple[TableOutcome, ...]


def score_table(table: Table, seeds: int, store: Store) -> TableOutcome:
    test = store.corpora.test(table.test)
    baseline_scores = uneven.evaluate({_TWO_COMMONEST: commonest_labels(test, 2)} if table.threshold else {}, test)
    rows = [_score_row(row, table, seeds, store) for row in table.rows]
    names = [_TWO_COMMONEST if table.threshold else UNIFORM, PRIOR, *table.references]
    for name in dict.fromkeys(names):
        outcome = RowOutcome(name, _named(table.references.get(name, ()), table))
        rows.append(
            _with_scores(outcome, [baseline_scores.results[name]], table)
            if name in baseline_scores.results
            else outcome
        )
    present = {row.name for row in table.rows}
    claims = [claim for claim in table.claims if {claim.better, claim.worse} <= present]
    return TableOutcome(
        table.title,
        tuple(rows),
        score_names=_score_names(table),
        entropy_edges=baseline_scores.entropy_edges,
        human_entropy=baseline_scores.human_entropy,
        human_entropy_histogram=baseline_scores.human_entropy_histogram,
        claims=tuple(_judged(claim, table, seeds, store) for claim in claims),
    )


def _judged(claim: Claim, table: Table, seeds: int, store: Store) -> ClaimOutcome:
    test, runs = store.corpora.test(table.test), {row.name: row.run for row in table.rows}

    def merits(run: Run) -> Floats:
        """For each item, and higher is better."""
        predictions = store.load(run, table.test)[0]
        shares = predictions.probabilities[:, [predictions.classes.index(name) for name in test.classes]]
        if claim.score == "kl":
            return -kl(test.distributions(), shares)
        accuracy: Floats = (top_credit(shares) * majority_credit(test).toarray()).sum(axis=1)
        return accuracy

    better, worse = (
        np.array([merits(runs[name].with_seed(seed)) for seed in range(seeds)]) for name in (claim.better, claim.worse)
    )
    gain, interval = gain_with_interval(better - worse)
    return ClaimOutcome(claim.wording, claim.better, claim.worse, claim.score, gain, interval, verdict_for(interval))


def _score_row(row: Row, table: Table, seeds: int, store: Store) -> RowOutcome:
    results, times = [], []
    for run in dict.fromkeys(row.run.with_seed(seed) for seed in range(seeds)):
        predictions, seconds = store.load(run, table.test)
        items = store.corpora.test(table.test)
        if row.premises:
            seen = items.items["text"].is_in(run.multi_items(store.corpora).items["text"].to_list()).to_numpy()
            items = items[seen == (row.premises == "seen")]
        if table.threshold == "half":
            predictions = as_tags(predictions).above(0.5)
        elif table.threshold == "dev":
            threshold = best_threshold(store.load(run, UFET_DEV)[0], store.corpora.test(UFET_DEV))
            predictions = as_tags(predictions).above(threshold)
        if len(items):
            results.append(uneven.evaluate(predictions, items).results["model"])
        times.append(seconds)
    outcome = RowOutcome(row.name, _named(row.published, table), encoder=row.run.encoder, seconds=float(np.mean(times)))
    return _with_scores(replace(outcome, seeds=len(results)), results, table) if results else outcome


def _with_scores(outcome: RowOutcome, results: Sequence[AnyScores], table: Table) -> RowOutcome:
    values = {score: [getattr(result, score) for result in results] for score in _score_names(table)}
    values = {score: each for score, each in values.items() if None not in each}
    outcome = replace(
        outcome,
        scores={score: float(np.mean(each)) for score, each in values.items()},
        spreads={score: float(np.std(each, ddof=1)) for score, each in values.items() if len(each) > 1},
        items=float(np.mean([result.items for result in results])),
    )
    bins = [[part.accuracy for part in result.by_agreement] for result in results]
    return replace(
        outcome,
        accuracy_by_agreement=tuple(np.mean(bins, axis=0).tolist()) if len(set(map(len, bins))) == 1 else (),
        entropy_histogram=tuple(np.mean([result.entropy_histogram for result in results], axis=0).tolist()),
    )


def _score_names(table: Table) -> tuple[str, ...]:
    return published.TAG_SCORES if table.threshold else published.SCORES


def _named(figures: published.Figures, table: Table) -> dict[str, float]:
    return dict(zip(_score_names(table), figures, strict=False))
