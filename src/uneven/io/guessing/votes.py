"""Finding the votes and the voters by their columns' names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from uneven.data.classes import class_key
from uneven.data.reading import AnswerColumns, AnswerKind
from uneven.io import names
from uneven.io.guessing.candidates import adds_up, box_columns
from uneven.io.guessing.profile import (
    FEW,
    Column,
    Draft,
    called,
    first_called,
    names_of,
    numbered_families,
    sharing_labels,
)
from uneven.io.options import NONE
from uneven.io.tools.questions import is_free_text
from uneven.support.errors import listing, quoted

_TOOLS_PREFIX = re.compile(r"^(Answer\.|OUTPUT:)")
_CORPUS_VOTES = {"annotator_labels", "label_distribution", "label1"}  # beside these, `gold_label` is their majority


def with_votes(draft: Draft, *, others_vote: bool) -> Draft:
    for name, reason in draft.source.unsupported.items():
        if name in draft.options.label or not draft.source.questions:
            raise draft.doubt(f"question {quoted(name)}: {reason}", [])
    draft = draft.but(annotator=None if draft.options.annotator == NONE else _annotator_column(draft))
    found = list(draft.reading.answers) or _named_answers(draft, others_vote)
    if len(found) > 1:
        proposals = [{"counts" if each.kind == "counts" else "label": each.columns} for each in found]
        if draft.source.questions:
            proposals.insert(0, {"question": tuple(_TOOLS_PREFIX.sub("", each.columns[0]) for each in found)})
        raise draft.doubt(f"the votes could be in {listing((each.columns[0] for each in found), most=6)}.", proposals)
    if not found:
        return draft
    answers, person = found[0], draft.reading.annotator
    columns = [draft.columns[name] for name in answers.columns]
    if answers.kind == "labels" and len(columns) > 1:
        if person and not (draft.options.annotator or draft.varies_within(person, *draft.reading.item_key)):
            person = None  # it cannot say whose row it is
        are_raters = all(names.PERSON.fullmatch(each.key) for each in columns)
        if (draft.task.takes_sets or person) and 2 * len(box_columns(columns)) > len(columns) and not are_raters:
            answers = answers.but(kind="boxes")
        elif person and not draft.reading.task:
            proposals = [] if draft.options.label else [{"label": (name,)} for name in answers.columns]
            proposals = proposals and [{"question": answers.columns}, *proposals]
            raise draft.doubt(
                f"{listing(answers.columns, most=6)} look like separate questions. Choose them with --question.",
                proposals,
            )
    draft = draft.but(answers=(answers,), annotator=None if answers.kind == "counts" else person)
    return _with_stored_labels(draft.but(answers=(answers.but(annotators=_people_beside(draft, columns)),)))


def _annotator_column(draft: Draft) -> str | None:
    """A `user` who differs between the rows of one item voted on it. Otherwise they may have written it."""
    free = [column for column in draft.free() if column.cells]
    users = [
        each
        for each in called(free, names.PERHAPS_ANNOTATOR)
        if draft.varies_within(each.name, *draft.reading.item_key)
    ]
    return draft.reading.annotator or first_called([*free, *users], (*names.ANNOTATOR, *(each.key for each in users)))


def _named_answers(draft: Draft, others_vote: bool) -> list[AnswerColumns]:
    free, person = draft.free(draft.source.questions), draft.reading.annotator
    boxes = box_columns(free)
    if draft.source.questions is not None:
        picked = [each for each in free if each.cells and not is_free_text(draft.table, each.name)] or free
        return [_answers(boxes, "boxes")] if draft.task.takes_sets and boxes else [_answers([each]) for each in picked]
    if lists := [each for each in called(free, names.SEVERAL_VOTES) if re.search(r"[\[{(;|,]", "".join(each.cells))]:
        # Votes say more than the counts or shares that were worked out from them.
        return [
            _answers([each]) for each in [each for each in lists if not names.SAYS_COUNTS.search(each.key)] or lists
        ]

    found, singles = _raters(draft) + _counts(draft), called(free, (*names.ONE_VOTE, *names.SEVERAL_VOTES))
    # Beside a machine's answers, a column such as `response` may be its own.
    if not (singles or (draft.reading.has_machine_columns and others_vote and not person)):
        singles = called(free, (*names.PERHAPS_VOTES, *["gold_label"] * (not found)))
        singles = [each for each in singles if each.may_hold_votes or each.is_nested or not each.cells]
    if not (found or singles) and draft.reading.question_column:  # the user has said that these rows hold answers
        singles = [each for each in free if each.may_be_peoples]
        singles = singles if len(singles) == 1 else []
    found += [_answers([each]) for each in singles if not any(each.name in own.columns for own in found)]
    # One person's row cannot count several people. Two columns of 0 and 1, or any of yes and no, may be questions.
    are_plain = person and (len(boxes) > 2 or found) and not singles and not any("yes" in each.values for each in boxes)
    if (
        boxes
        and (draft.task.takes_sets or are_plain)
        and all(set(each.columns) <= set(names_of(boxes)) for each in found)
    ):
        return [_answers(boxes, "boxes")]
    return found


def _answers(columns: Sequence[Column], kind: AnswerKind = "labels") -> AnswerColumns:
    return AnswerColumns(columns=names_of(columns), kind=kind)


def _people_families(draft: Draft) -> list[dict[str, Column]]:
    """Series such as `worker1`, `worker2` that name the row's people. Nobody is in a row twice, but votes agree."""
    found = []
    for family in numbered_families(each for each in draft.free() if names.PERSON_SLOT.fullmatch(each.key)):
        rows = draft.table.frame.head(200).select(pl.concat_list(names_of(family.values())).list.drop_nulls())
        cells = rows.to_series().list
        if 10 * (cells.n_unique() < cells.len()).sum() <= (cells.len() > 1).sum() > 0:
            found.append(family)
    return found


def _people_beside(draft: Draft, columns: Sequence[Column]) -> tuple[str, ...]:
    """For `score1` and `score2`, the columns `worker1` and `worker2`."""
    for votes in (family for family in numbered_families(columns) if list(family.values()) == columns):
        for people in (family for family in _people_families(draft) if family.keys() >= votes.keys()):
            return names_of(people[number] for number in votes)
    return ()


def _raters(draft: Draft) -> list[AnswerColumns]:
    """Series such as `rater1`, `label1`, or `score1` beside `worker1`. A bare `label` may be merged from them."""
    free, people = draft.free(), _people_families(draft)
    series = [each for each in numbered_families(each for each in free if each.may_hold_votes) if each not in people]
    paired = [list(each.values()) for each in series if any(each.keys() == own.keys() for own in people)]
    slots = [each for each in free if names.SLOT.fullmatch(each.key)]
    numbered = [each for each in slots if each.key not in names.ALL_VOTES]
    families = paired or [
        slots if len(numbered) == 1 else numbered,
        [each for each in free if names.PERSON.fullmatch(each.key)],
    ]
    # Raters choose among the same classes. A few rows show little of that, so the names must do.
    families = [own for own in families if len(own) > 1 and (len(draft.table) < FEW or sharing_labels(own) == own)]
    are_texts = [any(each.is_prose for each in own) and not sharing_labels(own) for own in families]
    return [_answers(own) for own, is_text in zip(families, are_texts, strict=True) if not is_text]


def _counts(draft: Draft) -> list[AnswerColumns]:
    """Columns such as `n_positive`. Beside other numbers, it is only clear which count votes if they add up."""
    known, by_affix, sure = {*names.COMMON_CLASSES, *map(class_key, draft.reading.classes)}, defaultdict(list), set()
    for column in draft.free():
        name = names.counted_class(column.name)
        affix = column.name.replace(name, "", 1).lower()
        is_other = (
            names.NOT_A_CLASS.fullmatch(name.lower())
            or column.key in names.KNOWN
            or names.BOOKKEEPING.fullmatch(column.key)
        )
        if (affix or column.is_numeric) and (class_key(name) in known or not is_other):
            by_affix[affix].append(column)
            sure |= {column} if class_key(name) in known or re.search("count|votes", affix) else set()
    found = []
    for affix, family in by_affix.items():
        fitting = [own for own in (family, [each for each in family if each in sure]) if affix and adds_up(own)]
        found += [family] if sure >= set(family) else fitting[:1]
    found = [own for own in found if len(own) > 1 and any(each.is_numeric for each in own)]
    # Counts say more than the probabilities that were worked out from them.
    return [_answers(own, "counts") for own in sorted(found, key=lambda own: "." in "".join(own[0].values))[:1]]


def _with_stored_labels(draft: Draft) -> Draft:
    reading = draft.reading
    majority = (*names.MAJORITY, "gold_label") if _CORPUS_VOTES.intersection(reading.answer_columns) else names.MAJORITY
    draft = draft.but(
        majority=first_called(draft.free(), majority), old_label=first_called(draft.free(), ["old_label"])
    )
    gold = first_called(draft.free(), names.GOLD)
    if gold and reading.annotator and draft.varies_within(gold, *reading.item_key):
        gold = None  # an item has one right answer
    return draft.but(gold=reading.gold or draft.source.gold_for.get(reading.answer_columns[0]) or gold)
