"""After reading: saying what was read, and checking that the options fitted the data."""

import filecmp
from itertools import combinations
from pathlib import Path

from uneven.data.annotations import Annotations
from uneven.data.classes import as_number, positions_in
from uneven.data.machines import machine_names
from uneven.data.reading import Reading
from uneven.io.options import ReadOptions
from uneven.io.parsing.reshaping import OTHER_QUESTION
from uneven.support.console import log
from uneven.support.errors import UnevenError, did_you_mean, listing, quoted, require_choice


def described(reading: Reading) -> str:
    roles = reading.roles()
    by_role = {role: [column for column in roles if roles[column] == role] for role in roles.values()}
    return "; ".join(f"{role} {listing(columns, most=4)}" for role, columns in by_role.items())


def report_reading(data: Annotations, options: ReadOptions) -> None:
    has_several = len(data.questions) > 1
    for name, part in data.by_question().items():
        for account in part.accounts:
            reading, what = account.reading, f"{quoted(name)} in {account.file}" if has_several else account.file
            kind = f" from {reading.tool}" if reading.tool else " with a row per person" if reading.item_columns else ""
            log.info("Read %s%s: %s.", what, kind, described(reading))
            left_out = {
                key: rows for key, rows in account.left_out.items() if not (has_several and key == OTHER_QUESTION)
            }
            if left_out:
                log.warning("Left out of %s: %s.", what, "; ".join(f"{rows:,} {why}" for why, rows in left_out.items()))
        has_order = any(account.reading.classes for account in part.accounts)
        if part.ordinal and not has_order and None in map(as_number, part.classes):
            raise UnevenError(f"--ordinal needs the order of {listing(part.classes)}. Give it with --classes.")
    if any(each.ordinal for each in data.questions) and options.ordinal is None and not options.guideline:
        log.info("Treating the classes as a scale. --no-ordinal turns that off.")


def check_for_copies(data: Annotations) -> None:
    """A copy's votes would count twice, unless it says whose they are."""
    readings = {account.file: account.reading for account in data.accounts if Path(account.file).is_file()}
    for first, second in combinations(readings, 2):
        reading = readings[first]
        is_named = reading.annotator_per_file or (reading.annotator and not reading.item_columns)
        if reading.answers and not is_named and filecmp.cmp(first, second, shallow=False):
            raise UnevenError(
                f"{first} and {second} have the same contents, so their votes would count twice. "
                "Leave one out, or if they are two people's, add --annotator-per-file."
            )


def check_machines_are_known(data: Annotations, options: ReadOptions) -> None:
    with_columns = [each.name for account in data.accounts for each in account.reading.machines if each.columns]
    columns = list(dict.fromkeys(column for account in data.accounts for column in account.columns))
    for name in options.machine:
        if name not in (*with_columns, *machine_names(data)):
            choices = [*columns, *(column.rpartition("_")[0] for column in columns), *data.annotators["name"]]
            raise UnevenError(
                f"--machine {quoted(name)} names no column, no columns {quoted(name + '_CLASS')} and no annotator. "
                f"Found the columns {listing(columns, most=30)}.{did_you_mean(name, choices)}"
            )


def check_new_classes_are_known(data: Annotations, options: ReadOptions) -> None:
    classes = list(dict.fromkeys(name for question in data.questions for name in question.classes))
    for name, position in zip(options.new_class, positions_in(classes, options.new_class), strict=True):
        if position is None:
            require_choice("class for --new-class", name, classes)
