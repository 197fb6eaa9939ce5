"""Surveys with a row per person and a column per item, such as those of Google Forms and Qualtrics."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from uneven.io import names
from uneven.io.formats.table import header_key
from uneven.io.guessing.profile import Column, Draft, called, names_of, sharing_labels
from uneven.io.parsing.reshaping import ANSWER, ITEM, RESPONDENT
from uneven.io.tools.questions import votes_under
from uneven.support.console import log
from uneven.support.errors import listing

_SURVEY_TOOL = re.compile(
    r"timestamp|zeitstempel|horodateur|marca_temporal|carimbo_de_data_hora|(start|recorded)_?date|response_?id|"
    r"respondent_id|completion_time"
)
_BOOKKEEPING = re.compile(
    rf"{_SURVEY_TOOL.pattern}|id|status|progress|finished|(total_)?(score|points)|responseset|(\w+_|end|)(date|time)|"
    r"ip_?address|duration.*|recipient.*|external.*|location.*|distribution_?channel|user_?language|collector_id|"
    r"email(_address)?|name"
)
_QUIZ_MARKING = re.compile(r"(?s).* \[(Score|Feedback)\]|(Points|Feedback) - .*")
_ABOUT_THE_PERSON = re.compile(r"(?i)\b(are you|your)\b.*\?|\bconsent\b")
_PEOPLE = names.ANNOTATOR + names.PERHAPS_ANNOTATOR + ("prolific_pid", "respondent", "email_address", "email")
_RESPONSES = ("name", "responseid", "response_id", "respondent_id", "id", "column_1")
# Google Forms writes `QUESTION [ITEM]` for a grid, and Qualtrics `QUESTION - ITEM`, or `ITEM - QUESTION` for a loop.
_IN_BRACKETS = re.compile(r"(?s)(.*?)\s*\[(.+)\]")
_JOINT = re.compile(r"\s+-\s+|\s*\n\s*|(?<=[?:])\s+")
_CODE = re.compile(r"\S*\d\S*|[^\W\d]{1,8} \d+")


def is_survey(draft: Draft) -> bool:
    """Whether it has a survey tool's own columns, and none that is a text, a vote or an id."""
    if draft.reading.item_key or not any(_SURVEY_TOOL.fullmatch(each.key) for each in draft.columns.values()):
        return False
    others = [each for each in _answered(draft) if each.key not in (*names.ANNOTATOR, "comment")]
    if len(others) < 2 or any(each.key in names.KNOWN or names.PERSON.fullmatch(each.key) for each in others):
        return False
    return len(others[0].name.split()) > 2 or not others[0].is_prose or others[0].may_hold_votes


def with_people_as_rows(draft: Draft) -> Draft:
    """`--label` names a question, or some of the columns."""
    person = draft.reading.annotator or _person_column(draft)
    answered = _answered(draft.but(annotator=person))
    picked = [each for each in answered if not each.is_prose or len(each.values) < len(each.cells)]
    bare = names_of(each for each in sharing_labels(picked) if not _ABOUT_THE_PERSON.search(each.name))
    questions = _items_by_question(names_of(picked)) or {"": {name: name for name in bare or names_of(picked)}}
    item_of = {column: item for items in questions.values() for column, item in items.items()}

    asked = draft.options.question or draft.options.label
    wanted = [question for question in questions if header_key(question) in map(header_key, asked)]
    if draft.options.question and not wanted and len(questions) > 1:
        raise draft.doubt(f"the survey has no question {listing(asked)}, but {listing(questions)}.", [])
    columns = draft.reading.answer_columns or [column for question in wanted for column in questions[question]]
    if not columns and len(questions) != 1:
        proposals = [{"question": list(questions)}, *({"label": [each]} for each in questions)]
        raise draft.doubt("the survey asks several questions.", proposals)
    items = {column: item_of.get(column, column) for column in columns} or item_of
    if not items:
        raise draft.doubt("no column holds answers that people chose. Name each item's with --label.", [])
    others = tuple(each.name for each in answered if each.name not in item_of and each.name not in items)
    if others:
        log.warning("%s: taking %s to be about the person, and not items.", draft.table.name, listing(others, most=6))
    role = "id" if all(map(_CODE.fullmatch, items.values())) else "texts"  # another file may have the texts of codes
    draft = draft.but(item_columns=items, person_columns=others, annotator=person or RESPONDENT)
    return draft.but(answers=votes_under(ANSWER), **{role: (ITEM,)})


def _answered(draft: Draft) -> list[Column]:
    free = draft.but(answers=()).free()
    return [each for each in free if not (_BOOKKEEPING.fullmatch(each.key) or _QUIZ_MARKING.fullmatch(each.name))]


def _person_column(draft: Draft) -> str | None:
    """Forms that collect no names may fill the column with `anonymous`, and two people may have one name."""
    for column in called(draft.free(), _PEOPLE + _RESPONSES):
        cells = draft.table[column.name].drop_nulls()
        if cells.n_unique() >= max(1, len(cells) if column.key in _RESPONSES else len(cells) // 2 + 1):
            return column.name
    return None


def _items_by_question(columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """The questions that the names of two or more columns share, each with its columns and their items."""
    cuts = {column: _cuts(re.sub(r"^Q?\d+[.)]\s+", "", column)) for column in columns}
    uses = Counter(question for own in cuts.values() for question in {question for question, _ in own})
    questions: dict[str, dict[str, str]] = defaultdict(dict)
    for column, own in cuts.items():
        if shared := [(question, item) for question, item in own if uses[question] > 1 and item]:
            # A question ends in a question mark, or else more columns share it than share an item.
            question, item = max(shared, key=lambda cut: (cut[0].endswith("?"), uses[cut[0]], len(cut[0])))
            questions[question or "[]"][column] = item
    return {question: items for question, items in questions.items() if len(items) > 1}


def _cuts(name: str) -> list[tuple[str, str]]:
    """Each way to cut the name into a question and an item."""
    halves = [(name[: joint.start()], name[joint.end() :]) for joint in _JOINT.finditer(name)]
    if match := _IN_BRACKETS.fullmatch(name):
        halves = [(match[1], match[2].strip())]
    return halves + [(last, first) for first, last in halves]
