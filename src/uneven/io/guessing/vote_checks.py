"""Checking that a guessed reading took the votes, all of them, and nothing else.

A check asks only about what the user has left open, so each of its proposals ends the doubt.
"""

from collections.abc import Sequence

from uneven.data.annotations import Annotations
from uneven.data.classes import class_key
from uneven.data.odd_classes import alike_pairs, odd_ones
from uneven.io import names
from uneven.io.doubts import Proposal
from uneven.io.guessing.candidates import several_questions, several_votes, single_votes
from uneven.io.guessing.profile import FEW, Draft, names_of
from uneven.io.guessing.stated import columns_named
from uneven.io.options import NONE
from uneven.support.console import log
from uneven.support.errors import listing, quoted
from uneven.tasks import TASKS

AS_SETS: list[Proposal] = [{"task": "tick"}, {"task": "tag"}]
MANY = 10  # so many cases of something are no accident


def check_columns(draft: Draft, drafts: Sequence[Draft]) -> None:
    """No column that is left out looks more like votes than what was taken."""
    reading, options = draft.reading, draft.options
    is_stated = options.label == (NONE,) or columns_named(draft.table, (*options.label, *options.counts))
    if is_stated or draft.source.stored or draft.source.questions is not None:
        return
    if not reading.answers:
        _check_has_no_votes(draft, drafts)
    elif reading.answers[0].kind == "labels" and not (reading.tool or reading.item_columns):
        _check_has_no_rivals(draft)


def check_classes(drafts: Sequence[Draft], data: Annotations) -> None:
    readings, first = [draft.reading for draft in drafts], max(drafts, key=lambda draft: len(draft.reading.answers))
    multi = int((data.votes_per_item > 1).sum())
    is_settled = len(data.annotators) or any(
        each.task or each.tool or "votes" in each.answer_columns for each in readings
    )
    if not is_settled and multi >= max(MANY, len(data) / 10) and data.counts.max() == 1:
        doubt = f"{multi:,} items have several labels, but never one twice, as the votes of several people would."
        raise first.doubt(doubt, [*AS_SETS, {"task": "classify"}])
    if any(each.classes for each in readings) or data.most_options:
        return
    # A column's name is a class for sure, and so is a name in --rename.
    sure = [*(name for pair in first.options.rename.items() for name in pair), *first.reading.answer_columns]
    odd = odd_ones(dict(zip(data.classes, data.class_totals(), strict=True)))
    odd = [name for name in odd if class_key(name) not in map(class_key, sure)]
    if odd and first.reading.answers and not TASKS[data.task].takes_sets:
        can_be_listed = len(data.classes) <= MANY and "," not in "".join(data.classes)
        as_classes: Proposal = {"classes": data.classes} if can_be_listed else {"rename": {name: name for name in odd}}
        raise first.doubt(
            f"{listing(odd, most=4)} could be a class, or stand for no vote.", [{"missing": odd}, as_classes]
        )
    for one, other in alike_pairs(data.classes)[:5]:
        log.warning("The classes %r and %r look alike. To merge them, add --rename %r.", one, other, f"{other}={one}")


def _check_has_no_rivals(draft: Draft) -> None:
    reading, person = draft.reading, draft.reading.annotator
    taken = draft.columns[reading.answer_columns[0]]
    others = [each for each in draft.free() if each.may_be_peoples and len(each.labels) <= FEW]
    others = [each for each in others if each.key not in names.QUESTION]
    is_one_vote = len(reading.answer_columns) == 1 and not (taken.is_nested or reading.answers[0].separator)
    rivals = several_votes(draft) if is_one_vote else []
    if person and is_one_vote:  # votes differ between the people who saw an item, and are not about those people
        others = [each for each in others if draft.varies_within(each.name, *reading.item_key)]
        others = [each for each in others if each.labels <= taken.labels or draft.varies_within(each.name, person)]
        if others and not (taken.key in names.ONE_VOTE and draft.varies_within(taken.name, *reading.item_key)):
            rivals += [{"label": [each.name]} for each in others]
    else:
        others = [each for each in others if each.labels & taken.labels and not names.DERIVED.search(each.key)]
    if rivals:
        doubt = f"{quoted(taken.name)} has the name of votes, but other columns look like votes too."
        raise draft.doubt(doubt, [*rivals[:4], {"label": [taken.name]}])
    if others:
        log.warning("%s: not reading %s. For more votes, give --label.", draft.table.name, listing(names_of(others)))


def _check_has_no_votes(draft: Draft, drafts: Sequence[Draft]) -> None:
    """Beside other files' votes or a machine's answers, only a column with the same labels raises a doubt."""
    reading, free = draft.reading, [each for each in draft.free() if each.may_hold_votes]
    voted = next((each.reading.answer_columns for each in drafts if each.reading.answers), ())
    proposals = several_votes(draft)
    if voted or reading.has_machine_columns:
        roles = [(each.columns[name], role) for each in drafts for name, role in each.reading.roles().items()]
        labels = {label for column, role in roles[:FEW] if role in ("label", "machine") for label in column.labels}
        is_alike = any(each.may_be_peoples and (each.labels <= labels or each.key in labels) for each in free)
        is_settled = voted and (reading.has_machine_columns or draft.options.label or draft.options.counts)
        if is_settled or not (is_alike or proposals):
            free = [each for each in free if not names.REMARK.fullmatch(each.key)]
            if free and voted:
                log.warning(
                    "%s: not reading %s. Name any votes with --label.", draft.table.name, listing(names_of(free))
                )
            return
    proposals += single_votes(draft)
    if machines := [each.name for each in free if not each.may_be_peoples and len(each.labels) <= FEW]:
        proposals = [*({**each, "machine": machines} for each in proposals[:2]), {"machine": machines}, *proposals]
    if not reading.texts and len(free) > 1:
        has_people = reading.annotator or any(names.LIKE_A_PERSON.search(cell) for cell in draft.table.sample("id", 5))
        is_likely = has_people or len(free) > len(draft.table) or (" " in free[-1].name and not reading.id)
        proposals.insert(0 if is_likely else 1, {"people_as_rows": True})
    proposals = several_questions(draft) + proposals
    if proposals or not reading.texts:
        remedy = f"Name them with --label or --counts, or give --label none. Found {listing(draft.columns)}."
        no_votes: list[Proposal] = [{"label": voted or [NONE]}] if reading.texts else []
        raise draft.doubt(f"no column has the name of votes. {remedy}", proposals + no_votes)
