"""Writing what a user asked for. Without `force`, an output replaces only an unchanged one of its own kind."""

import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uneven.support import atomic, receipts
from uneven.support.errors import UnevenError


def check_output(target: Path, kind: str, *, force: bool) -> None:
    """Call it before the work begins. `kind` is what a message calls such a file, as in "a report"."""
    atomic.check_file_target(target)
    if not force:
        _check_nothing_is_lost(target, kind)


def check_output_folder(target: Path, kind: str, *, force: bool) -> None:
    atomic.check_folder_target(target)
    if not force:
        _check_nothing_is_lost(target, kind)


@contextmanager
def new_output(target: Path, kind: str, *, force: bool) -> Iterator[Path]:
    """Yield a scratch path that takes the target's place. The user may have changed that since it was checked."""
    with atomic.new_file(target) as fresh:
        yield fresh
        if not force:
            _check_nothing_is_lost(target, kind)
        receipts.issue(kind, fresh, target)


@contextmanager
def new_output_folder(target: Path, kind: str, *, force: bool) -> Iterator[Path]:
    """Like `new_output`. What the user put beside an earlier output's own entries is kept."""
    with atomic.new_folder(target, is_obsolete=_is_all_ours) as fresh:
        yield fresh
        if not force:
            _check_nothing_is_lost(target, kind, [entry.name for entry in fresh.iterdir()])
        receipts.issue(kind, fresh, target)


def _check_nothing_is_lost(target: Path, kind: str, entries: Collection[str] = ()) -> None:
    while True:  # another command may replace the target while it is being read
        before = _version(target)
        objection = f"{target} cannot be read"
        with suppress(OSError):
            objection = _objection(target, kind, entries)
        if not objection:
            return
        if _version(target) == before:
            raise UnevenError(f"{objection}. So that nothing is lost, name another output, or add --force.")


def _objection(target: Path, kind: str, entries: Collection[str]) -> str:
    if not target.exists():
        return ""
    if _is_read_only(target):
        return f"{target} is read-only"
    if not (any(target.iterdir()) if target.is_dir() else target.stat().st_size):
        return ""
    receipt = receipts.receipt_of(target)
    if receipt is None or receipt.kind != kind:
        return f"{target} exists, and nothing shows that it is {kind} from uneven"
    replaced = {target / name.partition("/")[0] for name in (*receipt.files, *entries)}
    for file in (file for entry in sorted(replaced) for file in receipts.files_of(entry)):
        if _is_read_only(file):
            return f"{file} is read-only"
        if not receipt.vouches_for(file, target):
            return f"{file} is not as uneven wrote it"
    return ""


def _is_all_ours(entry: Path) -> bool:
    receipt, files = receipts.receipt_of(entry.parent), receipts.files_of(entry)
    return bool(receipt and files and all(receipt.vouches_for(file, entry.parent) for file in files))


def _is_read_only(path: Path) -> bool:
    return not path.stat().st_mode & stat.S_IWUSR


def _version(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return path.stat().st_ino, path.stat().st_ctime_ns
    return None
