"""From labels to votes: which labels are one person's answer under each task, and which answers count."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from uneven.data.tables import user_columns
from uneven.data.task_names import TaskName
from uneven.io.doubts import Doubt
from uneven.io.parsing.items import Files
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted

REPEATED = "answered again by the same person"

_ANNOTATOR, _LABEL, _ANSWER = pl.col("annotator"), pl.col("label"), pl.col("answer")
# A cell is one set, unless it holds several.
_ANONYMOUS_SET = pl.when(_ANNOTATOR.is_null()).then(pl.struct("row", "column", pl.when("is_set").then("place")))


class LeftOut:
    """How many answers each file loses, by reason."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.by_file = [Counter(source.left_out) for source in files.sources]

    def add(self, reason: str, rows: pl.Series) -> None:
        for file, count in self._files.file_of(rows).value_counts().rows():
            self.by_file[file][reason] += count


def counted_answers(labels: pl.DataFrame, task: TaskName, files: Files, left_out: LeftOut) -> pl.DataFrame:
    """The labels of the answers that are votes. If one may have several, they share a number in the column `answer`."""
    by_task: dict[TaskName, Callable[..., pl.DataFrame]] = {"tag": _joined_sets, "tick": _ticked_sets}
    return by_task.get(task, _single_choices)(labels, files, left_out)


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


def _without_empty(labels: pl.DataFrame, left_out: LeftOut) -> pl.DataFrame:
    if not labels["is_empty"].any():
        return labels
    left_out.add("empty answers", labels.filter("is_empty", pl.col("is_set") | _ANNOTATOR.is_not_null())["row"])
    return labels.filter(~pl.col("is_empty"))


def _single_choices(labels: pl.DataFrame, files: Files, left_out: LeftOut) -> pl.DataFrame:
    labels = _without_empty(labels, left_out)
    doubles = double_picks(labels)
    if len(doubles):
        ways = pl.Series([source.reading.double_picks for source in files.sources], dtype=pl.String)
        doubles = doubles.with_columns(way=ways.gather(files.file_of(doubles["row"])))
        if len(unsettled := doubles.filter(pl.col("way").is_null())):
            raise Doubt(
                f"{files.place(unsettled['row'][0])}: one person gave an item several labels at once "
                f"({counted(len(unsettled), 'answer')} in all). Drop such answers, split their weight, or read them "
                "as ticked boxes or as tags.",
                [{"double_picks": "drop"}, {"double_picks": "split"}, {"task": "tick"}, {"task": "tag"}],
            )
        dropped = doubles.filter(way="drop")
        left_out.add("with several labels", dropped["row"])
        labels = numbered(labels).filter(~_ANSWER.is_in(dropped["answer"].implode()))
    return _last_answers(labels, left_out)


def _joined_sets(labels: pl.DataFrame, files: Files, left_out: LeftOut) -> pl.DataFrame:
    """All that a person gave an item is one set, and the item's sets will count as one."""
    labels = _without_empty(labels, left_out).with_columns(weight=(pl.col("weight") > 0).cast(pl.Float64))
    is_shared = (_ANNOTATOR.n_unique().over("item") > 1) | pl.struct("item", "label").is_duplicated()
    if shared := labels.filter(pl.col("weight") > 0).filter(is_shared)["item"].n_unique():
        log.warning("Several sets of labels were joined into one for %s.", counted(shared, "item"))
    return _numbered_by(labels, "item", "annotator", _ANONYMOUS_SET)


def _ticked_sets(labels: pl.DataFrame, files: Files, left_out: LeftOut) -> pl.DataFrame:
    """A file has a whole answer in a cell, or else a row for each box that a person ticked."""
    for row in labels.filter(pl.col("weight") != 1)["row"][:1]:
        raise UnevenError(
            f"{files.place(row)}: counts do not say how many people answered, which the task 'tick' "
            "needs. Give each answer a row of its own, or use --task tag."
        )
    labels = labels.with_columns(file=files.file_of(labels["row"]))
    labels = labels.with_columns(is_whole=(pl.col("is_set") | (pl.col("place") > 0)).any().over("file"))
    row = pl.when("is_whole").then("row").alias("own_row")
    labels = _numbered_by(labels, "item", "annotator", "file", row, _ANONYMOUS_SET.alias("anonymous"))
    return _last_answers(labels.drop("file", "is_whole"), left_out)


def _last_answers(labels: pl.DataFrame, left_out: LeftOut) -> pl.DataFrame:
    """A person's last answer to an item stands."""
    if not labels["annotator"].count() or labels.select("item", "annotator").hash_rows().n_unique() == len(labels):
        return labels
    answer = labels["answer"] if "answer" in labels.columns else pl.int_range(len(labels), eager=True)
    keyed = labels.select("item", "annotator", answer=answer)
    is_last = keyed.select(_ANNOTATOR.is_null() | (_ANSWER.last().over("item", "annotator") == _ANSWER)).to_series()
    left_out.add(REPEATED, labels["row"].filter(~is_last & answer.is_first_distinct()))
    return labels.filter(is_last)
