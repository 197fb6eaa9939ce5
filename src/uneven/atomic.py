"""Outputs that appear whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uneven.errors import UnevenError


def check_file_target(target: Path) -> None:
    if target.is_dir():
        raise UnevenError(f"{target} is a folder. Name a file to write.")
    _check_parents(target)


def check_folder_target(target: Path, *, marker: str, kind: str) -> None:
    """Refuse a path that holds anything but an earlier output, which its `marker` file identifies."""
    if target.exists() and not (target / marker).is_file() and (target.is_file() or any(target.iterdir())):
        raise UnevenError(f"{target} exists and is not {kind}, so it will not be replaced. Name a new folder.")
    if target.exists() and _holds_working_folder(target):  # the user's shell would be left in a deleted folder
        raise UnevenError(f"{target} cannot be replaced while you are working in it. Name a new folder, or leave it.")
    _check_parents(target)


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the target's place once the block has succeeded."""
    check_file_target(target)
    with _scratch_beside(target) as scratch:
        yield scratch / target.name
        _flush(scratch / target.name)
        (scratch / target.name).replace(target.resolve())


@contextmanager
def new_folder(target: Path, *, marker: str, kind: str) -> Iterator[Path]:
    """Like `new_file` for a folder. Files that the user added to an earlier output are kept."""
    check_folder_target(target, marker=marker, kind=kind)
    with _scratch_beside(target) as scratch:
        target, fresh, previous = target.resolve(), scratch / "new", scratch / "previous"
        fresh.mkdir()
        yield fresh
        for file in filter(Path.is_file, fresh.rglob("*")):
            _flush(file)
        if target.exists():
            for entry in target.iterdir():
                if not (fresh / entry.name).exists():
                    (shutil.copytree if entry.is_dir() else shutil.copy2)(entry, fresh / entry.name)
            target.rename(previous)
        try:
            fresh.rename(target)
        except BaseException:
            if previous.exists():
                previous.rename(target)
            raise


def _holds_working_folder(folder: Path) -> bool:
    try:
        return Path.cwd().is_relative_to(folder.resolve())
    except FileNotFoundError:  # it has been deleted already
        return False


def _flush(file: Path) -> None:
    """A full disk may show only now, and a power cut must not leave an empty file under the target's name."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _check_parents(target: Path) -> None:
    nearest = next(parent for parent in target.absolute().parents if parent.exists())
    if not nearest.is_dir():
        raise UnevenError(f"Cannot write {target}: {nearest} is a file. Name another place.")


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    parent = target.resolve().parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", suffix=".partial", dir=parent) as scratch:
            yield Path(scratch)
    except UnevenError:
        raise
    except Exception as error:
        if (reason := _system_refusal(error)) is None:
            raise
        raise UnevenError(f"Cannot write {target}: {reason}. Nothing was replaced.") from error
    _sweep(target.name, parent)


def _system_refusal(error: Exception) -> str | None:
    """Libraries written in Rust have exceptions of their own, with the system's error number in the message."""
    if number := re.search(r"\(os error (\d+)\)", str(error)):
        return os.strerror(int(number[1]))
    return error.strerror or str(error) if isinstance(error, OSError) else None


def _sweep(name: str, parent: Path) -> None:
    """Remove what killed processes left of this output, unless it holds the one that they were replacing."""
    for entry in parent.iterdir():
        if re.fullmatch(rf"\.{re.escape(name)}\.\w{{8}}\.partial", entry.name) and not (entry / "previous").exists():
            shutil.rmtree(entry, ignore_errors=True)
