"""Files that ask several questions about each item: in a column each, or in a row each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from uneven.io import names
from uneven.io.formats.table import Table, header_key
from uneven.io.layouts.columns import FEW_VALUES, count_words, free_columns, named, numbered_families
from uneven.io.layouts.layout import Layout
from uneven.io.options import ReadOptions

_ANSWER = (*names.ONE_VOTE, *names.SEVERAL_VOTES, *names.PERHAPS_VOTES, "score", "value")


def are_questions(columns: Sequence[str]) -> bool:
    """Whether these names are those of questions, and not of people who answer one."""
    if columns_by_question(columns):
        return True
    if all(column.startswith("column ") for column in columns):
        return False
    words = [header_key(column).split("_") for column in columns]
    in_all = set(words[0]).intersection(*words)
    differing = ["_".join(word for word in own if word not in in_all) for own in words]
    opens_question = len(set(differing)) > 1 and any(own[0] in names.OPENS_A_QUESTION for own in words)
    is_sentence = any(count_words(own.replace("_", " ")) >= 4 for own in differing)
    has_question_mark = any(column.endswith("?") for column in columns)
    return opens_question or is_sentence or has_question_mark or any(map(names.LIKE_A_QUESTION.search, differing))


def columns_by_question(columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Where each rater has a column for each question, as in `ann_toxic`, the columns of each question."""
    families = [tuple(family.values()) for family in numbered_families(columns)]
    families = [family for family in families if not names.PERSON.fullmatch(header_key(family[0]))]
    if len(families) > 1:
        return families
    by_first, by_last = defaultdict(list), defaultdict(list)
    for column in columns:
        first, _, last = header_key(column).partition("_")
        by_first[first].append(column)
        by_last[last].append(column)
    is_grid = min(len(by_first), len(by_last)) > 1 and len(by_first) * len(by_last) == len(columns)
    if not is_grid:
        return []
    # Nothing else tells which half of the names is the question, so both ways may be offered.
    sides = [side for side in (by_first, by_last) if any(map(names.LIKE_A_QUESTION.search, side))]
    return [tuple(group) for side in sides or (by_first, by_last) for group in side.values()]


def question_column(table: Table, layout: Layout) -> str | None:
    """The column that says which question a row answers, if it has several."""
    for column, key in free_columns(table, layout).items():
        if key in names.QUESTION and 1 < table[column].drop_nulls().n_unique() <= FEW_VALUES:
            return column
    return None


def with_one_question(table: Table, options: ReadOptions) -> Table:
    """Where `--label` names a question that has rows of its own: those rows, with their answers under its name."""
    if len(options.label) != 1 or table.find(options.label[0]):
        return table
    (wanted,) = options.label
    questions, answers = question_column(table, Layout()), named(table, Layout(), _ANSWER)
    if not (questions and answers):
        return table
    spellings = [name for name in table[questions].drop_nulls().unique() if header_key(name) == header_key(wanted)]
    is_wanted = table[questions].is_in(spellings).fill_null(False)
    if not is_wanted.any():
        return table
    table = replace(table, frame=table.frame.filter(is_wanted), numbers=table.numbers.filter(is_wanted))
    return table.without(questions).renamed({answers: wanted})
