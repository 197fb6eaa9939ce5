"""Which rows are about the same item. Until the end, an item is known by the number of its first row."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from uneven.data import embeddings
from uneven.data.items import CONTENT, STORED_LABELS, find_mention
from uneven.data.reading import Reading
from uneven.data.tables import ITEMS, USER_PREFIX
from uneven.io.doubts import Doubt
from uneven.io.formats.table import Table
from uneven.io.parsing.cells import structure_of
from uneven.io.source import Source
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted

# `content` is the first row that has the same texts, options and mention.
_ROW, _ID, _CONTENT = pl.col("row"), pl.col("id"), pl.col("content")


class Files:
    """The sources of one data set, whose rows are numbered through all of them."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)
        self.first_rows = list(accumulate((len(source.table) for source in sources[:-1]), initial=0))

    def file_of(self, rows: pl.Series) -> pl.Series:
        return pl.Series(self.first_rows, dtype=rows.dtype).search_sorted(rows, side="right") - 1

    def place(self, row: int) -> str:
        file = bisect_right(self.first_rows, row) - 1
        return self.sources[file].table.place(row - self.first_rows[file])


def identifiers(table: Table, column: str) -> pl.Series:
    """Ids or names, without the `.0` that whole numbers get in a column of floats."""
    cells = table[column].str.strip_chars().replace("", None)
    return cells.str.replace(r"^(-?\d+)\.0$", "$1") if column in table.typed else cells


def ids_in(table: Table, columns: Sequence[str]) -> pl.Series:
    """A key of several columns is joined by `|`."""
    parts = [identifiers(table, column) for column in columns or [""]]
    if len(parts) == 1:
        return parts[0]
    joined = pl.concat_str((part.str.replace_all(r"([|\\])", r"\$1").fill_null("") for part in parts), separator="|")
    return pl.select(pl.when(pl.any_horizontal(part.is_not_null() for part in parts)).then(joined)).to_series()


def with_plain_spaces(texts: pl.Expr) -> pl.Expr:
    return texts.str.replace_all("[\\s\u200b\ufeff]{2,}|[^\\S ]|[\u200b\ufeff]", " ").str.strip_chars(" ")


def item_rows(table: Table, reading: Reading) -> pl.DataFrame:
    """The columns of `ITEMS`, and those that are carried along. Text and id are null where the row has none."""
    columns = {name: pl.repeat(None, len(table), dtype=dtype, eager=True) for name, dtype in ITEMS.items()}
    texts = [
        table[column].fill_null("") if position else table[column] for position, column in enumerate(reading.texts)
    ]
    columns |= dict(zip(("text", "pair"), texts, strict=False))
    if texts[2:]:
        columns["more_texts"] = pl.select(pl.concat_list(texts[2:])).to_series()
    columns["id"] = ids_in(table, reading.id)
    for role in ("group", *STORED_LABELS):
        if column := getattr(reading, role):
            columns[role] = identifiers(table, column)
    if reading.options:
        columns["options"] = _options(table, reading.options)
    if reading.mention and texts:
        columns["mention_start"], columns["mention_stop"] = _mentions(table, reading, reading.mention)
    if reading.embedding:
        columns["embedding"] = pl.Series(table.mapped(reading.embedding, _embedding), dtype=ITEMS["embedding"])
    return pl.DataFrame(columns | {USER_PREFIX + column: table[column] for column in carried_columns(table, reading)})


def carried_columns(table: Table, reading: Reading) -> list[str]:
    """With the group, and the parts of a key of several columns. An object that holds answers is not carried."""
    roles = reading.roles()
    answers = (column for column, role in roles.items() if role in ("label", "counts", "machine"))
    used = {*roles, *map(table.root_of, answers)} - {reading.group}
    if len(reading.id) > 1:
        used -= {column for column in reading.id if roles[column] == "id"}
    return [column for column in table.columns if column not in used]


def joined_rows(files: Files) -> pl.DataFrame:
    """All rows, each with its `file` and its `item`. That is null for a row with neither text nor id."""
    frames = [
        item_rows(source.table, source.reading).with_columns(file=pl.lit(position, pl.UInt32))
        for position, source in enumerate(files.sources)
    ]
    rows = _with_content(pl.concat(frames, how="diagonal").with_row_index("row"))
    rows = _without_machines_texts(rows, files)
    has_one_id_each = _check_ids(rows, files)
    if rows["content"].has_nulls() and rows["content"].count():
        rows = _with_content_by_id(rows, files)
    elif has_one_id_each:
        return rows.with_columns(item="content")
    if rows["id"].has_nulls() and rows["id"].count():
        id_of_content = pl.when(_CONTENT.is_not_null()).then(_ID.drop_nulls().first().over("content"))
        rows = rows.with_columns(_ID.fill_null(id_of_content))

    without_texts = [position for position, source in enumerate(files.sources) if not source.reading.texts]
    is_known = _CONTENT.is_not_null() | _ID.is_not_null()
    own_row = pl.when(pl.col("file").is_in(without_texts)).then(_ROW)
    return rows.with_columns(item=pl.when(is_known).then(_ROW.first().over("id", "content")).otherwise(own_row))


def machines_files(files: Files) -> list[int]:
    """Those with only machines' answers, if there are others."""
    readings = [source.reading for source in files.sources]
    found = [at for at, each in enumerate(readings) if each.has_machine_columns and not each.answers]
    return found if len(found) < len(readings) else []


def check_embeddings(rows: pl.DataFrame, files: Files) -> None:
    """If any item has an embedding, each has just one, and all have the same length."""
    if not rows["embedding"].count():
        return
    embedding = pl.col("embedding")
    faults = {
        "this item has no embedding. Give each item one": embedding.count().over("item") == 0,
        "the embedding has another length than the first. Take all from one model": (
            embedding.bin.size() != embedding.drop_nulls().first().bin.size()
        ),
        "an earlier row gives this item another embedding. Name the items' ids with --id": (
            embedding != embedding.drop_nulls().first().over("item")
        ),
    }
    for fault, applies in faults.items():
        for row in rows.drop_nulls("item").filter(applies)["row"][:1]:
            raise UnevenError(f"{files.place(row)}: {fault}.")


def _embedding(cell: Any) -> bytes | None:
    vector = None if cell is None else embeddings.packed(cell)
    if cell is not None and vector is None:
        raise UnevenError(f"an embedding must be a list of finite numbers, not {quoted(cell)}. Check --embedding.")
    return vector


def _options(table: Table, columns: Sequence[str]) -> pl.Series:
    rows: list[Any]
    if len(columns) == 1:
        rows = table.mapped(columns[0], lambda cell: structure_of(cell) if isinstance(cell, str) else cell)
    else:
        rows = [list(cells) for cells in zip(*(table[column] for column in columns), strict=True)]
    for position, row in enumerate(rows):
        while isinstance(row, list) and row and row[-1] is None:
            row.pop()
        if not isinstance(row, list) or len(row) < 2 or None in row:
            raise UnevenError(
                f"{table.place(position)}: expected two or more options without gaps, but found {quoted(row)}. "
                "Give --option once per column, or once for a column of lists."
            )
    return pl.Series([[str(option) for option in row] for row in rows], dtype=ITEMS["options"])


def _mentions(table: Table, reading: Reading, column: str) -> tuple[pl.Series, pl.Series]:
    """Where each mention starts, and where it stops."""
    texts, mentions = table[reading.texts[0]].fill_null(""), table[column].fill_null("")
    stated_starts = table[reading.mention_start or ""].cast(pl.Int64, strict=False)
    spans = []
    for position, (text, mention, start) in enumerate(zip(texts, mentions, stated_starts, strict=True)):
        is_placed = start is not None and start >= 0 and text.startswith(mention, start)
        span = (start, start + len(mention)) if is_placed else find_mention(text, mention.strip())
        if span is None:
            raise UnevenError(
                f"{table.place(position)}: the mention {quoted(mention)} is not in its text, {quoted(text)}. "
                "Spell it as the text does."
            )
        spans.append(span)
    return pl.Series([start for start, _ in spans]), pl.Series([stop for _, stop in spans])


def _with_content(rows: pl.DataFrame) -> pl.DataFrame:
    """Spaces make no difference. They are evened out only after equal rows have been merged, which is quicker."""
    parts = rows.select("row", *(name for name in CONTENT if name == "text" or rows[name].count()))
    parts = parts.with_columns(pl.col(pl.List(pl.String)).list.join("\0"))
    key = parts.columns[1:]
    first = parts.select(_ROW.first().over(key)).to_series()
    distinct = parts.filter(first == _ROW).with_columns(with_plain_spaces(pl.col(pl.String)))
    has_content = pl.any_horizontal(pl.col(pl.String).str.strip_chars("\0 ") != "")
    content = distinct.select(pl.when(has_content).then(_ROW.first().over(key))).to_series()
    return rows.with_columns(content=content.gather((first == parts["row"]).cum_sum().gather(first) - 1))


def _without_machines_texts(rows: pl.DataFrame, files: Files) -> pl.DataFrame:
    """A machine's answer joins on the id alone, wherever another file has that id's text."""
    if not (positions := machines_files(files)):
        return rows
    is_machines = pl.col("file").is_in(positions)
    known = rows.filter(~is_machines, _CONTENT.is_not_null())["id"].drop_nulls()
    has_text_elsewhere = (is_machines & _ID.is_in(known.implode())).fill_null(False)
    return rows.with_columns(pl.when(~has_text_elsewhere).then(name) for name in (*CONTENT, "content"))


def _with_content_by_id(rows: pl.DataFrame, files: Files) -> pl.DataFrame:
    """A row with an id but no text takes the text of that id: from its own file, or else from another."""
    has_id = _ID.is_not_null()
    rows = rows.with_columns(_CONTENT.fill_null(pl.when(has_id).then(_CONTENT.min().over("id", "file"))))
    doubtful = rows.filter(_CONTENT.is_null(), has_id, _CONTENT.min().over("id") != _CONTENT.max().over("id"))
    if len(doubtful):
        raise UnevenError(
            f"{files.place(doubtful['row'][0])}: the row has no text, and other files give its id "
            f"{quoted(doubtful['id'][0])} to different texts. Add the texts to this file."
        )
    return rows.with_columns(_CONTENT.fill_null(pl.when(has_id).then(_CONTENT.min().over("id"))))


def _check_ids(rows: pl.DataFrame, files: Files) -> bool:
    """An id names one text in its file. Returns whether each text also has just one id, or none has any."""
    known = rows.select("row", "file", "id", "content").drop_nulls()
    is_same = known["id"].eq_missing(rows["id"].gather(known["content"]))
    has_one_id_each = not rows["content"].has_nulls() and len(known) in (0, len(rows)) and is_same.all()
    if len(files.sources) == 1 and has_one_id_each:
        known = known.filter(_ROW == _CONTENT)  # the other rows only repeat these

    def clashes_in(*key: str) -> pl.DataFrame:
        keyed = known.with_columns(first=_ROW.first().over(key))
        return keyed.filter(keyed["content"] != rows["content"].gather(keyed["first"]))

    def text_at(row: int) -> str:
        return f"{quoted(' | '.join(filter(None, rows['text', 'pair'].row(row))), width=200)} at {files.place(row)}"

    may_repeat_ids = [position for position, source in enumerate(files.sources) if source.stored]
    for row, file, item_id, _, first in (
        clashes_in("file", "id").filter(~pl.col("file").is_in(may_repeat_ids))[:1].rows()
    ):
        raise Doubt(
            f"The id {quoted(item_id)} has two texts: {text_at(first)}, and {text_at(row)}. "
            "Fix one, or name the items' own ids with --id. If it only ties items together, give it to --group.",
            [{"group": files.sources[file].reading.id[0]}],
        )
    if len(files.sources) > 1:  # each may number its own items, so this is no error
        clashes = clashes_in("id").filter(pl.col("file") != pl.lit(rows["file"]).gather("first"))
        for row, _, item_id, _, first in clashes[:1].rows():
            log.warning(
                "Different files give %s to different texts, which stay separate items. The id %s is %s, but %s.",
                *(counted(clashes["id"].n_unique(), "id"), quoted(item_id), text_at(first), text_at(row)),
            )
    return has_one_id_each
