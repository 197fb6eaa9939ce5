"""Which classes each file's annotators could choose from."""

import json
from math import prod

import polars as pl

from uneven.data.classes import positions_in
from uneven.data.new_classes import UNOFFERED
from uneven.io.parsing.items import Files
from uneven.support.console import log
from uneven.support.errors import quoted

_COMMON_SHARE, _CHANCE = 0.03, 0.001


def new_classes_among(names: tuple[str, ...], files: Files) -> tuple[str, ...]:
    stated = [name for source in files.sources for name in source.reading.new_classes]
    return tuple(names[at] for at in sorted({at for at in positions_in(names, stated) if at is not None}))


def with_unoffered_marked(labels: pl.DataFrame, names: tuple[str, ...], files: Files) -> pl.DataFrame:
    """The votes of a file that never uses a new class were cast before it was offered."""
    new, file = new_classes_among(names, files), files.file_of(labels["row"])
    used = labels.select("label", file=file).drop_nulls().unique()
    unused = {
        position: [name for name in new if names.index(name) not in used.filter(file=position)["label"]]
        for position in file.unique()
    }
    marks = {position: json.dumps(classes) for position, classes in unused.items() if classes}
    if not marks:
        return labels
    marked = file.replace_strict(marks, default=None, return_dtype=pl.String)
    return labels.with_columns(
        (labels[UNOFFERED].fill_null(marked) if UNOFFERED in labels else marked).alias(UNOFFERED)
    )


def point_out_missing_class(labels: pl.DataFrame, names: tuple[str, ...], files: Files) -> None:
    """One that is common in one file, and absent from another beyond chance."""
    if UNOFFERED in labels or any(source.reading.annotator_per_file for source in files.sources):
        return
    by_item = labels.select("item", "label", file=files.file_of(labels["row"])).unique()
    sizes = dict(by_item.group_by("file").agg(pl.col("item").n_unique()).sort("file").rows())
    uses = {(file, label): items for file, label, items in by_item.drop_nulls().group_by("file", "label").len().rows()}
    for (file, label), items in sorted(uses.items()):
        if items < _COMMON_SHARE * sizes[file]:
            continue
        for other in (other for other in sizes if (other, label) not in uses):
            # Fisher's exact test: that all the items with this class would fall in the one file.
            chance = prod((sizes[file] - at) / (sizes[file] + sizes[other] - at) for at in range(items))
            if chance * len(names) * len(sizes) < _CHANCE:
                log.warning(
                    "%s is common in %s, but %s never has it. If it was not offered then, add --new-class %s.",
                    quoted(names[label]),
                    files.sources[file].table.name,
                    files.sources[other].table.name,
                    quoted(names[label]),
                )
                return
