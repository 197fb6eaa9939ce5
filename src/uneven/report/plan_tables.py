"""A plan in words and rows, for the terminal and the page alike."""

from uneven.planning.results import Estimate, Plan
from uneven.report.tables import SCORE_NAMES, Grid, figure, with_interval
from uneven.support.errors import counted


def advice(plan: Plan) -> str:
    best = plan.options[0]
    each = best.votes_on_new_multi / max(1, best.new_multi)
    parts = [
        *[f"one vote each for {counted(best.new_single, 'new item')}"] * bool(best.new_single),
        *[f"{'about ' * bool(each % 1)}{each:.0f} votes each for {counted(best.new_multi, 'new item')}"] * bool(each),
        *[f"{counted(best.votes_on_labelled, 'vote')} for items that have some"] * bool(best.votes_on_labelled),
    ]
    return f"{'As a pilot, get' if plan.is_pilot else 'Get'} {', and '.join(parts)}." if parts else "Get no new votes."


def option_grid(plan: Plan) -> Grid:
    header = ["", "new single items", "new multi items", "their votes", "votes for labelled items", "cost"]
    rows = []
    for option in plan.options:
        sizes = (option.new_single, option.new_multi, option.votes_on_new_multi, option.votes_on_labelled)
        rows.append([option.name, *(f"{size:,}" for size in sizes), f"{option.cost:,.10g}", *_score(option.score)])
    if plan.now:
        header.append(f"expected {SCORE_NAMES[plan.score_name]} [90% interval]")
        rows.append(["no new votes", *[""] * 4, "0", *_score(plan.now)])
    return Grid(f"Ways to spend {plan.budget:,}", header, rows)


def remarks(plan: Plan) -> list[str]:
    lines = list(plan.notes)
    if plan.margin is not None:
        lines += [
            f"There will be {counted(plan.multi_items, 'multi item')} with enough votes to evaluate on. "
            f"A score on that many has a 95% interval of about ±{figure(plan.margin)}.",
            "The scores are those of the method 'frozen' on multi items like yours. Fine-tuning often does better.",
        ]
    elif plan.now:
        lines.append("The score is the mean distance from `predict --with-votes` to each item's true distribution.")
    return lines


def _score(estimate: Estimate | None) -> list[str]:
    return [with_interval(estimate.expected, (estimate.low, estimate.high))] if estimate else []
