"""From tables to their layouts and votes."""

from collections.abc import Sequence
from dataclasses import replace

from uneven.data.classes import class_key
from uneven.io.formats.table import Table
from uneven.io.layouts import plausibility, vote_columns, vote_guesses
from uneven.io.layouts.layout import Layout
from uneven.io.layouts.parsed_files import ParsedFile, ParsedFiles
from uneven.io.layouts.people_columns import with_people
from uneven.io.layouts.vote_rows import layout_name, vote_rows
from uneven.io.options import NONE, ReadOptions
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing


def parse_tables(tables: Sequence[tuple[Table, Layout]], options: ReadOptions, declared: Sequence[str]) -> ParsedFiles:
    """The layouts already say what an item is."""
    files = _with_votes(tables, options, declared)
    is_task_open = not (options.double_picks or any(file.layout.task for file in files))
    if is_task_open and plausibility.have_several_boxes(files):
        log.warning("People ticked any number of boxes, so the task is 'tick'. To join them into tags, add --task tag.")
        files = [_parsed(file.table, replace(file.layout, task="tick"), options, declared) for file in files]
    for file in files:
        plausibility.check(file, options)
        log.info("Read %s as %s.", file.table.name, file.layout.describe(layout_name(file.layout, file.votes)))
    return ParsedFiles(files)


def _with_votes(
    tables: Sequence[tuple[Table, Layout]], options: ReadOptions, declared: Sequence[str]
) -> list[ParsedFile]:
    """Vote columns are found by name first, so that the classes found that way can help with the other files."""
    if options.label == (NONE,) and not any(table.find(NONE) for table, _ in tables):
        return [_parsed(table, replace(layout, label=(), counts=()), options, declared) for table, layout in tables]

    classes = {class_key(name) for name in declared}
    by_name = {}
    for position, (table, layout) in enumerate(tables):
        layout = vote_columns.by_name(table, layout, classes)
        if layout.has_votes or layout.is_fixed:
            by_name[position] = _parsed(table, layout, options, declared)
    if len(by_name) == len(tables):
        return list(by_name.values())

    others_have_votes = any(len(file.votes) for file in by_name.values())
    classes |= {class_key(label) for file in by_name.values() for label in file.labels}
    files = []
    for position, (table, layout) in enumerate(tables):
        if position in by_name:
            files.append(by_name[position])
        else:
            layout = vote_guesses.by_content(table, layout, classes, others_have_votes=others_have_votes)
            files.append(_parsed(table, layout, options, declared))
    return files


def _parsed(table: Table, layout: Layout, options: ReadOptions, declared: Sequence[str]) -> ParsedFile:
    if not (layout.text or layout.has_votes or (layout.machines and layout.id)):
        raise UnevenError(
            f"{table.name}: found neither texts nor votes in the columns {listing(table.columns, most=40)}. "
            "Name them with --text and --label."
        )
    layout = with_people(table, layout, id_was_named=options.id is not None)
    return ParsedFile(table, layout, vote_rows(table, layout, options, layout.classes or declared))
