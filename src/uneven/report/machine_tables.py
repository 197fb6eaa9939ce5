"""What `inspect` found about machines, as sentences and rows of text."""

from uneven.analysis.class_shares import FEWEST_VOTED
from uneven.analysis.inspection import Inspection
from uneven.analysis.stand_in import MachineRecord
from uneven.report.tables import Grid
from uneven.support.errors import counted, quoted

_MOST_CLASSES = 20


def stand_in_verdicts(found: Inspection) -> list[str]:
    return [_verdict(quoted(name), record) for name, record in found.machines.items()]


def share_remarks(found: Inspection) -> list[str]:
    lines = []
    if found.voted_look_random:
        lines.append("The shares of the corpus assume that the voted items are a random draw of it.")
    elif found.class_shares:
        lines.append("The shares of the corpus assume that the voted items are a random draw, which they are not.")
    elif found.machines:
        lines.append(f"Estimating the classes' shares of the corpus takes {FEWEST_VOTED} items with votes.")
    return lines


def grids(found: Inspection) -> list[Grid]:
    return [_error_grid(found), _share_grid(found)]


def _verdict(name: str, record: MachineRecord) -> str:
    if record.winning_rate is None:
        verdict = f"There is no verdict on whether {name} can stand in for a person. The test needs {record.lacking}."
    else:
        verdict = (
            f"{name} {'can' if record.can_stand_in else 'is not shown to'} stand in for a person: it passes against "
            f"{round(record.winning_rate * record.annotators):,} of {counted(record.annotators, 'annotator')}, "
            f"where half are needed. It is at least as close to the other votes as a person is "
            f"{record.advantage_probability:.0%} of the time."
        )
    if record.answers_without_class:
        verdict += f" Of its {record.answers:,} answers, {record.answers_without_class:,} gave no class."
    return verdict


def _error_grid(found: Inspection) -> Grid:
    cells: dict[str, dict[str, str]] = {}
    for machine, record in found.machines.items():
        commonest = sorted(record.by_class, key=lambda part: -part.items)[:_MOST_CLASSES]
        parts = {f"majority {part.name}": part for part in record.by_class if part in commonest}
        for name, part in ({part.name: part for part in record.by_agreement} | parts).items():
            cells.setdefault(name, {})[machine] = f"{part.accuracy:.0%} of {part.items:,}"
    rows = [[name, *(row.get(machine, "") for machine in found.machines)] for name, row in cells.items()]
    return Grid("How often a machine's answer is among the most voted", ["items", *found.machines], rows)


def _share_grid(found: Inspection) -> Grid:
    largest = sorted(found.class_shares, key=lambda name: -found.class_shares[name].estimate)[:_MOST_CLASSES]
    rows = [
        [name, f"{share.estimate:.1%} [{share.low:.1%}, {share.high:.1%}]", f"{share.machine_share:.1%}"]
        for name, share in found.class_shares.items()
        if name in largest
    ]
    header = ["class", "people, 95% interval", f"{found.class_shares_machine} alone"]
    return Grid(f"Shares of all {counted(found.items, 'item')}", header, rows)
