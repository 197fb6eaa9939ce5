"""A Hugging Face `ClassLabel` stores the position of a class, or -1 for none. The names are in the schema."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from uneven.support.errors import UnevenError, quoted

Features = Mapping[str, Any]  # by column, as `datasets.Features.to_dict` describes them


def features_in(metadata: Mapping[bytes, bytes] | None) -> Features:
    """From the metadata of an Arrow schema. Only the columns that hold a `ClassLabel`, at whatever depth."""
    try:
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        return {column: feature for column, feature in features.items() if '"ClassLabel"' in json.dumps(feature)}
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return {}


def with_names(cells: Sequence[Any], feature: Any, source: str, column: str) -> list[Any]:
    try:
        return [_named(cell, feature) for cell in cells]
    except (LookupError, TypeError) as error:
        raise UnevenError(
            f"{source}: the column {quoted(column)} holds a number for which its ClassLabel has no name. "
            "Give the data set the right features, and save it again."
        ) from error


def _named(value: Any, feature: Any) -> Any:
    if isinstance(feature, list):  # the short way to describe a list
        feature = feature[0]
    if not isinstance(feature, dict):
        return value
    if isinstance(feature.get("_type"), str) and "feature" in feature:  # a List or a Sequence
        return _named(value, feature["feature"])
    if isinstance(value, list):
        return [_named(part, feature) for part in value]
    if isinstance(value, dict):
        return {key: _named(part, feature.get(key)) for key, part in value.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(value, int):
        return feature["names"][value] if value >= 0 else None
    return value
