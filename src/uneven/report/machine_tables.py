"""What `inspect` found about machines, as sentences and rows of text."""

from uneven.analysis.inspection import Inspection
from uneven.analysis.stand_in import MachineRecord
from uneven.report.tables import Grid
from uneven.support.errors import counted, listing, quoted

_MOST_CLASSES, _MOST_MISSED = 20, 5


def stand_in_verdicts(found: Inspection) -> list[str]:
    return [_verdict(quoted(name), record) for name, record in found.machines.items()]


def share_remarks(found: Inspection) -> list[str]:
    if found.class_shares_lacking:
        return [f"The classes' shares of the corpus are withheld. They need {found.class_shares_lacking}."]
    if found.class_shares_items:
        return [f"The shares of the corpus take {counted(found.class_shares_items, 'voted item')} as a random draw."]
    return []


def grids(found: Inspection) -> list[Grid]:
    return [_error_grid(found), _share_grid(found)]


def _verdict(name: str, record: MachineRecord) -> str:
    if record.winning_rate is None:
        sentences = [
            f"There is no verdict on whether {name} can stand in for a person. The test needs {record.lacking}."
        ]
    else:
        passes = f"{round(record.winning_rate * record.annotators):,} of {counted(record.annotators, 'annotator')}"
        why = f"it passes against {passes}, where half are needed"
        if not record.beats_constant:
            why = "it is not clearly better than always giving the same answer"
        sentences = [
            f"{name} {'can' if record.can_stand_in else 'is not shown to'} stand in for a person: {why}.",
            f"It is at least as close to the other votes as a person {record.advantage_probability:.0%} of the time.",
        ]
        if record.answered_share is not None and record.answered_share < 1:
            sentences.append(f"That is on the {min(record.answered_share, 0.99):.0%} of the items that it answered.")
    if record.missed_classes:
        matched = {part.name: part.accuracy for part in record.by_class}
        missed = sorted(record.missed_classes, key=matched.__getitem__)
        shares = ", ".join(f"{matched[each]:.0%}" for each in missed[:_MOST_MISSED])
        sentences.append(
            f"It mostly misses {listing(missed, most=_MOST_MISSED)}, matching the majority on {shares} of those items."
        )
    if record.answers_without_class:
        sentences.append(f"Of its {record.answers:,} answers, {record.answers_without_class:,} gave no class.")
    return " ".join(sentences)


def _error_grid(found: Inspection) -> Grid:
    cells: dict[str, dict[str, str]] = {}
    for machine, record in found.machines.items():
        commonest = sorted(record.by_class, key=lambda part: -part.items)[:_MOST_CLASSES]
        parts = {f"majority {part.name}": part for part in record.by_class if part in commonest}
        for name, part in ({part.name: part for part in record.by_agreement} | parts).items():
            cells.setdefault(name, {})[machine] = f"{part.accuracy:.0%} of {part.items:,}"
    rows = [[name, *(row.get(machine, "") for machine in found.machines)] for name, row in cells.items()]
    return Grid("How often a machine's answer is the majority's", ["items", *found.machines], rows)


def _share_grid(found: Inspection) -> Grid:
    largest = sorted(found.class_shares, key=lambda name: -found.class_shares[name].estimate)[:_MOST_CLASSES]
    rows = [
        [name, f"{share.estimate:.1%} [{share.low:.1%}, {share.high:.1%}]", f"{share.machine_share:.1%}"]
        for name, share in found.class_shares.items()
        if name in largest
    ]
    header = ["class", "people, 95% interval", f"{found.class_shares_machine} alone"]
    return Grid(f"Shares of all {counted(found.items, 'item')}", header, rows)
