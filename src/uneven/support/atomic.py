"""Files and folders that appear whole or not at all."""

import errno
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

_LOCK, _FRESH, _PREVIOUS = "lock", "new", "previous"
_LONGEST_PREFIX = 40  # a scratch folder's name must fit wherever its target's does
_ATTEMPTS = 5
_SECONDS_TO_LOCK = 60


def check_file_target(target: Path) -> None:
    _check_no_loop(target)
    with _naming_refusals(target):
        if target.is_dir():
            raise UnevenError(f"{target} is a folder. Name a file to write.")
        _check_can_write(target)


def check_folder_target(target: Path) -> None:
    _check_no_loop(target)
    with _naming_refusals(target), suppress(FileNotFoundError, NotADirectoryError):
        if target.is_file():
            raise UnevenError(f"{target} is a file. Name a folder to write.")
        if Path.cwd().is_relative_to(target.resolve()):  # the shell would be in a deleted folder
            raise UnevenError(
                f"{target} cannot be replaced while you are working in it. Name a new folder, or leave it."
            )
    with _naming_refusals(target):
        _check_can_write(target)
    _check_can_replace(target)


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
def new_folder(target: Path, *, is_obsolete: Callable[[Path], bool]) -> Iterator[Path]:
    """Like `new_file` for a folder. The target's entries under other names are kept, unless they are obsolete."""
    check_folder_target(target)
    with _scratch_beside(target) as fresh:
        yield fresh
        for file in filter(Path.is_file, fresh.rglob("*")):
            _finish(file)
        _keep_private(target, fresh)
        # Two renames are not one step, so another command's folder can come or go between them.
        for _ in range(_ATTEMPTS - 1):
            with suppress(OSError):
                return _swap(fresh, target.resolve(), is_obsolete)
        _swap(fresh, target.resolve(), is_obsolete)


def _swap(fresh: Path, target: Path, is_obsolete: Callable[[Path], bool]) -> None:
    previous = fresh.with_name(_PREVIOUS)
    shutil.rmtree(previous, ignore_errors=True)
    try:
        if target.exists():
            _carry_over(target, fresh, is_obsolete)
            target.rename(previous)
            _carry_over(previous, fresh, is_obsolete)  # it may have become another folder meanwhile
        fresh.rename(target)
    except BaseException:
        if previous.exists() and not target.exists():
            previous.rename(target)
        raise


def _carry_over(source: Path, fresh: Path, is_obsolete: Callable[[Path], bool]) -> None:
    for entry in source.iterdir():
        if not (os.path.lexists(copy := fresh / entry.name) or is_obsolete(entry)):
            if entry.is_dir() and not entry.is_symlink():
                shutil.copytree(entry, copy, symlinks=True, copy_function=_link_or_copy)
            else:
                _link_or_copy(entry, copy)


def _link_or_copy(file: str | Path, copy: str | Path) -> None:
    """A link costs no space, and a program that has the file open goes on writing to the one that stays."""
    try:
        os.link(file, copy, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(file, copy, follow_symlinks=False)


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


def _check_no_loop(target: Path) -> None:
    try:
        target.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise UnevenError(f"{target} is a link that leads back to itself. Name another output.") from error


def _check_can_replace(folder: Path) -> None:
    """Moving a folder aside needs leave to write in it, and carrying its entries over, leave to read them."""
    needs = {entry: os.R_OK for entry in folder.rglob("*") if not entry.is_symlink()} | {folder: os.R_OK | os.W_OK}
    for entry, need in needs.items():
        if not os.access(entry, need) and entry.exists():
            raise UnevenError(f"Cannot replace {folder}: the permissions of {entry} forbid it. Name another output.")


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
