"""ChaosNLI: counts under `label_counter`, and the item under `example`."""

from dataclasses import replace

from uneven.data.classes import NLI_CLASSES
from uneven.io.formats.table import Table
from uneven.io.layouts.layout import Layout


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has("uid", "label_counter", "example"):
        return None
    table = table.unnested("example")[0].without("example.uid", "label_dist", "label_count")
    layout = Layout(tool="ChaosNLI", id="uid", counts=("label_counter",))
    if table.has("obs1", "obs2", "hyp1", "hyp2"):
        return table, replace(layout, text=("obs1", "obs2"), option=("hyp1", "hyp2"))
    return table, replace(layout, classes=NLI_CLASSES if table.has("premise") else ())
