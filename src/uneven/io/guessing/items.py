"""Finding the columns that say what an item is: its texts, id, options or mention."""

import re
from collections.abc import Sequence

from uneven.io import names
from uneven.io.doubts import Proposal
from uneven.io.guessing.profile import Column, Draft, called, first_called, names_of, numbered_families
from uneven.io.options import NONE
from uneven.support.errors import listing, quoted

_MEDIA_FILE = re.compile(r"(?is)\S+\.(png|jpe?g|gif|webp|bmp|tiff?|wav|mp3|flac|ogg|mp4)(\?\S*)?|data:image/.*")

_CODE = re.compile(r"[\w-]*\d[\w-]*", re.ASCII)  # such as an id


def with_items(draft: Draft, other_texts: Sequence[str]) -> Draft:
    """`other_texts` are the columns of texts in another file."""
    reading, free = draft.reading, draft.free(draft.source.inputs)
    if reading.task in (None, "tag") and (mention := reading.mention or first_called(free, names.MENTION)):
        draft = draft.but(mention=mention, task="tag")
    if reading.task in (None, "choose") and (options := reading.options or _options(free)):
        draft = draft.but(options=options, task="choose")
    needs_no_text = reading.embedding and not draft.table.found(*names.ALL_TEXT)
    if not (reading.texts or needs_no_text or draft.options.text == (NONE,)):
        draft = draft.but(texts=_texts(draft, other_texts))
    for column in (draft.columns[name] for name in draft.reading.texts):
        start = f"the column {quoted(column.name)} holds"
        if column.is_nested and column.name in draft.table.typed:
            raise draft.doubt(
                f"{start} lists or objects. Name a key, as in --text {column.name}.KEY, or --records.", []
            )
        if column.cells and all(map(_MEDIA_FILE.fullmatch, column.cells)):
            raise draft.doubt(f"{start} image or audio files. uneven learns from texts: name theirs with --text.", [])
    return draft.but(id=id_columns(draft))


def id_columns(draft: Draft) -> tuple[str, ...]:
    """Only a column called `id` must name one text. Another that does not is a grouping, not an id."""
    texts = draft.reading.texts
    for column in called(draft.free(), names.ID if texts else (*names.ID, "task")) if not draft.reading.id else ():
        if column.cells and (column.key == "id" or not any(draft.varies_within(text, column.name) for text in texts)):
            return (column.name,)
    return draft.reading.id


def records_proposals(draft: Draft) -> list[Proposal]:
    """The outermost list of objects that have texts or lists of their own, and so may be the items."""
    for column in draft.nested:
        holder, _, key = column.name.rpartition(".")
        has_texts = (
            column.cells[0].startswith('["') and len(column.cells[0].split()) > 4 * column.cells[0].count('", "') + 4
        )
        if column.cells[0].startswith("[[") or (has_texts and not names.REMARK.fullmatch(key)):
            return [{"records": holder}]
    return []


def _options(free: Sequence[Column]) -> tuple[str, ...]:
    numbered = names_of(column for column in free if names.OPTION.fullmatch(column.key))
    # The same list on every row would be the classes.
    lists = [each for each in called(free, names.OPTIONS) if len(each.values) > 1 or len(each.cells) == 1]
    return numbered if len(numbered) > 1 else names_of(each for each in lists if each.cells[0].startswith('["'))[:1]


def with_systems_apart(draft: Draft, *, is_alone: bool) -> Draft:
    """The outputs of several systems often share a prompt's id, and a stock answer may recur word for word."""
    reading, systems = draft.reading, draft.table.found(*draft.options.system)
    if draft.source.stored or not (systems and reading.item_key):
        return draft
    rows_need_joining = reading.id or reading.annotator or reading.question_column
    if is_alone and not rows_need_joining and draft.groups(*reading.item_key) < len(draft.table):
        # Rows with one text may be one output's votes, or several outputs. A group of rows is right for both.
        return draft.but(texts=(), group=reading.group or reading.texts[0])
    apart = [name for name in (*systems, reading.group) if name and draft.varies_within(name, *reading.item_key)]
    if not set(apart) & set(systems):
        return draft
    shared = reading.id[0] if len(reading.id) == 1 else None
    return draft.but(id=(*reading.item_key, *apart), group=reading.group or shared)


def _texts(draft: Draft, other_texts: Sequence[str]) -> tuple[str, ...]:
    """A name such as `input` or `comment` gives the text only if no other column could be it."""
    ids, inputs = id_columns(draft), draft.source.inputs
    # The text may serve as its own id or group.
    free = [
        each for each in draft.but(id=(), group=None).free(inputs) if each.key in names.ALL_TEXT or each.name not in ids
    ]
    free = [each for each in free if _may_be_text(each, draft, ids)]
    by_key = {re.sub("^(input|data)_", "", each.key) if inputs else each.key: each for each in free}
    for first, second in (pair for pair in names.PAIRS if by_key.keys() >= set(pair)):
        pair = (by_key[first].name, by_key[second].name)
        series = (names_of(family.values()) for family in numbered_families(free))
        return next((texts for texts in series if texts[:2] == pair), pair)
    sure = [by_key[key] for key in names.TEXT if key in by_key]
    if len(sure) == 1 or "text" in by_key:
        return (sure[0].name,)

    named = [each for key, each in by_key.items() if key in (*names.TEXT, *names.PERHAPS_TEXT)]
    found = [each for each in (*free, *draft.nested) if each in named or _is_unnamed_text(each)]
    found = [each for each in found if each in sure or not draft.varies_within(each.name, *ids)] or named
    found = found or [each for key, each in by_key.items() if key in names.ALL_TEXT]  # half of a pair
    must_have_one = inputs or len(draft.columns) == 1
    needs_one = must_have_one or draft.reading.format.no_header or draft.options.label == (NONE,)
    if not found and needs_one:
        words = [each for each in free if not (each.is_nested or each.key in names.KNOWN)]
        words = [each for each in words if not all(map(_CODE.fullmatch, each.cells))] or words
        found = sorted(words, key=lambda column: -len(column.values))[:2]
    if len(found) == 1 and found[0] in free and (named or must_have_one):
        return (found[0].name,)
    may_do_without = draft.options.label != (NONE,) and not named
    if may_do_without and (draft.options.text or not found):
        return ()
    longest_first = sorted(found, key=lambda column: -sum(map(len, column.cells)) / len(column.cells))
    numbered = [] if draft.reading.format.no_header else numbered_families(free)  # there, all names are numbered
    in_series = [each for own in numbered if set(own.values()) & set(found) for each in own.values()]
    together = [each for each in (*free, *draft.nested) if each in found or each in in_series]
    proposals: list[Proposal] = [{"text": names_of(together)}] if 1 < len(together) < 6 else []
    proposals += [*({"text": [each.name]} for each in longest_first[:3]), *records_proposals(draft)]
    proposals += [{"text": other_texts or [NONE]}] if may_do_without else []
    raise draft.doubt(f"it is not clear which column holds the text. Found {listing(draft.columns)}.", proposals)


def _may_be_text(column: Column, draft: Draft, ids: Sequence[str]) -> bool:
    """Neither numbers nor mostly empty. Where ids repeat, the text may stand in each id's first row only."""
    filled = draft.table[column.name].count()
    is_filled = 2 * filled >= len(draft.table) or (bool(ids) and 2 * filled >= draft.groups(*ids))
    # A few words over and over under `question` say which question a row is for.
    names_questions = (
        column.key in names.QUESTION and not column.is_prose and 3 * len(column.values) <= len(column.cells)
    )
    return is_filled and bool(column.cells) and not (column.is_numeric or names_questions)


def _is_unnamed_text(column: Column) -> bool:
    is_other = column.key in (*names.SEVERAL_VOTES, *names.ONE_VOTE) or names.REMARK.fullmatch(column.key)
    return column.is_prose and not (is_other or (column.may_hold_votes and len(column.values) < 6))
