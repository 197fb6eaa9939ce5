"""`guess`: a reading for each file, or a `Doubt` with the options that may settle it."""

from collections.abc import Sequence
from dataclasses import replace

from uneven.io import names
from uneven.io.formats.table import header_key
from uneven.io.guessing import cells, items, stated, surveys, votes
from uneven.io.guessing.profile import Draft
from uneven.io.options import NONE, ReadOptions
from uneven.io.parsing.items import ids_in
from uneven.io.parsing.reshaping import reshaped
from uneven.io.source import Source
from uneven.support.console import log


def guess(sources: Sequence[Source], options: ReadOptions, *, checks_columns: bool = True) -> list[Draft]:
    """Without `checks_columns`, the options may name columns that only other files have."""
    drafts = [stated.with_stated_roles(Draft.of(source, options)) for source in sources]
    if checks_columns:
        stated.check_names_are_known(drafts)
    done: list[Draft] = []
    # Files with texts by name lead, and those with machines' answers follow the others.
    ranks = [(draft.reading.has_machine_columns, not draft.table.found(*names.ALL_TEXT)) for draft in drafts]
    for position in sorted(range(len(drafts)), key=ranks.__getitem__):
        drafts[position] = drafts[position] if sources[position].stored else _completed(drafts[position], done)
        done.append(drafts[position])
    if options.system:
        drafts = [items.with_systems_apart(draft, is_alone=len(drafts) == 1) for draft in drafts]
    is_open = not (options.double_picks or any(draft.reading.task for draft in drafts))
    if is_open and cells.have_several_boxes(drafts):
        log.warning("People ticked any number of boxes, so the task is 'tick'. To join them into tags, add --task tag.")
        return [draft.but(task="tick") for draft in drafts]
    return drafts


def _completed(draft: Draft, others: Sequence[Draft]) -> Draft:
    options, question = draft.options, None
    if draft.reading.id != draft.source.reading.id:  # the user's ids, and not the tool's
        draft = replace(draft, source=replace(draft.source, tool_made_ids=False))
    may_be_survey = options.label != (NONE,) and not (draft.reading.tool or draft.reading.texts)
    if may_be_survey and (surveys.is_survey(draft) or (options.people_as_rows and not draft.table.has("text"))):
        draft = Draft.of(reshaped(surveys.with_people_as_rows(draft).finished()), options)
    else:
        if asked := stated.question_asked(draft):
            column, question = asked
            draft = Draft.of(reshaped(draft.but(question_column=column).finished(), question), options)
        draft = _with_items(draft, others)
    if options.label == (NONE,):
        return draft

    draft = votes.with_votes(draft, others_vote=any(each.reading.answers for each in others))
    if not draft.reading.answers:
        return draft
    draft = cells.with_cell_form(draft)
    answers = draft.reading.answers[0].but(question=question)
    has_lists = answers.separator or any(
        cell[0] in "[{" and "," in cell for cell in draft.columns[answers.columns[0]].cells
    )
    is_one_answer = answers.kind == "labels" and len(answers.columns) == 1 and (draft.task.takes_sets or not has_lists)
    if options.annotator_per_file and not draft.reading.annotator and (is_one_answer or answers.kind == "boxes"):
        draft = draft.but(annotator_per_file=True)
    return draft.but(answers=(answers,))


def _with_items(draft: Draft, others: Sequence[Draft]) -> Draft:
    leader = next((each for each in others if each.reading.texts), None)
    texts = leader.reading.texts if leader else ()
    has_votes = draft.reading.answers or draft.table.found(*names.ONE_VOTE, *names.SEVERAL_VOTES, *names.ANNOTATOR)
    is_machines = draft.reading.has_machine_columns and not has_votes
    if is_machines and leader and leader.reading.id and (ids := items.id_columns(draft)):
        # Its answers join on the id alone. Texts under the same names may add items that nobody has voted on.
        draft = draft.but(id=ids, texts=texts if draft.table.has(*texts) else ())
        if leader.reading.options and draft.reading.texts:
            options = (
                draft.reading.options or draft.table.found(*leader.reading.options) or draft.table.found("options")
            )
            draft = draft.but(options=options, texts=texts if options else ())
        _check_ids_mean_the_same(draft, leader)
        return draft
    return items.with_items(draft, texts)


def _check_ids_mean_the_same(draft: Draft, other: Draft) -> None:
    """Two files may each number their own items. A text that was cut short or put in a prompt is still the same."""
    if draft.reading.texts:
        own, others = (
            dict(zip(ids_in(each.table, each.reading.id), each.table[each.reading.texts[0]], strict=True))
            for each in (draft, other)
        )
        pairs = [
            sorted(map(header_key, (own[key], others[key])), key=len) for key in own if own[key] and others.get(key)
        ]
        if 2 * sum(short[:20] not in long for short, long in pairs) > len(pairs):
            raise draft.doubt(
                f"it has other texts under the same ids as {other.table.name}. Remove its ids or its texts.", []
            )
