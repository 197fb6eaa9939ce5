"""The results of the commands as users get them: with plots, a report and a view for notebooks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import polars as pl

from uneven.analysis import inspection
from uneven.analysis.monitoring import results as monitoring
from uneven.analysis.systems import results as systems
from uneven.io import review_list, saved_readings
from uneven.io.writers import sheets, work_list
from uneven.planning import results as plans
from uneven.report import (
    box_tables,
    monitor_tables,
    page,
    plan_tables,
    question_tables,
    summaries,
    system_tables,
    tables,
)
from uneven.scoring import results as scores
from uneven.scoring.baselines import PRIOR
from uneven.support.display import Shown, plain_fields
from uneven.support.errors import UnevenError, counted, listing, naming_missing_packages
from uneven.tasks import TASKS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Result = TypeVar("Result", bound="Reported")


class Reported(Shown):
    """For its plots and page it keeps what it was worked out from, outside its fields."""

    _source: Any = None

    @classmethod
    def of(cls, result: object, source: object) -> Self:
        reported = cls(**vars(result))
        object.__setattr__(reported, "_source", source)
        return reported

    @naming_missing_packages()
    def plots(self: Any) -> dict[str, Figure]:
        """The report's pictures by name, as matplotlib figures."""
        from uneven.report import pictures, plots

        return {name: plots.as_figure(draw) for name, draw in pictures.drawings(self, self._source).items()}

    def report(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the page that `--report` writes. Without `force` it replaces only an unchanged report."""
        page.check_target(Path(path), force=force)
        self.write_page(Path(path), (), force=force)

    @naming_missing_packages()
    def write_page(self: Any, path: Path, files: Sequence[Path], *, force: bool) -> None:
        """For a command, which has checked the path. The page names the files that were read."""
        page.write(self, self._source, [str(file) for file in files], path, force=force)


class Inspection(Reported, inspection.Inspection):
    def summary(self) -> str:
        alpha = "" if self.krippendorff_alpha is None else f", alpha {self.krippendorff_alpha:.3f}"
        return f"{counted(self.items, 'item')}, {counted(self.votes, 'vote')}{alpha}"

    def to_frame(self) -> pl.DataFrame:
        """A row per annotator, or where none is named, per class."""
        if self.annotator_records:
            return pl.DataFrame([asdict(person) for person in self.annotator_records], infer_schema_length=None)
        votes = pl.Series(list(self.votes_per_class.values()), dtype=pl.Float64)
        return pl.DataFrame({"class": list(self.votes_per_class), "votes": votes})

    def save_reading(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write how the files were read, for `uneven.read(..., reading=path)`."""
        saved_readings.write_readings([account.reading for account in self._source.accounts], Path(path), force=force)

    def write_doubtful(self, path: Path, *, force: bool) -> None:
        review_list.write_review_list(self.doubtful_votes, self._source, path, force=force)

    def _repr_html_(self) -> str:
        return _for_notebook(summaries.of_inspection(self) + tables.overview(self), box_tables.class_grids(self))


class Evaluation(Reported, scores.Evaluation):
    def summary(self) -> str:
        score = TASKS[self.task].main_score
        values = (f"{name} {getattr(self.results[name], score):.3f}" for name in (*self.models, PRIOR))
        cautions = f", {counted(len(self.cautions), 'caution')}" if self.cautions else ""
        return f"{counted(self.items, 'item')}{cautions}; {tables.SCORE_NAMES[score]}: {', '.join(values)}"

    def to_frame(self) -> pl.DataFrame:
        """A row per model and baseline, with each score's interval."""
        rows = []
        for name, own in self.results.items():
            rows.append({"model": name} | plain_fields(own))
            for score, (low, high) in own.intervals.items():
                rows[-1] |= {f"{score}_low": low, f"{score}_high": high}
        return pl.DataFrame(rows, infer_schema_length=None)

    def _repr_html_(self) -> str:
        return _for_notebook(summaries.of_evaluation(self), [tables.score_grid(self, intervals=True)], self.cautions)


class SystemComparison(Reported, systems.SystemComparison):
    def summary(self) -> str:
        return system_tables.verdict(self)

    def to_frame(self) -> pl.DataFrame:
        """A row per system, the best first."""
        rows = [
            {"system": name} | asdict(each) | {f"from {judge}": value for judge, value in each.from_machines.items()}
            for name, each in self.systems.items()
        ]
        return pl.DataFrame([{key: row[key] for key in row if key != "from_machines"} for row in rows])

    def _repr_html_(self) -> str:
        return _for_notebook([self.summary(), *system_tables.remarks(self)], [system_tables.system_grid(self)])


class Monitoring(Reported, monitoring.Monitoring):
    def summary(self) -> str:
        return " ".join(monitor_tables.verdicts(self))

    def to_frame(self) -> pl.DataFrame:
        """A row per measure."""
        return pl.DataFrame([{"measure": name} | asdict(change) for name, change in self.changes.items()])

    def write_audit(self, path: str | os.PathLike[str], *, xlsx: bool = False, force: bool = False) -> None:
        """Write the items that `audit` drew: a work list, or with `people` a folder of sheets."""
        self._source.write(Path(path), xlsx=xlsx, force=force)

    def _repr_html_(self) -> str:
        sentences = [*monitor_tables.verdicts(self), *monitor_tables.remarks(self)]
        return _for_notebook(sentences, [monitor_tables.change_grid(self)])


class Plan(Reported, plans.Plan):
    def summary(self) -> str:
        return plan_tables.advice(self)

    def to_frame(self) -> pl.DataFrame:
        """The work list."""
        schema = {"position": pl.Int64, "id": pl.String, "votes": pl.Int64, "drawn": pl.String}
        people = {"people": pl.List(pl.String)} if self.people else {}
        return pl.DataFrame([asdict(request) for request in self.work], {**schema, **people})

    def write_sheets(
        self, folder: str | os.PathLike[str], *, xlsx: bool = False, force: bool = False
    ) -> dict[str, int]:
        """Write a sheet for each of the `people`, and the guideline. Returns how many items each person has."""
        if not self.people:
            raise UnevenError("Sheets are for named people. Plan again with --people.")
        return sheets.write(
            self._source, self.to_frame(), self.people, Path(folder), xlsx=xlsx, seed=self.seed, force=force
        )

    def write_work_list(self, path: Path, *, force: bool) -> None:
        work_list.write(self._source, self.to_frame(), path, force=force)

    def _repr_html_(self) -> str:
        return _for_notebook(summaries.of_plan(self) + plan_tables.remarks(self), [plan_tables.option_grid(self)])


@dataclass(frozen=True, repr=False)
class ByQuestion(Reported, Generic[Result]):
    """The result for each of several questions. On the `weakest`, people agree least or the first model gains least."""

    questions: dict[str, Result]
    weakest: str | None = None

    @staticmethod
    def or_one(results: dict[str, Result]) -> Result | ByQuestion[Result]:
        return (
            ByQuestion(results, question_tables.weakest(results)) if len(results) > 1 else next(iter(results.values()))
        )

    def summary(self) -> str:
        return f"{counted(len(self.questions), 'question')}: {listing(self.questions)}"

    def to_frame(self) -> pl.DataFrame:
        """Each question's rows, with its name."""
        frames = (
            each.to_frame().insert_column(0, pl.lit(name).alias("question")) for name, each in self.questions.items()
        )
        return pl.concat(frames, how="diagonal_relaxed")

    def plots(self) -> dict[str, Figure]:
        return {f"{name}: {key}": plot for name, each in self.questions.items() for key, plot in each.plots().items()}

    @naming_missing_packages()
    def write_page(self, path: Path, files: Sequence[Path], *, force: bool) -> None:
        parts = {name: (each, each._source) for name, each in self.questions.items()}
        page.write_questions(parts, [str(file) for file in files], path, force=force)

    def save_reading(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        readings = [account.reading for each in self.questions.values() for account in each._source.accounts]
        saved_readings.write_readings(readings, Path(path), force=force)

    def write_doubtful(self, path: Path, *, force: bool) -> None:
        raise UnevenError("A list of doubtful votes is for one question. Choose it with --question.")

    def _repr_html_(self) -> str:
        grid, remarks = question_tables.overview(self.questions)
        return _for_notebook(remarks, [grid])


class MonitoringByQuestion(ByQuestion[Monitoring]):
    """One audit serves all questions."""

    @property
    def needs_attention(self) -> bool:
        return any(each.needs_attention for each in self.questions.values())

    @property
    def audit(self) -> list[str]:
        return next(iter(self.questions.values())).audit

    def write_audit(self, path: str | os.PathLike[str], *, xlsx: bool = False, force: bool = False) -> None:
        next(iter(self.questions.values())).write_audit(path, xlsx=xlsx, force=force)


def _for_notebook(sentences: Sequence[str], grids: Sequence[tables.Grid], cautions: Sequence[str] = ()) -> str:
    return page.rendered("notebook.html", cautions=cautions, sentences=sentences, grids=grids)
