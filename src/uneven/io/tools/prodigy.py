"""Prodigy: a row per answer, which accepts or rejects a label, or accepts some of the options."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import polars as pl

from uneven.data.reading import Reading
from uneven.io.formats.table import Table, as_list
from uneven.io.options import NONE, ReadOptions
from uneven.io.parsing.answers import REPEATED
from uneven.io.parsing.cells import SPANS, structure_of
from uneven.io.source import Source, reason_where
from uneven.io.tools.questions import sole_answer, votes_under
from uneven.support.console import log
from uneven.support.errors import UnevenError

_MARKS = ("_task_hash", "_input_hash", "_view_id", "_session_id", "_annotator_id")
_SPAN_VIEWS = "^(ner|spans|pos|dep|image|audio|relations)"
_PERSON = "_annotator_id"


def flatten(table: Table, options: ReadOptions) -> Source | None:
    if not (table.has("answer") and any(map(table.has, _MARKS))):
        return None
    marks_spans = table["_view_id"].str.contains(_SPAN_VIEWS).any() or (table.has("spans") and not table.has("label"))
    if table.has("image") or (marks_spans and not table.has("accept")):
        raise UnevenError(f"{table.name}: {SPANS}")

    table = table.with_values({_PERSON: table[_PERSON].fill_null(table["_session_id"]).to_list()})
    reviews = table["versions"].count() if options.label != (NONE,) else 0
    if reviews:
        table = _with_reviewed_answers(table)
    if table.has("accept"):
        source = _choices(table)
    elif table.has("text", "label") and options.task in ("tag", "tick"):
        source = _accepted_labels(table, needs_every_label=options.task == "tick")
    else:
        source = _binary(table)
    table, left_out = source.table.without("options", "config", "tokens"), {"reviewers' decisions": reviews}
    source = replace(source, table=table, left_out={**source.left_out, **left_out}, tool_made_ids=True)
    return source.with_roles(annotator=_PERSON)


def _with_reviewed_answers(table: Table) -> Table:
    """A review lists each distinct answer under `versions`, with the sessions that gave it. Each gets a row."""

    def answers_in(versions: Any) -> list[dict[str, Any] | None]:
        found = [each | {_PERSON: session} for each in as_list(versions or []) for session in each["sessions"]]
        return list(found) or [None]

    answers = [(row, each) for row, own in enumerate(table.mapped("versions", answers_in)) for each in own]
    table = table.without("versions", "sessions", "_session_id").rows_at(pl.Series([row for row, _ in answers]))
    for name in filter(table.has, (_PERSON, "answer", "accept")):
        cells = zip(table.parsed(name), answers, strict=True)
        table = table.with_values({name: [own if each is None else each.get(name) for own, (_, each) in cells]})
    return table


def _binary(table: Table) -> Source:
    """The classes are `accept` and `reject`. Where several labels were asked about, an item is a text and a label."""
    reading = Reading(id=table.found("_task_hash"), answers=votes_under("answer"))
    if table.has("text") and table["label"].n_unique() > 1:
        log.info("An item of %s is a text with a label. For each text's accepted labels, add --task tag.", table.name)
        reading = reading.but(texts=("text", "label"))
    return Source(table, reading, skip=reason_where(table["answer"] == "ignore", "ignored"))


def _choices(table: Table) -> Source:
    def picked(cell: Any) -> list[Any] | None:
        cell = structure_of(cell) if isinstance(cell, str) else cell
        return None if cell is None else sole_answer([cell] if isinstance(cell, str) else as_list(cell))

    cells = table.mapped("accept", picked)
    allows_several = table["config"].str.contains(r"choice_style\W+multiple").any()
    reading = Reading(
        id=table.found("_input_hash") or table.found("_task_hash"),
        answers=votes_under("accept"),
        task="tick" if allows_several and any(len(cell[0]) > 1 for cell in cells if cell) else None,
    )
    skip = table["answer"].replace_strict(
        {"ignore": "ignored", "reject": "rejected"}, default=None, return_dtype=pl.String
    )
    skip = skip.fill_null(
        reason_where(table["accept"].is_null() & table["label"].is_not_null(), "to a yes-or-no question")
    )
    return Source(table.with_values({"accept": cells}), reading, skip=skip)


def _accepted_labels(table: Table, *, needs_every_label: bool) -> Source:
    """Turn a question per label into one answer per person and text: the labels that they accepted."""
    left_out: Counter[str] = Counter()
    verdicts: dict[tuple[str, ...], dict[str, bool]] = defaultdict(dict)
    last_rows = {}
    columns = (table[name] for name in ("label", "answer", "_input_hash", "text", _PERSON))
    for row, (label, answer, *key) in enumerate(zip(*columns, strict=True)):
        if answer not in ("accept", "reject"):
            left_out["ignored"] += 1
            continue
        left_out[REPEATED] += label in verdicts[tuple(key)]
        verdicts[tuple(key)][label] = answer == "accept"
        last_rows[tuple(key)] = row

    every_label = set(table["label"].drop_nulls())
    cells: list[Any] = [None] * len(table)
    for row, accepts in zip(last_rows.values(), verdicts.values(), strict=True):
        # An empty box means no, which cannot be said of a label that the person was never shown.
        if needs_every_label and not every_label <= set(accepts):
            left_out["by people who were not asked about every label of that text"] += len(accepts)
        else:
            cells[row] = sole_answer(label for label, is_accepted in accepts.items() if is_accepted)
    table = table.without("label", "_task_hash").with_values({"answer": cells})
    return Source(table, Reading(id=table.found("_input_hash"), answers=votes_under("answer")), left_out=left_out)
