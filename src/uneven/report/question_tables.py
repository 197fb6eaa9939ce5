"""The one table that the results of several questions begin with, a row per question."""

from collections.abc import Mapping
from typing import Any

from uneven.analysis.inspection import Inspection
from uneven.analysis.monitoring.results import Monitoring
from uneven.analysis.systems.results import SystemComparison
from uneven.report import monitor_tables
from uneven.report.tables import SCORE_NAMES, Grid, figure
from uneven.scoring.baselines import PRIOR
from uneven.scoring.results import FEWEST_FOR_A_VERDICT, Evaluation
from uneven.support.errors import listing, quoted
from uneven.tasks import TASKS

_VERDICTS = {True: "can stand in", False: "not shown to", None: "no verdict"}


def overview(results: Mapping[str, Any]) -> tuple[Grid, list[str]]:
    """The table, and what to say of it."""
    first = next(iter(results.values()))
    if isinstance(first, Inspection):
        return _of_inspections(results)
    if isinstance(first, Monitoring):
        return monitor_tables.question_grid(results), []
    return _of_evaluations(results) if isinstance(first, Evaluation) else _of_comparisons(results)


def weakest(results: Mapping[str, Any]) -> str | None:
    """The question on which people agree least, or on which the first model gains least on the prior."""
    strengths = {name: _strength(each) for name, each in results.items()}
    known = {name: strength for name, strength in strengths.items() if strength is not None}
    return min(known, key=known.__getitem__) if len(known) > 1 else None


def _strength(result: object) -> float | None:
    if isinstance(result, Inspection) and result.multi >= FEWEST_FOR_A_VERDICT:
        return _alpha(result)
    if isinstance(result, Evaluation) and result.models and result.has_verdict:
        return _gain(result, result.models[0])
    return None


def _alpha(found: Inspection) -> float | None:
    return found.krippendorff_alpha_ordinal if found.ordinal else found.krippendorff_alpha


def _gain(evaluation: Evaluation, model: str) -> float | None:
    """By KL, which is 0 at best for classes and for boxes alike."""
    results: Mapping[str, Any] = evaluation.results
    return float(1 - results[model].kl / results[PRIOR].kl) if results[PRIOR].kl > 0 else None


def _of_inspections(results: Mapping[str, Inspection]) -> tuple[Grid, list[str]]:
    machines = list(dict.fromkeys(name for found in results.values() for name in found.machines))
    rows = []
    for name, found in results.items():
        verdicts = (_verdict_on(each, found) for each in machines)
        counts = (f"{count:,}" for count in (len(found.classes), found.items - found.unlabelled, found.votes))
        rows.append([name, "scale" if found.ordinal else found.task, *counts, figure(_alpha(found), 2), *verdicts])
    header = ["question", "kind", "classes", "voted items", "votes", "alpha", *machines]
    least = weakest(results)
    return Grid("", header, rows, text_columns=2), [f"People agree least on {quoted(least)}."] if least else []


def _verdict_on(machine: str, found: Inspection) -> str:
    if not (record := found.machines.get(machine)):
        return ""
    misses = f", but misses {listing(record.missed_classes, most=4)}" * bool(record.missed_classes)
    return _VERDICTS[record.can_stand_in] + misses * bool(record.can_stand_in)


def _of_evaluations(results: Mapping[str, Evaluation]) -> tuple[Grid, list[str]]:
    models, rows = next(iter(results.values())).models, []
    for name, found in results.items():
        score = TASKS[found.task].main_score
        scores = (figure(getattr(found.results[each], score)) for each in (*models, PRIOR))
        gains = ("" if (gain := _gain(found, each)) is None else f"{gain:z.0%}" for each in models[:1])
        rows.append([name, SCORE_NAMES[score], f"{found.items:,}", *scores, *gains])
    header = ["question", "score", "items", *models, PRIOR, *["closer than the prior"] * bool(models)]
    least = weakest(results)
    remarks = [f"{models[0]} gains least over ignoring the text on {quoted(least)}."] if least else []
    return Grid("", header, rows, text_columns=2), remarks


def _of_comparisons(results: Mapping[str, SystemComparison]) -> tuple[Grid, list[str]]:
    rows = [
        [name, listing([found.best] if found.best else found.contenders, most=6)] for name, found in results.items()
    ]
    return Grid("", ["question", "the best, or those that may be"], rows, text_columns=2), []
