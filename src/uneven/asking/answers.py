"""From the stored replies to one answer for each item and question, and what the order of showing did to it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from uneven.asking.prompts import Order, Prompts, chooses
from uneven.asking.replies import Answer
from uneven.asking.store import Store
from uneven.data.question import Question
from uneven.data.types import Floats, Item


@dataclass(frozen=True)
class OrderEffect:
    """
    Attributes:
        changed_share: Of the items, those whose likeliest answer was not the same in every order.
        shares_as_shown: The mean share of each class or option by its place in the prompt. Each text stood in each
            place equally often, so an LLM that the order does not sway gives the places equal shares.
    """

    items: int
    changed_share: float
    shares_as_shown: dict[str, float]


class _Shown(NamedTuple):
    """An item's shares, with a row per order: as the LLM gave them, and for the item as it is in the file."""

    as_shown: Floats
    as_given: Floats


@dataclass
class Tally:
    """Puts answers together, and counts what it has seen."""

    prompts: Prompts
    store: Store
    items: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    models: set[str] = field(default_factory=set)
    _changed: dict[str, Counter[bool]] = field(default_factory=lambda: defaultdict(Counter))
    _shown: dict[str, dict[str, float]] = field(default_factory=dict)

    def answers_to(self, item: Item) -> dict[str, dict[str, float] | str]:
        """Each question's share per class, or the reason for its gap. Nothing while a reply is missing."""
        replies: dict[Order, list[list[Answer]]] = defaultdict(list)
        for order, requests in self.prompts.requests(item).items():
            for request in requests:
                if not (stored := self.store.get(request.key)):
                    return {}
                replies[order].append(stored.answers)
                self.models.add(stored.model)
        self.items += 1
        answers: dict[str, dict[str, float] | str] = {}
        for position, question in enumerate(self.prompts.questions(len(item.options))):
            own = {order: [reply[position] for reply in each] for order, each in replies.items()}
            found = _by_order(own, question, self.prompts.guideline.swap_classes.get(question.name))
            if isinstance(found, str):
                self.gaps[found] += 1
                answers[question.name] = found
            else:
                self._note_order(question, found)
                shares = found.as_given.mean(axis=0).round(6).tolist()
                answers[question.name] = dict(zip(question.classes, shares, strict=True))
        return answers

    def order_effects(self) -> dict[str, OrderEffect]:
        effects = {}
        for question, changed in self._changed.items():
            shares = {name: total / changed.total() for name, total in self._shown[question].items()}
            effects[question] = OrderEffect(changed.total(), changed[True] / changed.total(), shares)
        return effects

    def _note_order(self, question: Question, found: _Shown) -> None:
        if len(found.as_given) > 1:
            self._changed[question.name][len(set(found.as_given.argmax(axis=1))) > 1] += 1
            totals = self._shown.setdefault(question.name, {})
            for name, share in zip(question.classes, found.as_shown.mean(axis=0).tolist(), strict=True):
                totals[name] = totals.get(name, 0) + share


def _by_order(
    answers: Mapping[Order, Sequence[Answer]], question: Question, partners: Mapping[str, str] | None
) -> _Shown | str:
    """One order alone would carry the LLM's bias, so each needs at least half of its replies."""
    as_shown, as_given = [], []
    for order, own in answers.items():
        if order.swapped and partners is None:
            continue
        gaps = [answer for answer in own if isinstance(answer, str)]
        if 2 * len(gaps) > len(own):
            return gaps[0]
        shares = np.mean([answer for answer in own if not isinstance(answer, str)], axis=0)
        as_shown.append(shares)
        if chooses(question):
            shares = np.roll(shares, order.rotation)
        elif order.swapped and partners:
            shares = shares[[question.classes.index(partners.get(name, name)) for name in question.classes]]
        as_given.append(shares)
    return _Shown(np.array(as_shown), np.array(as_given))
