"""Dotted paths into nested values. A path goes through lists, and then gives a list."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

_FENCED = re.compile(r"(?s)```[\w-]*[ \t]*\n(.*?)```|```(.*?)```")


def decoded(cell: str | None) -> Any:
    """A list or object where the cell is JSON, or else the cell."""
    if cell is None or cell.lstrip()[:1] not in ("[", "{"):
        return cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        return cell


def unfenced(text: str) -> str:
    """What stands in the text's only code fence. Within other words, only an object is sure to be the answer."""
    fenced = ["".join(groups).strip() for groups in _FENCED.findall(text)]
    is_answer = len(fenced) == 1 and (fenced[0].startswith("{") or _FENCED.fullmatch(text.strip()))
    return fenced[0] if is_answer else text


def value_at(value: Any, path: str) -> Any:
    """A list keeps a null for each entry that lacks the key, so that two paths through it stay aligned."""
    if isinstance(value, str):
        value = decoded(unfenced(value))
    if isinstance(value, list):
        found = [value_at(entry, path) for entry in value]
        return found if any(entry is not None for entry in found) else None
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    key = next((key for key in value if path.startswith(f"{key}.")), None)
    return None if key is None else value_at(value[key], path[len(key) + 1 :])


def records_at(record: dict[str, Any], path: str) -> Iterator[dict[str, Any]]:
    """The objects under the path, each with the fields of those that hold it. Its own come first."""
    key, _, rest = (path, "", "") if path in record else path.partition(".")
    inner = record.get(key)
    outer = {name: value for name, value in record.items() if name != key}
    if isinstance(inner, dict) and not rest and all(isinstance(entry, dict) for entry in inner.values()):
        inner = [{"id": name} | entry for name, entry in inner.items()]
    for entry in inner if isinstance(inner, list) else [] if inner is None else [inner]:
        entry = entry if isinstance(entry, dict) else {key: entry}
        for found in records_at(entry, rest) if rest else [entry]:
            yield {f"outer {name}" if name in found else name: value for name, value in outer.items()} | found


def paths_in(values: Iterable[Any], most_keys: int, depth: int = 4) -> Iterator[str]:
    """The paths into the objects among these values. Objects with many different keys are maps, and end a path."""
    entries = [entry for value in values for entry in (value if isinstance(value, list) else [value])]
    objects = [entry for entry in entries if isinstance(entry, dict)]
    keys = dict.fromkeys(key for each in objects for key in each)
    for key in keys if depth and len(keys) <= most_keys else ():
        yield key
        yield from (f"{key}.{path}" for path in paths_in((each.get(key) for each in objects), most_keys, depth - 1))
