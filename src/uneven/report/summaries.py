"""The sentences that a result opens with: what was found, how sure that is, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from uneven.analysis.inspection import Inspection
from uneven.data.voting import VOTING
from uneven.planning.results import Plan
from uneven.report import machine_tables, people_tables, plan_tables
from uneven.report.tables import SCORE_NAMES, Grid, figure
from uneven.scoring.baselines import PRIOR
from uneven.scoring.results import FEWEST_FOR_A_VERDICT, AnyScores, Difference, Evaluation, Scores
from uneven.support.errors import counted, listing, quoted
from uneven.tasks import TASKS

# Krippendorff's own marks are .8 and .667.
_MOSTLY, _NEARLY_ALWAYS = 0.667, 0.9
_AGREEMENT = (
    (0.8, "People nearly always agree, so one vote per item says most of what there is to know"),
    (_MOSTLY, "People mostly agree"),
    (0.4, "People often disagree, so one vote is a poor guide to an item"),
    (0.1, "People disagree a lot, so one vote is a poor guide to an item"),
    (-np.inf, "People agree hardly more than by chance, so check the instructions and the annotators"),
)


def of_inspection(found: Inspection) -> list[str]:
    lines = [_agreement(found)]
    if found.ordinal:
        lines.append("The classes count as a scale, so near votes count as near. --no-ordinal turns that off.")
    elif VOTING[found.task].could_be_a_scale(found.classes):
        lines.append("The classes are numbers, but are not treated as a scale. If they are one, add --ordinal.")
    if likely := [person.name for person in found.annotator_records if person.flag_certainty == "likely"]:
        lines.append(
            f"The answers of {counted(len(likely), 'annotator')} seem to ignore the items: {listing(likely, most=5)}."
        )
    lines += [people_tables.group_verdict(column, comparison) for column, comparison in found.groups.items()]
    lines += machine_tables.stand_in_verdicts(found)
    if likely:
        return [*lines, "Next, read some of those votes. --drop-annotator NAME leaves a person out."]
    if found.multi < FEWEST_FOR_A_VERDICT and TASKS[found.task].has("planning"):
        return [*lines, "Next, get several votes on some items: `uneven plan` says which."]
    return [*lines, "Next, hold out a test set with `uneven split`, and train on the rest."]


def _agreement(found: Inspection) -> str:
    alpha = found.krippendorff_alpha if found.krippendorff_alpha_ordinal is None else found.krippendorff_alpha_ordinal
    if not found.votes and not found.multi:
        return "There are no votes. If the file has some, name their column with --label."
    if found.multi >= FEWEST_FOR_A_VERDICT and (found.agreement or 0) >= _NEARLY_ALWAYS and (alpha or 0) < _MOSTLY:
        return _one_common_class(found, alpha)
    if alpha is None:
        return "These votes cannot show how far people agree."
    if found.multi < FEWEST_FOR_A_VERDICT:
        return f"Several votes on {counted(found.multi, 'item')} are too few to say how far people agree."
    verdict = next(words for lowest, words in _AGREEMENT if alpha >= lowest)
    return f"{verdict} (alpha {figure(alpha, 2)}, from {counted(found.multi, 'item')} with several votes)."


def _one_common_class(found: Inspection, alpha: float | None) -> str:
    """Alpha is low or undefined where nearly all votes are for one class, however well people agree."""
    common = max(found.votes_per_class, key=found.votes_per_class.__getitem__)
    others = found.votes - found.votes_per_class[common]
    how = "always" if found.agreement == 1 else "nearly always"
    agreed = f"People {how} agree ({found.agreement:.1%} of pairs of votes), on {quoted(common)}."
    if alpha is None:
        return agreed
    if others < FEWEST_FOR_A_VERDICT:
        return f"{agreed} Other classes have {counted(round(others), 'vote')}, too few for alpha to mean much."
    return f"{agreed} They agree less on the items that get another class (alpha {figure(alpha, 2)})."


def of_machines_in_training(card: Mapping[str, Any]) -> Iterator[str]:
    if used := [name for name, gain in card["machines"].items() if gain["used"]]:
        taught = f", also on {counted(card['taught_items'], 'item')} without votes" if card["taught_items"] else ""
        yield f"The model takes in the answers of {listing(used)}{taught}."
    if ignored := [name for name in card["machines"] if name not in used]:
        yield f"The answers of {listing(ignored)} add nothing clear, and are ignored."


def of_training(card: Mapping[str, Any]) -> list[str]:
    held_out = card["held_out"]
    to_score = "Next, score it on items that it has not seen: `uneven evaluate TEST --model MODEL`."
    if card.get("zero_shot"):
        return [
            "No vote went into this model, so it is uncalibrated and untested.",
            "Next, `uneven plan` says which votes to get.",
        ]
    if held_out is None:
        return ["No items were held out, so how good the model is remains unknown.", to_score]
    items, kl, prior_kl = held_out["items"], held_out["kl"], held_out["prior_kl"]
    figures = f"on {counted(items, 'held-out item')} its KL is {figure(kl)}, against {figure(prior_kl)}"
    if items < FEWEST_FOR_A_VERDICT:
        return [f"Too few items were held out for a verdict: {figures} for ignoring the text.", to_score]
    if kl >= prior_kl:
        return [
            f"The model is no better than ignoring the text: {figures}.",
            "Next, check with `uneven inspect` that the right columns were read, or get more votes with `uneven plan`.",
        ]
    return [
        f"The model is {1 - kl / prior_kl:.0%} closer to people's votes than one that ignores the text: {figures}.",
        "That is a rough figure. The fewer votes an item has, the higher both KLs come out.",
        to_score,
    ]


def of_evaluation(evaluation: Evaluation) -> list[str]:
    """Without its `cautions`, which go before."""
    if not evaluation.models:
        return ["These are the baselines only. Add --model or --predictions."]
    lines = []
    if evaluation.seen_left_out:
        lines.append(
            f"Left out {counted(evaluation.seen_left_out, 'item')} seen in training. --include-seen scores them too."
        )
    if not evaluation.has_verdict:
        return [*lines, "Next, score on a few hundred items with votes."]
    for gap in (gap for gap in evaluation.differences if gap.second == PRIOR):
        lines += [_comparison(evaluation, gap), *_worth(gap.first, evaluation.results[gap.first])]
        lines += _decided(gap.first, evaluation.results[gap.first])
    if len(evaluation.models) > 1:
        lines.append(_comparison(evaluation, _best_two(evaluation)))
    return [*lines, _after_evaluation(evaluation)]


def _lead(evaluation: Evaluation, gap: Difference) -> tuple[float, float]:
    """The interval of how much better the first is than the second."""
    task = TASKS[evaluation.task]
    low, high = gap.intervals[task.main_score]
    return (low, high) if task.higher_is_better else (-high, -low)


def _comparison(evaluation: Evaluation, gap: Difference) -> str:
    score, (low, high) = TASKS[evaluation.task].main_score, _lead(evaluation, gap)
    own, other = (figure(getattr(evaluation.results[name], score)) for name in (gap.first, gap.second))
    second = "the best answer that ignores the text" if gap.second == PRIOR else gap.second
    figures = f"{SCORE_NAMES[score]} {own} against {other}"
    if low <= 0 <= high:
        return f"{gap.first} cannot be told apart from {second} on {counted(evaluation.items, 'item')}: {figures}."
    verb = "beats" if low > 0 else "is worse than"
    return f"{gap.first} {verb} {second}, by more than the luck of {counted(evaluation.items, 'item')}: {figures}."


def _best_two(evaluation: Evaluation) -> Difference:
    task = TASKS[evaluation.task]
    scores = {name: getattr(evaluation.results[name], task.main_score) for name in evaluation.models}
    best = set(sorted(scores, key=scores.__getitem__, reverse=task.higher_is_better)[:2])
    return next(gap for gap in evaluation.differences if {gap.first, gap.second} == best)


def _worth(name: str, scores: AnyScores) -> Iterator[str]:
    if scores.worth_votes is None:
        return
    low, high = scores.intervals["worth_votes"]
    if scores.worth_is_more:
        people = "1 person" if scores.worth_votes == 1 else f"{scores.worth_votes:.0f} people"
        unsure = f" (at least {low:.1f}, with 95% confidence)" if low < scores.worth_votes else ""
        yield f"{name} is worth more than asking {people}{unsure}. The items have too few votes to say how much more."
    else:
        yield f"{name} is as good as asking {scores.worth_votes:.1f} people (95% interval {low:.1f} to {high:.1f})."


def _decided(name: str, scores: AnyScores) -> Iterator[str]:
    if scores.decided_share is not None:
        wrong = "" if scores.decided_error is None else f", and is wrong on {scores.decided_error:.1%} of those"
        yield f"{name} decides {scores.decided_share:.0%} of these items alone{wrong}."


def _after_evaluation(evaluation: Evaluation) -> str:
    if not evaluation.seen_left_out and any(evaluation.results[name].seen for name in evaluation.models):
        return "Next, score on items that were not trained on: `uneven split` holds some out."
    is_better = any(_lead(evaluation, gap)[0] > 0 for gap in evaluation.differences if gap.second == PRIOR)
    if not is_better or evaluation.cautions:
        return "Next, read the worst misses in the report (--report), and get more votes with `uneven plan`."
    if all(isinstance(scores, Scores) and scores.decided_share is None for scores in evaluation.results.values()):
        return "Next, `uneven calibrate --max-error 0.05` finds the items that the model can decide alone."
    return "Next, read the worst misses in the report (--report)."


def of_plan(plan: Plan) -> list[str]:
    lines, after = [plan_tables.advice(plan)], plan.options[0].score
    if plan.now and after and plan.work:
        lines.append(
            f"That should take {SCORE_NAMES[plan.score_name]} from {figure(plan.now.expected)} to about "
            f"{figure(after.expected)} (90% interval {figure(after.low)} to {figure(after.high)})."
        )
    if plan.work:
        what = (
            "sheets (-o) filled in, and give their folder" if plan.people else "work list (-o) filled in, and give it"
        )
        lines.append(f"Next, have the {what} to any command beside your other files.")
    return lines


def of_distillation(found: Mapping[str, Any]) -> list[str]:
    lines = [
        f"On {counted(found['held_out_items'], 'held-out item')}, the small model gives the large one's label "
        f"{found['same_label']:.0%} of the time, and its KL from it is {figure(found['kl_from_teacher'])}."
    ]
    if found["scored_items"] < FEWEST_FOR_A_VERDICT:
        lines.append(
            f"{found['scored_items']} of those have votes that the large model has not seen, which is too few to "
            "compare the two against people. Give both to `uneven evaluate`, with a test set."
        )
    return lines


def members_grid(members: Sequence[Mapping[str, Any]]) -> Grid:
    rows = [
        [each["encoder"], figure(each["weight"], 2) if each["weight"] else "dropped", figure(each["kl"])]
        for each in members
    ]
    return Grid("", ["member", "weight", "held-out KL alone"], rows)


def questions_grid(cards: Mapping[str, Mapping[str, Any]]) -> Grid:
    rows = []
    for name, card in cards.items():
        held_out = card["held_out"] or {"items": 0, "kl": None, "prior_kl": None}
        machines = ", ".join(machine for machine, gain in card["machines"].items() if gain["used"])
        figures = figure(held_out["kl"]), figure(held_out["prior_kl"])
        rows.append([name, f"{card['data']['votes']:,}", f"{held_out['items']:,}", *figures, machines])
    header = ["question", "votes", "held-out items", "KL from the text", "KL of the prior", "machines used"]
    columns = len(header) if any(row[-1] for row in rows) else len(header) - 1
    return Grid("", header[:columns], [row[:columns] for row in rows])


def distillation_grid(found: Mapping[str, Any]) -> Grid:
    rows = [
        [name, side["encoder"], f"{side['megabytes']:,.0f}", f"{side['items_per_second']:,.0f}", figure(side["kl"])]
        for name, side in (("large", found["teacher"]), ("small", found["student"]))
    ]
    header = ["", "encoder", "MB", "items a second", f"KL on {counted(found['scored_items'], 'item')}"]
    columns = len(header) if found["scored_items"] else len(header) - 1
    return Grid("", header[:columns], [row[:columns] for row in rows], text_columns=2)
