"""Small workbooks that would fill the memory are refused before they are loaded."""

import zipfile

import pytest

from uneven import UnevenError
from uneven.io.formats.workbook_sizes import check_size


def open_document(rows):
    return {"content.xml": f'<table:table table:name="a">{rows}</table:table>'}


def row(cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'


def empty(repeats):
    return f'<table:table-cell table:number-columns-repeated="{repeats}"/>'


def filled(text="a"):
    return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'


def zipped(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return path


def test_only_a_filled_cell_in_a_far_corner_counts(tmp_path):
    padding = row(filled() + empty(1023)) + row(empty(1024), repeats=1_000_000)  # as LibreOffice pads a sheet
    check_size(zipped(tmp_path / "padded.ods", open_document(padding)))
    with pytest.raises(UnevenError, match="reaches row 1,000,002 and column AA"):
        check_size(zipped(tmp_path / "stray.ods", open_document(padding + row(empty(26) + filled()))))


def test_repeated_spaces_count_at_their_full_size(tmp_path):
    parts = open_document(row(filled('<text:s text:c="999999999"/>')))
    with pytest.raises(UnevenError, match="unpacks to more than 256 MB"):
        check_size(zipped(tmp_path / "spaces.ods", parts))


def test_a_shared_text_counts_once_for_each_use(tmp_path):
    cells = "".join(f'<row><c r="A{number}" t="s"><v>0</v></c></row>' for number in range(1, 1001))
    parts = {
        "xl/sharedStrings.xml": f"<si><t>{'a' * 10**6}</t></si>",
        "xl/sheet.xml": f"<sheetData>{cells}</sheetData>",
    }
    with pytest.raises(UnevenError, match="unpacks to more than 256 MB"):
        check_size(zipped(tmp_path / "shared.xlsx", parts))
