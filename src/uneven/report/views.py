"""Each kind of result as a line of text, a piece of HTML and a data frame, for Python and notebooks."""

from dataclasses import asdict, fields
from functools import singledispatch
from typing import Any

import polars as pl

from uneven.analysis.inspection import Inspection
from uneven.data.annotations import Annotations
from uneven.data.items import text_columns
from uneven.data.predictions import Predictions
from uneven.data.splits import Split
from uneven.data.tables import user_columns
from uneven.planning.results import Plan
from uneven.report import box_tables, page, plan_tables, summaries, tables
from uneven.report.tables import Grid
from uneven.scoring.baselines import PRIOR
from uneven.scoring.results import Evaluation
from uneven.support.console import printable
from uneven.support.errors import counted, naming_missing_packages
from uneven.tasks import TASKS

_LONGEST_HEADLINE = 240
_ROWS_SHOWN, _COLUMNS_SHOWN, _LONGEST_CELL = 10, 12, 80


def headline(result: Any) -> str:
    return printable(tables.shortened(_headline(result), _LONGEST_HEADLINE))


@singledispatch
def _headline(result: Any) -> str:
    numbers = _plain_fields(result).items()
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}" for name, value in numbers
    )


@_headline.register
def _(data: Annotations) -> str:
    return data.summary()


@_headline.register
def _(predictions: Predictions) -> str:
    return f"{len(predictions):,} items, {len(predictions.classes):,} classes"


@_headline.register
def _(parts: Split) -> str:
    return f"{counted(len(parts.train), 'item')} to train on, {len(parts.test):,} to test on"


@_headline.register
def _(found: Inspection) -> str:
    alpha = "" if found.krippendorff_alpha is None else f", alpha {found.krippendorff_alpha:.3f}"
    return f"{counted(found.items, 'item')}, {counted(found.votes, 'vote')}{alpha}"


@_headline.register
def _(evaluation: Evaluation) -> str:
    score = TASKS[evaluation.task].main_score
    values = (f"{name} {getattr(evaluation.results[name], score):.3f}" for name in (*evaluation.models, PRIOR))
    cautions = f", {counted(len(evaluation.cautions), 'caution')}" if evaluation.cautions else ""
    return f"{counted(evaluation.items, 'item')}{cautions}; {tables.SCORE_NAMES[score]}: {', '.join(values)}"


@_headline.register
def _(plan: Plan) -> str:
    return plan_tables.advice(plan)


@singledispatch
def frame(result: Any) -> pl.DataFrame:
    return pl.DataFrame([_plain_fields(result)])


@frame.register
def _(data: Annotations) -> pl.DataFrame:
    """A row per item. A tag vocabulary is too large for a column per class."""
    columns: dict[str, Any] = {
        "id": data.items["id"],
        **text_columns(data.items).to_dict(),
        "votes": data.votes_per_item,
    }
    if data.most_options:
        columns["options"] = data.items["options"]
    if data.has_mentions:
        columns["mention"] = [item.mention_text for item in data.to_items()]
    if data.joins_votes:
        columns["labels"] = [[data.classes[label] for label in labels] for labels in data.counts.tolil().rows]
    else:
        columns |= {f"n_{name}": counts for name, counts in zip(data.classes, data.counts.toarray().T, strict=True)}
    own = {f"input_{name}" if name in columns else name: key for name, key in user_columns(data.items).items()}
    return pl.DataFrame(columns | {name: data.items[key] for name, key in own.items()})


@frame.register
def _(parts: Split) -> pl.DataFrame:
    frames = (frame(getattr(parts, name)).with_columns(part=pl.lit(name)) for name in ("train", "test"))
    return pl.concat(frames, how="diagonal_relaxed")


@frame.register
def _(evaluation: Evaluation) -> pl.DataFrame:
    """A row per model and baseline, with each score's interval."""
    rows = []
    for name, scores in evaluation.results.items():
        rows.append({"model": name} | _plain_fields(scores))
        for score, (low, high) in scores.intervals.items():
            rows[-1] |= {f"{score}_low": low, f"{score}_high": high}
    return pl.DataFrame(rows, infer_schema_length=None)


@frame.register
def _(found: Inspection) -> pl.DataFrame:
    """A row per annotator, or where none is named, per class."""
    if found.annotator_records:
        return pl.DataFrame([asdict(person) for person in found.annotator_records], infer_schema_length=None)
    votes = pl.Series(list(found.votes_per_class.values()), dtype=pl.Float64)
    return pl.DataFrame({"class": list(found.votes_per_class), "votes": votes})


@frame.register
def _(plan: Plan) -> pl.DataFrame:
    """The work list."""
    schema = {"position": pl.Int64, "id": pl.String, "votes": pl.Int64}
    return pl.DataFrame([asdict(request) for request in plan.work], schema)


def html(result: Any) -> str:
    cautions, sentences, grids = [], [headline(result)], []
    if isinstance(result, Evaluation):
        cautions, sentences = list(result.cautions), summaries.of_evaluation(result)
        grids = [tables.score_grid(result, intervals=True)]
    elif isinstance(result, Inspection):
        sentences, grids = summaries.of_inspection(result) + tables.overview(result), box_tables.class_grids(result)
    elif isinstance(result, Plan):
        sentences, grids = summaries.of_plan(result) + plan_tables.remarks(result), [plan_tables.option_grid(result)]
    elif isinstance(result, Annotations | Predictions):
        grids = [_as_grid(result[:_ROWS_SHOWN].to_frame(), "The first items" if len(result) > _ROWS_SHOWN else "")]
    return page.rendered("notebook.html", cautions=cautions, sentences=sentences, grids=grids)


@naming_missing_packages()
def figures(result: Any, source: Any) -> dict[str, Any]:
    from uneven.report import pictures, plots

    return {name: plots.as_figure(draw) for name, draw in pictures.drawings(result, source).items()}


def _plain_fields(result: Any) -> dict[str, Any]:
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    return {name: value for name, value in values.items() if isinstance(value, int | float | str)}


def _as_grid(table: pl.DataFrame, title: str) -> Grid:
    def cell(value: Any) -> str:
        return f"{value:.3g}" if isinstance(value, float) else tables.shortened(str(value), _LONGEST_CELL)

    shown = table[:, :_COLUMNS_SHOWN]
    rows = [["" if value is None else cell(value) for value in row] for row in shown.rows()]
    return Grid(title, shown.columns, rows, text_columns=shown.width)
