"""Joining questions that were read one by one, each with the items that have rows for it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uneven.data.annotations import Annotations
from uneven.data.items import CONTENT
from uneven.data.tables import PER_QUESTION


def of_all_items(parts: Sequence[Annotations], *, have_ids: bool) -> Annotations:
    """Without ids of their own, items are matched by their texts and numbered anew."""
    if all(part.items.select("id", *CONTENT).equals(parts[0].items.select("id", *CONTENT)) for part in parts):
        return Annotations.of_questions(parts)
    have_ids = have_ids and all(part.items["id"].is_unique().all() for part in parts)
    key = pl.col("id") if have_ids else pl.struct(CONTENT).struct.json_encode().str.replace_all(r"\s+", " ")
    keyed = [part.items.with_columns(key=key, copy=pl.int_range(pl.len()).over(key)) for part in parts]
    items = pl.concat(keyed, how="diagonal").drop(PER_QUESTION).with_columns(pl.col("text").replace("", None))
    items = items.group_by("key", "copy", maintain_order=True).agg(pl.all().drop_nulls().first()).with_row_index("new")
    items = items.with_columns(
        pl.col("text").fill_null(""), id="id" if have_ids else (pl.col("new") + 1).cast(pl.String)
    )

    aligned = []
    for part, own in zip(parts, keyed, strict=True):
        moved = own.select("key", "copy").join(items, on=["key", "copy"], maintain_order="left")["new"]
        table = items.join(
            own.select("key", "copy", *PER_QUESTION), on=["key", "copy"], how="left", maintain_order="left"
        )
        table = table.with_columns(pl.col("soft").fill_null(False)).drop("key", "copy", "new")
        votes, answers = (
            rows.with_columns(item=moved.gather(rows["item"])).sort("item", maintain_order=True)
            for rows in (part.votes, part.machine_answers)
        )
        aligned.append(replace(part, items=table, votes=votes, machine_answers=answers))
    return Annotations.of_questions(aligned)
