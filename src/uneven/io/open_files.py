"""The sources that a user names, each opened once as a table."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from uneven.data.reading import Format
from uneven.io.formats.sources import is_path, whole_table
from uneven.io.formats.table import Table
from uneven.io.formats.text_files import check_readable
from uneven.io.options import ReadOptions
from uneven.io.tools import corpora, sagemaker, sheets
from uneven.support.errors import UnevenError


def distinct_sources(sources: Sequence[Any]) -> list[Any]:
    """The sources, with lists and folders spread out. None may be there twice, or its votes would count twice."""
    spread: list[Any] = []
    for source in sources:
        is_list_of_paths = isinstance(source, list | tuple) and source and all(map(is_path, source))
        for each in source if is_list_of_paths else [source]:
            spread += sheets.files_at(Path(each)) if is_path(each) else [each]
    if not spread:
        raise UnevenError("There is nothing to read. Give a path or a data frame.")
    paths = [Path(source) for source in spread if is_path(source)]
    for path in paths:
        check_readable(path)
    for first, second in combinations(paths, 2):
        if first.samefile(second):
            raise UnevenError(f"The same file is given twice: {first} and {second}. Leave one out.")
    return spread


class OpenFiles:
    """Opens each file once, however many readings are tried."""

    def __init__(self, sources: Sequence[Any]) -> None:
        self.sources = corpora.with_label_files(distinct_sources(sources))
        self._opened: dict[tuple[int, Format], Table] = {}

    @property
    def columns(self) -> list[list[str]]:
        return [table.columns for table in self._opened.values()]

    def tables(self, *options: ReadOptions) -> list[Table]:
        """With one set of options for all files, or with one for each."""
        tables = []
        for position, (source, label_file) in enumerate(self.sources):
            own = options[position % len(options)]
            if (key := (position, format_of(own))) not in self._opened:
                table = whole_table(source, own)
                self._opened[key] = corpora.with_labels(table, label_file) if label_file else table
            tables.append(self._opened[key])
        return sagemaker.with_responses_attached(tables)


def format_of(options: ReadOptions) -> Format:
    return Format(encoding=options.encoding, sheet=options.sheet, no_header=options.no_header, records=options.records)
