"""Results of the task `tick`, as rows of text."""

from uneven.analysis.inspection import Inspection
from uneven.report.tables import Grid, class_grid, figure

_MOST_BOXES = 50


def class_grids(found: Inspection) -> list[Grid]:
    """For any task."""
    return [_agreement_grid(found), _pair_grid(found)] if found.boxes else [class_grid(found)]


def _agreement_grid(found: Inspection) -> Grid:
    commonest = sorted(found.boxes, key=lambda name: -found.boxes[name].share)[:_MOST_BOXES]
    rows = [
        [name, f"{found.votes_per_class[name]:,}", f"{box.share:.1%}", figure(box.krippendorff_alpha)]
        for name, box in found.boxes.items()
        if name in commonest
    ]
    title = "Boxes" if len(found.boxes) <= _MOST_BOXES else f"The {_MOST_BOXES} commonest boxes"
    return Grid(title, ["box", "ticks", "share of votes", "alpha"], rows)


def _pair_grid(found: Inspection) -> Grid:
    rows = [[pair.first, pair.second, f"{pair.votes:,}", figure(pair.correlation, 2)] for pair in found.box_pairs]
    return Grid("Boxes that one person ticks together", ["box", "with", "votes", "correlation"], rows, text_columns=2)
