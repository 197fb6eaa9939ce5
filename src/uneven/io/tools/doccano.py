"""doccano: a file per annotator, in which a text's labels are a list, or in CSV are joined by `#`."""

from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not (table.has("id", "text", "Comments") and (column := table.find("label") or table.find("entities"))):
        return None
    labels = table.mapped(column, lambda cell: cell.split("#") if isinstance(cell, str) else cell)
    # A project with shared annotations is exported as one file, called `all`.
    is_one_person = not table.name.endswith(("all.jsonl", "all.csv", "all.json"))
    layout = Layout(tool="doccano", id="id", text=("text",), label=(column,), file_is_annotator=is_one_person)
    return table.with_values({column: labels}), layout
