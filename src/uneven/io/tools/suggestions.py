"""What a model suggested inside a labelling tool. Named with `--machine`, it becomes a column like any machine's."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from uneven.io.formats.table import Table, header_key
from uneven.io.options import ReadOptions
from uneven.io.tools.questions import wants_votes
from uneven.support.errors import UnevenError, listing, quoted

ANY_MODEL = ("predictions", "prediction", "suggestions", "suggestion")


class Suggestion(NamedTuple):
    question: str
    value: Any
    score: Any
    model: str | None


def with_named_suggestions(
    table: Table, by_row: Sequence[Sequence[Suggestion]], voted: Collection[str], options: ReadOptions
) -> tuple[Table, int]:
    """Each row's suggestions come oldest first, and `voted` has the questions that people answered.

    Also returns how many of the suggestions no machine took.
    """
    taken, suggested = 0, sum(map(len, by_row))
    if voted and wants_votes(options):
        by_row = [[each for each in row if each.question in voted] for row in by_row]
    for name in options.machine:
        own = _of_one_question(
            table, [[each for each in row if _is_called(each, name)] for row in by_row], name, options
        )
        if any(own):
            latest = [row[-1] if row else Suggestion("", None, None, None) for row in own]
            scores = [each.score if isinstance(each.score, int | float) else None for each in latest]
            columns = {name: [each.value for each in latest]}
            if all(0 <= score <= 1 for score in scores if score is not None):  # a score may be any number
                columns[f"{name}_confidence"] = scores
            table = table.with_values(columns)
            taken += sum(map(bool, own))
    return table, max(0, suggested - taken)


def _is_called(suggestion: Suggestion, name: str) -> bool:
    names = (*ANY_MODEL, f"{suggestion.question}.suggestion", suggestion.model or ANY_MODEL[0])
    return header_key(name) in map(header_key, names)


def _of_one_question(
    table: Table, by_row: list[list[Suggestion]], name: str, options: ReadOptions
) -> list[list[Suggestion]]:
    questions = list(dict.fromkeys(each.question for row in by_row for each in row))
    named = [header_key(label.removesuffix(".responses")) for label in options.label]
    if named and wants_votes(options):
        return [[each for each in row if header_key(each.question) in named] for row in by_row]
    if len(questions) > 1:
        raise UnevenError(
            f"{table.name}: {quoted(name)} answers the questions {listing(questions)}. "
            f"Name one, as in --machine {questions[0]}.suggestion."
        )
    return by_row
