"""A module per tool. Each `flatten` gives the export with a column per role, or None if the table is not theirs."""

from collections.abc import Callable
from dataclasses import replace

from uneven.io.formats.table import Table
from uneven.io.options import NONE, ReadOptions
from uneven.io.source import Source
from uneven.io.tools import (
    appen,
    argilla,
    corpora,
    doccano,
    label_studio,
    mturk,
    potato,
    prodigy,
    sagemaker,
    sheets,
    split_files,
    suggestions,
    toloka,
    work_list,
)
from uneven.support.errors import UnevenError, require_choice

# Tools hand back the columns that they were given, so they come before work lists and corpora.
_TOOLS: dict[str, Callable[[Table, ReadOptions], Source | None]] = {
    "uneven split": split_files.flatten,
    "uneven plan --people": sheets.flatten,
    "Label Studio": label_studio.flatten,
    "Prodigy": prodigy.flatten,
    "Argilla": argilla.flatten,
    "Mechanical Turk": mturk.flatten,
    "Toloka": toloka.flatten,
    "Appen": appen.flatten,
    "SageMaker Ground Truth": sagemaker.flatten,
    "Potato": potato.flatten,
    "doccano": doccano.flatten,  # last, because its exports have the fewest marks of their own
    "uneven plan": work_list.flatten,
    "ChaosNLI": corpora.chaosnli,
    "alphaNLI": corpora.alphanli,
    "UFET": corpora.ufet,
    "LeWiDi": corpora.lewidi,
}


def recognised(table: Table, options: ReadOptions) -> Source:
    """Flattened by the first tool whose signature it has."""
    for tool, flatten in _TOOLS.items():
        if source := flatten(table, options):
            return _finished(source.with_roles(tool=tool), table, options)
    return _finished(Source(table), table, options)


def flattened(table: Table, tool: str | None, options: ReadOptions) -> Source:
    """By the tool that a reading names."""
    if tool is None:
        return _finished(Source(table), table, options)
    require_choice("tool", tool, _TOOLS)
    if source := _TOOLS[tool](table, options):
        return _finished(source.with_roles(tool=tool), table, options)
    raise UnevenError(f"The reading is for a file from {tool}, which {table.name} is not. Leave --reading out.")


def _finished(source: Source, original: Table, options: ReadOptions) -> Source:
    if source.reading.tool and not source.stored:
        source = suggestions.with_named_machines(work_list.with_items_restored(source), options)
    table = source.table
    if options.label == (NONE,) and len(table) == len(original):
        # `predict` carries the answers along into its output, where they should look as the user knows them.
        answers = [name for name in (*source.reading.answer_columns, *(source.questions or ())) if original.has(name)]
        typed = (table.typed - set(answers)) | (original.typed & set(answers))
        table = replace(table, frame=table.frame.with_columns(original[name] for name in answers), typed=typed)
    return replace(source, table=table.with_paths(options.named_columns()), file_rows=len(original))
