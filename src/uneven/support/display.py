"""What lets a result show itself. The work is done in `report`, which is imported only when it is asked for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from uneven.support.errors import naming_missing_packages

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Shown:
    """A short `repr`, an escaped view for notebooks, and a data frame."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {_views().headline(self)}>"

    def _repr_html_(self) -> str:
        return str(_views().html(self))

    def to_frame(self) -> pl.DataFrame:
        """Its main table, as a polars data frame. That has `to_pandas()`.

        >>> uneven.Annotations.from_votes(["sick!"], [["pos", "neg", "pos"]]).to_frame().rows()
        [('1', 'sick!', 3, 1.0, 2.0)]
        """
        frame: pl.DataFrame = _views().frame(self)
        return frame


class Reported(Shown):
    """A result that has plots and a page too. For those it keeps what it was worked out from, outside its fields."""

    _source: Any = None

    def made_from(self, source: Any) -> Self:
        object.__setattr__(self, "_source", source)
        return self

    @naming_missing_packages()
    def write_page(self, path: Path, sources: Sequence[str]) -> None:
        """For a command, which has checked the path. The page names the files that were read."""
        import_module("uneven.report.page").write(self, self._source, sources, path)

    def plots(self) -> dict[str, Figure]:
        """The report's pictures by name, as matplotlib figures."""
        figures: dict[str, Figure] = _views().figures(self, self._source)
        return figures

    def report(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the page that `--report` writes. Without `force` it replaces only an earlier report."""
        import_module("uneven.report.page").check_target(Path(path), force=force)
        self.write_page(Path(path), ())


def _views() -> Any:
    return import_module("uneven.report.views")
