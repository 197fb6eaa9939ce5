"""Telling the files that uneven wrote, which a rerun may replace, from the user's own."""

import gzip
import json
import re
from pathlib import Path

import polars as pl

from uneven.io.formats.text_files import format_ending

_HEAD_BYTES = 2**20
_PREDICTION_HEADER = re.compile(rb'id[,\t]labels?[,\t]"?(p_|probabilities)')
_PREDICTION_LINE = re.compile(rb'\{"id": .*, "labels?": .*, "probabilities": \{')
_CHAOSNLI_START = re.compile(rb'\{".*": \{\n(\}\}|".*": \{"uid": .*"predicted_probabilities")')
_REPORT_START = re.compile(rb"<!doctype html>.{,400}default-src 'none'; img-src data:; style-src", re.DOTALL)


def is_predictions(path: Path) -> bool:
    ending = format_ending(path)
    try:
        if ending == ".parquet":
            with path.open("rb") as file:
                return bool(_PREDICTION_HEADER.match(",".join(pl.read_parquet_schema(file)).encode()))
        pattern = {".jsonl": _PREDICTION_LINE, ".json": _CHAOSNLI_START}.get(ending, _PREDICTION_HEADER)
        head = _head(path)
    except (OSError, EOFError, pl.exceptions.PolarsError):
        return False
    return not head or bool(pattern.match(head))


def is_report(path: Path) -> bool:
    return bool(_REPORT_START.match(_head(path)))


def is_study(path: Path) -> bool:
    try:
        return {"study", "tables"} <= set(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        return False


def _head(path: Path) -> bytes:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        return file.read(_HEAD_BYTES)
