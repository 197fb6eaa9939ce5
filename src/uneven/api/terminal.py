"""What each command shows of its result: sentences and tables, in order."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from uneven.analysis.inspection import FileReading
from uneven.api.results import ByQuestion, Evaluation, Inspection, Monitoring, Plan, SystemComparison
from uneven.report import (
    box_tables,
    machine_tables,
    monitor_tables,
    people_tables,
    plan_tables,
    question_tables,
    summaries,
    system_tables,
    tables,
)
from uneven.support.errors import counted, listing

Parts = Iterator[str | tables.Grid]

_ANNOTATORS_SHOWN, _VOTES_SHOWN, _FILES_SHOWN, _RIVALS_SHOWN, _UNFAMILIAR_SHOWN = 15, 5, 5, 3, 5
_SAID_ONCE = ("Next, ", "The classes count as a scale")
_TO_COMPARE_WITH = 3  # annotators who are shown below the flagged ones


def _of_questions(found: ByQuestion[Any], part: Callable[[Any], Iterable[str | tables.Grid]]) -> Parts:
    grid, remarks = question_tables.overview(found.questions)
    yield grid
    yield from remarks
    for name, own in found.questions.items():
        yield from ("", f"== {name} ==")
        yield from (each for each in part(own) if not (isinstance(each, str) and each.startswith(_SAID_ONCE)))


def of_inspection(found: Inspection | ByQuestion[Inspection], *, details: bool) -> Parts:
    if isinstance(found, ByQuestion):
        yield from _of_questions(found, partial(of_inspection, details=True) if details else summaries.of_inspection)
        yield from () if details else ("", "--details shows each question in full.")
        return
    yield from (*summaries.of_inspection(found), "", *_of_readings(found), *tables.overview(found))
    yield from box_tables.class_grids(found)
    flagged = sum(bool(person.flag) for person in found.annotator_records)
    if details or flagged:
        shown = _ANNOTATORS_SHOWN if details else min(flagged + _TO_COMPARE_WITH, _ANNOTATORS_SHOWN)
        yield people_tables.annotator_grid(found.annotator_records, shown)
    if flagged:
        yield "A flag is a reason to look. Nobody is left out unless you add --drop-annotator or --min-gold-accuracy."
    for column, comparison in found.groups.items():
        yield people_tables.group_grid(column, comparison)
        yield from [people_tables.dividing_grid(column, comparison)] * details
    if found.machines:
        yield from machine_tables.grids(found)
        yield from machine_tables.share_remarks(found)
    if details:
        yield from (tables.vote_count_grid(found), tables.disputed_grid(found))
        yield people_tables.doubtful_grid(found.doubtful_votes, _VOTES_SHOWN)
    elif found.multi:
        yield from ("", "--details adds the annotators, the most disputed items and the most doubtful votes.")


def _of_readings(found: Inspection) -> Parts:
    files = found.reading if isinstance(found.reading, list) else [found.reading] if found.reading else []
    by_columns: dict[frozenset[tuple[str, str]], list[FileReading]] = {}
    for file in files:
        by_columns.setdefault(frozenset(file.columns.items()), []).append(file)
    for alike in list(by_columns.values())[:_FILES_SHOWN]:
        for file in alike[:_FILES_SHOWN]:
            left_out = "; ".join(f"{count:,} {reason}" for reason, count in file.left_out.items())
            yield f"{file.file}: {counted(file.rows, 'row')}." + (f" Left out: {left_out}." if left_out else "")
        columns = alike[0].columns
        for role in dict.fromkeys(columns.values()):
            yield f"  {role:<10} {listing((name for name, own in columns.items() if own == role), most=8)}"
        yield ""


def of_evaluation(evaluation: Evaluation | ByQuestion[Evaluation], *, details: bool) -> Parts:
    if isinstance(evaluation, ByQuestion):
        yield from _of_questions(evaluation, partial(of_evaluation, details=details))
        return
    yield from (f"Caution: {line}" for line in evaluation.cautions)
    yield from summaries.of_evaluation(evaluation)
    yield tables.score_grid(evaluation, intervals=details)
    if evaluation.human_entropy is not None:
        yield f"The votes' entropy is {evaluation.human_entropy:.4f} nats. Lower JSD and KL are better."
    if evaluation.changed_majorities is not None:
        yield tables.changed_majorities(evaluation.changed_majorities)
    if details:
        yield tables.vote_grid(evaluation)
    if details or len(evaluation.models) > 1:  # for one model, the verdict says it
        yield tables.difference_grid(evaluation)
    yield from tables.breakdown_grids(evaluation, details=details)
    yield from tables.column_grids(evaluation)


def of_comparison(found: SystemComparison | ByQuestion[SystemComparison]) -> Parts:
    if isinstance(found, ByQuestion):
        yield from _of_questions(found, of_comparison)
        return
    yield system_tables.verdict(found)
    yield from (system_tables.system_grid(found), system_tables.difference_grid(found, _RIVALS_SHOWN))
    if remarks := system_tables.remarks(found):
        yield from ("", *remarks)


def of_monitoring(found: Monitoring | ByQuestion[Monitoring]) -> Parts:
    def of_one(own: Monitoring) -> Parts:
        yield from (*monitor_tables.verdicts(own), *monitor_tables.remarks(own))
        yield from (monitor_tables.change_grid(own), monitor_tables.unfamiliar_grid(own, _UNFAMILIAR_SHOWN))

    yield from _of_questions(found, of_one) if isinstance(found, ByQuestion) else of_one(found)
    if advice := list(monitor_tables.advice(found.questions if isinstance(found, ByQuestion) else {"": found})):
        yield from ("", *advice)


def of_plan(plan: Plan) -> Parts:
    yield from summaries.of_plan(plan)
    yield plan_tables.option_grid(plan)
    yield from ("", *plan_tables.remarks(plan))


def of_training(card: Mapping[str, Any]) -> Parts:
    if "questions" in card:
        yield summaries.questions_grid(card["questions"])
        yield "Next, score it on items that it has not seen: `uneven evaluate TEST --model MODEL`."
        return
    if len(card["members"]) > 1:
        yield summaries.members_grid(card["members"])
    yield from summaries.of_machines_in_training(card)
    yield from summaries.of_training(card)


def of_distillation(card: Mapping[str, Any]) -> Parts:
    if "questions" in card:
        for name, own in card["questions"].items():
            yield from (f"\nThe question {name}", *of_distillation(own))
        return
    yield from summaries.of_distillation(card["distillation"])
    yield summaries.distillation_grid(card["distillation"])
