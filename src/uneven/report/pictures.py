"""Which pictures a result has, by name. The page and `plots()` both draw these."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from uneven.analysis.inspection import Inspection
from uneven.analysis.monitoring.results import Monitoring
from uneven.analysis.systems.results import SystemComparison
from uneven.data.annotations import Annotations
from uneven.planning.results import Plan
from uneven.report import people_tables, plots, system_tables
from uneven.report.tables import SCORE_NAMES
from uneven.scoring.baselines import PRIOR
from uneven.scoring.distributions import entropy_histogram
from uneven.scoring.error_bound import error_by_share_decided
from uneven.scoring.results import Evaluation, Scored
from uneven.tasks import TASKS

Drawings = dict[str, Callable[[Axes], None]]


def drawings(result: Inspection | Evaluation | SystemComparison | Monitoring | Plan, source: Any) -> Drawings:
    if isinstance(result, Inspection):
        return _of_inspection(result, source)
    if isinstance(result, Evaluation):
        return _of_evaluation(result, source)
    if isinstance(result, SystemComparison):
        return {
            "scores": partial(plots.draw_systems, systems=result.systems, measure=system_tables.measure(result)),
            "ranks": partial(plots.draw_ranks, systems=result.systems),
        }
    if isinstance(result, Monitoring) or not (result.now and result.budget):
        return {}
    return {"budget": partial(plots.draw_plan, plan=result, score=SCORE_NAMES[result.score_name])}


def _of_inspection(found: Inspection, data: Annotations) -> Drawings:
    drawn: Drawings = {}
    if found.entropy:
        edges = TASKS[data.task].entropy_edges(data)
        counts = entropy_histogram(data.entropies()[data.multi], edges)
        drawn["entropy"] = partial(plots.draw_entropies, edges=edges.tolist(), people=counts, models={})
    for column, comparison in found.groups.items():
        if outcomes := people_tables.largest_gaps(comparison):
            drawn[f"by {column}"] = partial(plots.draw_gaps, groups=comparison.groups, outcomes=outcomes)
    return drawn


def _of_evaluation(evaluation: Evaluation, scored: Scored) -> Drawings:
    task, data, drawn = TASKS[evaluation.task], scored.data, Drawings()
    results = {name: evaluation.results[name] for name in evaluation.models}
    if evaluation.entropy_edges:
        histograms = {name: scores.entropy_histogram for name, scores in results.items()}
        edges, people = evaluation.entropy_edges, evaluation.human_entropy_histogram
        drawn["entropy"] = partial(plots.draw_entropies, edges=edges, people=people, models=histograms)
    if evaluation.entropy_edges and evaluation.models:
        curves = {name: error_by_share_decided(data, each) for name, each in scored.predictions.items()}
        marks = [(each.decided_share, each.decided_error) for each in results.values()]
        drawn["error"] = partial(plots.draw_error_by_share_decided, curves=curves, thresholds=marks)
    if data.has_boxes and evaluation.models:
        shares = {name: each.probabilities for name, each in scored.predictions.items()}
        drawn["reliability"] = partial(plots.draw_reliability, human=data.distributions(), models=shares)
    for column, parts in evaluation.results[PRIOR].by_column.items():
        if any(part.annotators is not None for part in parts):
            rows = {name: evaluation.results[name].by_column[column] for name in (*evaluation.models, PRIOR)}
            score = task.main_score
            drawn[f"by {column}"] = partial(plots.draw_groups, rows=rows, score=score, label=SCORE_NAMES[score])
    return drawn
