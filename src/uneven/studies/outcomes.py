"""A study's scores over its seeds, beside the published ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import uneven
from uneven.scoring import baselines
from uneven.scoring.results import Evaluation, Scores
from uneven.studies import published
from uneven.studies.catalogue import Row, Table
from uneven.studies.store import Store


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
    blind = uneven.evaluate({}, store.corpora.test(table.test))
    rows = [_score_row(row, table.test, seeds, store) for row in table.rows]
    for name in dict.fromkeys([baselines.UNIFORM, baselines.PRIOR, *table.references]):
        outcome = RowOutcome(name, _named(table.references.get(name, ())))
        rows.append(_with_scores(outcome, [blind], name) if name in blind.results else outcome)
    return TableOutcome(
        table.title, tuple(rows), None, blind.entropy_edges, blind.human_entropy, blind.human_entropy_histogram
    )


def _score_row(row: Row, test: str, seeds: int, store: Store) -> RowOutcome:
    evaluations, times = [], []
    for run in dict.fromkeys(row.run.with_seed(seed) for seed in range(seeds)):
        predictions, seconds = store.load(run, test)
        items = store.corpora.test(test)
        if row.premises:
            seen = items.items["text"].is_in(run.multi_items(store.corpora).items["text"].to_list()).to_numpy()
            items = items[seen == (row.premises == "seen")]
        if len(items):
            evaluations.append(uneven.evaluate(predictions, items))
        times.append(seconds)
    outcome = RowOutcome(row.name, _named(row.published), encoder=row.run.encoder, seconds=float(np.mean(times)))
    return _with_scores(replace(outcome, seeds=len(evaluations)), evaluations, "model") if evaluations else outcome


def _with_scores(outcome: RowOutcome, evaluations: Sequence[Evaluation], name: str) -> RowOutcome:
    results = [scores for evaluation in evaluations if isinstance(scores := evaluation.results[name], Scores)]
    values = {score: [getattr(result, score) for result in results] for score in published.SCORES}
    values = {score: each for score, each in values.items() if None not in each}
    bins = [[part.accuracy for part in result.by_agreement] for result in results]
    return replace(
        outcome,
        scores={score: float(np.mean(each)) for score, each in values.items()},
        spreads={score: float(np.std(each, ddof=1)) for score, each in values.items() if len(each) > 1},
        items=float(np.mean([result.items for result in results])),
        accuracy_by_agreement=tuple(np.mean(bins, axis=0).tolist()) if len(set(map(len, bins))) == 1 else (),
        entropy_histogram=tuple(np.mean([result.entropy_histogram for result in results], axis=0).tolist()),
    )


def _named(figures: published.Figures) -> dict[str, float]:
    return dict(zip(published.SCORES, figures, strict=False))
