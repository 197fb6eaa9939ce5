"""From labels to votes: which labels are one person's answer, and which answers count."""

from collections import Counter

import polars as pl

from uneven.data.tables import user_columns
from uneven.data.task_names import VoteRules
from uneven.io.layouts.parsed_files import ParsedFiles
from uneven.io.options import ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted

_ANNOTATOR, _LABEL, _ANSWER = pl.col("annotator"), pl.col("label"), pl.col("answer")
_REPEATED = "answered again by the same person"


def counted_answers(
    labels: pl.DataFrame, files: ParsedFiles, rules: VoteRules, options: ReadOptions, left_out: Counter[str]
) -> pl.DataFrame:
    """The labels of the answers that are votes. If one may have several, they share a number in the column `answer`."""
    if not rules.may_be_empty:
        left_out["empty answers"] += int(labels["is_empty"].sum())
        labels = labels.drop_nulls("label")
    if rules.is_joined:
        return _joined_by_person(labels)
    if rules.is_set:
        labels = _ticked_sets(labels, files)
    elif len(double_picks(labels)):
        labels = _with_double_picks_settled(labels, files, options, left_out)
    return _last_answers(labels, left_out)


def double_picks(labels: pl.DataFrame) -> pl.DataFrame:
    """The `row` and `answer` of each answer with several labels, numbered as `numbered` does."""
    may_have_some = labels["is_set"].any() or labels["annotator"].count()
    if not may_have_some or labels["row"].n_unique() == len(labels):
        return pl.DataFrame(schema={"row": pl.UInt32, "answer": pl.UInt32})
    distinct = numbered(labels).filter(_LABEL != "").select("row", "answer", "label").unique(maintain_order=True)
    return distinct.filter(~_ANSWER.is_first_distinct()).unique("answer", maintain_order=True).drop("label")


def numbered(labels: pl.DataFrame) -> pl.DataFrame:
    """With an `answer` for all that a cell says of one person, or for each anonymous vote in it."""
    return _numbered_by(labels, "row", "column", "annotator", pl.when(_ANNOTATOR.is_null()).then("place"))


def as_votes(labels: pl.DataFrame) -> pl.DataFrame:
    """A row per answer, with the list of its `labels`."""
    if "answer" not in labels.columns:
        return labels.with_columns(labels=pl.concat_list("label"))
    own_columns = pl.col(user_columns(labels).values()).drop_nulls().first()
    return labels.group_by("answer", maintain_order=True).agg(
        pl.col("item", "annotator", "weight").first(),
        own_columns,
        labels=_LABEL.drop_nulls().unique(maintain_order=True),
    )


def _numbered_by(labels: pl.DataFrame, *key: str | pl.Expr) -> pl.DataFrame:
    first = pl.col("position").first().over(*key)
    return labels.with_row_index("position").with_columns(answer=first).drop("position")


def _set_in_cell() -> pl.Expr:
    """A cell is one set, unless it holds several."""
    return pl.struct("row", "column", pl.when("is_set").then("place"))


def _joined_by_person(labels: pl.DataFrame) -> pl.DataFrame:
    """All that a person gave an item is one set, and the item's sets will count as one."""
    labels = labels.with_columns(weight=(pl.col("weight") > 0).cast(pl.Float64))
    given = labels.filter(pl.col("weight") > 0)
    is_shared = (_ANNOTATOR.n_unique().over("item") > 1) | pl.struct("item", "label").is_duplicated()
    if shared := given.filter(is_shared)["item"].n_unique():
        log.warning("Several sets of labels were joined into one for %s.", counted(shared, "item"))
    return _numbered_by(labels, "item", "annotator", pl.when(_ANNOTATOR.is_null()).then(_set_in_cell()))


def _ticked_sets(labels: pl.DataFrame, files: ParsedFiles) -> pl.DataFrame:
    """A file has a whole answer in a cell, or else a row for each box that a person ticked."""
    counted_rows = labels.filter(pl.col("weight") != 1)["row"]
    if len(counted_rows):
        raise UnevenError(
            f"{files.place(counted_rows[0])}: counts do not say how many people answered, which the task 'tick' "
            "needs. Give each answer a row of its own, or use --task tag."
        )
    labels = labels.with_columns(file=files.position_of(labels["row"]))
    has_whole_answers = (pl.col("is_set") | (pl.col("place") > 0)).any().over("file")
    labels = labels.with_columns(is_whole=has_whole_answers)
    cell = pl.when(_ANNOTATOR.is_null()).then(_set_in_cell()).alias("anonymous")
    row = pl.when("is_whole").then("row").alias("own_row")
    return _numbered_by(labels, "item", "annotator", "file", row, cell).drop("file", "is_whole")


def _with_double_picks_settled(
    labels: pl.DataFrame, files: ParsedFiles, options: ReadOptions, left_out: Counter[str]
) -> pl.DataFrame:
    doubles = double_picks(labels)
    # Those in a file that `split` wrote were kept on purpose.
    is_stored = pl.Series([file.layout.is_fixed for file in files]).gather(files.position_of(doubles["row"]))
    if options.double_picks is None and not is_stored.all():
        unsettled = doubles.filter(~is_stored)
        others = f", as in {counted(len(unsettled) - 1, 'other answer')}" if len(unsettled) > 1 else ""
        raise UnevenError(
            f"{files.place(unsettled['row'][0])}: one person gave an item several labels at once{others}. Say which:\n"
            "  --double-picks drop  (leave such answers out)\n"
            "  --double-picks split  (share each one's weight among its labels)\n"
            "  --task tick  (people could tick several boxes)\n"
            "  --task tag  (join each item's labels into one set)"
        )
    labels = numbered(labels)
    if options.double_picks == "drop":
        left_out["with several labels"] += len(doubles)
        return labels.filter(~_ANSWER.is_in(doubles["answer"].implode()))
    return labels


def _last_answers(labels: pl.DataFrame, left_out: Counter[str]) -> pl.DataFrame:
    """A person's last answer to an item stands."""
    if not labels["annotator"].count():
        return labels
    if "answer" in labels.columns:
        kept = labels.filter(_ANNOTATOR.is_null() | (_ANSWER.last().over("item", "annotator") == _ANSWER))
        left_out[_REPEATED] += labels["answer"].n_unique() - kept["answer"].n_unique()
        return kept
    if labels.select("item", "annotator").hash_rows().n_unique() == len(labels):  # much quicker than what follows
        return labels
    is_last = labels.select(_ANNOTATOR.is_null() | pl.struct("item", "annotator").is_last_distinct()).to_series()
    left_out[_REPEATED] += int((~is_last).sum())
    return labels if is_last.all() else labels.filter(is_last)
