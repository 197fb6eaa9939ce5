"""SageMaker Ground Truth: a job's output manifest, and the files beside it that hold each worker's answers.

JOB/manifests/output/output.manifest                      a line per item, with one merged label
JOB/annotations/worker-response/iteration-1/LINE/*.json   the answers to the item in that line, counted from 0
JOB/annotations/consolidated-annotation/consolidation-request/iteration-1/*.json   items with their answers
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from uneven.data.reading import Reading
from uneven.io.formats.sources import whole_table
from uneven.io.formats.table import Table, as_list
from uneven.io.options import NONE, ReadOptions
from uneven.io.parsing.cells import SPANS
from uneven.io.source import Source
from uneven.io.tools.questions import answer_by, sole_answer
from uneven.support.console import log
from uneven.support.errors import UnevenError

_METADATA = "-metadata"
_RESPONSES = "worker-response"  # the folder, and the column that its files' contents are put in

# One item's answers to each question.
_Answers = dict[str, list[dict[str, Any]]]


def flatten(table: Table, options: ReadOptions) -> Source | None:
    if table.has("datasetObjectId", "dataObject", "annotations"):
        return _read_consolidation_request(table)
    if _jobs(table):
        return _read_manifest(table, options)
    return None


def with_responses_attached(tables: Sequence[Table]) -> list[Table]:
    """Move the workers' responses into their manifest: those that were given, or else those in the job's folder."""
    responses = [table for table in tables if table.has("answerContent", "workerId")]
    others = [table for table in tables if not table.has("answerContent", "workerId")]
    manifests = [position for position, table in enumerate(others) if _jobs(table)]
    if responses and len(manifests) != 1:
        raise UnevenError(
            f"{responses[0].name} holds workers' answers without their text. Give it with the output.manifest of "
            "its job and no other, or give only the manifest, from the folder of the whole job."
        )
    has_requests = any(table.has("datasetObjectId", "dataObject") for table in others)
    for position in manifests:
        manifest = others[position]
        found = responses or [whole_table(path, ReadOptions()) for path in _response_files(Path(manifest.name))]
        if found or has_requests:  # either way, the merged labels must not count as further votes
            others[position] = manifest.with_values({_RESPONSES: _by_line(found, manifest)})
    return others


def _jobs(table: Table) -> list[str]:
    """The attributes that labelling jobs have added, oldest first."""
    columns = [name for name in table.columns if name.endswith(_METADATA)]
    ours = [name for name in columns if table[name].str.contains("(?i)groundtruth/").any()]
    return [name.removesuffix(_METADATA) for name in ours]


def _response_files(manifest: Path) -> list[Path]:
    folder = manifest.absolute().parent
    job = folder.parent.parent if folder.parts[-2:] == ("manifests", "output") else folder
    return sorted(job.glob(f"annotations/{_RESPONSES}/iteration-*/*/*.json"))


def _by_line(responses: Iterable[Table], manifest: Table) -> list[list[dict[str, Any]]]:
    lines: list[list[dict[str, Any]]] = [[] for _ in range(len(manifest))]
    for table in responses:
        folder = Path(table.name).absolute().parent.name
        if not (folder.isdecimal() and int(folder) < len(manifest)):
            raise UnevenError(
                f"{table.name} should be in a folder named after a line of {manifest.name}, from 0 to "
                f"{len(manifest) - 1}. Download the job's folder again, and leave its files as they are."
            )
        forms = table.mapped("answerContent", lambda form: dict(form or {}))
        for worker, form in zip(table["workerId"], forms, strict=True):
            lines[int(folder)].append({"workerId": worker, "answerContent": form})
    return lines


def _read_manifest(table: Table, options: ReadOptions) -> Source:
    jobs = _jobs(table)
    own = (*jobs, *(job + _METADATA for job in jobs), _RESPONSES)
    inputs = tuple(name for name in table.columns if name not in own)
    if not table.has("source") and table.has("source-ref") and len(inputs) == 1:
        raise UnevenError(
            f"{table.name} points to its items in S3, under 'source-ref'. uneven learns from texts, not images or "
            "files: put each line's text under 'source'."
        )
    reading = Reading(texts=() if table.has("text") else table.found("source"))
    if options.label == (NONE,):
        return Source(table.without(_RESPONSES), reading, inputs)

    left_out: Counter[str] = Counter()
    columns: dict[str, list[Any]] = {}
    for job in jobs:
        if job == jobs[-1] and table.has(_RESPONSES):
            columns |= _question_columns(table.mapped(_RESPONSES, _answers_of), job)
        elif table[job].str.contains('"annotationsFromAllWorkers"').any():  # from AWS's sample for custom jobs
            answers = table.mapped(job, lambda cell: _answers_of(cell["annotationsFromAllWorkers"] if cell else []))
            columns |= _question_columns(answers, job)
        else:
            columns[job] = _merged_labels(table, job, left_out)
            remedy = f"For every vote, download the job's whole folder, with annotations/{_RESPONSES}."
            log.warning(
                "%s has one merged label per item for %r, which counts as one vote. %s", table.name, job, remedy
            )
    if table.has(_RESPONSES):
        by_people = table[jobs[-1] + _METADATA].filter(table[_RESPONSES] == "[]").str.contains(r'annotated":\s*"yes"')
        left_out["labelled by a model"] += int((~by_people).sum())
        left_out["merged labels without the workers' answers"] += int(by_people.sum())
    if all(table[job + _METADATA].str.contains("-multilabel").any() for job in jobs):
        reading = reading.but(task="tick")
    return Source(table.without(*own).with_values(columns), reading, inputs, tuple(columns), left_out=left_out)


def _merged_labels(table: Table, job: str, left_out: Counter[str]) -> list[Any]:
    def labels_in(metadata: dict[str, Any] | None) -> list[Any] | None:
        if not metadata:
            return None
        if "failure-reason" in metadata:
            left_out["whose labelling failed"] += 1
        elif metadata.get("human-annotated") == "no":
            left_out["labelled by a model"] += 1
        elif "class-name" in metadata:
            return sole_answer([metadata["class-name"]])
        elif "classification-multilabel" in metadata["type"]:
            return sole_answer(metadata["class-map"].values())
        elif "custom" in metadata["type"]:
            raise UnevenError(
                f"a custom job's labels have no fixed form. Download the job's whole folder, with annotations/"
                f"{_RESPONSES}, and give the manifest from there."
            )
        else:
            raise UnevenError(SPANS)
        return None

    return table.mapped(job + _METADATA, labels_in)


def _read_consolidation_request(table: Table) -> Source:
    """An item's number is its line in the manifest, which has no ids, so the text alone joins the two."""
    texts = table.mapped("dataObject", _text_of)
    columns = _question_columns(table.mapped("annotations", _answers_of), "label")
    table = table.without("datasetObjectId", "dataObject", "annotations").with_values({"source": texts, **columns})
    return Source(table, Reading(texts=("source",)), questions=tuple(columns))


def _text_of(item: dict[str, Any]) -> str:
    if item.get("content") is None:
        raise UnevenError("the item is in S3, not in this file. Give the job's output.manifest instead.")
    return str(item["content"])


def _answers_of(responses: Any) -> _Answers:
    answers = defaultdict(list)
    for response in as_list(responses):
        if "answerContent" in response:
            form = response["answerContent"]
        else:
            form = json.loads(response["annotationData"]["content"])
        for question, value in form.items():
            answers[question].append(answer_by(response["workerId"], _labels_of(value)))
    return answers


def _labels_of(value: Any) -> Any:
    """A classifier gives `label` or `labels`, a group of buttons each one's state, and other elements a bare value."""
    if not isinstance(value, dict):
        return value
    if "label" in value or "labels" in value:
        return value.get("label", value.get("labels"))
    if all(isinstance(state, bool) for state in value.values()):
        return [label for label, state in value.items() if state]
    raise UnevenError(SPANS)


def _question_columns(items: list[_Answers], name_if_alone: str) -> dict[str, list[Any]]:
    """The built-in forms have one question, whose own name says nothing."""
    questions = dict.fromkeys(question for item in items for question in item)
    columns = {question: [item.get(question) for item in items] for question in questions}
    return {name_if_alone: next(iter(columns.values()))} if len(columns) == 1 else columns
