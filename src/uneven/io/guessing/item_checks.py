"""Checking that the rows which a guessed reading makes one item are about one thing, and that few are lost."""

from collections.abc import Mapping
from itertools import combinations

from uneven.io import names
from uneven.io.apply import NO_TEXT
from uneven.io.doubts import Proposal
from uneven.io.guessing.profile import FEW, Column, Draft
from uneven.io.guessing.vote_checks import AS_SETS, MANY
from uneven.io.parsing.answers import REPEATED
from uneven.support.errors import listing, quoted

_MOST_LOST = 0.05


def check_columns(draft: Draft) -> None:
    reading, options, rows = draft.reading, draft.options, len(draft.table)
    if not reading.answers or reading.tool or reading.item_columns or options.id:
        return
    if not (key := reading.item_key):
        _check_needs_no_key(draft)
        return
    items = draft.groups(*key)
    if (
        items == rows
        and reading.id
        and reading.texts
        and reading.annotator
        and draft.groups(*reading.texts) <= rows * 2 / 3
    ):
        doubt = f"texts repeat, but every row has its own {quoted(key[0])}, which may number votes or items."
        raise draft.doubt(doubt, [{"id": reading.texts}, {"id": key}])
    for column in (each for each in draft.free() if items < rows and not names.LIKE_A_PERSON.search(each.key)):
        is_id = names.LIKE_AN_ID.fullmatch(column.key) and not (reading.id or names.LIKE_VOTES.search(column.key))
        is_part = column.key in names.ITEM_PART or (column.is_prose and not names.REMARK.fullmatch(column.key))
        is_part = (is_part and not options.text) or column.key in names.QUESTION
        parts = draft.groups(*key, column.name) if is_id or is_part else items
        if reading.annotator and parts == rows:
            continue  # it is about the vote, as an assignment's id is, or else `check_losses` finds repeats
        if is_id and parts > (1 + _MOST_LOST) * items:
            own_key = [column.name] if parts == draft.groups(column.name) else [*key, column.name]
            raise draft.doubt(f"{quoted(column.name)} keeps rows of one text apart.", [{"id": own_key}, {"id": key}])
        if is_part and 10 * (parts - items) >= rows and not draft.table[column.name].has_nulls():
            is_question = reading.annotator and column.key in names.QUESTION
            proposals = _divided_by(column, draft) + ([] if is_question else [{"id": key}])
            raise draft.doubt(f"the rows of one item differ in {quoted(column.name)}.", proposals)


def check_losses(draft: Draft, left_out: Mapping[str, int]) -> None:
    reading, rows = draft.reading, len(draft.table)
    no_text, repeats = left_out.get(NO_TEXT, 0), left_out.get(REPEATED, 0)
    if not reading.answers or reading.tool:
        return
    if no_text > max(1, _MOST_LOST * rows) and not draft.options.text:
        ids = [{"id": [each.name]} for each in draft.free() if names.LIKE_AN_ID.fullmatch(each.key)]
        doubt = f"{no_text:,} of {rows:,} rows have no text in {listing(reading.texts)}."
        raise draft.doubt(doubt, [*ids, {"text": reading.texts}])
    if repeats < 2 or draft.options.task == "classify":
        return
    key = [*reading.item_key, *filter(None, [reading.annotator])]
    # People who answer again mostly say the same. If none does, the rows may be the boxes that they ticked.
    look_like_boxes = reading.annotator and not reading.task and draft.groups(*key, *reading.answer_columns) == rows
    answers = rows * (1 if reading.annotator else len(reading.answer_columns))
    if repeats <= _MOST_LOST * answers and not (look_like_boxes and repeats >= MANY):
        return
    sizes = {each: draft.groups(*key, each.name) for each in draft.free()[:FEW] if draft.groups(each.name) < rows}
    dividing = [each for each in sizes if 2 * sizes[each] > draft.groups(*key) + rows and "time" not in each.key]
    dividing.sort(key=lambda each: (each.key not in names.ITEM_PART, -sizes[each]))
    proposals = [proposal for each in dividing[:2] for proposal in _divided_by(each, draft)]
    if proposals or not reading.task:
        doubt = f"{repeats:,} answers would be dropped, since the same person answers an item again."
        doubt += " With --task classify, each last answer stands."
        raise draft.doubt(doubt, [*proposals, *(AS_SETS if look_like_boxes else []), {"task": "classify"}])


def _divided_by(column: Column, draft: Draft) -> list[Proposal]:
    """The column names a question, or is a part of the item."""
    reading, options, proposals = draft.reading, draft.options, list[Proposal]()
    if column.key in names.QUESTION and len(column.values) <= FEW:
        proposals += [] if options.question else [{"question_column": column.name}]
        proposals += [{"label": [name]} for name in list(dict.fromkeys(column.cells))[:3]]
    if reading.texts and not (column.is_numeric or options.id or names.LIKE_AN_ID.fullmatch(column.key)):
        texts = [column.name] if options.text else [*reading.texts, column.name]
        return [*proposals, {"text": texts} | ({"group": reading.id[0]} if reading.id else {})]
    return [*proposals, {"id": [column.name] if options.id else [*reading.item_key, column.name]}]


def _check_needs_no_key(draft: Draft) -> None:
    """With a row per vote but no text or id, every vote would become an item of its own."""
    (answers,), person, rows = draft.reading.answers, draft.reading.annotator, len(draft.table)
    has_lists = answers.separator or draft.columns[answers.columns[0]].is_nested
    if has_lists or (len(answers.columns) > 1 and not person):
        return
    sizes = {
        each.name: draft.groups(each.name) for each in draft.free()[:FEW] if not draft.table[each.name].has_nulls()
    }
    recurring = sorted((name for name in sizes if 1 < sizes[name] < rows), key=lambda name: -sizes[name])[:8]
    keys = [key for length in (1, 2, 3) for key in combinations(recurring, length)]
    proposals: list[Proposal] = [
        {"id": [name]} for name in recurring if names.LIKE_AN_ID.fullmatch(draft.columns[name].key)
    ]
    if person:  # the fewest columns under which nobody answers twice, but people share items
        keys = [key for key in keys[:FEW] if draft.groups(*key) < rows]
        keys.sort(key=lambda key: (-round(draft.groups(*key, person) / rows, 2), len(key)))
        proposals = [{"id": sorted(key, key=draft.table.columns.index)} for key in keys[:3]]
    for key in (key for key in keys if len(key) == 2 and not person):
        if draft.groups(*key) == rows >= 2 * sizes[key[0]]:  # as items and people are, no two come together twice
            proposals = [{"id": [item], "annotator": voter} for item, voter in (key, key[::-1])] + proposals
    if asked := [name for name in recurring if draft.columns[name].key in names.QUESTION and sizes[name] <= FEW]:
        proposals.insert(0, {"question_column": asked[0]})
    if proposals:
        raise draft.doubt("each row is one vote, but no column has the name of a text or an id.", proposals)
