"""A study's pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from uneven.api.research import SCORE_NAMES, plots
from uneven.studies.outcomes import Outcome, TableOutcome
from uneven.support.outputs import new_output

_PLOTTED = ("jsd", "kl", "accuracy", "precision", "recall", "f1")


def write_plots(outcome: Outcome, extra: str | None, folder: Path, *, force: bool) -> list[Path]:
    tables = [table for table in outcome.tables if table.rows]
    drawings: dict[str, Callable[[Sequence[TableOutcome]], Figure]] = {outcome.study: _scores}
    if extra:
        drawings[f"{outcome.study}-{extra}"] = _entropies if extra == "entropy" else _agreement
    written = []
    for name, draw in drawings.items() if tables else ():
        written.append(folder / f"{name}.png")
        with plots.style(), new_output(written[-1], "a study's plot", force=force) as scratch:
            draw(tables).savefig(scratch, dpi=110)
    return written


def _scores(tables: Sequence[TableOutcome]) -> Figure:
    scores = [score for score in tables[0].score_names if score in _PLOTTED]
    heights = [len(table.rows) + 3 for table in tables]
    figure = Figure((10, 0.27 * sum(heights) + 0.4), layout="constrained")
    grid = figure.subplots(len(tables), len(scores), sharey="row", squeeze=False, height_ratios=heights)
    for table, panels in zip(tables, grid, strict=True):
        places, missing = range(len(table.rows)), float("nan")
        for axes, score in zip(panels, scores, strict=True):
            ours, spreads, theirs = (
                [getattr(row, kind).get(score, missing) for row in table.rows]
                for kind in ("scores", "spreads", "published")
            )
            axes.errorbar(ours, places, xerr=spreads, fmt="o", label="ours")
            axes.plot(theirs, places, "x", color=plots.PEOPLE, label="published")
            axes.set_xlabel(SCORE_NAMES[score])
            axes.grid(axis="y", alpha=0.3)
        panels[0].set_yticks(places, [row.name for row in table.rows])
        panels[0].set_ylim(len(table.rows) - 0.5, -0.5)
        panels[0].set_title(table.title, loc="left")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _entropies(tables: Sequence[TableOutcome]) -> Figure:
    models = [[row for row in table.rows if row.encoder] for table in tables]
    width = max(map(len, models))
    figure = Figure((2.8 * width, 2.6 * len(tables)), layout="constrained")
    for table, rows, panels in zip(tables, models, figure.subplots(len(tables), width, squeeze=False), strict=True):
        for axes, row in zip(panels, rows, strict=False):
            plots.draw_entropies(
                axes, table.entropy_edges, table.human_entropy_histogram, {"model": row.entropy_histogram}
            )
            axes.set_title(f"{table.title}: {row.name}", loc="left")
        for axes in panels[len(rows) :]:
            axes.remove()
    return figure


def _agreement(tables: Sequence[TableOutcome]) -> Figure:
    figure = Figure((4 * len(tables), 3.4), layout="constrained")
    for table, axes in zip(tables, figure.subplots(1, len(tables), sharey=True, squeeze=False)[0], strict=True):
        for row in (row for row in table.rows if row.encoder):
            bins = range(1, len(row.accuracy_by_agreement) + 1)
            axes.plot(bins, row.accuracy_by_agreement, "o-", label=row.name)
            axes.set_xticks(bins)
        axes.set(xlabel="agreement bin, most agreed first", ylabel="accuracy", ylim=(0, 1))
        axes.set_title(table.title, loc="left")
        axes.legend()
    return figure
