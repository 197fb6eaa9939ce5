"""Which rows are about the same item. Until the end, an item is known by the number of its first row."""

import polars as pl

from uneven.io.layouts.item_rows import item_rows
from uneven.io.layouts.parsed_files import ParsedFiles
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, quoted

# `content` is the first row that has the same texts, options and mention.
_ROW, _ID, _CONTENT = pl.col("row"), pl.col("id"), pl.col("content")
_TEXT_WIDTH = 200


def joined_rows(files: ParsedFiles) -> pl.DataFrame:
    """All rows, each with its `file` and its `item`. That is null for a row with neither text nor id."""
    frames = [
        item_rows(file.table, file.layout).with_columns(file=pl.lit(position, pl.UInt32))
        for position, file in enumerate(files)
    ]
    rows = _with_content(pl.concat(frames, how="diagonal").with_row_index("row"))
    _check_ids_within_files(rows, files)
    if len(files) > 1:
        _point_out_ids_across_files(rows, files)
    if rows["content"].has_nulls() and rows["content"].count():
        rows = _with_content_by_id(rows, files)
    if rows["id"].has_nulls() and rows["id"].count():
        id_of_content = pl.when(_CONTENT.is_not_null()).then(_ID.drop_nulls().first().over("content"))
        rows = rows.with_columns(_ID.fill_null(id_of_content))

    files_without_texts = [position for position, file in enumerate(files) if not file.layout.text]
    item = (
        pl.when(_CONTENT.is_not_null() | _ID.is_not_null())
        .then(_ROW.first().over("id", "content"))
        .when(pl.col("file").is_in(files_without_texts))
        .then(_ROW)
    )
    return rows.with_columns(item=item)


def _with_content(rows: pl.DataFrame) -> pl.DataFrame:
    text, pair = pl.col("text").str.strip_chars(), pl.col("pair").str.strip_chars()
    more_texts = pl.col("more_texts").list.eval(pl.element().str.strip_chars())
    parts = {
        "text": text,
        "pair": pair,
        "more_texts": more_texts.list.join("\0"),
        "options": pl.col("options").list.join("\0"),
        "mention_start": pl.col("mention_start"),
        "mention_stop": pl.col("mention_stop"),
    }
    key = [part for name, part in parts.items() if rows[name].count()] or [text]
    has_content = (text != "") | (pair != "") | pl.col("options").is_not_null()
    if rows["more_texts"].count():
        has_content |= more_texts.list.join("") != ""
    return rows.with_columns(content=pl.when(has_content).then(_ROW.first().over(key)))


def _with_content_by_id(rows: pl.DataFrame, files: ParsedFiles) -> pl.DataFrame:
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


def _clashes(rows: pl.DataFrame, *key: str) -> pl.DataFrame:
    """The rows whose content differs from that of the `first` row with the same key."""
    known = rows.select("row", "file", "id", "content").drop_nulls()
    known = known.with_columns(first=_ROW.first().over(key))
    return known.filter(known["content"] != rows["content"].gather(known["first"]))


def _check_ids_within_files(rows: pl.DataFrame, files: ParsedFiles) -> None:
    may_repeat_ids = [position for position, file in enumerate(files) if file.layout.is_fixed]
    clashes = _clashes(rows, "file", "id").filter(~pl.col("file").is_in(may_repeat_ids))
    if not len(clashes):
        return
    clash = clashes.row(0, named=True)
    first_place = files.place(clash["first"]).rpartition(", ")[2]
    column = quoted(files[clash["file"]].layout.id)
    raise UnevenError(
        f"{files.place(clash['row'])}: the id {quoted(clash['id'])} has another text at {first_place}: "
        f"{_text_of(rows, clash['row'])} against {_text_of(rows, clash['first'])}. Correct it, or name the "
        f"items' own ids with --id; if {column} only ties items together, add --group {column}."
    )


def _point_out_ids_across_files(rows: pl.DataFrame, files: ParsedFiles) -> None:
    """Files may each number their own items, so this is no error."""
    clashes = _clashes(rows, "id")
    clashes = clashes.filter(clashes["file"] != rows["file"].gather(clashes["first"]))
    if not len(clashes):
        return
    clash = clashes.row(0, named=True)
    log.warning(
        "Different files give %s to different texts, which stay separate items. The id %s is %s at %s, "
        "but %s at %s. If they are one item, make the texts the same.",
        counted(clashes["id"].n_unique(), "id"),
        quoted(clash["id"]),
        _text_of(rows, clash["first"]),
        files.place(clash["first"]),
        _text_of(rows, clash["row"]),
        files.place(clash["row"]),
    )


def _text_of(rows: pl.DataFrame, row: int) -> str:
    texts = [rows["text"][row], rows["pair"][row]]
    return quoted(" | ".join(filter(None, texts)), width=_TEXT_WIDTH)
