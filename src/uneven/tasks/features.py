"""What only some tasks have, and what the user is told who asks for it in another."""

from typing import Literal

Feature = Literal[
    "frozen head",
    "no votes",
    "planning",
    "export",
    "class words",
    "error bound",
    "smoothing",
    "gold accuracy",
    "calibration",
    "distilling",
    "own votes",
    "doubtful votes",
    "several questions",
    "comparing",
    "new class",
    "scale",
]

REFUSALS: dict[Feature, str] = {
    "frozen head": "The method 'frozen' is for 'classify' and 'tick', not '{task}'. Use the method 'auto'.",
    "no votes": "The data has no votes to train on. Name the column that holds them with --label.",
    "planning": "Planning is for 'classify' and 'tick', not '{task}'.",
    "export": "Exports take fixed classes or boxes, not the task '{task}', and uneven distil does not change that. "
    "Ship this model with uneven serve.",
    "class words": "--class-words is not for the task '{task}', whose classes are only numbers. Leave it out.",
    "error bound": "--max-error is for one label per item, which the task '{task}' does not have.",
    "smoothing": "Smoothing and matching entropy are for one distribution, not the task '{task}'. Leave them out.",
    "gold accuracy": "--min-gold-accuracy needs one label per vote. Name people with --drop-annotator instead.",
    "calibration": "A tag model has a threshold, not a calibration. Set it in training, with --dev.",
    "distilling": "A tag model cannot be distilled. Train a small one with --encoder.",
    "own votes": "Sets of labels cannot be combined with a prediction. Leave --with-votes out.",
    "doubtful votes": "--model helps to find doubtful votes, which the task '{task}' does not have. Leave it out.",
    "several questions": "Several questions are for 'classify' and 'tick', not '{task}'. Choose one with --question.",
    "comparing": "Comparing systems takes one label per vote, which the task '{task}' does not have.",
    "scale": "Only the classes of the task 'classify' can be a scale, not those of '{task}'. Leave --ordinal out.",
    "new class": "--new-class is for 'classify' and 'tick', not '{task}'. Leave it out.",
}
