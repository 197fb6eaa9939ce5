"""Outputs that appear whole or not at all, and that replace nothing but their own kind."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from uneven.support.errors import UnevenError, system_refusal
from uneven.support.markers import FolderKind

_LOCK, _FRESH, _PREVIOUS = "lock", "new", "previous"
_LONGEST_PREFIX = 40  # a scratch folder's name must fit wherever its target's does
_ATTEMPTS = 5
_SECONDS_TO_LOCK = 60


def check_file_target(target: Path) -> None:
    with _naming_refusals(target):
        if target.is_dir():
            raise UnevenError(f"{target} is a folder. Name a file to write.")
        _check_can_write(target)


def check_replaceable(target: Path, kind: str, is_earlier_output: Callable[[Path], bool]) -> None:
    if target.is_file() and target.stat().st_size and not is_earlier_output(target):
        raise UnevenError(f"{target} is not {kind} from uneven, and would be lost. Name a new file, or add --force.")


def check_folder_target(target: Path, kind: FolderKind) -> None:
    with _naming_refusals(target), suppress(FileNotFoundError, NotADirectoryError):
        if target.is_file() or _is_foreign(target, kind):
            raise UnevenError(f"{target} exists and is not {kind.name}, so it will not be replaced. Name a new folder.")
        if Path.cwd().is_relative_to(target.resolve()):  # the shell would be in a deleted folder
            raise UnevenError(
                f"{target} cannot be replaced while you are working in it. Name a new folder, or leave it."
            )
    with _naming_refusals(target):
        _check_can_write(target)


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the target's place once the block has succeeded."""
    check_file_target(target)
    with _scratch_beside(target) as fresh:
        yield fresh / target.name
        _finish(fresh / target.name)
        _keep_private(target, fresh / target.name)
        (fresh / target.name).replace(target.resolve())


@contextmanager
def new_folder(target: Path, kind: FolderKind) -> Iterator[Path]:
    """Like `new_file` for a folder. What the user put beside an earlier output's own entries is kept."""
    check_folder_target(target, kind)
    with _scratch_beside(target) as fresh:
        yield fresh
        for file in filter(Path.is_file, fresh.rglob("*")):
            _finish(file)
        _keep_private(target, fresh)
        present = {entry.name for entry in fresh.iterdir()}
        # Two renames are not one step, so another command's folder can come or go between them.
        for _ in range(_ATTEMPTS - 1):
            with suppress(OSError):
                return _swap(fresh, target.resolve(), present)
        _swap(fresh, target.resolve(), present)


def _swap(fresh: Path, target: Path, present: set[str]) -> None:
    previous = fresh.with_name(_PREVIOUS)
    shutil.rmtree(previous, ignore_errors=True)
    try:
        if target.exists():
            _carry_over(target, fresh, present)
            target.rename(previous)
            _carry_over(previous, fresh, present)  # it may have become another folder meanwhile
        fresh.rename(target)
    except BaseException:
        if previous.exists() and not target.exists():
            previous.rename(target)
        raise


def _carry_over(source: Path, fresh: Path, present: set[str]) -> None:
    for entry in source.iterdir():
        if entry.name not in present:
            if entry.is_dir():
                shutil.copytree(entry, fresh / entry.name, dirs_exist_ok=True)
            else:
                shutil.copy2(entry, fresh / entry.name)
            present.add(entry.name)


def _is_foreign(folder: Path, kind: FolderKind) -> bool:
    """From one listing, which stays true to one folder even while that is replaced."""
    names = {entry.name for entry in folder.iterdir()}
    return bool(names) and (kind.marker not in names or kind.unless in names)


def _finish(file: Path) -> None:
    """A full disk may show only now, and a power cut must not leave an empty file under the target's name."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())
    # safetensors writes files that only their owner can read. The folder's mode followed the umask.
    with suppress(PermissionError):  # some file systems have no modes
        file.chmod(file.parent.stat().st_mode & 0o666)


def _keep_private(earlier: Path, fresh: Path) -> None:
    """What the user closed to others stays closed."""
    with suppress(OSError):
        fresh.chmod(fresh.stat().st_mode & (earlier.stat().st_mode | 0o700))


def _check_can_write(target: Path) -> None:
    """By trying it, since permissions do not tell of a read-only disk or a name that is too long."""
    target = target.resolve()
    nearest = next(parent for parent in target.parents if parent.exists())
    if not nearest.is_dir():
        raise UnevenError(f"Cannot write {target}: {nearest} is a file. Name another place.")
    with tempfile.TemporaryDirectory(prefix=_prefix(target), suffix=".trial", dir=nearest) as trial:
        (trial / target.relative_to(nearest)).mkdir(parents=True)


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """An empty folder. Its lock shows that the process is alive, since the system releases a killed one's."""
    parent, prefix = target.resolve().parent, _prefix(target)
    with _naming_refusals(target):
        parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(".partial", prefix, parent, ignore_cleanup_errors=True) as scratch,
            FileLock(Path(scratch, _LOCK)),
        ):
            Path(scratch, _FRESH).mkdir()
            yield Path(scratch, _FRESH)
    _sweep(prefix, parent)


def _sweep(prefix: str, parent: Path) -> None:
    """Remove what killed processes left of this output, unless it holds the one that they were replacing."""
    for entry in parent.iterdir():
        if re.fullmatch(rf"{re.escape(prefix)}\w{{8}}\.(partial|trial)", entry.name):
            with suppress(OSError):  # the lock's own refusal is one
                if _is_abandoned(entry):
                    shutil.rmtree(entry, ignore_errors=True)


def _is_abandoned(scratch: Path) -> bool:
    if (scratch / _PREVIOUS).exists():
        return False
    if not (scratch / _FRESH).exists():  # its owner may be about to lock it
        return time.time() - scratch.stat().st_mtime > _SECONDS_TO_LOCK
    with FileLock(scratch / _LOCK, blocking=False):
        return True


def _prefix(target: Path) -> str:
    return f".{target.name[:_LONGEST_PREFIX]}."


@contextmanager
def _naming_refusals(target: Path) -> Iterator[None]:
    try:
        yield
    except UnevenError:
        raise
    except Exception as error:
        if (reason := system_refusal(error)) is None:
            raise
        raise UnevenError(f"Cannot write {target}: {reason}. Nothing was replaced.") from error
