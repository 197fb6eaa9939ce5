"""How data and results show themselves in Python and in notebooks."""

import html
from dataclasses import fields
from typing import Any

import polars as pl

from uneven.support.console import printable
from uneven.support.errors import shortened

_LONGEST_SUMMARY = 240
_ROWS_SHOWN, _COLUMNS_SHOWN, _LONGEST_CELL = 10, 12, 80


class Shown:
    """For a dataclass: a short `repr`, an escaped view for notebooks, and a data frame."""

    def summary(self) -> str:
        return ", ".join(f"{name} {_short(value)}" for name, value in plain_fields(self).items())

    def to_frame(self) -> pl.DataFrame:
        """Its main table, as a polars data frame. That has `to_pandas()`."""
        return pl.DataFrame([plain_fields(self)])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {printable(shortened(self.summary(), _LONGEST_SUMMARY))}>"

    def _repr_html_(self) -> str:
        # Without these classes, a notebook would read dollar signs in a text as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{_element("p", self.summary())}{self._html_table()}</div>'

    def _html_table(self) -> str:
        return ""


class ShownWithRows(Shown):
    """For what has a length and is indexed like an array: a notebook also shows its first items."""

    def _html_table(self: Any) -> str:
        table = self[:_ROWS_SHOWN].to_frame()[:, :_COLUMNS_SHOWN]
        rows = [[_element("th", name) for name in table.columns]]
        rows += [[_element("td", shortened(_short(value), _LONGEST_CELL)) for value in row] for row in table.rows()]
        caption = _element("caption", "The first items") if len(self) > _ROWS_SHOWN else ""
        return f"<table>{caption}" + "".join(f"<tr>{''.join(row)}</tr>" for row in rows) + "</table>"


def plain_fields(result: Any) -> dict[str, Any]:
    """Those that are one number or text."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    return {name: value for name, value in values.items() if isinstance(value, int | float | str)}


def _short(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _element(name: str, text: str) -> str:
    return f"<{name}>{html.escape(printable(text))}</{name}>"
