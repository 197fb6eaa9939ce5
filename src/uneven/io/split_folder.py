"""The folder that `uneven split` writes."""

import json
from collections.abc import Mapping
from pathlib import Path

from uneven.atomic import check_folder_target, new_folder
from uneven.data.splits import Split
from uneven.io.tools import split_files

TRAIN, TEST, _MARKER = "train.jsonl", "test.jsonl", "split.json"


def check_target(path: Path) -> None:
    check_folder_target(path, marker=_MARKER, kind="a split")


def write_split(split: Split, path: Path, record: Mapping[str, object]) -> None:
    """`record` says how the split was made."""
    with new_folder(path, marker=_MARKER, kind="a split") as folder:
        split_files.write(split.train, folder / TRAIN)
        split_files.write(split.test, folder / TEST)
        described = {"format_version": split_files.FORMAT_VERSION, **record}
        (folder / _MARKER).write_text(json.dumps(described, indent=1) + "\n")
