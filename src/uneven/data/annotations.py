"""`Annotations`: items with zero, one or many votes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from uneven.data import items as item_table
from uneven.data import tables
from uneven.data import votes as vote_table
from uneven.data.classes import distinct_classes, natural_order, nli_names, option_classes, positions_in
from uneven.data.clusters import clusters_of
from uneven.data.question import Question
from uneven.data.scales import shows_a_scale
from uneven.data.task_names import TASK_NAMES, TaskName
from uneven.data.types import SUM_TOLERANCE, Bools, Floats, Ints, Item, Level
from uneven.data.voting import VOTING, Voting
from uneven.support.display import ShownWithRows
from uneven.support.errors import UnevenError, counted, did_you_mean, listing, quoted, require_choice

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from uneven.data.reading import Account


@dataclass(frozen=True, eq=False, repr=False)
class Annotations(ShownWithRows):
    """Items, their votes, the people who cast them, what machines answered, and the question asked.

    Make one with `uneven.read`, or with `from_votes`, `from_counts` or `from_probabilities`.
    Index it like an array to get a subset.

    >>> data = uneven.Annotations.from_votes(["fine", "sick!", "meh"], ["pos", ["pos", "neg", "pos"], []])
    >>> data
    <Annotations: 3 items (1 single, 1 multi, 1 unlabelled), 4 votes, 2 classes>
    >>> data[data.multi].texts
    ['sick!']
    """

    # `data/tables.py` describes the columns of the four tables.
    items: pl.DataFrame
    votes: pl.DataFrame
    questions: tuple[Question, ...]
    _: KW_ONLY
    annotators: pl.DataFrame = field(default_factory=tables.no_annotators)
    machine_answers: pl.DataFrame = field(default_factory=tables.no_machine_answers)
    accounts: tuple[Account, ...] = ()  # how each of its files was read

    @classmethod
    def from_votes(
        cls,
        texts: Iterable[Any],
        votes: Iterable[Any] | None = None,
        *,
        classes: Sequence[object] | None = None,
        task: TaskName | None = None,
        ordinal: bool | None = None,
    ) -> Annotations:
        """Each entry of `votes` is one label, a list of labels, or `None` or `[]` for an unlabelled item.

        For the task `tick` an entry is a list of answers, each a list of boxes.

        >>> uneven.Annotations.from_votes(["fine", "sick!"], ["pos", ["pos", "neg"]]).votes_per_item
        array([1, 2])
        >>> uneven.Annotations.from_votes(["We won"], [[["joy", "pride"], ["joy"], []]], task="tick").votes_per_item
        array([3])
        """
        items = item_table.from_values(texts)
        entries = [None] * len(items) if votes is None else list(votes)
        if len(entries) != len(items):
            raise UnevenError(f"There are {counted(len(items), 'item')}, but votes for {len(entries):,}.")
        declared = () if classes is None else distinct_classes(classes)
        task = _task_of(items, task)
        VOTING[task].check_entries(entries, has_classes=classes is not None)
        table, found = vote_table.from_labels(map(VOTING[task].votes_in, entries), declared)
        data = cls(items, table, (Question(task=task, classes=found),))
        if data.most_options:
            return data.with_classes(option_classes(data.most_options))
        if classes is None:
            standard = nli_names(found)
            declared = natural_order(standard.values() if standard else found)
        return data.with_classes(declared).as_ordinal(ordinal)

    @classmethod
    def from_counts(
        cls, texts: Iterable[Any], counts: ArrayLike, *, classes: Sequence[object], ordinal: bool | None = None
    ) -> Annotations:
        """`counts` has a row per item and a column per class. A row of zeros is an unlabelled item.

        >>> uneven.Annotations.from_counts(["fine", "meh"], [[1, 3], [0, 0]], classes=["neg", "pos"]).labelled
        array([ True, False])
        """
        data = cls._from_matrix(texts, counts, classes, ordinal)
        if (data.votes["weight"] % 1 != 0).any():
            raise UnevenError("Counts must be whole numbers. For shares, use Annotations.from_probabilities.")
        return data

    @classmethod
    def from_probabilities(
        cls, texts: Iterable[Any], probabilities: ArrayLike, *, classes: Sequence[object], ordinal: bool | None = None
    ) -> Annotations:
        """Distributions whose vote counts are unknown. Their items count as multi items.

        >>> uneven.Annotations.from_probabilities(["fine"], [[0.1, 0.9]], classes=["neg", "pos"]).multi
        array([ True])
        """
        data = cls._from_matrix(texts, probabilities, classes, ordinal)
        off = np.flatnonzero(data.labelled & (np.abs(data.totals - 1) > SUM_TOLERANCE))
        if len(off):
            raise UnevenError(
                f"The probabilities of item {off[0]} sum to {data.totals[off[0]]:g}, not 1. "
                "For numbers of votes, use Annotations.from_counts."
            )
        return replace(data, items=data.items.with_columns(soft=pl.Series(data.labelled)))

    @classmethod
    def from_items(cls, items: Sequence[Item]) -> Annotations:
        """Without votes or classes."""
        table = item_table.from_items(items)
        return cls(table, pl.DataFrame(schema=tables.VOTES), (Question(task=_task_of(table, None)),))

    @classmethod
    def _from_matrix(
        cls, texts: Iterable[Any], values: ArrayLike, classes: Sequence[object], ordinal: bool | None
    ) -> Annotations:
        items = item_table.from_values(texts)
        votes = vote_table.from_matrix(values, len(items), len(classes))
        question = Question(task=_task_of(items, None), classes=distinct_classes(classes))
        return cls(items, votes, (question,)).as_ordinal(ordinal)

    @classmethod
    def of_questions(cls, parts: Sequence[Annotations]) -> Annotations:
        """The opposite of `question`. Each part has one question, and all have the same items in the same order."""
        first, names = parts[0], [part.asked.name for part in parts]
        if len(parts) == 1:
            return first
        if len(set(names)) < len(names):
            raise UnevenError(f"Each question needs a name of its own, unlike {listing(names)}.")
        if not all(part.items["id"].equals(first.items["id"]) for part in parts):
            raise UnevenError(f"The questions {listing(names)} must be asked of the same items, in the same order.")
        annotators = reduce(tables.merged_annotators, (part.annotators for part in parts))
        return cls(
            tables.items_of_questions([part.items for part in parts]),
            tables.rows_of_questions([part._votes_by(annotators) for part in parts]),
            tuple(part.asked for part in parts),
            annotators=annotators,
            machine_answers=tables.rows_of_questions([part.machine_answers for part in parts]),
            accounts=tuple(account for part in parts for account in part.accounts),
        )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, key: Any) -> Annotations:
        positions = pl.Series(np.atleast_1d(np.arange(len(self))[key]), dtype=pl.UInt32)
        return replace(
            self,
            items=self.items[positions],
            votes=tables.rows_of_items(self.votes, positions),
            machine_answers=tables.rows_of_items(self.machine_answers, positions),
        )

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn's splitters index this like an array."""
        return (len(self),)

    # The questions

    def question(self, name: str) -> Annotations:
        """All items, with the votes and machine answers of this question alone. Most code takes such a view.

        >>> data = uneven.read([{"text": "great", "food": "good", "noise": "low"}], question=["food", "noise"])
        >>> data.question("noise").classes
        ('low',)
        """
        names = [question.name for question in self.questions]
        require_choice("question", name, names)
        if len(names) == 1:
            return self
        position = names.index(name)
        return replace(
            self,
            items=tables.items_of_question(self.items, position),
            votes=tables.rows_of_question(self.votes, position),
            questions=(self.questions[position],),
            machine_answers=tables.rows_of_question(self.machine_answers, position),
            accounts=tuple(account for account in self.accounts if account.reading.question == name),
        )

    def by_question(self) -> dict[str, Annotations]:
        return {question.name: self.question(question.name) for question in self.questions}

    def any_question(self) -> Annotations:
        """For choosing whole items: a view with one class, and as many votes as an item has on any one question."""
        if len(self.questions) == 1:
            return self
        parts = list(self.by_question().values())
        totals = np.max([np.where(part.soft, 2, part.totals) for part in parts], axis=0)  # probabilities are multi
        items = parts[0].items.with_columns(soft=False, majority=pl.lit(None, pl.String))
        return Annotations(items, vote_table.from_matrix(totals[:, None], len(self), 1), (Question(classes=("any",)),))

    @property
    def asked(self) -> Question:
        """The one question. Whatever depends on it passes through here, so several are never mixed."""
        if len(self.questions) > 1:
            names = listing(question.name for question in self.questions)
            raise UnevenError(f"The data has the questions {names}. Choose one with `question(name)`.")
        return self.questions[0]

    @property
    def task(self) -> TaskName:
        return self.asked.task

    @property
    def classes(self) -> tuple[str, ...]:
        return self.asked.classes

    @property
    def ordinal(self) -> bool:
        return self.asked.ordinal

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.asked.levels

    # The items

    @property
    def ids(self) -> list[str]:
        """Each item's id: its file's, or else its number from 1."""
        return self.items["id"].to_list()

    @property
    def texts(self) -> list[Any]:
        """The items as `from_votes` takes them: texts, tuples of texts, or dicts with options or a mention."""
        return list(map(item_table.to_value, self.to_items()))

    def to_items(self, positions: Ints | None = None) -> list[Item]:
        return item_table.to_items(self.items if positions is None else self.items[positions])

    @property
    def texts_per_item(self) -> int:
        if not self.items["pair"].count():
            return 1
        return 2 + _longest(self.items["more_texts"])

    @property
    def most_options(self) -> int:
        return _longest(self.items["options"])

    @property
    def has_mentions(self) -> bool:
        return self.items["mention_start"].count() > 0

    @property
    def is_blank(self) -> bool:
        """Whether there are items, but nothing in them for a model to read."""
        has_more = self.most_options or self.items["embedding"].count()
        return bool(len(self) and not has_more and (self.items["text"] == "").all())

    @cached_property
    def clusters(self) -> Ints:
        """A number per item, shared by duplicates, near copies and the items of a group. Those count as one draw."""
        return clusters_of(self.items)

    def stored_labels(self, column: str) -> Ints:
        """The class positions of `gold`, `majority` or `old_label`; -1 where an item has none."""
        names = self.items[column].drop_nulls().unique().to_list()
        position = dict(zip(names, positions_in(self.classes, names), strict=True))
        return self.items[column].replace_strict(position, default=None, return_dtype=pl.Int64).fill_null(-1).to_numpy()

    # The votes

    @property
    def voting(self) -> Voting:
        return VOTING[self.task]

    @property
    def has_boxes(self) -> bool:
        """Whether each class is a box that a vote ticks or leaves empty."""
        return self.task == "tick"

    @cached_property
    def chosen_labels(self) -> pl.DataFrame:
        """A row for each label that counts: its `vote`, `item`, `annotator`, `label` and `weight`."""
        return self.voting.chosen_labels(self.votes)

    @cached_property
    def counts(self) -> csr_array:
        """Votes per item and class, as a sparse matrix."""
        from scipy.sparse import csr_array

        item, label, weight = (self.chosen_labels[name].to_numpy() for name in ("item", "label", "weight"))
        return csr_array((weight, (item, label)), shape=(len(self), len(self.classes)))

    def choices(self) -> csr_array:
        """For each row of `votes`, how much of it goes to each class."""
        from scipy.sparse import csr_array

        vote, label, weight = (self.chosen_labels[name].to_numpy() for name in ("vote", "label", "weight"))
        shares = weight / self.votes["weight"].to_numpy()[vote]
        return csr_array((shares, (vote, label)), shape=(len(self.votes), len(self.classes)))

    @cached_property
    def totals(self) -> Floats:
        """The sum of each item's weights."""
        votes = self.voting.counted(self.votes)
        return np.bincount(votes["item"].to_numpy(), votes["weight"].to_numpy(), len(self)).astype(float)

    @property
    def soft(self) -> Bools:
        return self.items["soft"].to_numpy()

    @property
    def votes_per_item(self) -> Ints:
        """Zero for items that have only probabilities."""
        votes: Ints = np.rint(self.totals).astype(np.int64) * ~self.soft
        return votes

    @property
    def labelled(self) -> Bools:
        """Which items have votes or probabilities."""
        return self.totals > 0

    @property
    def single(self) -> Bools:
        """Which items have one vote."""
        return np.equal(self.votes_per_item, 1)

    @property
    def multi(self) -> Bools:
        """Which items have several votes, or probabilities."""
        return self.labelled & ~self.single

    def distributions(self) -> Floats:
        """Each item's share of votes per class; all zeros for an unlabelled item.

        For the task `tick` it is the share of people who ticked each box, so a row need not sum to 1.

        >>> uneven.Annotations.from_votes(["sick!"], [["pos", "neg", "pos", "pos"]]).distributions()
        array([[0.25, 0.75]])
        """
        shares: Floats = self.counts.toarray() / np.where(self.labelled, self.totals, 1)[:, None]
        return shares

    def entropies(self) -> Floats:
        """Of each item's distribution, in nats, and without a dense matrix of items by classes."""
        counts = self.counts.tocoo()
        shares = counts.data / self.totals[counts.row]
        return np.bincount(counts.row, self.voting.entropy_terms(shares), len(self)).astype(float)

    def class_totals(self) -> Floats:
        label, weight = (self.chosen_labels[name].to_numpy() for name in ("label", "weight"))
        return np.bincount(label, weight, len(self.classes)).astype(float)

    # The user's own columns

    def column(self, name: str) -> list[str | None]:
        """Each item's value in one of the columns that the file had besides texts and votes.

        For a column about votes or annotators, it is the value that all of the item's votes share, if they do.

        >>> uneven.read([{"text": "fine", "label": "pos", "source": "blog"}]).column("source")
        ['blog']
        """
        by_vote = pl.DataFrame({"item": self.votes["item"], "value": self.column_by_vote(name)})
        shared = by_vote.filter(pl.col("value").n_unique().over("item") == 1).unique("item")
        return self._item_column(name).clone().scatter(shared["item"], shared["value"]).to_list()

    def column_by_vote(self, name: str) -> pl.Series:
        """Each vote's value in a column, whether that is about votes, their annotators or their items."""
        known = [*self._item_columns(), *tables.user_columns(self.votes), *tables.user_columns(self.annotators)]
        if name not in known:
            found = f"Found {listing(known)}." if known else "The data has no columns besides texts and votes."
            raise UnevenError(f"There is no column {quoted(name)}. {found}{did_you_mean(name, known)}")
        values = self._item_column(name).gather(self.votes["item"])
        if key := tables.user_columns(self.annotators).get(name):
            values = self.annotators[key].gather(self.votes["annotator"]).fill_null(values)
        if key := tables.user_columns(self.votes).get(name):
            values = self.votes[key].fill_null(values)
        return values

    def _item_columns(self) -> dict[str, str]:
        with_a_role = ("group", *item_table.STORED_LABELS) if len(self.questions) == 1 else ("group",)
        return {name: name for name in with_a_role if self.items[name].count()} | tables.user_columns(self.items)

    def _item_column(self, name: str) -> pl.Series:
        if key := self._item_columns().get(name):
            return self.items[key]
        return pl.repeat(None, len(self), dtype=pl.String, eager=True)

    # Changed copies

    def with_question(self, **changes: Any) -> Annotations:
        """With these fields of the question changed. The votes keep their class positions, unlike in `with_classes`."""
        return replace(self, questions=(replace(self.asked, **changes),))

    def with_classes(self, classes: Sequence[object], *, owner: str = "the classes given") -> Annotations:
        """The same votes with these classes in this order. Classes without votes may come and go."""
        names = distinct_classes(classes)
        if names == self.classes:
            return self
        positions = positions_in(names, self.classes)
        unknown = [self.classes[label] for label in np.flatnonzero(self.class_totals()) if positions[label] is None]
        if unknown:
            raise UnevenError(
                f"The data has votes for {listing(unknown)}, not among {owner}: {listing(names)}."
                f"{did_you_mean(unknown[0], names)} Map a class with --rename OLD=NEW, or drop it with --missing."
            )
        renumbered = pl.element().replace_strict(dict(enumerate(positions)), default=None, return_dtype=pl.UInt32)
        votes = self.votes.with_columns(pl.col("labels").list.eval(renumbered))
        return replace(self, votes=votes).with_question(classes=names, levels=())

    def as_ordinal(self, stated: bool | None) -> Annotations:
        """Where nothing is stated, classes that are numbers count as a scale if the votes show one."""
        if stated is None:
            stated = self.voting.could_be_a_scale(self.classes) and shows_a_scale(self.counts)
        return self if stated == self.ordinal else self.with_question(ordinal=stated)

    def with_votes_kept(self, is_kept: pl.Series) -> Annotations:
        """All items, with only some rows of `votes`."""
        kept_all_votes = ~np.isin(np.arange(len(self)), self.votes["item"].filter(~is_kept))
        # A stored majority would still count the votes that are left out.
        items = self.items.with_columns(pl.when(pl.Series(kept_all_votes)).then("majority").otherwise(None))
        return replace(self, items=items, votes=self.votes.filter(is_kept))

    def with_distributions(self, shares: Floats) -> Annotations:
        """The same items, with these shares in place of their votes."""
        votes = self.voting.with_shares(shares)
        return replace(self, items=self.items.with_columns(soft=True, majority=pl.lit(None, pl.String)), votes=votes)

    def of_box(self, box: int) -> Annotations:
        """One box of the task `tick` as a question of its own, with the classes `no` and `yes`."""
        is_ticked = pl.col("labels").list.contains(box).cast(pl.UInt32)
        return replace(
            self,
            items=self.items.with_columns(gold=pl.lit(None, pl.String), majority=pl.lit(None, pl.String)),
            votes=self.votes.with_columns(pl.concat_list(is_ticked).alias("labels")),
            questions=(Question(self.classes[box], classes=("no", "yes")),),
            machine_answers=tables.no_machine_answers(),
        )

    def followed_by(self, other: Annotations) -> Annotations:
        """These items and then the other's, whose classes must be among these. One name is one annotator."""
        annotators = tables.merged_annotators(self.annotators, other.annotators)
        shifted = pl.col("item") + len(self)
        votes = other.with_classes(self.classes)._votes_by(annotators).with_columns(shifted)
        return replace(
            self,
            items=pl.concat([self.items, other.items], how="diagonal"),
            votes=pl.concat([self.votes, votes], how="diagonal"),
            annotators=annotators,
            machine_answers=pl.concat([self.machine_answers, other.machine_answers.with_columns(shifted)]),
        )

    def _votes_by(self, annotators: pl.DataFrame) -> pl.DataFrame:
        """The votes, pointing at the rows of another table of annotators that has all of these."""
        position = {name: row for row, name in enumerate(annotators["name"])}
        moved = pl.Series("annotator", [position[name] for name in self.annotators["name"]], pl.UInt32)
        return self.votes.with_columns(moved.gather(self.votes["annotator"]))

    def sizes(self) -> dict[str, int]:
        if len(self.questions) > 1:
            return self.any_question().sizes() | {
                "votes": sum(part.sizes()["votes"] for part in self.by_question().values())
            }
        return {
            "items": len(self),
            "votes": int(self.votes_per_item.sum()),
            "single": int(self.single.sum()),
            "multi": int(self.multi.sum()),
            "unlabelled": int((~self.labelled).sum()),
        }

    def summary(self) -> str:
        sizes = self.sizes()
        kinds = ", ".join(f"{sizes[kind]:,} {kind}" for kind in ("single", "multi", "unlabelled"))
        asked = counted(len(self.questions), "question") if self.questions[1:] else counted(len(self.classes), "class")
        return f"{counted(len(self), 'item')} ({kinds}), {counted(sizes['votes'], 'vote')}, {asked}"

    def to_frame(self) -> pl.DataFrame:
        """A polars data frame with a row per item, or per item and question. That has `to_pandas()`.

        >>> uneven.Annotations.from_votes(["sick!"], [["pos", "neg", "pos"]]).to_frame().rows()
        [('1', 'sick!', 3, 1.0, 2.0)]
        """
        if len(self.questions) > 1:
            frames = (part.to_frame().with_columns(question=pl.lit(name)) for name, part in self.by_question().items())
            return pl.concat(frames, how="diagonal_relaxed")
        texts = item_table.text_columns(self.items).to_dict()
        columns: dict[str, Any] = {"id": self.items["id"], **texts, "votes": self.votes_per_item}
        if self.most_options:
            columns["options"] = self.items["options"]
        if self.has_mentions:
            columns["mention"] = [item.mention_text for item in self.to_items()]
        columns |= self.voting.frame_columns(self.classes, self.counts)
        own = tables.user_columns(self.items).items()
        return pl.DataFrame(
            columns | {f"input_{name}" if name in columns else name: self.items[key] for name, key in own}
        )


def _longest(lists: pl.Series) -> int:
    return int(lists.list.len().fill_null(0).to_numpy().max(initial=0))


def _task_of(items: pl.DataFrame, stated: TaskName | None) -> TaskName:
    has_options = items["options"].count() > 0
    if stated is None:
        if has_options:
            return "choose"
        return "tag" if items["mention_start"].count() else "classify"
    require_choice("task", stated, TASK_NAMES)
    if len(items) and has_options != (stated == "choose"):
        raise UnevenError("Items have options when the task is 'choose', and only then.")
    return stated
