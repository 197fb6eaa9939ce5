"""Keeping a spreadsheet from running a user's text as a formula."""

import polars as pl

# A spreadsheet would run such a cell, unless an apostrophe comes first.
_FORMULA = r"'*\s*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$"


def guarded(cells: pl.Series) -> pl.Series:
    """The cells as a spreadsheet can safely open them. Reading undoes this."""
    is_formula = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells).alias(cells.name)


def unguarded(cells: pl.Series) -> pl.Series:
    if not cells.str.starts_with("'").any():
        return cells
    return cells.str.replace(f"^'({_FORMULA})", "$1")
