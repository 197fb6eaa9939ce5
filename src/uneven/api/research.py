"""What the papers' experiments need besides the public functions, so that they have no metric or plot of their own."""

from uneven.report import plots
from uneven.report.tables import SCORE_NAMES, figure
from uneven.scoring.baselines import PRIOR, UNIFORM
from uneven.scoring.label_sets import commonest_labels
from uneven.scoring.metrics import kl
from uneven.scoring.results import AnyScores
from uneven.scoring.tagging import best_threshold

__all__ = [
    "PRIOR",
    "SCORE_NAMES",
    "UNIFORM",
    "AnyScores",
    "best_threshold",
    "commonest_labels",
    "figure",
    "kl",
    "layers_of",
    "plots",
]


def layers_of(encoder: str) -> int:
    from uneven.networks.pretrained import read_config  # scoring finished runs needs no torch

    return int(read_config(encoder).num_hidden_layers)
