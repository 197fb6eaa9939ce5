"""`monitor`: whether a model's traffic is still like the items that its error bound was set on, and the bound holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from uneven.analysis.monitoring.bound_check import audit_mark, checked_bound
from uneven.analysis.monitoring.findings import findings
from uneven.analysis.monitoring.results import BoundCheck
from uneven.analysis.monitoring.traffic import DecidedSample, Drawn, Traffic, as_data
from uneven.api.classifier import Classifier, any_model_from
from uneven.api.results import Monitoring, MonitoringByQuestion
from uneven.api.traffic_reading import Inputs
from uneven.data import draws
from uneven.data.annotations import Annotations
from uneven.data.hashes import item_hashes
from uneven.io.options import ReadOptions
from uneven.io.writers import work_list
from uneven.predictor.model import Model
from uneven.predictor.rubric import AnyModel, models_in
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted, listing, require_whole

_FOR_COMPARISON = 3000  # decided items of the traffic, which show whether the voted ones are like them
_MOST_AUDIT_VOTES = 5


def monitor(
    model: Classifier | str | os.PathLike[str], *sources: Any, audit: int = 0, seed: int = 0, device: str = "auto"
) -> Monitoring | MonitoringByQuestion:
    """Compare traffic with the items that the model's error bound was set on, and check the bound on any votes.

    Args:
        sources: Paths, data frames, `Annotations`, lists of texts, or predictions and the server's records, which are
            not predicted again. Those without votes are the traffic. If all have votes, they are the traffic too.
        audit: Draw so many decided items at random, for people to vote on. The result's `write_audit` writes them.
        seed: For that draw.

    >>> texts = [f"{word} day {number}" for number in range(130) for word in ("great", "awful")]
    >>> votes = uneven.Annotations.from_votes(texts, ["pos", "neg"] * 130)
    >>> model = uneven.calibrate(uneven.Classifier(method="frozen").fit(votes[:60]), votes[60:], max_error=0.7)
    >>> found = uneven.monitor(model, [f"ужасный день {number}" for number in range(50)])
    >>> found.drifted, found.unfamiliar_share
    (True, 1.0)
    """
    return monitor_with(model, sources, ReadOptions(), audit=audit, seed=seed, device=device)


def monitor_with(
    model: Classifier | str | os.PathLike[str],
    sources: Sequence[Any],
    options: ReadOptions,
    *,
    audit: int,
    seed: int,
    device: str,
) -> Monitoring | MonitoringByQuestion:
    require_whole("seed", seed)
    require_whole("audit", audit)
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

    drawn = Audit.of(sample.rows, int(audit), watched, mark)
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


@dataclass(frozen=True)
class Audit:
    """The drawn items with the model's questions, and how many votes each is to get."""

    data: Annotations
    votes: int
    mark: str

    @classmethod
    def of(cls, rows: Sequence[Drawn], size: int, watched: Sequence[Model[Any]], mark: str) -> "Audit":
        if len(rows) < size:
            log.warning("The traffic has only %s to audit.", counted(len(rows), "decided item"))
        data = as_data(rows[:size])
        if data.most_options or (data.items["text"] == "").any():
            raise UnevenError(
                "An audit lists texts for people to read, and these items have none, or have options. "
                "Keep each text beside its record, or name its column with --text."
            )
        # As many as the bound was set with, since chance dissent among fewer counts as error.
        votes = max(own.votes_per_item or _MOST_AUDIT_VOTES for each in watched if (own := each.output.reference))
        parts = [replace(data, questions=(each.question,)) for each in watched]
        return cls(Annotations.of_questions(parts), min(votes, _MOST_AUDIT_VOTES), mark)

    def write(self, path: Path, *, force: bool) -> None:
        if not len(self.data):
            raise UnevenError("No item was drawn for an audit. Give audit=N, and traffic that has decided items.")
        work = pl.DataFrame({"position": np.arange(len(self.data))})
        work = work.with_columns(votes=pl.lit(self.votes), drawn=pl.lit(self.mark))
        work_list.check_target(path, force=force)
        work_list.write(self.data, work, path, force=force)
