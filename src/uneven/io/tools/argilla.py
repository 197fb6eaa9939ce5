"""Argilla: records with their `fields` and `responses` nested, or flattened into columns per question."""

import ast
import re
from collections import Counter, defaultdict
from itertools import zip_longest
from typing import Any, NamedTuple

from uneven.data.classes import as_number
from uneven.data.reading import Reading
from uneven.io.formats.table import Table, as_list
from uneven.io.options import NONE, ReadOptions
from uneven.io.parsing.cells import SPANS
from uneven.io.source import Source, Suggestion
from uneven.io.tools.questions import answer_by
from uneven.support.console import log

_UNSUBMITTED = {"draft": "drafts", "discarded": "discarded"}
_SUGGESTION = re.compile(r".+[.-]suggestion")
_BOOKKEEPING = re.compile(r".+\.responses(\..+)?|.+[.-]suggestion([.-].+)?|status|_server_id|vectors")
_VERSION_1_ANSWER = re.compile(
    r"""(?s)(?=.*["']user_id["']:)(?=.*["']value["']:)(?=.*(submitted|draft|discarded))[\[{].*"""
)
# One piece of a list as Python or numpy prints it. What is matched outside the group is of no use.
_PRINTED_PIECE = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\[\]{}:]|None|-?\d[\d.]*(?:e[-+]?\d+)?)|dtype=[^)]*|np\.\w+"""
)


class _Response(NamedTuple):
    person: Any
    value: Any
    status: Any


# For each question, the responses to each record.
_Questions = dict[str, list[list[_Response]]]


def flatten(table: Table, options: ReadOptions) -> Source | None:
    original, inputs, read_suggestions = table, None, _flat_suggestions
    if table.has("fields", "responses"):
        questions = _nested_questions(table)
        read_suggestions = _nested_suggestions
        table, inputs = table.without("responses", "suggestions").unnested("fields")
    elif table.has("_server_id") or any(name.endswith(".responses") for name in table.columns):
        names = [name.removesuffix(".responses") for name in table.columns if name.endswith(".responses")]
        questions = {name: _flat_responses(table, name) for name in names}
    elif names := _version_1_columns(table):
        questions = {name: table.mapped(name, _version_1_responses) for name in names}
        table = table.without(*names)
    elif table.has("annotation", "annotation_agent", "status"):
        questions = {"annotation": _legacy_responses(table)}
        read_suggestions = _legacy_suggestions
        table = table.without("annotation", "annotation_agent", "prediction", "prediction_agent", "inputs")
    else:
        return None

    if options.label == (NONE,):
        questions = {}
    _point_out_missing_status(table, questions)
    unsupported = {name: reason for name, records in questions.items() if (reason := _why_unsupported(records))}
    readable = [name for name in questions if name not in unsupported]
    rows = [{name: _votes(questions[name][row]) for name in readable} for row in range(len(table))]
    table, answers = table.without(*filter(_BOOKKEEPING.fullmatch, table.columns)).with_records(rows, "responses")
    return Source(
        table,
        Reading(id=table.found("id") or (("external_id",) if table["external_id"].count() else ())),
        inputs,
        answers,
        unsupported=unsupported,
        suggestions=read_suggestions(original),
        left_out=_unsubmitted(questions),
        tool_made_ids=True,
    )


def _flat_suggestions(table: Table) -> list[list[Suggestion]]:
    rows: list[list[Suggestion]] = [[] for _ in range(len(table))]
    for column in filter(_SUGGESTION.fullmatch, table.columns):
        question = column[: -len(".suggestion")]
        found = zip(table.mapped(column, _parsed), table[f"{column}.score"], table[f"{column}.agent"], strict=True)
        for row, (value, score, agent) in zip(rows, found, strict=True):
            if value is not None:
                row.append(Suggestion(question, value, as_number(score or ""), agent))
    return rows


def _nested_suggestions(table: Table) -> list[list[Suggestion]]:
    """The client has them by question. The server and version 1 list them."""

    def in_cell(cell: Any) -> list[Suggestion]:
        named = (
            cell.items() if isinstance(cell, dict) else ((each.get("question_name", ""), each) for each in cell or ())
        )
        return [Suggestion(name, each["value"], each.get("score"), each.get("agent")) for name, each in named if each]

    return table.mapped("suggestions", in_cell)


def _legacy_suggestions(table: Table) -> list[list[Suggestion]]:
    """Version 1 lists each label with its score."""
    shares = table.mapped("prediction", lambda cell: {each["label"]: each["score"] for each in _parsed(cell) or ()})
    rows = zip(shares, table["prediction_agent"], strict=True)
    return [[Suggestion("annotation", own, None, agent)] if own else [] for own, agent in rows]


def _nested_questions(table: Table) -> _Questions:
    records = table.mapped("responses", _nested_responses)
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name, []) for record in records] for name in names}


def _nested_responses(cell: Any) -> dict[str, list[_Response]]:
    """The client groups a record's responses by question. The server and version 1 group them by person."""
    found = defaultdict(list)
    if isinstance(cell, dict):
        for question, responses in cell.items():
            found[question] = [_response(response) for response in responses or ()]
        return found
    for response in as_list(cell or []):
        for question, answer in (response["values"] or {}).items():
            found[question].append(_response(response | answer))
    return found


def _response(fields: dict[str, Any]) -> _Response:
    return _Response(fields.get("user_id"), fields["value"], fields.get("status"))


def _flat_responses(table: Table, question: str) -> list[list[_Response]]:
    people, values, statuses = (
        table.mapped(f"{question}.responses{part}", lambda cell: as_list(_parsed(cell) or []))
        for part in (".users", "", ".status")
    )
    records = zip(people, values, statuses, strict=True)
    return [[_Response(*response) for response in zip_longest(*record)] for record in records]


def _version_1_columns(table: Table) -> list[str]:
    """Version 1 has a column per question, whose cells list `user_id`, `value` and `status`."""
    samples = {name: table.sample(name, 200) for name in table.columns}
    return [name for name, cells in samples.items() if any(map(_VERSION_1_ANSWER.match, cells))]


def _version_1_responses(cell: Any) -> list[_Response]:
    cell = _parsed(cell)
    if isinstance(cell, dict):  # Hugging Face stores a list of objects as an object of lists
        cell = [dict(zip(cell, values, strict=True)) for values in zip(*cell.values(), strict=True)]
    return [_response(response) for response in as_list(cell or [])]


def _legacy_responses(table: Table) -> list[list[_Response]]:
    """A text classification record of version 1 has one annotation, and its status is that of the record."""
    statuses = {"Validated": "submitted", "Discarded": "discarded", "Edited": "draft"}
    rows = zip(table["annotation_agent"], table.mapped("annotation", _parsed), table["status"], strict=True)
    return [
        [] if value is None else [_Response(person, value, statuses.get(status, "submitted"))]
        for person, value, status in rows
    ]


def _parsed(cell: Any) -> Any:
    """In CSV, lists stand as numpy prints them: `[array(['a', 'b'], dtype=object) array(['c'], dtype=object)]`."""
    if not (isinstance(cell, str) and cell.startswith(("[", "{"))):
        return cell
    pieces = [piece for piece in _PRINTED_PIECE.findall(cell) if piece]
    source = ""
    for piece, following in zip(pieces, [*pieces[1:], "]"], strict=True):
        needs_comma = piece not in ("[", "{", ":") and following not in ("]", "}", ":")
        source += f"{piece}," if needs_comma else piece
    try:
        return ast.literal_eval(source)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(cell) from error


def _point_out_missing_status(table: Table, questions: _Questions) -> None:
    responses = [response for records in questions.values() for responses in records for response in responses]
    if responses and not any(response.status for response in responses):
        log.warning(
            "%s has no status per answer, so drafts and discarded answers are counted as votes. To leave them out, "
            "export with dataset.records.to_datasets().to_parquet(PATH), or to_list(flatten=True).",
            table.name,
        )


def _why_unsupported(records: list[list[_Response]]) -> str | None:
    values = [response.value for responses in records for response in responses]
    lists = [value for value in values if isinstance(value, list | dict) and value]
    if any("'start'" in str(value) and isinstance(next(iter(value)), dict) for value in lists):
        return SPANS
    # A ranking is stored like ticked boxes, but everyone lists all the options, and in orders of their own.
    orders = {tuple(map(str, each)) for each in lists}
    is_ranking = len(set(map(frozenset, orders))) == 1 and len(orders) > 1
    if is_ranking or any(isinstance(value, dict) or isinstance(value[0], dict) for value in lists):
        return "this is a ranking. Export a question that asks for labels."
    texts = [value for value in values if isinstance(value, str)]
    if len(set(texts)) > 0.8 * len(values) and sum(len(text.split()) for text in texts) > 4 * len(texts):
        return "this is a free text. Export a question that asks for labels."
    return None


def _votes(responses: list[_Response]) -> list[dict[str, Any]]:
    submitted = (response for response in responses if str(response.status) not in _UNSUBMITTED)
    return [answer_by(response.person, response.value) for response in submitted]


def _unsubmitted(questions: _Questions) -> Counter[str]:
    """A draft is counted once, however many questions it answers."""
    found = {
        (row, str(response.person or place)): kind
        for records in questions.values()
        for row, responses in enumerate(records)
        for place, response in enumerate(responses)
        if (kind := _UNSUBMITTED.get(str(response.status)))
    }
    return Counter(found.values())
