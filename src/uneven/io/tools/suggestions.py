"""What a model suggested inside a labelling tool. Named with `--machine`, it becomes a column like any machine's."""

from dataclasses import replace

from uneven.io.formats.table import header_key
from uneven.io.options import NONE, ReadOptions
from uneven.io.source import Source, Suggestion
from uneven.support.errors import UnevenError, listing, quoted

ANY_MODEL = ("predictions", "prediction", "suggestions", "suggestion")


def with_named_machines(source: Source, options: ReadOptions) -> Source:
    """Only suggestions for the question that is read count."""
    table, taken = source.table, 0
    asked = () if options.label == (NONE,) else options.question or options.label or source.questions or ()
    keys = {header_key(name.removeprefix("responses.")) for name in asked}
    for name in options.machine:
        own = [
            [each for each in row if _is_called(each, name) and (not keys or header_key(each.question) in keys)]
            for row in source.suggestions
        ]
        questions = list(dict.fromkeys(each.question for row in own for each in row))
        if len(questions) > 1 and not keys:
            raise UnevenError(
                f"{table.name}: {quoted(name)} answers the questions {listing(questions)}. "
                f"Name one, as in --machine {questions[0]}.suggestion."
            )
        if questions:
            latest = [row[-1] if row else Suggestion("", None) for row in own]
            scores = [each.score if isinstance(each.score, int | float) else None for each in latest]
            table = table.with_values({name: [each.value for each in latest]})
            if all(0 <= score <= 1 for score in scores if score is not None):  # a score may be any number
                table = table.with_values({f"{name}_confidence": scores})
            taken += sum(map(bool, own))
    unused = max(0, sum(map(len, source.suggestions)) - taken)
    return replace(source, table=table, left_out={**source.left_out, "model suggestions": unused})


def _is_called(suggestion: Suggestion, name: str) -> bool:
    names = (*ANY_MODEL, f"{suggestion.question}.suggestion", suggestion.model or ANY_MODEL[0])
    return header_key(name) in map(header_key, names)
