"""Measuring a zipped workbook before it is loaded.

A sheet is loaded as a full rectangle, so a single cell in a far corner costs as much as all the cells before it.
"""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from uneven.io import limits
from uneven.support.errors import UnevenError

# No pattern looks past the next `<`, so each takes a time in step with the text.
_PREFIX = rb"<(?:\w{1,20}:)?"
_FILLED_CELL = _PREFIX + rb"c(?=[\s>])(?=[^<>]*+(?<!/)>\s*+<[^/])"
_ADDRESS = rb"""[^<>]*?\sr\s*=\s*["']"""
_CELL_ADDRESS = re.compile(_FILLED_CELL + rb"(?:" + _ADDRESS + rb"([A-Za-z]{1,7})(\d{1,10}))?")
_ROW = re.compile(_PREFIX + rb"row(?=[\s>/])(?:" + _ADDRESS + rb"(\d{1,10}))?")
_ANY_CELL = re.compile(_PREFIX + rb"c[\s>/]")
_SHARED_TEXT = re.compile(_PREFIX + rb"si[\s>/]")
_USE_OF_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^<>]{0,200}>\s*+""" + _PREFIX + rb"v>(\d{1,10})")
_OPEN_DOCUMENT_TAG = re.compile(rb"<(?:table:(table|table-row|table-cell|covered-table-cell)|text:(s))([\s>/][^<]*)")
_REPEATS = re.compile(rb"""(?:-repeated|text:c)\s*=\s*["'](\d{1,18})""")
_TAGS_PER_CELL = 2


@dataclass
class _Extent:
    """The last row and column that hold anything, counted from 1."""

    rows: int = 0
    columns: int = 0


def check_size(path: Path) -> None:
    allowance = limits.Allowance(path)
    with zipfile.ZipFile(path) as archive:
        allowance.check_unpacked(size=sum(member.file_size for member in archive.infolist()))
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise UnevenError(f"{path} is protected by a password. Save a copy without one.")
        parts = {name: archive.read(name) for name in archive.namelist() if name.lower().endswith(".xml")}
    allowance.check_unpacked(cells=sum(xml.count(b"<") for xml in parts.values()) // _TAGS_PER_CELL)

    if "content.xml" in parts:
        _check_open_document(parts["content.xml"], allowance)
        return
    shared_texts = b"".join(xml for name, xml in parts.items() if name.lower().endswith("sharedstrings.xml"))
    shared_sizes = [len(text) for text in _SHARED_TEXT.split(shared_texts)[1:]]
    for sheet in (xml for xml in parts.values() if b"sheetData" in xml):
        _check_extent(_excel_extent(sheet), allowance)
        if max(shared_sizes, default=0) * sheet.count(b"v>") > allowance.unpacked_bytes:
            used = map(int, _USE_OF_SHARED_TEXT.findall(sheet))
            allowance.check_unpacked(size=sum(shared_sizes[number] for number in used if number < len(shared_sizes)))


def _check_extent(extent: _Extent, allowance: limits.Allowance) -> None:
    if extent.rows * extent.columns > allowance.cells or extent.rows > allowance.rows:
        raise UnevenError(
            f"{allowance.path} has a sheet that reaches row {extent.rows:,} and column {_letters(extent.columns)}, "
            f"which is over the limit of {allowance.cells:,} cells in {allowance.rows:,} rows for a file of its size. "
            "Delete any stray cell out there, or save the sheet as CSV."
        )


def _excel_extent(sheet: bytes) -> _Extent:
    column_names, row_numbers = set(), set()
    for cell in _CELL_ADDRESS.finditer(sheet):
        column_names.add(cell[1])
        row_numbers.add(cell[2])
    extent = _Extent(
        rows=max((int(number) for number in row_numbers if number), default=0),
        columns=max((_column_number(name) for name in column_names if name), default=0),
    )
    if None in column_names:  # a cell without an address comes after the one before it; so does a row
        stated_rows = _ROW.findall(sheet)
        last_stated = max((int(number) for number in stated_rows if number), default=0)
        extent.rows = max(extent.rows, last_stated) + stated_rows.count(b"")
        extent.columns += max(len(_ANY_CELL.findall(row)) for row in _ROW.split(sheet)[::2])
    return extent


def _check_open_document(content: bytes, allowance: limits.Allowance) -> None:
    """Here a row, a cell or a space can each say how often it is repeated. All sheets are loaded at once."""
    extent = _Extent()
    row, column, row_repeats, copies, size, earlier_cells = 0, 0, 1, 1, 0, 0
    tags = list(_OPEN_DOCUMENT_TAG.finditer(content))
    ends = [tag.start() for tag in tags[1:]] + [len(content)]
    for tag, end in zip(tags, ends, strict=False):
        name, attributes = tag[1] or tag[2], tag[3].partition(b">")[0]
        stated = _REPEATS.search(attributes)
        repeats = int(stated[1]) if stated else 1
        if name == b"table":
            earlier_cells += extent.rows * extent.columns
            extent, row = _Extent(), 0
        elif name == b"table-row":
            row, column, row_repeats = row + repeats, 0, repeats
        elif name == b"s":
            size += copies * (repeats + end - tag.start())
        else:
            column += repeats
            if b"value" in attributes:
                extent = _Extent(row, max(extent.columns, column))
                _check_extent(extent, allowance)
                copies = row_repeats * repeats
                size += copies * (end - tag.start())
    allowance.check_unpacked(size=size, cells=earlier_cells + extent.rows * extent.columns)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + letter - ord("A") + 1
    return number


def _letters(column: int) -> str:
    letters = ""
    while column:
        column, remainder = divmod(column - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return letters
