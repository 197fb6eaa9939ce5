"""Sizes far above real use. Past them, input is refused before it can exhaust memory."""

from pathlib import Path

from uneven.support.errors import UnevenError

CELL_CHARACTERS = 10_000_000
COLUMNS = 20_000
NESTING = 50
VOTES_IN_A_CELL = 1_000_000_000

# Any file may expand this far.
UNPACKED_BYTES = 256 * 2**20
ROWS = 2_000_000
CELLS = 10_000_000
# A larger one may expand in proportion to the bytes that it takes on disk.
UNPACKED_BYTES_PER_BYTE = 200
ROWS_PER_BYTE = 5
CELLS_PER_BYTE = 200

CELL_TOO_LONG = f"a cell is over the limit of {CELL_CHARACTERS:,} characters. Shorten or split it."
NESTED_TOO_DEEP = f"values are nested over the limit of {NESTING} levels. Flatten them."


def check_columns(source: object, columns: int) -> None:
    if columns > COLUMNS:
        raise UnevenError(
            f"{source} has {columns:,} columns, which is over the limit of {COLUMNS:,}. "
            "Save it with a row per vote: id, text, annotator, label."
        )


class Allowance:
    """How far one file may expand as it is read. Empty rows and cells count, since they take memory too."""

    def __init__(self, path: Path) -> None:
        size = path.stat().st_size
        self.path = path
        self.unpacked_bytes = max(UNPACKED_BYTES, UNPACKED_BYTES_PER_BYTE * size)
        self.rows = max(ROWS, ROWS_PER_BYTE * size)
        self.cells = max(CELLS, CELLS_PER_BYTE * size)

    def check_unpacked(self, *, size: int = 0, rows: int = 0, cells: int = 0) -> None:
        remedy = "If it really is data, unpack it, or save it as plain CSV or JSON Lines."
        if size > self.unpacked_bytes:
            raise self._exceeded(f"unpacks to more than {self.unpacked_bytes // 2**20:,} MB", remedy)
        if rows > self.rows:
            raise self._exceeded(f"unpacks to more than {self.rows:,} rows", remedy)
        if cells > self.cells:
            raise self._exceeded(f"unpacks to more than {self.cells:,} cells", remedy)

    def check_table(self, rows: int, columns: int) -> None:
        check_columns(self.path, columns)
        if rows * columns > self.cells:
            raise self._exceeded(
                f"makes a table of {columns:,} columns and more than {self.cells:,} cells",
                "Save it with a row per vote: id, text, annotator, label.",
            )

    def _exceeded(self, what: str, remedy: str) -> UnevenError:
        return UnevenError(f"{self.path} {what}, the limit for a file of its size. {remedy}")
