"""Writes the benchmarks' figures into their tables in docs/benchmarks.md, so that the page cannot drift from them."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/benchmarks.md"


def publish(table, rows, *, keys=1, only_print=False):
    """Each row is a dict. It replaces the table's row that begins with the same `keys` cells, or is added."""
    if not rows:
        return
    header, new = list(rows[0]), [[_cell(value) for value in row.values()] for row in rows]
    print(_markdown(header, new), flush=True)
    if only_print:
        return
    page = PAGE.read_text(encoding="utf-8")
    if (marker := f"<!-- table: {table} -->") not in page:
        page += f"\n{marker}\n\n"
    found = re.search(rf"{re.escape(marker)}\n\n((?:\|.*\n)*)", page)
    old = [[cell.strip() for cell in line[1:-1].split("|")] for line in found[1].splitlines()]
    kept = old[2:] if old[:1] == [header] else []
    merged = {tuple(cells[:keys]): cells for cells in kept + new}
    text = _markdown(header, merged.values())
    PAGE.write_text(page[: found.start(1)] + text + page[found.end(1) :], encoding="utf-8")


def _cell(value):
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


def _markdown(header, rows):
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) + "\n"
