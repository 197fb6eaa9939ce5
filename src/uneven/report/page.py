"""The report: one HTML file that needs nothing else, and can reach nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from uneven.analysis.inspection import Inspection
from uneven.analysis.monitoring.results import Monitoring
from uneven.analysis.systems.results import SystemComparison
from uneven.data.annotations import Annotations
from uneven.planning.results import Plan
from uneven.report import (
    box_tables,
    item_rows,
    machine_tables,
    monitor_tables,
    people_tables,
    plan_tables,
    question_tables,
    summaries,
    system_tables,
    tables,
)
from uneven.scoring import baselines
from uneven.scoring.results import Evaluation, Scored
from uneven.support.console import log, printable
from uneven.support.errors import UnevenError
from uneven.support.outputs import check_output, new_output
from uneven.tasks import TASKS

Result = Inspection | Evaluation | SystemComparison | Monitoring | Plan

_KIND = "a report"
_MOST_ROWS, _MOST_DOUBTFUL = 500, 50


def check_target(path: Path, *, force: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise UnevenError(f"The report is a web page, so its name must end in .html, unlike {path}.")
    check_output(path, _KIND, force=force)


def write(result: Result, source: Any, sources: Sequence[str], path: Path, *, force: bool) -> None:
    """`source` is what the result was worked out from, and `sources` names the files."""
    template, values = _contents(result, source)
    _write(template, values | {"layout": "base.html"}, sources, path, force=force)


def write_questions(parts: Mapping[str, tuple[Any, Any]], sources: Sequence[str], path: Path, *, force: bool) -> None:
    """`parts` has each question's result and its source."""
    overview, remarks = question_tables.overview({name: result for name, (result, _) in parts.items()})
    contents = {name: _contents(*part) for name, part in parts.items()}
    sections = [
        rendered(template, **own, layout="part.html", question=name) for name, (template, own) in contents.items()
    ]
    has_items = any(own["listing"] for _, own in contents.values())
    summary = remarks + ["With --question, the report of one question also lists its items."] * has_items
    values = {"cautions": (), "summary": summary, "overview": overview, "parts": sections, "listing": None}
    _write("questions.html", values, sources, path, force=force)


def _contents(result: Result, source: Any) -> tuple[str, dict[str, Any]]:
    from uneven.report import pictures, plots

    if isinstance(result, Inspection):
        template, values = "inspection.html", _of_inspection(result, source)
    elif isinstance(result, Evaluation):
        template, values = "evaluation.html", _of_evaluation(result, source)
    elif isinstance(result, SystemComparison):
        template, values = "comparison.html", _of_comparison(result)
    elif isinstance(result, Monitoring):
        template, values = "monitoring.html", _of_monitoring(result)
    else:
        template, values = "plan.html", _of_plan(result)
    drawn = {name: plots.as_data_url(draw) for name, draw in pictures.drawings(result, source).items()}
    return template, values | {"pictures": drawn}


def _write(template: str, values: dict[str, Any], sources: Sequence[str], path: Path, *, force: bool) -> None:
    from uneven.report import plots

    script = (files("uneven.report") / "templates" / "tables.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    common = {"sources": sources, "script": script, "script_hash": script_hash}
    page = rendered(template, **values, **common, colours=plots.COLOURS)
    with new_output(path, _KIND, force=force) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")
    log.info("Wrote the report %s.", path)


def rendered(template: str, **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("uneven.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals["most_rows"] = _MOST_ROWS
    return environment.get_template(template).render(values)


def _of_inspection(found: Inspection, data: Annotations) -> dict[str, Any]:
    groups = {
        column: [people_tables.group_grid(column, comparison), people_tables.dividing_grid(column, comparison)]
        for column, comparison in found.groups.items()
    }
    return {
        "cautions": (),
        "summary": summaries.of_inspection(found),
        "overview": tables.overview(found),
        "grids": [*box_tables.class_grids(found), tables.vote_count_grid(found)],
        "machine_remarks": machine_tables.share_remarks(found),
        "machine_grids": machine_tables.grids(found),
        "annotators": people_tables.annotator_grid(found.annotator_records, _MOST_ROWS),
        "doubtful": people_tables.doubtful_grid(found.doubtful_votes, _MOST_DOUBTFUL),
        "groups": groups,
        "listing": item_rows.most_disputed_first(data),
    }


def _of_evaluation(evaluation: Evaluation, scored: Scored) -> dict[str, Any]:
    prior, changed = evaluation.results[baselines.PRIOR], evaluation.changed_majorities
    return {
        "cautions": evaluation.cautions,
        "summary": summaries.of_evaluation(evaluation),
        "evaluation": evaluation,
        "changed": None if changed is None else tables.changed_majorities(changed),
        "shown": prior.intervals,
        "columns": list(prior.by_column),
        "scores": tables.score_grid(evaluation, intervals=True),
        "differences": tables.difference_grid(evaluation),
        "grids": [*tables.breakdown_grids(evaluation), *tables.column_grids(evaluation)],
        "glossary": f"scores-{TASKS[evaluation.task].output_kind}.html",
        "single_votes": tables.vote_grid(evaluation),
        "listing": item_rows.worst_misses_first(scored.data, scored.predictions),
    }


def _of_comparison(found: SystemComparison) -> dict[str, Any]:
    return {
        "cautions": (),
        "summary": [system_tables.verdict(found), *system_tables.remarks(found)],
        "systems": system_tables.system_grid(found),
        "differences": system_tables.difference_grid(found, _MOST_ROWS),
        "listing": None,
    }


def _of_monitoring(found: Monitoring) -> dict[str, Any]:
    return {
        "cautions": (),
        "summary": [
            *monitor_tables.verdicts(found),
            *monitor_tables.remarks(found),
            *monitor_tables.advice({"": found}),
        ],
        "changes": monitor_tables.change_grid(found),
        "unfamiliar": monitor_tables.unfamiliar_grid(found, _MOST_ROWS),
        "listing": None,
    }


def _of_plan(plan: Plan) -> dict[str, Any]:
    return {
        "cautions": (),
        "summary": summaries.of_plan(plan),
        "remarks": plan_tables.remarks(plan),
        "options": plan_tables.option_grid(plan),
        "listing": None,
    }
