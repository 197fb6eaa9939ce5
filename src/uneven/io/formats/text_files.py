"""Opening a file as text, whether gzipped or not and whichever way a spreadsheet encoded it."""

import codecs
import gzip
import io
import zlib
from pathlib import Path
from typing import IO

from uneven.console import log
from uneven.errors import UnevenError
from uneven.io import limits

_BLOCK = 2**20


def check_readable(path: Path) -> None:
    try:
        if path.is_dir():
            raise UnevenError(f"{path} is a folder. Name the files in it, as in {path}/*.")
        if not path.exists():
            raise UnevenError(f"There is no file {path}. Check its name and folder.")
        if not path.is_file():
            raise UnevenError(f"{path} is not a regular file. Save its contents to one first.")
        path.open("rb").close()
    except OSError as error:
        raise UnevenError(f"Cannot read {path}: {error.strerror}.") from error


def format_ending(path: Path) -> str:
    """The ending that tells the format, which for `votes.csv.gz` is `.csv`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path) -> IO[str]:
    """Line breaks inside cells are kept exactly if lines end in LF, and otherwise all become LF."""
    check_readable(path)
    try:
        encoding = _encoding(path)
    except (OSError, EOFError, zlib.error) as error:
        raise UnevenError(f"{path} is damaged or cut short ({error}). Copy it again.") from error
    with io.TextIOWrapper(_open_bytes(path), encoding, newline="") as text:
        ends_in_return = "\r" in text.readline(_BLOCK)
    return io.TextIOWrapper(_open_bytes(path), encoding, newline=None if ends_in_return else "")


def check_unpacked_size(path: Path, size: int) -> None:
    if size > (limit := limits.unpacked_bytes(path.stat().st_size)):
        raise UnevenError(
            f"{path} unpacks to more than {limit // 2**20:,} MB, the limit for a file of its size. "
            "If it really is data, unpack it and give the result."
        )


def _open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_gzipped else path.open("rb")  # type: ignore[return-value]


def _encoding(path: Path) -> str:
    with _open_bytes(path) as file:
        start = file.read(4096)
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        candidates = ["utf-16"]
    elif b"\0" in start[:2]:
        candidates = ["utf-16-le" if start[0] else "utf-16-be"]
    elif start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF", b"\x89PNG", b"\xff\xd8\xff")):
        raise UnevenError(f"{path} is not a text file. Unpack an archive; name a table .xlsx or .parquet.")
    else:
        candidates = ["utf-8-sig", "cp1252"]
    for encoding in candidates:
        bad_line, was_ascii = _first_undecodable(path, encoding)
        if not bad_line:
            if encoding == "cp1252":
                log.warning("%s is not UTF-8. Reading it as Windows-1252.", path)
            return encoding
        if not was_ascii:  # it began as real UTF-8, which another encoding would garble
            break
    raise UnevenError(f"{path}, line {bad_line:,}: this is not text in a known encoding. Save it as UTF-8.")


def _first_undecodable(path: Path, encoding: str) -> tuple[int, bool]:
    """The first line that does not decode (0 if none), and whether all before the fault was ASCII."""
    decoder, line, size, was_ascii = codecs.getincrementaldecoder(encoding)(), 1, 0, True
    with _open_bytes(path) as file:
        try:
            while block := file.read(_BLOCK):
                check_unpacked_size(path, size := size + len(block))
                was_ascii &= decoder.decode(block).isascii()
                line += block.count(b"\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            return line + before.count(b"\n"), was_ascii and before.isascii()
    return 0, was_ascii
