"""Joining the rows of all files into one `Annotations`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from uneven.console import log
from uneven.data.annotations import VOTE_SCHEMA, Annotations
from uneven.data.classes import class_key, option_classes
from uneven.data.items import LABELS, completed
from uneven.data.tasks import Task
from uneven.data.types import Level
from uneven.errors import UnevenError, counted, listing, quoted
from uneven.io import vocabulary
from uneven.io.layout import Layout
from uneven.io.options import ReadOptions
from uneven.io.rows import item_rows
from uneven.io.table import Table

_ROW, _ITEM, _LABEL, _ANNOTATOR = (pl.col(name) for name in ("row", "item", "label", "annotator"))


@dataclass(frozen=True)
class Sheet:
    """One source, with the votes that its rows hold."""

    table: Table
    layout: Layout
    votes: pl.DataFrame


class Assembly:
    """Rows are numbered through all the sheets, and an item is known by its first row until the end."""

    def __init__(self, sheets: Sequence[Sheet], options: ReadOptions, declared: Sequence[str]) -> None:
        self.sheets, self.options, self.declared = sheets, options, tuple(declared)
        self.task = _one_task(sheets)
        self.left_out = sum((Counter(sheet.layout.left_out) for sheet in sheets), Counter())
        self.clean = vocabulary.cleaner(options, declared)

    def annotations(self, levels: tuple[Level, ...]) -> Annotations:
        rows = self._rows()
        votes = self._one_answer_each(self._votes(rows))
        classes, votes = self._with_classes(rows, votes)
        items = self._items(rows, votes)
        position = items.select("item").with_row_index("position")
        votes = votes.filter(pl.col("weight") > 0).join(position, on="item", maintain_order="left")
        votes = votes.with_columns(item="position").select(VOTE_SCHEMA.names()).sort("item", maintain_order=True)
        if self.task == "tag":
            votes = self._joined_sets(votes)
        if left_out := +self.left_out:
            log.warning("Left out: %s.", "; ".join(f"{count:,} {reason}" for reason, count in left_out.items()))
        ordinal = self.options.ordinal or any(sheet.layout.ordinal for sheet in self.sheets)
        if ordinal and self.task != "classify":
            raise UnevenError(f"--ordinal is for the task 'classify', not '{self.task}'.")
        return Annotations(completed(items.drop("item")), votes, classes, self.task, ordinal, levels)

    def _place(self, row: int) -> str:
        for sheet in self.sheets:
            if row < len(sheet.table):
                break
            row -= len(sheet.table)
        return sheet.table.place(row)

    def _rows(self) -> pl.DataFrame:
        """All rows, each with its `item`; that is null for a row with neither text nor id among rows with texts."""
        frames = [
            item_rows(sheet.table, sheet.layout).with_columns(file=pl.lit(file, pl.UInt32))
            for file, sheet in enumerate(self.sheets)
        ]
        rows = pl.concat(frames, how="diagonal").with_row_index("row")
        text, pair, options = (pl.col("text").str.strip_chars(), pl.col("pair").str.strip_chars(), pl.col("options"))
        has_text = (text.fill_null("") != "") | (pair.fill_null("") != "") | options.is_not_null()
        parts = {"text": text, "pair": pair, "options": options.list.join("\0")}
        parts |= {name: pl.col(name) for name in ("mention_start", "mention_stop")}
        key = [part for name, part in parts.items() if rows[name].count()] or [text]
        rows = rows.with_columns(content=pl.when(has_text).then(_ROW.first().over(key)))
        self._check_ids(rows)

        content, id_ = pl.col("content"), pl.col("id")
        if rows["content"].has_nulls() and rows["content"].count():
            rows = rows.with_columns(
                content.fill_null(pl.when(id_.is_not_null()).then(content.min().over("id", "file")))
            )
            doubtful = content.is_null() & id_.is_not_null() & (content.min().over("id") != content.max().over("id"))
            for row, item_id in rows.filter(doubtful).select("row", "id").head(1).rows():
                raise UnevenError(
                    f"{self._place(row)}: the row has no text, and other files give its id {quoted(item_id)} "
                    "to different texts. Add the texts to this file."
                )
            rows = rows.with_columns(content.fill_null(pl.when(id_.is_not_null()).then(content.min().over("id"))))
        if rows["id"].has_nulls() and rows["id"].count():
            rows = rows.with_columns(
                id_.fill_null(pl.when(content.is_not_null()).then(id_.drop_nulls().first().over("content")))
            )
        textless = [file for file, sheet in enumerate(self.sheets) if not sheet.layout.text]
        item = pl.when(content.is_not_null() | id_.is_not_null()).then(_ROW.first().over("id", "content"))
        rows = rows.with_columns(item=item.when(pl.col("file").is_in(textless)).then(_ROW))
        self.left_out["with neither text nor id"] += rows["item"].null_count()
        return rows

    def _check_ids(self, rows: pl.DataFrame) -> None:
        free = [file for file, sheet in enumerate(self.sheets) if not sheet.layout.is_fixed]
        known = rows.select("row", "file", "id", "content").drop_nulls().filter(pl.col("file").is_in(free))
        first = known.with_columns(
            first=_ROW.first().over("file", "id"), was=pl.col("content").first().over("file", "id")
        )
        for clash in first.filter(pl.col("content") != pl.col("was")).head(1).iter_rows(named=True):
            layout = self.sheets[clash["file"]].layout
            raise UnevenError(
                f"{self._place(clash['row'])}: the id {quoted(clash['id'])} has another text at "
                f"{self._place(clash['first']).rpartition(', ')[2]}. Correct it, or name the items' own ids with --id; "
                f"if {quoted(layout.id)} only ties items together, give it to --group."
            )

    def _votes(self, rows: pl.DataFrame) -> pl.DataFrame:
        parts, start = [], 0
        stems = [Path(sheet.table.name).name.partition(".")[0] for sheet in self.sheets]
        for sheet, stem in zip(self.sheets, stems, strict=True):
            votes, layout = sheet.votes, sheet.layout
            if layout.skip is not None:
                self.left_out.update(dict(layout.skip.drop_nulls().value_counts(sort=True).rows()))
                votes = votes.filter(layout.skip.gather(votes["row"]).is_null())
            if self.options.annotator_per_file or layout.file_is_annotator:
                person = stem if stems.count(stem) == 1 else sheet.table.name
                votes = votes.with_columns(_ANNOTATOR.fill_null(pl.lit(person)))
            parts.append(votes.with_columns(_ROW + start))
            start += len(sheet.table)
        votes = pl.concat(parts)
        self._check_renames(votes["label"].drop_nulls().unique().to_list())
        votes = votes.with_columns(self._cleaned(votes["label"]), rows["item"].gather(votes["row"]))
        votes = votes.drop_nulls(["label", "item"])
        if votes["soft"].any():
            is_outranked = pl.col("soft") & (~pl.col("soft") & (pl.col("weight") > 0)).any().over("item")
            self.left_out["with probabilities for an item that has votes"] += votes.filter(is_outranked)[
                "row"
            ].n_unique()
            votes = votes.filter(~is_outranked)
        return votes

    def _cleaned(self, labels: pl.Series) -> pl.Series:
        names = {label: self.clean(label) for label in labels.drop_nulls().unique()}
        return labels.replace_strict(names, default=None, return_dtype=pl.String)

    def _check_renames(self, labels: list[str]) -> None:
        keys = {class_key(label) for label in labels}
        if unused := [old for old in self.options.rename if class_key(old) not in keys]:
            log.warning("There are no votes for %s, so --rename does nothing to it.", listing(unused))

    def _one_answer_each(self, votes: pl.DataFrame) -> pl.DataFrame:
        """A person's last answer to an item stands. Names that begin with NUL only tie a set of labels together."""
        if not votes["annotator"].count():
            return votes
        if self.task != "tag" and votes["row"].n_unique() < len(votes):
            several = votes.drop_nulls("annotator").filter(_LABEL.n_unique().over("row", "annotator") > 1)
            for row in several["row"].head(1):
                raise UnevenError(
                    f"{self._place(row)}: one person gave an item several labels at once. For sets of labels, add "
                    "--task tag; otherwise keep one label each, or check --annotator."
                )
        votes = votes.with_columns(pl.when(~_ANNOTATOR.str.starts_with("\0")).then(_ANNOTATOR))
        if self.task == "tag":
            return votes
        kept = votes.filter(_ANNOTATOR.is_null() | pl.struct("item", "annotator").is_last_distinct())
        self.left_out["answered again by the same person"] += len(votes) - len(kept)
        return kept

    def _with_classes(self, rows: pl.DataFrame, votes: pl.DataFrame) -> tuple[tuple[str, ...], pl.DataFrame]:
        if self.task == "choose":
            return self._with_option_numbers(rows, votes)
        uses = dict(votes["label"].value_counts().sort("label").rows())
        classes = self.declared or vocabulary.found_classes(uses)
        columns = listing(dict.fromkeys(column for sheet in self.sheets for column in sheet.layout.label))
        source = f"The column {columns} of {', '.join(sheet.table.name for sheet in self.sheets)}"
        vocabulary.check_number_of_classes(len(classes), None if self.declared else len(votes), self.task, source)
        if not self.declared and self.task == "classify":
            vocabulary.point_out_doubts(classes)
        if self.declared:
            votes = votes.filter(pl.col("weight") > 0)
        names = votes["label"].unique(maintain_order=True).to_list()
        positions = vocabulary.positions_of(
            names, classes, lambda name: self._place(votes.filter(name == _LABEL)["row"][0])
        )
        return classes, votes.with_columns(_LABEL.replace_strict(positions, default=None, return_dtype=pl.UInt32))

    def _with_option_numbers(self, rows: pl.DataFrame, votes: pl.DataFrame) -> tuple[tuple[str, ...], pl.DataFrame]:
        """A vote names an option by its number from 1, its letter, its column or its text."""
        options = rows["options"].gather(rows["content"].fill_null(rows["row"])).to_list()
        columns = {class_key(name): at for sheet in self.sheets for at, name in enumerate(sheet.layout.option)}
        votes, positions = votes.filter(pl.col("weight") > 0), []
        for row, label in votes.select("row", "label").iter_rows():
            own, key = options[row] or [], class_key(label)
            spellings = ([str(at + 1), chr(ord("a") + at), class_key(option)] for at, option in enumerate(own))
            found = sorted((names.index(key), at) for at, names in enumerate(spellings) if key in names)
            position = found[0][1] if found else columns.get(key, len(own))
            if position >= len(own):
                raise UnevenError(
                    f"{self._place(row)}: the vote {quoted(label)} names none of the item's {len(own)} options, which "
                    "are numbered from 1. If yours count from 0, add --rename 0=1 --rename 1=2 and so on."
                )
            positions.append(position)
        classes = option_classes(max(len(own or ()) for own in options))
        return classes, votes.with_columns(label=pl.Series(positions, dtype=pl.UInt32))

    def _items(self, rows: pl.DataFrame, votes: pl.DataFrame) -> pl.DataFrame:
        rows = rows.drop_nulls("item")
        if not len(rows):
            raise UnevenError(f"{self.sheets[0].table.name}: no row has a text. Name its column with --text.")
        items = rows.filter(_ROW == _ITEM)
        if len(items) < len(rows):
            gappy = [name for name in rows.columns if items[name].has_nulls() and rows[name].count()]
            filled = rows.group_by("item", maintain_order=True).agg(pl.col(name).drop_nulls().first() for name in gappy)
            items = items.with_columns(filled.drop("item"))
        if len(self.sheets) > 1:
            files = rows.group_by("item").agg(pl.col("file").n_unique())
            log.info("%s joined across files.", counted(int((files["file"] > 1).sum()), "item"))
        if items["text"].has_nulls() and items["text"].count() and self.task != "choose":
            first = self._place(items.filter(pl.col("text").is_null())["row"][0])
            log.warning("%s without a text, the first at %s.", counted(items["text"].null_count(), "item"), first)

        # A stored majority speaks only for the votes that it was stored with.
        voted = votes.select("item", "row").head(len(votes) if len(self.sheets) > 1 else 0)
        origins = voted.with_columns(rows["file"].gather(rows["row"].search_sorted(voted["row"])))
        outdated = origins.filter(pl.col("file").n_unique().over("item") > 1)["item"]
        return (
            items.with_columns(self._cleaned(items[name]) for name in LABELS)
            .with_columns(
                pl.col("id").fill_null((_ROW + 1).cast(pl.String)),
                majority=pl.when(~_ITEM.is_in(outdated.implode())).then("majority"),
                soft=_ITEM.is_in(votes.filter("soft", pl.col("weight") > 0)["item"].implode()),
            )
            .drop("row", "file", "content")
        )

    def _joined_sets(self, votes: pl.DataFrame) -> pl.DataFrame:
        distinct = votes.unique(["item", "label"], keep="first", maintain_order=True).with_columns(weight=1.0)
        is_shared = (_ANNOTATOR.n_unique().over("item") > 1) | pl.struct("item", "label").is_duplicated()
        if shared := votes.filter(is_shared)["item"].n_unique():
            log.warning("Several sets of labels were joined into one for %s.", counted(shared, "item"))
        return distinct


def _one_task(sheets: Sequence[Sheet]) -> Task:
    def shape(layout: Layout) -> str:
        return (
            "options"
            if layout.option
            else "mentions"
            if layout.mention
            else ("texts", "text pairs")[len(layout.text) - 1]
        )

    shapes = {shape(sheet.layout): sheet.table.name for sheet in sheets if sheet.layout.text}
    tasks = {sheet.layout.task: sheet.table.name for sheet in sheets if sheet.layout.task}
    for kinds, remedy in ((shapes, "Name the same kind of columns in each with --text."), (tasks, "Set --task.")):
        if len(kinds) > 1:
            found = " and ".join(f"{name} has {kind}" for kind, name in kinds.items())
            raise UnevenError(f"The files do not make one data set: {found}. {remedy}")
    return next(iter(tasks), None) or "classify"
