"""One module per tool or corpus. Each `recognise` gives the table with its layout, or None if it is not theirs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout
from uneven.io.options import ReadOptions
from uneven.io.tools import (
    alphanli,
    appen,
    argilla,
    chaosnli,
    doccano,
    label_studio,
    lewidi,
    mturk,
    potato,
    prodigy,
    sagemaker,
    split_files,
    toloka,
    ufet,
    work_list,
)
from uneven.io.tools.item_ids import with_matching_ids
from uneven.io.tools.questions import wants_votes

__all__ = ["recognise", "recognise_all", "with_matching_ids"]

_Reading = tuple[Table, Layout]

_TOOLS: tuple[Callable[[Table, ReadOptions], _Reading | None], ...] = (
    label_studio.recognise,
    prodigy.recognise,
    argilla.recognise,
    mturk.recognise,
    toloka.recognise,
    appen.recognise,
    sagemaker.recognise,
    potato.recognise,
    doccano.recognise,  # last, because its exports have the fewest marks of their own
)
_OTHERS: tuple[Callable[[Table], _Reading | None], ...] = (
    work_list.recognise,
    chaosnli.recognise,
    alphanli.recognise,
    ufet.recognise,
    lewidi.recognise,
)


def recognise(table: Table, options: ReadOptions) -> _Reading:
    """The table as its own reader sees it, or else unchanged and with an empty layout."""
    if found := split_files.recognise(table):
        return found
    # Tools hand back the columns that they were given, so an export may look like a work list or a corpus as well.
    for recognise_tool in _TOOLS:
        if found := recognise_tool(table, options):
            export, layout = found
            if not wants_votes(options):
                export = _with_answers_as_written(export, layout, table)
            return work_list.restore_items(export, layout)
    for recognise_other in _OTHERS:
        if found := recognise_other(table):
            return found
    return table, Layout()


def recognise_all(tables: Sequence[Table], options: ReadOptions) -> list[_Reading]:
    """`recognise` of each table, once those that are parts of one export have been put together."""
    return [recognise(table, options) for table in sagemaker.with_responses_attached(tables)]


def _with_answers_as_written(export: Table, layout: Layout, original: Table) -> Table:
    """`predict` carries the answers along into its output, where they should look as the user knows them."""
    columns = [name for name in (*layout.label, *(layout.answers or ())) if original.has(name)]
    if len(export) != len(original):
        return export
    typed = (export.typed - set(columns)) | (original.typed & set(columns))
    return replace(export, frame=export.frame.with_columns(original[name] for name in columns), typed=typed)
