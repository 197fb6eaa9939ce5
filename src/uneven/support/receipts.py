"""The proof that uneven wrote an output: its kind, and the SHA-256 of each of its files as it was written.

A folder holds its receipt. A file's is an extended attribute, or where the system has none, a hidden file beside it.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uneven.support import markers

IN_FOLDER = ".uneven-receipt"

_ATTRIBUTE = "user.uneven.receipt"
_BLOCK_BYTES = 2**20
_LONGEST_NAME = 60  # the hidden file's name must fit wherever its output's does
_NO_RECEIPT = (OSError, AttributeError, ValueError, LookupError, TypeError)
# Each line of a README that a release without receipts wrote into a model's folder.
_CARD_LINE = re.compile(
    r"|---|library_name: uneven|pipeline_tag: text-classification|# A model trained with uneven|## Classes"
    r"|It predicts how people would label a text\. .*`uneven predict`\.|- `.*(`|votes)|- and [\d,]+ more"
    r"|- (Task|Encoder|Method|Effort|Trained with|Training data|Imitates|Calibration|Error bound|Annotators|Export"
    r"|Held-out KL|(Threshold|Top probability|Machines whose|Items that only)[\w ]*): .*"
)


class Receipt(NamedTuple):
    """`files` are named by their paths inside the output, so an output that is one file has only `.`."""

    kind: str
    files: dict[str, str]

    def vouches_for(self, file: Path, output: Path) -> bool:
        name = file.relative_to(output).as_posix()
        return name in self.files and self.files[name] == digest(file)


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        if file.suffix == ".safetensors":
            return hashlib.file_digest(stream, "sha256").hexdigest()
        hashed = hashlib.sha256()
        while lines := stream.read(_BLOCK_BYTES) + stream.readline():
            # Version control may change a text file's line endings.
            hashed.update(lines.replace(b"\r\n", b"\n"))
        return hashed.hexdigest()


def files_of(output: Path) -> list[Path]:
    return sorted(file for file in (output, *output.rglob("*")) if file.is_file() and file.name != IN_FOLDER)


def digests_of(output: Path) -> dict[str, str]:
    return {file.relative_to(output).as_posix(): digest(file) for file in files_of(output)}


def issue(kind: str, fresh: Path, target: Path) -> None:
    """For what is about to take the target's place."""
    text = json.dumps(Receipt(kind, digests_of(fresh))._asdict())
    if fresh.is_dir():
        (fresh / IN_FOLDER).write_text(text)
        return
    try:
        os.setxattr(fresh, _ATTRIBUTE, text.encode())
    except (AttributeError, OSError):
        _beside(target).write_text(text)


def receipt_of(output: Path) -> Receipt | None:
    with suppress(*_NO_RECEIPT):
        return Receipt(**json.loads((output / IN_FOLDER if output.is_dir() else _beside(output)).read_bytes()))
    with suppress(*_NO_RECEIPT):
        return _of_model(output) if output.is_dir() else Receipt(**json.loads(os.getxattr(output, _ATTRIBUTE)))
    return None


def _beside(file: Path) -> Path:
    return file.resolve().with_name(f".{file.resolve().name[:_LONGEST_NAME]}.uneven")


def _of_model(folder: Path) -> Receipt:
    """A model's manifest has the digests too, which serves for one that an earlier release saved."""
    manifest, card = json.loads((folder / markers.MODEL).read_bytes()), folder / "README.md"
    if not (manifest["format_version"] and manifest["classes"] and manifest["files"]):
        raise ValueError("no manifest")
    files = manifest["files"] | {markers.MODEL: digest(folder / markers.MODEL)}
    if card.is_file():
        is_unchanged = all(map(_CARD_LINE.fullmatch, card.read_text(encoding="utf-8").splitlines()))
        files[card.name] = digest(card) if is_unchanged else ""
    return Receipt(markers.ONNX_FOLDER if markers.are_of_an_export(files) else markers.MODEL_FOLDER, files)
