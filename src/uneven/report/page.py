"""The report: one HTML file that needs nothing else, and can reach nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uneven.analysis.groups import GroupComparison
from uneven.analysis.inspection import Inspection
from uneven.atomic import check_file_target, new_file
from uneven.console import log, printable
from uneven.data.annotations import Annotations
from uneven.errors import UnevenError
from uneven.planning.results import Plan
from uneven.report import box_tables, item_rows, machine_tables, people_tables, plan_tables, tables
from uneven.scoring import baselines
from uneven.scoring.distributions import accuracy_by_share_kept, entropy_edges, entropy_histogram
from uneven.scoring.results import Evaluation, Scores
from uneven.tasks import TASKS

if TYPE_CHECKING:
    from uneven.evaluation import Scored

_MOST_ANNOTATORS, _MOST_DOUBTFUL = 2000, 50


def check_target(path: Path | None) -> None:
    if path is not None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise UnevenError(f"The report is a web page, so its name must end in .html, unlike {path}.")
        check_file_target(path)


def write_inspection(found: Inspection, data: Annotations, sources: Sequence[str], path: Path) -> None:
    from uneven.report import plots

    histogram = None
    if found.entropy:
        edges = np.linspace(0, found.entropy.highest or 1, 21) if data.has_boxes else entropy_edges(data)
        counts = entropy_histogram(data.entropies()[data.multi], edges)
        histogram = plots.as_data_url(lambda axes: plots.draw_entropies(axes, edges.tolist(), counts, {}))
    _write(
        "inspection.html",
        path,
        sources=sources,
        overview=tables.overview(found),
        grids=[*box_tables.class_grids(found), tables.vote_count_grid(found)],
        histogram=histogram,
        machine_verdicts=machine_tables.verdicts(found),
        machine_grids=machine_tables.grids(found),
        annotators=people_tables.annotator_grid(found.annotator_records, _MOST_ANNOTATORS),
        doubtful=people_tables.doubtful_grid(found.doubtful_votes, _MOST_DOUBTFUL),
        groups=[_group_section(column, comparison) for column, comparison in found.groups.items()],
        listing=item_rows.most_disputed_first(data),
    )


def write_evaluation(scored: Scored, sources: Sequence[str], path: Path) -> None:
    evaluation = scored.evaluation
    has_distribution = TASKS[evaluation.task].has_distribution
    _write(
        "evaluation.html",
        path,
        sources=sources,
        evaluation=evaluation,
        shown=evaluation.results[baselines.PRIOR].intervals,
        verdicts=_verdicts(evaluation),
        scores=tables.score_grid(evaluation, intervals=True),
        differences=tables.difference_grid(evaluation),
        grids=[*tables.breakdown_grids(evaluation), *tables.column_grids(evaluation)],
        has_distribution=has_distribution,
        has_boxes=scored.data.has_boxes,
        boxes_picture=_boxes_picture(scored) if scored.data.has_boxes and scored.predictions else None,
        pictures=_pictures(scored) if has_distribution else {},
        single_votes=tables.vote_grid(evaluation),
        group_pictures=_group_pictures(evaluation),
        listing=item_rows.worst_misses_first(scored.data, scored.predictions),
    )


def write_plan(plan: Plan, sources: Sequence[str], path: Path) -> None:
    from uneven.report import plots

    score = tables.SCORE_NAMES[plan.score_name]
    curves = None
    if plan.now and plan.budget:
        curves = plots.as_data_url(lambda axes: plots.draw_plan(axes, plan, score))
    _write(
        "plan.html",
        path,
        sources=sources,
        advice=plan_tables.advice(plan),
        remarks=plan_tables.remarks(plan),
        options=plan_tables.option_grid(plan),
        curves=curves,
        listing=None,
    )


def _group_section(column: str, comparison: GroupComparison) -> dict[str, Any]:
    from uneven.report import plots

    outcomes = people_tables.largest_gaps(comparison)
    return {
        "column": column,
        "verdict": people_tables.group_verdict(column, comparison),
        "picture": plots.as_data_url(lambda axes: plots.draw_gaps(axes, comparison.groups, outcomes)),
        "grids": [people_tables.group_grid(column, comparison), people_tables.dividing_grid(column, comparison)],
    }


def _group_pictures(evaluation: Evaluation) -> dict[str, str]:
    from uneven.report import plots

    score, pictures = TASKS[evaluation.task].main_score, {}
    for column, parts in evaluation.results[baselines.PRIOR].by_column.items():
        if any(part.annotators is not None for part in parts):
            names = (*evaluation.models, baselines.PRIOR)
            rows = {name: evaluation.results[name].by_column[column] for name in names}
            draw = partial(plots.draw_groups, rows=rows, score=score, label=tables.SCORE_NAMES[score])
            pictures[column] = plots.as_data_url(draw)
    return pictures


def _verdicts(evaluation: Evaluation) -> list[str]:
    task = TASKS[evaluation.task]
    score, sign = task.main_score, 1 if task.higher_is_better else -1
    verdicts = []
    for gap in (gap for gap in evaluation.differences if gap.second == baselines.PRIOR):
        low, high = np.sort(sign * np.array(gap.intervals[score]))
        verb = "cannot be told apart from"
        if low > 0:
            verb = "beats"
        elif high < 0:
            verb = "is worse than"
        own, blind = (tables.figure(getattr(evaluation.results[name], score)) for name in (gap.first, gap.second))
        seen = evaluation.results[gap.first].seen
        verdicts.append(
            f"{gap.first} {verb} the best answer that ignores the text: "
            f"{tables.SCORE_NAMES[score]} {own} against {blind}."
            + (f" It was trained on {seen:,} of these items, so its scores are too good." if seen else "")
        )
    if evaluation.changed_majorities is not None:
        verdicts.append(tables.changed_majorities(evaluation.changed_majorities))
    return verdicts


def _boxes_picture(scored: Scored) -> str:
    from uneven.report import plots

    shares = {name: each.probabilities for name, each in scored.predictions.items()}
    return plots.as_data_url(lambda axes: plots.draw_reliability(axes, scored.data.distributions(), shares))


def _pictures(scored: Scored) -> dict[str, str]:
    from uneven.report import plots

    evaluation = scored.evaluation
    results = {name: evaluation.results[name] for name in evaluation.models}
    histograms = {name: scores.entropy_histogram for name, scores in results.items() if isinstance(scores, Scores)}
    curves = {name: accuracy_by_share_kept(scored.data, each) for name, each in scored.predictions.items()}
    pictures = {
        "entropy": plots.as_data_url(
            lambda axes: plots.draw_entropies(
                axes, evaluation.entropy_edges, evaluation.human_entropy_histogram, histograms
            )
        )
    }
    if curves:
        pictures["kept"] = plots.as_data_url(lambda axes: plots.draw_accuracy_by_share_kept(axes, curves))
    return pictures


def _write(template: str, path: Path, **values: Any) -> None:
    import jinja2

    from uneven.report.plots import COLOURS

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("uneven.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    script = (files("uneven.report") / "templates" / "tables.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(values, script=script, script_hash=script_hash, colours=COLOURS)
    with new_file(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")
    log.info("Wrote the report %s.", path)
