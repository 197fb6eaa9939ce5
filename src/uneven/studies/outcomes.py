"""A study's scores over its seeds, beside the published ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import uneven
from uneven.scoring import baselines
from uneven.scoring.label_sets import commonest_labels
from uneven.scoring.results import AnyScores, Scores
from uneven.scoring.tagging import best_threshold
from uneven.studies import published
from uneven.studies.catalogue import Row, Table
from uneven.studies.corpora import UFET_DEV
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
class TableOutcome:
    """`skipped` says why a table has no rows."""

    title: str
    rows: tuple[RowOutcome, ...] = ()
    skipped: str | None = None
    score_names: tuple[str, ...] = ()
    entropy_edges: tuple[float, ...] = ()
    human_entropy: float | None = None
    human_entropy_histogram: tuple[int, ...] = ()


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
    names = [_TWO_COMMONEST if table.threshold else baselines.UNIFORM, baselines.PRIOR, *table.references]
    for name in dict.fromkeys(names):
        outcome = RowOutcome(name, _named(table.references.get(name, ()), table))
        rows.append(
            _with_scores(outcome, [baseline_scores.results[name]], table)
            if name in baseline_scores.results
            else outcome
        )
    return TableOutcome(
        table.title,
        tuple(rows),
        score_names=_score_names(table),
        entropy_edges=baseline_scores.entropy_edges,
        human_entropy=baseline_scores.human_entropy,
        human_entropy_histogram=baseline_scores.human_entropy_histogram,
    )


def _score_row(row: Row, table: Table, seeds: int, store: Store) -> RowOutcome:
    results, times = [], []
    for run in dict.fromkeys(row.run.with_seed(seed) for seed in range(seeds)):
        predictions, seconds = store.load(run, table.test)
        items = store.corpora.test(table.test)
        if row.premises:
            seen = items.items["text"].is_in(run.multi_items(store.corpora).items["text"].to_list()).to_numpy()
            items = items[seen == (row.premises == "seen")]
        if table.threshold == "half":
            predictions = predictions.above(0.5)
        elif table.threshold == "dev":
            predictions = predictions.above(best_threshold(store.load(run, UFET_DEV)[0], store.corpora.test(UFET_DEV)))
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
    if not (of_votes := [result for result in results if isinstance(result, Scores)]):
        return outcome
    bins = [[part.accuracy for part in result.by_agreement] for result in of_votes]
    return replace(
        outcome,
        accuracy_by_agreement=tuple(np.mean(bins, axis=0).tolist()) if len(set(map(len, bins))) == 1 else (),
        entropy_histogram=tuple(np.mean([result.entropy_histogram for result in of_votes], axis=0).tolist()),
    )


def _score_names(table: Table) -> tuple[str, ...]:
    return published.TAG_SCORES if table.threshold else published.SCORES


def _named(figures: published.Figures, table: Table) -> dict[str, float]:
    return dict(zip(_score_names(table), figures, strict=False))
