"""The JSON Lines files that `split` writes. The first line's `uneven` key keeps what rows cannot say."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from uneven.data.annotations import Annotations, distinct_classes
from uneven.data.items import USER_PREFIX
from uneven.data.tasks import TASKS
from uneven.data.types import Level
from uneven.errors import UnevenError, require_choice
from uneven.io.layout import Layout
from uneven.io.table import Table

FORMAT_VERSION = 1

_KEYS = {"id": "id", "text": "text", "pair": "text_pair", "options": "options"}
_LABEL_KEYS = {"group": "group", "gold": "gold", "majority": "majority_label", "old_label": "old_label"}
_OTHER_KEYS = ("mention", "mention_start", "votes", "annotators", "counts", "probabilities", "uneven")
_MOST_VOTES_TO_LIST = 1000


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if "uneven" not in table.typed or not table["uneven"].count():
        return None
    headers = table.mapped("uneven", lambda header: header and _stored(header))
    stored: dict[str, Any] = next(filter(None, headers), {})

    def present(*columns: str) -> tuple[str, ...]:
        return tuple(column for column in columns if table.has(column))

    roles = {"annotator": "annotators", "mention": "mention", "mention_start": "mention_start"} | _LABEL_KEYS
    stored |= {role: column for role, column in roles.items() if table.has(column)}
    return table.without("uneven"), Layout(
        tool="a file from uneven split",
        id="id",
        text=present("text", "text_pair"),
        option=present("options"),
        label=present("votes"),
        counts=present("counts", "probabilities"),
        is_fixed=True,
        **stored,
    )


def write(data: Annotations, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in _records(data))


def _stored(header: dict[str, Any]) -> dict[str, Any]:
    if header["format_version"] > FORMAT_VERSION:
        raise UnevenError("this was written by a newer release of uneven. Upgrade to open it.")
    require_choice("task", header["task"], TASKS)
    return {
        "task": header["task"],
        "classes": distinct_classes(header["classes"]),
        "ordinal": bool(header["ordinal"]),
        "levels": tuple(Level(str(name), int(start), int(stop)) for name, start, stop in header["levels"]),
    }


def _records(data: Annotations) -> Iterator[dict[str, Any]]:
    taken = {*_KEYS.values(), *_LABEL_KEYS.values(), *_OTHER_KEYS}
    own = {name: name.removeprefix(USER_PREFIX) for name in data.items.columns if name.startswith(USER_PREFIX)}
    own = {name: f"original {key}" if key in taken else key for name, key in own.items()}
    grouped = data.votes.group_by("item", maintain_order=True).agg(pl.col("label", "annotator", "weight"))
    votes = {item: list(zip(*columns, strict=True)) for item, *columns in grouped.iter_rows()}
    for position, item in enumerate(data.items.iter_rows(named=True)):
        record = {key: item[name] for name, key in _KEYS.items()}
        if (start := item["mention_start"]) is not None:
            record |= {"mention": item["text"][start : item["mention_stop"]], "mention_start": start}
        record |= _vote_keys(votes.get(position, []), data.classes, item["soft"])
        record |= {key: item[name] for name, key in (_LABEL_KEYS | own).items()}
        if position == 0:
            described = {name: getattr(data, name) for name in ("task", "ordinal", "levels", "classes")}
            record["uneven"] = {"format_version": FORMAT_VERSION} | described
        yield {key: value for key, value in record.items() if value is not None}


def _vote_keys(votes: list[tuple[Any, ...]], classes: tuple[str, ...], is_soft: bool) -> dict[str, Any]:
    listed: list[tuple[str, str | None]] = []
    summed: dict[str, float] = {}
    for label, annotator, weight in votes:
        if is_soft or weight > _MOST_VOTES_TO_LIST:
            summed[classes[label]] = summed.get(classes[label], 0) + weight
        else:
            listed += [(classes[label], annotator)] * int(weight)
    people = [person for _, person in listed]
    if is_soft:
        return {"votes": [], "probabilities": {name: value / sum(summed.values()) for name, value in summed.items()}}
    return {
        "votes": [label for label, _ in listed],
        "annotators": people if any(people) else None,
        "counts": summed or None,
    }
