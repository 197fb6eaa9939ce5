"""What a `send` that was cut off leaves beside its work list, so that the same command finishes the job."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from uneven.support.atomic import new_file
from uneven.support.errors import UnevenError


class Progress(BaseModel):
    """
    Attributes:
        is_importing: Tasks have been handed over, and may not be in the project yet.
        import_id: That of the import, once the server has said that it runs in the background.
    """

    server: str
    project: int
    is_importing: bool = False
    import_id: int | None = None


class Journal:
    """One for each work list. Where the folder is read-only, there is none."""

    def __init__(self, work_list: Path) -> None:
        version = hashlib.sha256(work_list.read_bytes()).hexdigest()[:12]
        self._path = work_list.with_name(f".{work_list.stem[:60]}.{version}.sending")

    def earlier(self, server: str, project: int | None) -> Progress | None:
        with suppress(OSError, ValueError):
            found = Progress.model_validate_json(self._path.read_bytes())
            if found.server == server and project in (None, found.project):
                return found
        return None

    def note(self, progress: Progress) -> None:
        with suppress(UnevenError), new_file(self._path) as scratch:
            scratch.write_text(progress.model_dump_json())

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
