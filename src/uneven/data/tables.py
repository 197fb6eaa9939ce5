"""The columns of the four tables in `Annotations`.

Items, votes and annotators can each have columns of the user's own after these. Those hold text, and their names
begin with `USER_PREFIX`.

With several questions, votes and machine answers also have the column `question`, a position among the questions,
and the items have the columns `PER_QUESTION` once for each. `Annotations.question` gives the plain tables back.
"""

from collections.abc import Sequence

import polars as pl

USER_PREFIX = "user:"
PER_QUESTION = ("gold", "majority", "old_label", "soft")

ITEMS = pl.Schema(
    {
        "id": pl.String(),
        "text": pl.String(),
        "pair": pl.String(),  # the second text
        "more_texts": pl.List(pl.String()),  # the third and later ones
        "options": pl.List(pl.String()),
        "mention_start": pl.Int64(),
        "mention_stop": pl.Int64(),
        "embedding": pl.Binary(),  # the user's own vector
        "group": pl.String(),
        "gold": pl.String(),  # the right answer to a control question
        "majority": pl.String(),  # a file's own majority label, which settles its ties
        "old_label": pl.String(),  # the label in the corpus that the item was taken from
        "soft": pl.Boolean(),  # the item has probabilities that came without counts
    }
)

VOTES = pl.Schema(
    {
        "item": pl.UInt32(),  # a row of the items
        "annotator": pl.UInt32(),  # a row of the annotators, or null for an anonymous vote
        "labels": pl.List(pl.UInt32()),  # positions among the classes: one, or a set
        "weight": pl.Float64(),  # above 1 where anonymous votes came counted; a probability if the item is soft
    }
)

ANNOTATORS = pl.Schema({"name": pl.String()})

MACHINE_ANSWERS = pl.Schema(
    {
        "item": pl.UInt32(),
        "machine": pl.String(),
        "labels": pl.List(pl.String()),  # by name, because a machine may answer what is no class
        "weights": pl.List(pl.Float64()),  # a probability or a count of samples for each label, if it gave any
        "confidence": pl.Float64(),
    }
)


def user_columns(table: pl.DataFrame) -> dict[str, str]:
    """The names that the user knows their columns by, each with its name in the table."""
    return {name.removeprefix(USER_PREFIX): name for name in table.columns if name.startswith(USER_PREFIX)}


def no_annotators() -> pl.DataFrame:
    return pl.DataFrame(schema=ANNOTATORS)


def no_machine_answers() -> pl.DataFrame:
    return pl.DataFrame(schema=MACHINE_ANSWERS)


def rows_of_items(table: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    """The votes or machine answers of these items, which are numbered anew in the order given."""
    chosen = pl.DataFrame({"item": positions}).with_row_index("new_item")
    rows = chosen.join(table, on="item", maintain_order="left_right")
    return rows.drop("item").rename({"new_item": "item"})


def merged_annotators(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """One row per name. Those of the first table keep their positions."""
    both = pl.concat([first, second], how="diagonal")
    return both.group_by("name", maintain_order=True).agg(pl.all().drop_nulls().first())


def rows_of_questions(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table of votes or machine answers, from one for each question."""
    numbered = (table.with_columns(question=pl.lit(position, pl.UInt32)) for position, table in enumerate(tables))
    return pl.concat(numbered, how="diagonal")


def rows_of_question(table: pl.DataFrame, position: int) -> pl.DataFrame:
    return table.filter(pl.col("question") == position).drop("question")


def items_of_questions(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table of items, from one for each question."""
    own = (table[name].alias(f"question {at}:{name}") for at, table in enumerate(tables) for name in PER_QUESTION)
    return tables[0].drop(PER_QUESTION).with_columns(own)


def items_of_question(items: pl.DataFrame, position: int) -> pl.DataFrame:
    items = items.rename({f"question {position}:{name}": name for name in PER_QUESTION})
    return items.select(*ITEMS.names(), *user_columns(items).values())
