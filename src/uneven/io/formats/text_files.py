"""Opening a file as text, whether gzipped or not."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from uneven.io import limits
from uneven.io.formats.table import CHARACTERS_PER_CHUNK, ROWS_PER_CHUNK
from uneven.support.console import log
from uneven.support.errors import UnevenError, quoted

_BLOCK_BYTES = 2**20
_SAMPLE_BYTES = 2**16
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254"),
    *("cp1255", "cp1256", "cp874", "koi8-r", "gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
_BINARY_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"ARROW1", b"%PDF", b"\x89PNG", b"\xff\xd8\xff")


@dataclass(frozen=True)
class TextFile:
    """A file that is known to decode from start to end, and to be within the limits."""

    path: Path
    encoding: str
    line_count: int

    @classmethod
    def checked(cls, path: Path, encoding: str | None = None) -> TextFile:
        check_readable(path)
        encoding = _encoding_of(path, encoding)
        if codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"  # the same, but drops a byte-order mark
        return cls(path, encoding, _count_lines(path, encoding))

    def open(self) -> IO[str]:
        """Line breaks inside cells are kept exactly if lines end in LF, and otherwise all become LF."""
        with io.TextIOWrapper(_open_bytes(self.path), self.encoding, newline="") as text:
            ends_in_return = "\r" in text.readline(_BLOCK_BYTES)
        return io.TextIOWrapper(_open_bytes(self.path), self.encoding, newline=None if ends_in_return else "")


def open_text(path: Path, encoding: str | None = None) -> IO[str]:
    return TextFile.checked(path, encoding).open()


def in_chunks(lines: Iterable[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    """Numbered lines, fewer at a time where they are long."""
    chunk, characters = [], 0
    for number, line in lines:
        chunk.append((number, line))
        characters += len(line)
        if len(chunk) == ROWS_PER_CHUNK or characters >= CHARACTERS_PER_CHUNK:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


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


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open_bytes(path: Path) -> IO[bytes]:
    return gzip.open(path) if _is_gzipped(path) else path.open("rb")  # type: ignore[return-value]


def _blocks(path: Path) -> Iterator[bytes]:
    allowance, size = limits.Allowance(path), 0
    try:
        with _open_bytes(path) as file:
            while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
                if not size and block.startswith(_BINARY_SIGNATURES):
                    raise UnevenError(f"{path} is not a text file. Unpack an archive; name a table .xlsx or .parquet.")
                size += len(block)
                allowance.check_unpacked(size=size)
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise UnevenError(f"{path} is damaged or cut short ({error}). Copy it again.") from error


def _encoding_of(path: Path, named: str | None) -> str:
    """A file in Unicode is read as such whatever is named, since one command may read files from several sources."""
    try:
        "".encode(named or "utf-8")
    except (LookupError, ValueError) as error:
        raise UnevenError(f"Unknown encoding {quoted(named)}. Give --encoding a name such as cp1251.") from error
    sample = _sample_beyond_ascii(path)
    if not sample:
        return named or "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"] or "utf-8"
    if found.startswith("utf"):
        return found
    if named is None:
        words = re.findall(r"\w{0,20}[^\x00-\x7f]\w{0,20}", sample[:_SAMPLE_BYTES].decode(found, "replace"))
        example = quoted(" ".join(words[:3]))
        log.warning("Reading %s as %s, in which it says %s. If that is wrong, give --encoding.", path, found, example)
    return named or found


def _sample_beyond_ascii(path: Path) -> bytes:
    """The first lines that are not plain ASCII, however far down they stand. Only they tell an encoding."""
    sample = b""
    for block in _blocks(path):
        if not sample and b"\0" in block[:1000]:  # as in UTF-16, which cannot be cut into lines yet
            return block
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
        if len(sample) > _SAMPLE_BYTES:
            break
    return sample


def _count_lines(path: Path, encoding: str) -> int:
    """Also finds bytes that do not decode, and small files that unpack to too much, before any row is used."""
    decoder = codecs.getincrementaldecoder(encoding)()
    allowance, is_gzipped = limits.Allowance(path), _is_gzipped(path)
    lines, objects, cells = 1, 0, 0
    try:
        for block in _blocks(path):
            text = decoder.decode(block)
            lines += _line_breaks(text)
            if is_gzipped:
                objects += text.count("{") + text.count("[")
                cells += sum(map(text.count, ",\t;|"))
                allowance.check_unpacked(rows=max(lines, objects), cells=cells)
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            lines += _line_breaks(error.object[: error.start].decode(encoding, "replace"))
        raise UnevenError(
            f"{path}, line {lines:,}: this is not {encoding.removesuffix('-sig').upper()} text. "
            "Fix the line or, if the whole file is in another encoding, name that with --encoding."
        ) from error
    return lines


def _line_breaks(text: str) -> int:
    return text.count("\n") or text.count("\r")
