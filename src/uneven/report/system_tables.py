"""What `compare` found, as sentences and rows of text."""

from uneven.analysis.systems.results import Judge, SystemComparison
from uneven.report.tables import Grid, figure, with_interval
from uneven.support.errors import counted, listing, quoted

_MOST_NAMED = 5


def verdict(found: SystemComparison) -> str:
    among = " of the systems with votes" if any(each.is_guess for each in found.systems.values()) else ""
    if found.best:
        return f"{quoted(found.best)} is best{among}."
    if not found.contenders:
        return "Only one system has votes, so there is no verdict."
    leader, *rivals = found.contenders
    undecided = f"{quoted(leader)} leads, but cannot be told apart from {listing(rivals, most=_MOST_NAMED)}."
    if found.more_voted_items is None:
        return f"{undecided} The gap looks too small for any likely number of votes to settle."
    where = "battles, drawn at random," if found.form == "battles" else "items, spread over these systems,"
    advice = f"About {found.more_voted_items:,} more voted {where} would settle it, if the gap is as it looks."
    unvoted = sum(found.systems[name].items - found.systems[name].voted_items for name in found.contenders)
    if found.more_voted_items > (found.items - found.voted_items if found.form == "battles" else unvoted):
        advice += " That takes new items too."
    return f"{undecided} {advice}"


def remarks(found: SystemComparison) -> list[str]:
    lines = [line for name, judge in found.machines.items() if (line := _about_judge(quoted(name), judge))]
    if guesses := [name for name, each in found.systems.items() if each.is_guess]:
        lines.append(
            f"No item of {listing(guesses, most=_MOST_NAMED)} has a vote, so that is a guess without an interval."
        )
    if found.not_random:
        lines.append(f"Left out the votes on {counted(found.not_random, 'item')} that were not drawn at random.")
    return lines


def system_grid(found: SystemComparison) -> Grid:
    digits = 3 if found.form == "battles" else 2
    rows = []
    for name, each in found.systems.items():
        if each.low is None or each.high is None:
            estimate, ranks = f"{figure(each.estimate, digits)} (a guess)", ""
        else:
            estimate = with_interval(each.estimate, (each.low, each.high), digits)
            ranks = f"{each.rank_low}" + f" to {each.rank_high}" * (each.rank_high != each.rank_low)
        alone = (figure(value, digits) for value in (each.from_votes, *each.from_machines.values()))
        rows.append([name, estimate, ranks, f"{each.voted_items:,} of {each.items:,}", *alone])
    header = ["system", "estimate", "rank", "voted", "votes alone", *found.machines]
    return Grid(f"{measure(found).capitalize()}, with 95% intervals", header, rows)


def difference_grid(found: SystemComparison, most: int) -> Grid:
    """The leader against the `most` next best, and against any other that may be as good."""
    digits = 3 if found.form == "battles" else 2
    rows = [
        [f"{gap.first} minus {gap.second}", with_interval(gap.estimate, (gap.low, gap.high), digits)]
        for place, gap in enumerate(found.differences)
        if gap.first == found.differences[0].first and (place < most or gap.second in found.contenders)
    ]
    return Grid("The leader's lead, with 95% intervals", ["", "difference"], rows)


def measure(found: SystemComparison) -> str:
    return "chance of beating an average system" if found.form == "battles" else "mean score from people"


def _about_judge(name: str, judge: Judge) -> str:
    parts = {"flatters": judge.flatters, "slights": judge.slights}
    biases = " and ".join(f"{verb} {listing(systems, most=_MOST_NAMED)}" for verb, systems in parts.items() if systems)
    sentences = [f"Compared with people, {name} {biases}."] if biases else []
    if judge.favours_position:
        sentences.append(f"{name} is swayed by position: {judge.first_share:.0%} of its picks are the first side.")
    if not judge.used:
        sentences.append(f"{name} goes unused. Have it answer the items with votes and those without alike.")
    return " ".join(sentences)
