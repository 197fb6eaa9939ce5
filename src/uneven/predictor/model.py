"""A finished model: a scorer and an output, with what they were trained for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.classes import positions_in
from uneven.data.hashes import item_hashes
from uneven.data.machines import with_only
from uneven.data.predictions import Predictions
from uneven.data.question import Question
from uneven.data.reading import Reading
from uneven.data.task_names import TaskName
from uneven.data.types import Bools, Floats, Ints, Item, Label, Level
from uneven.predictor.outputs import OUTPUTS, LogitChunks, Output, Shares
from uneven.predictor.provenance import Card, Training
from uneven.predictor.scorer import Scorer
from uneven.predictor.seen import HeldOutItems, SeenItems
from uneven.predictor.shape import NO_TEXTS, Shape
from uneven.scoring.annotator_effects import AnnotatorEffects, with_effects
from uneven.scoring.error_bound import ErrorBound
from uneven.scoring.links import LINKS, link_of
from uneven.support.console import log, progress
from uneven.support.errors import UnevenError, counted
from uneven.tasks import TASKS

S = TypeVar("S", bound=Scorer)

_ITEMS_MEASURED_AT_ONCE = 4096
_TINY = 1e-9


@dataclass
class Model(Generic[S]):
    """
    Attributes:
        name, wording, descriptions: As its `Question` has them.
        shape: The kind of items that it takes; unknown for a classifier from the hub.
        labels: Each class as it stood in the `y` that the model was fitted to.
        seen: The items that it was trained or calibrated on.
        seen_by_encoder: Those of them that the encoder was trained on.
        held_out: Those of them for which it has logits that owe nothing to their votes.
        withheld_texts: In an export, the digest of the seen items, which it does not hold.
        reading: Where the items were in the file that it was trained on.
    """

    scorer: S
    output: Output
    task: TaskName
    classes: tuple[str, ...]
    shape: Shape | None = None
    ordinal: bool = False
    levels: tuple[Level, ...] = ()
    labels: tuple[Label, ...] | None = None
    seen: SeenItems = field(default_factory=SeenItems)
    seen_by_encoder: SeenItems = field(default_factory=SeenItems)
    held_out: HeldOutItems = field(default_factory=HeldOutItems)
    withheld_texts: str | None = None
    reading: Reading | None = None
    training: Training = field(default_factory=lambda: Training())
    card: Card = field(default_factory=lambda: Card())
    name: str = Question.name
    wording: str | None = None
    descriptions: dict[str, str] = field(default_factory=dict)

    @property
    def question(self) -> Question:
        return Question(self.name, self.task, self.classes, self.ordinal, self.wording, self.descriptions, self.levels)

    @property
    def description(self) -> dict[str, Any]:
        return {**self.training, **self.card}

    @property
    def knows_its_texts(self) -> bool:
        """An export does only while the model that it was made from lies beside it."""
        return self.withheld_texts is None

    @property
    def shares(self) -> Shares:
        """The output, for a feature that the task has been required to have."""
        assert isinstance(self.output, Shares), "the task refuses that feature otherwise"
        return self.output

    @property
    def effects(self) -> AnnotatorEffects | None:
        return self.output.effects

    @property
    def error_bound(self) -> ErrorBound | None:
        return self.output.error_bound

    def effect_of(self, who: str | None) -> Floats | None:
        if who is None:
            return None
        if self.effects is None:
            raise UnevenError(
                "The model knows no annotators. Leave --as out, or train one with fixed classes on votes that say "
                "who cast them (--annotator). An export has them only with --keep-annotators."
            )
        return self.effects.of(str(who))

    def predict(self, data: Annotations, machines: Sequence[str] = (), effect: Floats | None = None) -> Predictions:
        """Of the answers that the items come with, only those of `machines` are used."""
        whole, data = with_only(data, machines), self.own_question(data)
        answered = with_only(self.as_own_task(data), machines)
        if self.output.across and len(whole.machine_answers):
            crowd = self.from_logits(self.logits(data), answered, whole)
        else:
            crowd = self.output.predictions(self._logit_chunks(data), answered, self.classes_for(data))
        if effect is not None:
            shares = with_effects(crowd.probabilities, effect, LINKS[self.output.link])
            crowd = self.shares.with_shares(crowd.ids, crowd.classes, shares)
        # An error bound holds only for the crowd, predicted from the text.
        return self.marked(crowd, data.to_items(), decides=not machines and effect is None)

    def from_logits(self, logits: Floats, own: Annotations, whole: Annotations) -> Predictions:
        """`own` has the machines' answers to this question, and `whole` those to all, which come first."""
        from_own: Predictions = self.output.predictions([(np.arange(len(own)), logits)], own, self.classes_for(own))
        if not (self.output.across and len(whole.machine_answers)):
            return from_own
        from_all, has_all = self.output.across.apply(self.output.probabilities(logits), whole, LINKS[self.output.link])
        shares = np.where(has_all[:, None], from_all, from_own.probabilities)
        return self.shares.with_shares(from_own.ids, from_own.classes, shares)

    def own_question(self, data: Annotations) -> Annotations:
        """Data with one question may call it anything."""
        return data.question(self.name) if len(data.questions) > 1 else data

    def predict_items(self, items: Sequence[Item]) -> Predictions:
        """As `predict`. A few plain items skip the tables, which cost more than a small model's own work."""
        if not self._are_few_and_plain(items):
            return self.predict(Annotations.from_items(items))
        TASKS[self.task].check_items(have_options=False)
        order = np.argsort([len("".join(item.texts[:2]).encode()) for item in items], kind="stable")
        logits = self.scorer.logits([items[position] for position in order], len(self.classes))[order.argsort()]
        return self.marked(self.output.of_items(items, self.classes, logits), items, decides=True)

    def marked(self, predictions: Predictions, items: Sequence[Item], *, decides: bool) -> Predictions:
        """With the items' hashes, with those marked that it has seen, and perhaps with its decisions."""
        marks: dict[str, Any] = {"hashes": item_hashes(items)}
        if len(self.seen):
            marks["seen"] = self.seen.has_items(items, marks["hashes"])
        if decides and self.error_bound:
            marks["reason"] = self.shares.reasons_against(predictions.probabilities, items, self.are_cut(items))
            marks["decided"] = ~marks["reason"].astype(bool)
        return replace(predictions, **marks)

    def _are_few_and_plain(self, items: Sequence[Item]) -> bool:
        if not 0 < len(items) <= self.scorer.items_at_once:
            return False
        shapes = set(map(Shape.of_item, items))
        return shapes == {self.shape} and not any(item.options for item in items)

    def as_own_task(self, data: Annotations) -> Annotations:
        """Items without votes do not know that they are to be read as boxes, which matters for machine answers."""
        return data if data.labelled.any() else data.with_question(task=self.task)

    def check_task(self, data: Annotations) -> None:
        if data.labelled.any() and self.task != data.task:
            raise UnevenError(
                f"The model's task is '{self.task}', but the data's is '{data.task}'. Add --task {self.task}."
            )

    def shares_in_classes_of(self, data: Annotations, machines: Sequence[str] = ()) -> Floats:
        """Its probabilities with a column for each of the data's classes, and not for its own."""
        self.check_task(data)
        self.check_has_inputs(data, machines)
        self.in_own_classes(data)  # refuses votes for a class that it lacks
        own, shares = self.predict(data, machines).probabilities, np.zeros((len(data), len(data.classes)))
        for column, position in enumerate(positions_in(self.classes_for(data), data.classes)):
            if position is not None:
                shares[:, column] = own[:, position]
        return link_of(data).normalised(shares, _TINY)

    def logits(self, data: Annotations) -> Floats:
        """Before calibration."""
        logits = np.empty((len(data), len(self.classes_for(data))))
        for positions, chunk in self._logit_chunks(data):
            logits[positions] = chunk
        return logits

    def unseen_logits(self, data: Annotations) -> tuple[Floats, Bools]:
        """Logits that owe nothing to the items' own votes, and the items for which there are none."""
        logits, is_seen = self.logits(data), self.seen.has(data) & data.labelled
        is_held_out, held_out = self.held_out.logits_for(data, logits.shape[1])
        logits[is_held_out & is_seen] = held_out[is_seen[is_held_out]]
        return logits, is_seen & ~is_held_out

    def classes_for(self, data: Annotations) -> tuple[str, ...]:
        return TASKS[self.task].classes_for(self.classes, data)

    def in_own_classes(self, data: Annotations) -> Annotations:
        return data.with_classes(self.classes_for(data), owner="the model's classes")

    def are_cut(self, items: Sequence[Item]) -> Bools:
        is_cut = np.zeros(len(items), dtype=bool)
        for start in range(0, len(items), _ITEMS_MEASURED_AT_ONCE):
            chunk = slice(start, start + _ITEMS_MEASURED_AT_ONCE)
            is_cut[chunk] = self.scorer.are_cut(items[chunk])
        return is_cut

    def count_cut(self, data: Annotations) -> int:
        return int(self.are_cut(data.to_items()).sum())

    def remember(self, data: Annotations, *, by_encoder: bool = False) -> None:
        self.seen = self.seen.with_added(data)
        if by_encoder:
            self.seen_by_encoder = self.seen_by_encoder.with_added(data)

    def uncalibrated(self) -> "Model[S]":
        """To go on training: an earlier calibration will not fit the new weights."""
        return replace(self, output=self.output.untrained(self.output.link))

    def without_texts(self) -> "Model[S]":
        """With no hash of any text, since a guess can be checked against one."""
        digest = self.withheld_texts or (self.seen.digest() if len(self.seen) else None)
        nothing = SeenItems()
        return replace(self, seen=nothing, seen_by_encoder=nothing, held_out=HeldOutItems(), withheld_texts=digest)

    def without_annotators(self) -> "Model[S]":
        return replace(self, output=replace(self.shares, effects=None)) if self.effects else self

    def without_small_groups(self) -> "Model[S]":
        if not self.effects:
            return self
        return replace(self, output=replace(self.shares, effects=self.effects.without_small_groups()))

    def check_knows_its_texts(self, doing: str) -> None:
        if not self.knows_its_texts:
            raise UnevenError(
                f"{doing} must know which items the model was trained on, and an export holds nothing about them. "
                "Put the saved model that it was made from in the same folder as the export, or use that model."
            )

    def check_has_inputs(self, data: Annotations, machines: Sequence[str]) -> None:
        if self.shape != NO_TEXTS:
            check_has_texts(data)
        elif not machines:
            raise UnevenError("The model reads no texts, only machines' answers. Name them with --machine.")

    def check_fits(self, data: Annotations) -> None:
        if not len(data) or self.shape == NO_TEXTS:
            return
        TASKS[self.task].check_items(have_options=bool(data.most_options))
        shape = Shape.of(data)
        if self.shape not in (None, shape):
            raise UnevenError(
                f"The model was trained on {self.shape}, but the items are {shape}. "
                "Name the columns with --text (twice for a pair), --mention and --embedding."
            )

    def _logit_chunks(self, data: Annotations) -> LogitChunks:
        self.check_fits(data)
        classes = len(self.classes_for(data))
        for positions, items in chunks_by_length(data, self.scorer.items_at_once, "Predicting"):
            yield positions, self.scorer.logits(items, classes)


def new_model_for(data: Annotations, scorer: S, *, is_pretrained: bool = True) -> Model[S]:
    task = TASKS[data.task]
    output = OUTPUTS[task.output_kind].untrained(task.link_of_new_model(is_pretrained=is_pretrained))
    model = Model(scorer, output, data.task, data.classes, Shape.of(data), ordinal=data.ordinal, levels=data.levels)
    asked = data.asked
    return replace(model, name=asked.name, wording=asked.wording, descriptions=dict(asked.descriptions))


def chunks_by_length(data: Annotations, size: int, doing: str) -> Iterator[tuple[Ints, list[Item]]]:
    """Items of similar length, which pack tightly, with their positions. Shows progress as they are taken."""
    lengths = data.items["text"].str.len_bytes() + data.items["pair"].str.len_bytes().fill_null(0)
    order = np.argsort(lengths.to_numpy(), kind="stable")
    with progress(doing, len(data)) as advance:
        for start in range(0, len(data), size):
            positions = order[start : start + size]
            yield positions, data.to_items(positions)
            advance(len(positions))


def check_has_texts(data: Annotations) -> None:
    if data.is_blank:
        raise UnevenError("The items have no texts. Name their column with --text, or add a file of ids and texts.")


def report_cut(cut: int) -> None:
    if cut:
        log.warning("%s cut to the length limit. Training with --max-length raises it.", counted(cut, "text"))
