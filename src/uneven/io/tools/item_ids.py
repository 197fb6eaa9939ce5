"""Joining a tool's export to the other files, although the tool has numbered the items anew or altered their ids."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from uneven.data.classes import as_number
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.layout import Layout
from uneven.io.options import ReadOptions
from uneven.io.tools import work_list

Texts = tuple[str, ...]
IdsByTexts = dict[Texts, list[str]]


def with_matching_ids(tables: Sequence[tuple[Table, Layout]], options: ReadOptions) -> list[tuple[Table, Layout]]:
    """The tables, with each export under the ids that the other files give its texts. Layouts name text and id."""
    results = list(tables)
    exports = [position for position, (_, layout) in enumerate(tables) if _may_have_other_ids(layout)]
    if len(tables) == 1 or not exports:
        return results

    known: IdsByTexts = defaultdict(list)
    for position, (table, layout) in enumerate(tables):
        if position not in exports:
            _remember(known, table, layout.id, layout.text)
    # Tools alter more than spreadsheets do, so the work lists themselves have the first say.
    for position in sorted(exports, key=lambda position: tables[position][1].tool != work_list.NAME):
        table, layout = tables[position]
        if layout.from_work_list:
            table = _with_ids_mended(table, layout, known)
        elif not (options.id and table.find(options.id)):
            layout = replace(layout, id=_matching_column(table, layout, known) or layout.id)
        _remember(known, table, layout.id, layout.text)
        results[position] = table, layout
    return results


def _may_have_other_ids(layout: Layout) -> bool:
    return bool(layout.id and layout.text and (layout.from_work_list or _imported_id_columns(layout)))


def _imported_id_columns(layout: Layout) -> list[str]:
    """Columns such as `Input.id`: the user's own ids, beside those of the tool."""
    inputs = (column for column in layout.inputs or () if column != layout.id)
    return [column for column in inputs if header_key(work_list.INPUT_PREFIX.sub("", column)) in names.ID]


def _rows(table: Table, id_column: str, text: Sequence[str]) -> Iterator[tuple[str, Texts]]:
    columns = [table[column].str.strip_chars().fill_null("") for column in (id_column, *text)]
    for item_id, *texts in zip(*columns, strict=True):
        yield item_id, tuple(texts)


def _remember(known: IdsByTexts, table: Table, id_column: str | None, text: Sequence[str]) -> None:
    if id_column and text:
        for item_id, texts in dict.fromkeys(_rows(table, id_column, text)):
            if item_id:
                known[texts].append(item_id)


def _matching_column(table: Table, layout: Layout, known: IdsByTexts) -> str | None:
    """The imported column whose ids other files give to the same texts."""
    for column in _imported_id_columns(layout):
        items = set(_rows(table, column, layout.text))
        names_one_text = len({item_id for item_id, _ in items}) == len(items)
        if names_one_text and any(item_id in known.get(texts, ()) for item_id, texts in items):
            return column
    return None


def _with_ids_mended(table: Table, layout: Layout, known: IdsByTexts) -> Table:
    """Spreadsheets turn the id `007` into `7`, and Label Studio may put a task's number in its place."""
    assert layout.id is not None
    may_be_replaced = layout.tool != work_list.NAME and layout.id != work_list.ITEM_ID

    def mended(item_id: str, texts: Texts) -> str:
        candidates = known.get(texts, [])
        if not candidates or item_id in candidates:
            return item_id
        number = as_number(item_id)
        for candidate in candidates:
            if number is not None and as_number(candidate) == number:
                return candidate
        return candidates[0] if may_be_replaced else item_id

    ids = [mended(item_id, texts) or None for item_id, texts in _rows(table, layout.id, layout.text)]
    return table.with_values({layout.id: ids})
