"""Running the options that a doubt proposes, so that only those that work are offered, each with what it gives."""

import heapq
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import count
from typing import Any

from uneven.data.annotations import Annotations
from uneven.io.apply import NO_TEXT
from uneven.io.doubts import Doubt, Proposal
from uneven.io.options import NONE, ReadOptions
from uneven.io.parsing.answers import REPEATED
from uneven.support.console import errors_only
from uneven.support.errors import UnevenError, as_flag, counted

_MOST_OFFERS, _MOST_TRIALS, _MOST_STEPS = 5, 25, 4
_LONGEST_OFFER, _MOST_NAMED = 1000, 8

# Reads with these options, and says how many rows it took if not all.
Trial = Callable[[ReadOptions], tuple[Annotations, int | None]]


def with_offers(doubt: Doubt, options: ReadOptions, trial: Trial, columns: Sequence[Sequence[str]]) -> UnevenError:
    """A proposal that meets another doubt is tried again with each of that one's. `columns` are those of each file."""
    order, waiting = count(), list[tuple[int, int, list[Proposal]]]()
    offers, lossy, errors = dict[str, str](), dict[str, str](), list[str]()
    tried = set[frozenset[str]]()

    def queue(doubt: Doubt, rank: int, steps: list[Proposal]) -> None:
        for position, step in enumerate(doubt.proposals if len(steps) < _MOST_STEPS else ()):
            # Other columns for the votes are worth more than other answers to a later, lesser doubt.
            cost = position * (3 if steps and not {"label", "counts", "question"} & set(step) else 1)
            heapq.heappush(waiting, (rank + cost + 3 * ([NONE] in step.values()), next(order), [*steps, step]))

    queue(doubt, 0, [])
    while waiting and len(offers) < _MOST_OFFERS and len(offers) + len(errors) < _MOST_TRIALS:
        rank, _, steps = heapq.heappop(waiting)
        flags = " ".join(_flags(step, columns) for step in steps)
        if (in_any_order := frozenset(f" {flags}".split(" --"))) in tried or len(flags) > _LONGEST_OFFER:
            continue
        tried.add(in_any_order)
        try:
            with errors_only():
                data, rows = trial(reduce(ReadOptions.plus, steps, options))
        except UnevenError as error:
            errors.append(f"With {flags[:200]}: {error}")
            if isinstance(error, Doubt):
                queue(error, rank, steps)
            continue
        lost = sum(account.left_out.get(reason, 0) for account in data.accounts for reason in (REPEATED, NO_TEXT))
        (lossy if lost >= max(1, data.sizes()["votes"]) else offers)[flags] = _outcome(data, lost, rows)
    lines = [f"  {flags}  {outcome}" for flags, outcome in (offers or lossy).items()][:_MOST_OFFERS]
    return UnevenError("\n".join([f"{doubt} Add one of these:", *lines] if lines else [str(doubt), *errors[:1]]))


def _outcome(data: Annotations, lost: int, rows: int | None) -> str:
    people = data.votes["annotator"].drop_nulls().n_unique()
    parts_of = data.by_question().values()
    are_soft, cast = any(part.soft.any() for part in parts_of), sum(part.sizes()["votes"] for part in parts_of)
    votes = "probabilities" if are_soft else counted(cast, "vote")
    by = f" by {people:,} {'person' if people == 1 else 'people'}" if people else ""
    parts = [f"{counted(len(data), 'item')}, {votes}{by}"]
    has_several = len(data.questions) > 1
    if names := [each.name for each in data.questions] if has_several else data.classes:
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        shown = ", ".join(name[:24] for name in names[:_MOST_NAMED])
        parts.append(f"{'questions' if has_several else 'classes'} {shown}{more}")
    parts += [f"{lost:,} left out"] * bool(lost) + [f"from the first {rows or 0:,} rows"] * bool(rows)
    return "; ".join(parts)


def _flags(proposal: Proposal, columns: Sequence[Sequence[str]]) -> str:
    """As they can be pasted into a shell."""
    flags = []
    for name, value in proposal.items():
        values: Any = [value] if isinstance(value, str | bool) else value
        is_long = name in ("label", "counts") and len(values) > _MOST_NAMED
        if is_long and any("\0".join(values) in "\0".join(own) for own in columns):
            values = [f"{value[0]}..{value[-1]}"]
        elif isinstance(value, Mapping):
            values = [f"{old}={new}" for old, new in value.items()]
        elif name == "classes":
            values = [",".join(value)]
        flags += [as_flag(name) if each is True else f"{as_flag(name)} {_for_shell(each)}" for each in values]
    return " ".join(flags)


def _for_shell(value: str) -> str:
    """Columns and labels are found whatever their spacing, and a line break would cut the command."""
    return shlex.quote(re.sub(r"\s+", " ", value) if value != "\n" else r"\n")
