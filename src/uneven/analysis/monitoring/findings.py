"""One question's result, from its traffic and the check of its bound."""

from typing import Any

from uneven.analysis.monitoring.results import BoundCheck, Monitoring
from uneven.analysis.monitoring.traffic import Traffic
from uneven.predictor.model import Model
from uneven.scoring import drift


def findings(
    model: Model[Any], traffic: Traffic, check: BoundCheck, audit: list[str], *, is_picked: bool
) -> Monitoring:
    """Items that were `picked` for what they are differ from the calibration items by design."""
    bound, reference, now = model.error_bound, model.output.reference, traffic.profile
    assert bound, "only a model with a bound is monitored"
    assert reference, "it is stored with the bound"
    withheld = None
    if is_picked:
        withheld = "these items were picked for an audit or by a plan. Give the traffic too, as a file of its own"
    elif now.independent_items < drift.FEWEST_ITEMS:
        withheld = f"that takes {drift.FEWEST_ITEMS} independent items that the model has not seen"
        if now.items >= drift.FEWEST_ITEMS:
            withheld += f", but these {now.items:,} repeat so much that they count as {now.independent_items:.0f}"
    changes = {} if withheld else dict(drift.changes(reference.profile, now))

    def mean(measure: str) -> float | None:
        return now.sums(measure).mean if now.items else None

    return Monitoring(
        **vars(check),
        items=now.items,
        seen=traffic.seen,
        calibration_items=reference.profile.items,
        unfamiliar_share=mean("unfamiliar"),
        decided_share=mean("decided"),
        confidence=mean("confidence"),
        class_shares={name: count / now.items for name, count in now.labels.items()},
        changes=changes,
        drifted=None if withheld else any(change.drifted for change in changes.values()),
        drift_withheld=withheld,
        most_unfamiliar=traffic.most_unfamiliar,
        max_error=bound.max_error,
        audit=audit,
    )
