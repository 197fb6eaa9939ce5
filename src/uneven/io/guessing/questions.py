"""Which rows or columns of a file belong to a question. Each question is then read as if it were the only one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from uneven.data.classes import class_key
from uneven.data.reading import AnswerColumns
from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.guessing import surveys
from uneven.io.guessing.candidates import adds_up, box_columns
from uneven.io.guessing.profile import Column, Draft, names_of, sharing_labels
from uneven.io.options import ReadOptions
from uneven.io.parsing.reshaping import reshaped, with_own_columns
from uneven.io.source import Source
from uneven.io.tools import sheets, split_files, work_list
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted

MOST_QUESTIONS = 100

_SAYS_NOTHING = ("", "output", *names.ALL_VOTES)  # beside a question's name


def questions_in(tables: Sequence[Table], options: ReadOptions) -> tuple[str, ...]:
    """Those that `--question-column` holds, or that our own files name."""
    found = [name for table in tables for name in _named_in(table)]
    if wanted := options.question_column:
        columns = [table[column] for table in tables for column in table.found(wanted)]
        if not columns:
            known = [column for table in tables for column in table.columns]
            raise UnevenError(
                f"There is no column {quoted(wanted)} for --question-column.{did_you_mean(wanted, known)}"
            )
        found += [
            name for cells in columns for name in cells.drop_nulls().str.strip_chars().unique(maintain_order=True)
        ]
    spellings = {header_key(name): name for name in reversed(found) if name}
    if len(spellings) > MOST_QUESTIONS:
        raise UnevenError(
            f"There are {len(spellings):,} questions, over the limit of {MOST_QUESTIONS}. Use --question."
        )
    return tuple(dict.fromkeys(spellings[header_key(name)] for name in found if name))


def _named_in(table: Table) -> list[str]:
    return [name for kind in (split_files, work_list, sheets) for name in kind.questions_in(table)]


def narrowed(source: Source, options: ReadOptions, questions: Sequence[str]) -> Source:
    """With only the rows or columns of the one question that `options` names. `questions` are all that are read."""
    (question,) = options.question
    if source.stored or source.knows_question:
        return source
    draft = Draft.of(source.with_roles(question=question), options)
    if not draft.reading.tool and (surveys.is_survey(draft) or options.people_as_rows):
        return replace(draft.source, knows_question=True)
    if column := _question_column(draft, questions):
        if header_key(question) not in map(header_key, draft.table[column].drop_nulls().unique()):
            return replace(draft.source, questions=(), lacks_question=True)
        return replace(reshaped(draft.source.with_roles(question_column=column)), knows_question=True)

    columns = {name: _columns_of(draft, name, questions) for name in questions}
    if not any(columns.values()):
        return draft.source
    answers, of_machines = _answers_among(columns[question], draft), _machines_among(columns[question], draft)
    others = [own for name, own in columns.items() if name != question]
    spent = [column.name for own in others for column in (*_votes_among(own, draft), *_machines_among(own, draft))]
    renamed = {column.name: columns[question][column] for column in (*answers[0], *of_machines)}
    if len(answers[0]) == 1:  # its own name ties it to a tool's right answers
        renamed[answers[0][0].name] = answers[0][0].name
    own = tuple(renamed[column.name] for column in answers[0])
    spent += [name for name in renamed.values() if draft.table.has(name) and name not in renamed]
    source = draft.source.with_roles(
        question_columns=renamed,
        other_questions=tuple(spent),
        answers=(AnswerColumns(columns=own, kind="counts" if answers[1] else "labels"),) if own else (),
    )
    return replace(with_own_columns(source), questions=own, knows_question=True)


def check_is_asked(sources: Sequence[Source], options: ReadOptions) -> None:
    """Some file must have the question, unless the votes are named otherwise."""
    (question,) = options.question
    readings = [source.reading for source in sources if source.knows_question and not source.lacks_question]
    if options.label or options.counts or any(each.question_columns or not each.other_questions for each in readings):
        return
    if any(source.stored and source.reading.answers for source in sources):
        return
    found = list(dict.fromkeys(column for source in sources for column in source.table.columns))
    raise UnevenError(
        f"No column or row is for the question {quoted(question)}. Found the columns {listing(found, most=30)}."
        f"{did_you_mean(question, found)}"
    )


def checked(draft: Draft, questions: Sequence[str]) -> Draft:
    """Among several questions, an answer that does not say which it is for would count for all of them."""
    reading, source = draft.reading, draft.source
    if source.lacks_question:
        return draft.but(answers=(), machines=(), gold=None, majority=None, old_label=None)
    if reading.question_column and len(questions) > 1 and not reading.item_key:
        ids = names_of(each for each in draft.free() if not each.is_numeric)
        raise draft.doubt("nothing says which rows are about one item.", [{"id": ids}] if ids else [])
    answers = {*reading.answer_columns, *(column for machine in reading.machines for column in machine.columns)}
    if reading.question_columns or reading.other_questions:
        answers -= set(reading.question_columns.values())
    elif source.knows_question:
        return draft
    if answers and len(questions) > 1:
        raise UnevenError(
            f"{draft.table.name}: nothing says which of the questions {listing(questions)} is answered in "
            f"{listing(sorted(answers))}. Put the question's name into the column's, or give --question-column."
        )
    return draft


def _question_column(draft: Draft, questions: Sequence[str]) -> str | None:
    if stated := draft.table.find(draft.options.question_column or ""):
        return stated
    wanted = set(map(header_key, questions))
    named = (each for each in draft.free() if each.key in names.QUESTION)
    return next((each.name for each in named if wanted & set(map(header_key, set(each.cells)))), None)


def _columns_of(draft: Draft, question: str, questions: Sequence[str]) -> dict[Column, str]:
    """Those with the question's name in theirs, each with the rest of its name. A longer question comes first."""
    found = {}
    for column in draft.columns.values():
        matches = {name: match for name in questions if (match := _pattern(name).search(column.name))}
        if matches and max(matches, key=len) == question and column.name not in (draft.source.inputs or ()):
            rest = "_".join(filter(None, matches[question].re.split(column.name, maxsplit=1)))
            found[column] = f"rater_{rest}" if rest.isdecimal() else rest
    return found


def _pattern(question: str) -> re.Pattern[str]:
    words = r"[\W_]+".join(map(re.escape, header_key(question).split("_")))
    return re.compile(rf"(?:^|[\W_]+){words}(?:[\W_]+|$|(?<!\d)(?=\d))", re.IGNORECASE)


def _machines_among(columns: dict[Column, str], draft: Draft) -> list[Column]:
    machines = tuple(header_key(name) + "_" for name in draft.options.machine)
    return [column for column, rest in columns.items() if (header_key(rest) + "_").startswith(machines)]


def _votes_among(columns: dict[Column, str], draft: Draft) -> list[Column]:
    """The raters' columns, or else the one that has just the question's name. A merged label is neither."""
    free = {
        column: header_key(rest) for column, rest in columns.items() if column not in _machines_among(columns, draft)
    }
    plain = [column for column, rest in free.items() if rest in _SAYS_NOTHING]
    others = [column for column, rest in free.items() if not (column in plain or names.DERIVED.search(rest))]
    others = [column for column in others if column.may_be_peoples]
    people = [column for column in others if names.PERSON.fullmatch(free[column])]
    raters = people or (others if adds_up(others) else sharing_labels(others))
    if len(raters) < 2 and len(plain) > 1:
        raise draft.doubt(f"the votes could be in {listing(names_of(plain))}. Rename one.", [])
    return raters if len(raters) > 1 else plain or (others if len(others) == 1 else [])


def _answers_among(columns: dict[Column, str], draft: Draft) -> tuple[list[Column], bool]:
    """Also says whether they count votes."""
    found, reading = _votes_among(columns, draft), draft.reading
    rests = {class_key(names.counted_class(columns[column])) for column in found}
    if len(found) < 2 or all(names.PERSON.fullmatch(header_key(columns[column])) for column in found):
        return found, False
    look_like_boxes = len(box_columns(found)) == len(found)
    if look_like_boxes and not (reading.task or reading.annotator):
        doubt = f"{listing(names_of(found), most=4)} could be boxes to tick, or raters."
        raise draft.doubt(doubt, [{"task": "classify"}, {"task": "tick"}])
    are_classes = rests <= {*names.COMMON_CLASSES, *map(class_key, reading.classes)}
    return found, not look_like_boxes and all(each.is_numeric for each in found) and (are_classes or adds_up(found))
