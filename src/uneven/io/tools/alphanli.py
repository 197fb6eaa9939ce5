"""alphaNLI: two observations and two hypotheses a line, with the labels in a line-aligned `.lst` file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uneven.io.formats.sources import is_path
from uneven.io.formats.table import Table
from uneven.io.formats.text_files import format_ending, open_text
from uneven.io.layouts.layout import Layout
from uneven.support.errors import UnevenError

_COLUMNS = ("obs1", "obs2", "hyp1", "hyp2")


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has(*_COLUMNS):
        return None
    return table, Layout(tool="alphaNLI", text=_COLUMNS[:2], option=_COLUMNS[2:], group=table.find("story_id"))


def without_label_files(sources: Sequence[Any]) -> tuple[list[Any], dict[int, Path]]:
    """The other sources, and the label file of each: the one given after it, or `X-labels.lst` beside `X.jsonl`."""
    others: list[Any] = []
    label_files = {}
    for source in sources:
        if is_path(source) and format_ending(Path(source)) == ".lst":
            if not others:
                raise UnevenError(f"{source} holds only labels. Give it after the file of their items.")
            label_files[len(others) - 1] = Path(source)
            continue
        if is_path(source):
            beside = Path(source).with_name(Path(source).name.partition(".")[0] + "-labels.lst")
            if beside.is_file():
                label_files[len(others)] = beside
        others.append(source)
    return others, label_files


def with_labels(table: Table, path: Path | None) -> Table:
    if path is None:
        return table
    with open_text(path) as text:
        labels = text.read().rstrip().splitlines()
    if len(labels) != len(table):
        raise UnevenError(
            f"{path} has {len(labels):,} labels, but {table.name} has {len(table):,} items to align with."
        )
    return table.with_values({"label": labels})
