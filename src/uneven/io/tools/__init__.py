"""One module per tool or corpus. Each `recognise` gives the table with its layout, or None if it is not theirs."""

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout
from uneven.io.tools import (
    alphanli,
    appen,
    argilla,
    chaosnli,
    doccano,
    label_studio,
    lewidi,
    mturk,
    prodigy,
    split_files,
    toloka,
    ufet,
    work_list,
)

_OWN = (split_files, work_list)
_TOOLS = (*_OWN, chaosnli, alphanli, ufet, label_studio, prodigy, argilla, doccano, mturk, toloka, appen, lewidi)


def recognise(table: Table) -> tuple[Table, Layout]:
    return next((found for tool in _TOOLS if (found := tool.recognise(table))), (table, Layout()))
