"""The folder that `uneven split` writes: a JSON Lines file for each part, with a line per item."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from uneven.data import embeddings
from uneven.data.annotations import Annotations
from uneven.data.items import text_columns
from uneven.data.question import Question
from uneven.data.splits import Split
from uneven.data.tables import user_columns
from uneven.data.task_names import VOTE_RULES
from uneven.io.tools.split_files import (
    ANNOTATOR_COLUMNS,
    EMBEDDING,
    FORMAT_VERSION,
    LABEL_KEYS,
    MACHINES,
    QUESTION,
    VOTE_COLUMNS,
)
from uneven.support.outputs import check_output_folder, new_output_folder

TRAIN, TEST, _RECORD = "train.jsonl", "test.jsonl", "split.json"
_KIND = "a split"

_ITEM_KEYS = ("id", "text", "text_pair", "options", "mention", "mention_start", EMBEDDING, *LABEL_KEYS.values())
_VOTE_KEYS = ("votes", "annotators", "counts", "probabilities", VOTE_COLUMNS, ANNOTATOR_COLUMNS, MACHINES)
_MOST_VOTES_TO_LIST = 1000

Record = dict[str, Any]


def check_target(path: Path, *, force: bool) -> None:
    check_output_folder(path, _KIND, force=force)


def write_split(split: Split, path: Path, record: Mapping[str, object], *, force: bool = False) -> None:
    """`record` says how the split was made."""
    with new_output_folder(path, _KIND, force=force) as folder:
        write_annotations(split.train, folder / TRAIN)
        write_annotations(split.test, folder / TEST)
        described = {"format_version": FORMAT_VERSION, **record}
        (folder / _RECORD).write_text(json.dumps(described, indent=1) + "\n")


def write_annotations(data: Annotations, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for name, part in data.by_question().items():
            asked = {QUESTION: name} if len(data.questions) > 1 else {}
            file.writelines(json.dumps(record | asked, ensure_ascii=False) + "\n" for record in _records(part))


def _records(data: Annotations) -> Iterator[Record]:
    texts = text_columns(data.items)
    taken = {*_ITEM_KEYS, *_VOTE_KEYS, *texts.columns, "uneven"}
    own_keys = {
        column: f"original {name}" if name in taken else name for name, column in user_columns(data.items).items()
    }
    votes, answers = _by_item(data.votes), _by_item(data.machine_answers)
    vote_writer = _VoteWriter(data)
    rows = zip(data.items.iter_rows(named=True), texts.iter_rows(named=True), strict=True)
    for position, (item, item_texts) in enumerate(rows):
        record = {"id": item["id"], **item_texts, "options": item["options"]}
        if (start := item["mention_start"]) is not None:
            record |= {"mention": item["text"][start : item["mention_stop"]], "mention_start": start}
        if item["embedding"]:
            record[EMBEDDING] = embeddings.unpacked(item["embedding"]).tolist()
        record |= vote_writer.keys(votes[position], is_soft=item["soft"])
        record[MACHINES] = _machines(answers[position]) or None
        record |= {key: item[column] for column, key in (LABEL_KEYS | own_keys).items()}
        if position == 0:
            record["uneven"] = _header(data)
        yield _without_nulls(record)


def _header(data: Annotations) -> Record:
    described = {name: getattr(data, name) for name in ("task", "ordinal", "levels", "classes")}
    if not (data.ordinal or data.as_ordinal(None).ordinal):  # nobody ruled a scale out, and more votes may show one
        described["ordinal"] = None
    worded = {name: getattr(data.asked, name) for name in ("name", "wording", "descriptions")}
    described |= {name: value for name, value in worded.items() if value != getattr(Question(), name)}
    return {"format_version": FORMAT_VERSION, "texts": data.texts_per_item} | described


class _VoteWriter:
    def __init__(self, data: Annotations) -> None:
        self._classes = data.classes
        self._rules = VOTE_RULES[data.task]
        self._people = data.annotators.to_dicts()
        self._vote_columns = user_columns(data.votes)
        self._annotator_columns = user_columns(data.annotators)

    def keys(self, votes: list[Record], *, is_soft: bool) -> Record:
        """The keys of a line that hold an item's votes."""
        listed: list[Record] = []
        summed: dict[str, float] = defaultdict(float)
        for vote in votes:
            if is_soft or vote["weight"] > _MOST_VOTES_TO_LIST:
                summed[self._classes[vote["labels"][0]]] += vote["weight"]
            else:
                listed += [vote] * int(vote["weight"])
        if is_soft:
            total = sum(summed.values())
            return {"votes": [], "probabilities": {name: value / total for name, value in summed.items()}}
        people = [{} if vote["annotator"] is None else self._people[vote["annotator"]] for vote in listed]
        return {
            "votes": self._labels(listed),
            "annotators": [person.get("name") for person in people] if any(people) else None,
            "counts": summed or None,
            VOTE_COLUMNS: _lists(listed, self._vote_columns) or None,
            ANNOTATOR_COLUMNS: _lists(people, self._annotator_columns) or None,
        }

    def _labels(self, votes: list[Record]) -> list[Any]:
        names = [[self._classes[label] for label in vote["labels"]] for vote in votes]
        if not self._rules.is_set:
            return [of_vote[0] if len(of_vote) == 1 else of_vote for of_vote in names]
        is_one_bare_set = len(votes) == 1 and votes[0]["annotator"] is None and not self._vote_columns
        return names[0] if is_one_bare_set and self._rules.is_joined else names


def _by_item(table: pl.DataFrame) -> dict[int, list[Record]]:
    rows = defaultdict(list)
    for row in table.iter_rows(named=True):
        rows[row["item"]].append(row)
    return rows


def _lists(rows: list[Record], columns: Mapping[str, str]) -> dict[str, list[str | None]]:
    """The rows' values in each of these columns, unless they have none there."""
    lists = {name: [row.get(column) for row in rows] for name, column in columns.items()}
    return {name: values for name, values in lists.items() if any(value is not None for value in values)}


def _machines(answers: list[Record]) -> dict[str, Record]:
    keys = ("labels", "weights", "confidence")
    return {answer["machine"]: _without_nulls({key: answer[key] for key in keys}) for answer in answers}


def _without_nulls(record: Record) -> Record:
    return {key: value for key, value in record.items() if value is not None}
