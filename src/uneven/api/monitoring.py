"""`monitor`: whether a model's traffic is still like the items that its error bound was set on, and the bound holds."""

import os
from collections.abc import Sequence
from typing import Any

from uneven.analysis.monitoring.bound_check import audit_mark, checked_bound
from uneven.analysis.monitoring.findings import findings
from uneven.analysis.monitoring.results import BoundCheck
from uneven.analysis.monitoring.traffic import DecidedSample, Traffic
from uneven.api.audits import Audit
from uneven.api.classifier import Classifier, any_model_from
from uneven.api.results import Monitoring, MonitoringByQuestion
from uneven.api.traffic_reading import Inputs
from uneven.data import draws
from uneven.data.hashes import item_hashes
from uneven.data.team import ANYONE, checked_names
from uneven.io.options import ReadOptions
from uneven.predictor.model import Model
from uneven.predictor.rubric import AnyModel, models_in
from uneven.support.console import log
from uneven.support.errors import UnevenError, listing, require_whole

_FOR_COMPARISON = 3000  # decided items of the traffic, which show whether the voted ones are like them


def monitor(
    model: Classifier | str | os.PathLike[str],
    *sources: Any,
    audit: int = 0,
    people: str | Sequence[str] | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Monitoring | MonitoringByQuestion:
    """Compare traffic with the items that the model's error bound was set on, and check the bound on any votes.

    Args:
        sources: Paths, data frames, `Annotations`, lists of texts, or predictions and the server's records, which are
            not predicted again. Those without votes are the traffic. If all have votes, they are the traffic too.
        audit: Draw so many decided items at random, for people to vote on. The result's `write_audit` writes them.
        people: Who will vote on those. `write_audit` then writes a folder with a sheet for each.
        seed: For that draw.

    >>> things = [f"{thing} {number}" for number in range(30) for thing in ("day", "film", "meal", "book")]
    >>> texts = [f"{word} {thing}" for thing in things for word in ("great", "awful")]
    >>> votes = uneven.Annotations.from_votes(texts, ["pos", "neg"] * 120)
    >>> model = uneven.calibrate(uneven.Classifier(encoder="characters").fit(votes[:60]), votes[60:], max_error=0.1)
    >>> found = uneven.monitor(model, [f"ужасный день {number}" for number in range(50)])
    >>> found.drifted, found.unfamiliar_share
    (True, 1.0)
    """
    return monitor_with(model, sources, ReadOptions(), audit=audit, people=people, seed=seed, device=device)


def monitor_with(
    model: Classifier | str | os.PathLike[str],
    sources: Sequence[Any],
    options: ReadOptions,
    *,
    audit: int,
    people: str | Sequence[str] | None,
    seed: int,
    device: str,
) -> Monitoring | MonitoringByQuestion:
    require_whole("seed", seed)
    require_whole("audit", audit)
    team = () if people in (None, ANYONE) else checked_names(people)
    whole = any_model_from(model, device)
    watched = _watched(whole)
    inputs, mark = Inputs(whole, watched, sources, options), audit_mark(watched)
    voted = inputs.predicted(inputs.voted) if inputs.voted else None
    parts = inputs.voted.by_question() if inputs.voted else {}

    is_picked = not inputs.has_traffic and any(draws.picked(part).any() for part in parts.values())
    if audit and is_picked:
        raise UnevenError("An audit is drawn from the traffic, and these items were picked. Give the traffic too.")
    # A second audit adds to the first.
    audited = [item for part in parts.values() for item in part[draws.marked(part, mark)].to_items()]
    sample = DecidedSample(max(int(audit), _FOR_COMPARISON), int(seed), without=item_hashes(audited))
    traffic = {each.name: Traffic(each) for each in watched}
    for chunk in inputs.traffic() if inputs.has_traffic or not voted else [voted]:
        sample.add(chunk)
        for tally in traffic.values():
            tally.add(chunk)

    drawn = Audit.of(sample.rows, int(audit), watched, mark, team)
    results = {}
    for each in watched:
        check = BoundCheck()
        if voted:
            others = sample.rows if inputs.has_traffic else []
            check = checked_bound(each, parts[each.name], voted.predictions[each.name], mark, others)
        found = findings(each, traffic[each.name], check, drawn.data.ids, is_picked=is_picked)
        results[each.name] = Monitoring.of(found, drawn)
    return MonitoringByQuestion(results) if len(models_in(whole)) > 1 else results[watched[0].name]


def _watched(whole: AnyModel) -> list[Model[Any]]:
    models = models_in(whole)
    watched = [each for each in models if each.output.reference]
    remedy = "uneven calibrate MODEL VOTES --max-error RATE -o NEW"
    if not watched and any(each.error_bound for each in models):
        raise UnevenError(
            "The model's error bound was set by an earlier release, which stored nothing to compare the traffic with. "
            f"Set it again, on the same votes or newer ones: {remedy}"
        )
    if not watched:
        raise UnevenError(
            f"The model has no error bound, and so nothing to compare the traffic with. Set one: {remedy}"
        )
    if left := [each.name for each in models if not each.output.reference]:
        log.warning("Leaving out %s, for which no error bound is set.", listing(left))
    return watched
