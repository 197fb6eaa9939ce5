"""Joining the rows of all files into one `Annotations`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl

from uneven.console import log
from uneven.data import tables
from uneven.data.annotations import Annotations
from uneven.data.classes import class_key, option_classes
from uneven.data.items import STORED_LABELS, completed, shape_name
from uneven.data.task_names import TaskName
from uneven.data.types import Level
from uneven.errors import UnevenError, counted, listing, quoted
from uneven.io.formats.table import Table
from uneven.io.layouts import vocabulary
from uneven.io.layouts.column_levels import sort_columns
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.rows import item_rows
from uneven.io.options import ReadOptions
from uneven.tasks import TASKS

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
        self.task = TASKS[_one_task(sheets)]
        self.starts = list(accumulate((len(sheet.table) for sheet in sheets[:-1]), initial=0))
        self.left_out = sum((Counter(sheet.layout.left_out) for sheet in sheets), Counter())
        self.labels = pl.concat(sheet.votes["label"].drop_nulls().unique() for sheet in sheets).to_list()
        self.clean = vocabulary.cleaner(options, declared, self.labels)

    def annotations(self, levels: tuple[Level, ...]) -> Annotations:
        rows = self._rows()
        votes = self._one_answer_each(self._votes(rows))
        classes, votes = self._with_classes(rows, votes)
        columns = sort_columns(rows, votes.filter(pl.col("weight") > 0), self._columns_about_items())
        items = self._items(columns.rows, votes)
        annotators = tables.merged_annotators(columns.annotators, self._stored_annotators(votes))
        if left_out := +self.left_out:
            log.warning("Left out: %s.", "; ".join(f"{count:,} {reason}" for reason, count in left_out.items()))
        ordinal = self.options.ordinal or any(sheet.layout.ordinal for sheet in self.sheets)
        if ordinal and not self.task.can_be_ordinal:
            raise UnevenError(f"--ordinal is for the task 'classify', not '{self.task.name}'.")
        return Annotations(
            completed(items.drop("item")),
            self._vote_table(columns.votes, items["item"], annotators["name"]),
            classes,
            self.task.name,
            ordinal,
            levels,
            annotators=annotators,
            machine_answers=self._machine_answers(rows["item"], items["item"]),
        )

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
        parts["more_texts"] = pl.col("more_texts").list.eval(pl.element().str.strip_chars()).list.join("\0")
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
        parts = []
        stems = [Path(sheet.table.name).name.partition(".")[0] for sheet in self.sheets]
        for sheet, stem, start in zip(self.sheets, stems, self.starts, strict=True):
            votes, layout = sheet.votes, sheet.layout
            if layout.skip is not None:
                self.left_out.update(dict(layout.skip.drop_nulls().value_counts(sort=True).rows()))
                votes = votes.filter(layout.skip.gather(votes["row"]).is_null())
            if self.options.annotator_per_file or layout.file_is_annotator:
                person = stem if stems.count(stem) == 1 else sheet.table.name
                votes = votes.with_columns(_ANNOTATOR.fill_null(pl.lit(person)))
            parts.append(votes.with_columns(_ROW + start))
        votes = pl.concat(parts, how="diagonal")
        self._check_renames()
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

    def _check_renames(self) -> None:
        keys = {class_key(label) for label in self.labels}
        if unused := [old for old in self.options.rename if class_key(old) not in keys]:
            log.warning("There are no votes for %s, so --rename does nothing to it.", listing(unused))

    def _one_answer_each(self, votes: pl.DataFrame) -> pl.DataFrame:
        """A person's last answer to an item stands, unless their answers add up to a set."""
        if self.task.takes_sets:
            return votes
        if votes["row"].n_unique() < len(votes):
            self._check_one_label_each(votes)
        if not votes["annotator"].count():
            return votes
        kept = votes.filter(_ANNOTATOR.is_null() | pl.struct("item", "annotator").is_last_distinct())
        self.left_out["answered again by the same person"] += len(votes) - len(kept)
        return kept

    def _check_one_label_each(self, votes: pl.DataFrame) -> None:
        of_people = votes.drop_nulls("annotator").filter(_LABEL.n_unique().over("row", "annotator") > 1)
        of_sets = votes.filter("is_set").filter(_LABEL.n_unique().over("row", "column", "place") > 1)
        rows = pl.concat([of_people["row"], of_sets["row"]]).sort()
        if len(rows):
            raise UnevenError(
                f"{self._place(rows[0])}: one person gave an item several labels at once. For sets of labels, add "
                "--task tag; otherwise keep one label each, or check --annotator."
            )

    def _with_classes(self, rows: pl.DataFrame, votes: pl.DataFrame) -> tuple[tuple[str, ...], pl.DataFrame]:
        if self.task.head == "options":
            return self._with_option_numbers(rows, votes)
        uses = dict(votes["label"].value_counts().sort("label").rows())
        classes = self.declared or vocabulary.found_classes(uses)
        columns = listing(dict.fromkeys(column for sheet in self.sheets for column in sheet.layout.label))
        source = f"The column {columns} of {', '.join(sheet.table.name for sheet in self.sheets)}"
        vocabulary.check_number_of_classes(len(classes), None if self.declared else len(votes), self.task, source)
        if not self.declared and not self.task.takes_sets:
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
        if items["text"].has_nulls() and items["text"].count() and not items["options"].count():
            first = self._place(items.filter(pl.col("text").is_null())["row"][0])
            log.warning("%s without a text, the first at %s.", counted(items["text"].null_count(), "item"), first)

        # A stored majority speaks only for the votes that it was stored with.
        voted = votes.select("item", "row").head(len(votes) if len(self.sheets) > 1 else 0)
        origins = voted.with_columns(rows["file"].gather(rows["row"].search_sorted(voted["row"])))
        outdated = origins.filter(pl.col("file").n_unique().over("item") > 1)["item"]
        return (
            items.with_columns(self._cleaned(items[name]) for name in STORED_LABELS)
            .with_columns(
                pl.col("id").fill_null((_ROW + 1).cast(pl.String)),
                majority=pl.when(~_ITEM.is_in(outdated.implode())).then("majority"),
                soft=_ITEM.is_in(votes.filter("soft", pl.col("weight") > 0)["item"].implode()),
            )
            .drop("row", "file", "content")
        )

    def _columns_about_items(self) -> set[str]:
        """A group is an item's, and a format with fixed roles has its own places for other columns."""
        fixed = [name for sheet in self.sheets if sheet.layout.is_fixed for name in sheet.table.columns]
        groups = [name for sheet in self.sheets for name in sheet.layout.columns("group")]
        return {tables.USER_PREFIX + name for name in (*fixed, *groups)}

    def _stored_annotators(self, votes: pl.DataFrame) -> pl.DataFrame:
        parts = [tables.no_annotators()]
        for sheet, start in zip(self.sheets, self.starts, strict=True):
            if (stored := sheet.layout.annotator_columns) is not None:
                names = votes.select("row", "place", name="annotator").drop_nulls()
                named = stored.with_columns(_ROW + start).join(names, on=["row", "place"], maintain_order="left")
                parts.append(named.drop("row", "place"))
        return pl.concat(parts, how="diagonal")

    def _vote_table(self, votes: pl.DataFrame, items: pl.Series, names: pl.Series) -> pl.DataFrame:
        """A row per vote, in which the item and the annotator are known by their positions."""
        votes = _as_sets(votes) if self.task.takes_sets else votes.with_columns(labels=pl.concat_list("label"))
        votes = votes.with_columns(_position_in(items, _ITEM), _position_in(names, _ANNOTATOR))
        own_columns = tables.user_columns(votes).values()
        return votes.select(*tables.VOTES.names(), *own_columns).sort("item", maintain_order=True)

    def _machine_answers(self, item_of_row: pl.Series, items: pl.Series) -> pl.DataFrame:
        parts = [tables.no_machine_answers()]
        for sheet, start in zip(self.sheets, self.starts, strict=True):
            if (answers := sheet.layout.machine_answers) is not None:
                parts.append(answers.with_columns(item_of_row.gather(answers["item"] + start)))
        answers = pl.concat(parts).drop_nulls("item").unique(["item", "machine"], keep="last", maintain_order=True)
        return answers.with_columns(_position_in(items, _ITEM)).sort("item", maintain_order=True)


def _position_in(distinct: pl.Series, values: pl.Expr) -> pl.Expr:
    positions = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return values.replace_strict(distinct, positions, default=None, return_dtype=pl.UInt32)


def _as_sets(votes: pl.DataFrame) -> pl.DataFrame:
    """All that a person gave an item is one set. Where nobody is named, a cell is, unless it holds several."""
    is_shared = (_ANNOTATOR.n_unique().over("item") > 1) | pl.struct("item", "label").is_duplicated()
    if shared := votes.filter(is_shared)["item"].n_unique():
        log.warning("Several sets of labels were joined into one for %s.", counted(shared, "item"))
    anonymous_set = pl.when(_ANNOTATOR.is_null()).then(pl.struct("row", "column", pl.when("is_set").then("place")))
    own_columns = pl.col(tables.user_columns(votes).values()).drop_nulls().first()
    sets = votes.group_by("item", "annotator", set=anonymous_set, maintain_order=True)
    return sets.agg(own_columns, labels=_LABEL.unique(maintain_order=True)).with_columns(weight=1.0)


def _one_task(sheets: Sequence[Sheet]) -> TaskName:
    def shape(layout: Layout) -> str:
        if layout.option:
            return "options"
        return shape_name(len(layout.text), has_mentions=bool(layout.mention))

    shapes = {shape(sheet.layout): sheet.table.name for sheet in sheets if sheet.layout.text}
    tasks = {sheet.layout.task: sheet.table.name for sheet in sheets if sheet.layout.task}
    for kinds, remedy in ((shapes, "Name the same kind of columns in each with --text."), (tasks, "Set --task.")):
        if len(kinds) > 1:
            found = " and ".join(f"{name} has {kind}" for kind, name in kinds.items())
            raise UnevenError(f"The files do not make one data set: {found}. {remedy}")
    return next(iter(tasks), None) or "classify"
