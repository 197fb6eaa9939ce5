"""Plots, drawn without pyplot so that they touch no window and no global state."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from uneven.analysis.groups import ON_THE_SCALE, Group
from uneven.analysis.systems.results import System
from uneven.data.types import Floats
from uneven.planning.results import Plan

# Okabe and Ito's palette, which colour-blind readers can tell apart, and then four of Paul Tol's.
COLOURS: tuple[str, ...] = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
COLOURS += ("#332288", "#999933", "#882255", "#44aa99")
PEOPLE = "#8a8f98"

_LONGEST_NAME = 32
_MOST_SYSTEMS, _INCHES_PER_SYSTEM = 40, 0.2
_MOST_GROUPS, _ROW_HEIGHT = 10, 0.7
_STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in COLOURS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.hashsalt": "uneven",
    "text.parse_math": False,
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_figure(draw: Callable[[Axes], None]) -> Figure:
    with style():
        figure = _NotebookFigure((4.8, 3.0), layout="constrained")
        draw(figure.subplots())
        return figure


def as_data_url(draw: Callable[[Axes], None]) -> str:
    """An SVG picture for an `img` element, in which nothing can run."""
    return "data:image/svg+xml;base64," + base64.b64encode(_saved(as_figure(draw), "svg", Date=None)).decode()


class _NotebookFigure(Figure):
    """Without pyplot, a notebook would not know how to show it."""

    def _repr_png_(self) -> bytes:
        return _saved(self, "png")


def _saved(figure: Figure, ending: str, **metadata: Any) -> bytes:
    with style(), io.BytesIO() as picture:
        figure.savefig(picture, format=ending, metadata=metadata)
        return picture.getvalue()


def draw_entropies(
    axes: Axes, edges: Sequence[float], people: Sequence[float], models: Mapping[str, Sequence[float]]
) -> None:
    shapes = [axes.stairs(people, edges, fill=True, color=PEOPLE, alpha=0.45)]
    shapes += [axes.stairs(counts, edges, linewidth=1.8) for counts in models.values()]
    axes.set(xlabel="entropy (nats)", ylabel="items")
    axes.legend(shapes, ["people", *map(_short, models)])


def draw_error_by_share_decided(
    axes: Axes, curves: Mapping[str, tuple[Floats, Floats]], thresholds: Sequence[tuple[float | None, float | None]]
) -> None:
    """`thresholds` has, for each model with an error bound, the share that it decides and the error there."""
    lines = []
    for (shares, errors), (share, error) in zip(curves.values(), thresholds, strict=True):
        # The surest few items alone make a noisy line, and a huge test set a heavy one.
        shown = (shares >= 0.05).nonzero()[0][:: -max(1, len(shares) // 500)]
        lines += axes.plot(100 * shares[shown], 100 * errors[shown], marker="o" if len(shown) < 20 else None)
        if share is not None and error is not None:
            axes.plot(100 * share, 100 * error, "D", color=lines[-1].get_color(), markeredgecolor="black")
    axes.set(xlabel="items decided by the model (%)", ylabel="wrong among those (%)", xlim=(0, 102))
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.25)
    axes.legend(lines, list(map(_short, curves)))


def draw_reliability(axes: Axes, human: Floats, models: Mapping[str, Floats]) -> None:
    lines = []
    for shares in models.values():
        bins = np.minimum(shares.ravel() * 10, 9).astype(int)
        sizes = np.bincount(bins)
        is_shown = sizes >= min(10, sizes.max())
        predicted, found = (np.bincount(bins, each.ravel())[is_shown] / sizes[is_shown] for each in (shares, human))
        lines += axes.plot(predicted, found, marker="o", markersize=4)
    axes.plot([0, 1], [0, 1], color=PEOPLE, linewidth=0.8)
    axes.set(xlabel="predicted share", ylabel="share of people who ticked")
    axes.legend(lines, list(map(_short, models)))


def draw_gaps(axes: Axes, groups: Sequence[Group], outcomes: Sequence[str]) -> None:
    groups = sorted((group for group in groups if group.gaps), key=lambda group: -group.annotators)[:_MOST_GROUPS]
    marks = []
    for number, (outcome, offset) in enumerate(zip(outcomes, _offsets(len(outcomes)), strict=True)):
        rows, gaps = np.arange(len(groups)) + offset, [group.gaps[outcome] for group in groups]
        marks += axes.plot([gap.estimate for gap in gaps], rows, "o", color=COLOURS[number], markersize=4)
        for row, gap in zip(rows, gaps, strict=True):
            if gap.interval:
                axes.plot(gap.interval, [row, row], color=COLOURS[number])
    axes.axvline(0, color=PEOPLE, linewidth=0.8)
    _name_groups(axes, groups)
    if list(outcomes) == [ON_THE_SCALE]:
        axes.set(xlabel="steps above the others")
    else:
        axes.set(xlabel="share minus the others'")
        _legend_above(axes, marks, outcomes)


def draw_groups(axes: Axes, rows: Mapping[str, Sequence[Any]], score: str, label: str) -> None:
    """`rows` has each model's slices, and last the prior's."""
    *_, of_prior = rows.values()
    largest = sorted(range(len(of_prior)), key=lambda at: -(of_prior[at].annotators or 0))[:_MOST_GROUPS]
    marks = []
    for parts, offset in zip(rows.values(), _offsets(len(rows)), strict=True):
        scores, colour = [getattr(parts[at], score) for at in largest], PEOPLE if parts is of_prior else None
        marks.append(axes.barh(np.arange(len(largest)) + offset, scores, _ROW_HEIGHT / len(rows), color=colour))
    _name_groups(axes, [of_prior[at] for at in largest])
    axes.set(xlabel=label)
    _legend_above(axes, marks, list(rows))


def _offsets(marks: int) -> Floats:
    return (np.arange(marks) - (marks - 1) / 2) * _ROW_HEIGHT / marks


def _name_groups(axes: Axes, groups: Sequence[Any]) -> None:
    names = [f"{_short(each.name)} ({each.annotators}{', too few' if each.too_small else ''})" for each in groups]
    axes.set_yticks(range(len(groups)), names)
    axes.set_ylim(len(groups) - 0.5, -0.5)


def _legend_above(axes: Axes, marks: Sequence[Any], names: Sequence[str]) -> None:
    axes.legend(marks, list(map(_short, names)), loc="lower right", bbox_to_anchor=(1, 1), ncols=3)


def draw_systems(axes: Axes, systems: Mapping[str, System], measure: str) -> None:
    shown = _name_systems(axes, systems)
    figures = np.array([(each.estimate, each.low, each.high, each.from_votes) for each in shown], dtype=float)
    (estimates, lows, highs, alone), rows = figures.T, np.arange(len(shown))
    axes.hlines(rows, lows, highs, color=COLOURS[0])
    marks = axes.plot(alone, rows, "|", color=PEOPLE) + axes.plot(estimates, rows, "o", color=COLOURS[0], markersize=4)
    axes.set(xlabel=measure)
    _legend_above(axes, marks[::-1], ["estimate", "votes alone"])


def draw_ranks(axes: Axes, systems: Mapping[str, System]) -> None:
    shown = _name_systems(axes, {name: each for name, each in systems.items() if not each.is_guess})
    best, worst = np.array([(each.rank_low, each.rank_high) for each in shown], dtype=float).T
    axes.barh(range(len(shown)), worst - best + 0.8, _ROW_HEIGHT, best - 0.4)
    axes.set(xlabel="possible ranks")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _name_systems(axes: Axes, systems: Mapping[str, System]) -> list[System]:
    names = list(systems)[:_MOST_SYSTEMS]
    axes.set_yticks(range(len(names)), [_short(name) + " (a guess)" * systems[name].is_guess for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    if isinstance(figure := axes.figure, Figure):
        figure.set_figheight(1.2 + _INCHES_PER_SYSTEM * len(names))
    return [systems[name] for name in names]


def draw_plan(axes: Axes, plan: Plan, score: str) -> None:
    for option, dashes in zip(plan.options, ("-", "--", ":"), strict=True):
        axes.plot(plan.curve_budgets, [each.expected for each in option.curve], dashes, label=option.name)
    best = plan.options[0].curve
    axes.fill_between(plan.curve_budgets, [each.low for each in best], [each.high for each in best], alpha=0.12)
    axes.axvline(plan.budget, color=PEOPLE, linewidth=0.8)
    axes.set(xlabel="budget (votes)", ylabel=f"expected {score}")
    axes.legend()


def _short(name: str) -> str:
    name = "".join(symbol if symbol.isprintable() else " " for symbol in name)
    return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]
