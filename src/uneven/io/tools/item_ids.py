"""Joining a tool's export to the other files, although the tool has numbered the items anew or altered their ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from uneven.data.classes import as_number
from uneven.io import names
from uneven.io.formats.table import header_key
from uneven.io.parsing.items import ids_in, with_plain_spaces
from uneven.io.source import Source
from uneven.io.tools.work_list import INPUT_PREFIX

_Ids = dict[tuple[str | None, ...], dict[str, None]]  # the ids that each item's texts have, in order


def with_matching_ids(sources: Sequence[Source]) -> list[Source]:
    """The sources, with each export under the ids that the other files give its texts."""
    results = list(sources)
    if len(sources) == 1 or not any(source.tool_made_ids or source.from_work_list for source in sources):
        return results
    known: _Ids = defaultdict(dict)
    # Tools alter more than spreadsheets do, so they have the last say.
    for position, source in sorted(
        enumerate(sources), key=lambda each: (each[1].tool_made_ids, each[1].from_work_list)
    ):
        reading = source.reading
        if not (reading.id and reading.texts):
            continue
        parts = (*reading.texts, *reading.options, *filter(None, [reading.mention]))
        texts = source.table.frame.select(with_plain_spaces(pl.col(*dict.fromkeys(parts)))).rows()
        ids = ids_in(source.table, reading.id).to_list()
        if (source.tool_made_ids or source.from_work_list) and len(reading.id) == 1:
            ids = _matched(source, ids, texts, known)
            results[position] = replace(source, table=source.table.with_values({reading.id[0]: ids}))
        for item_id, own in zip(ids, texts, strict=True):
            if item_id and any(own):
                known[own][item_id] = None
    return results


def _matched(
    source: Source, ids: list[str | None], texts: list[tuple[str | None, ...]], known: _Ids
) -> list[str | None]:
    """Where a text has several ids, an imported id tells which, even if `007` has become `7`. Or else their order."""
    imported = [name for name in source.inputs or () if header_key(INPUT_PREFIX.sub("", name)) in names.ID]
    seen: dict[object, dict[str | None, int]] = defaultdict(dict)
    matched = []
    for item_id, own, *others in zip(ids, texts, *(source.table[name] for name in imported), strict=True):
        candidates = list(known.get(own, ()))
        stated = [each for each in (*others, item_id) if each]
        numbers = {as_number(each) for each in stated} - {None}
        same = [each for each in candidates if each in stated] or [
            each for each in candidates if as_number(each) in numbers
        ]
        if not same and source.tool_made_ids:
            same = candidates[seen[own].setdefault(item_id, len(seen[own])) :] or candidates
        matched.append(same[0] if same else item_id)
    return matched
