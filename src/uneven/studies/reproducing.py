"""Running a study: estimate its time, do the runs that are not stored yet, then score and plot."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import uneven
from uneven.api.options import PRESETS, Settings
from uneven.studies import plots, published
from uneven.studies.catalogue import STUDIES, Setup, Table
from uneven.studies.corpora import Corpora
from uneven.studies.outcomes import Outcome, TableOutcome, score_table
from uneven.studies.runs import Run
from uneven.studies.store import Store
from uneven.support.console import duration, errors_only, log
from uneven.support.errors import UnevenError, counted, require_choice
from uneven.support.outputs import check_output, new_output

_KIND = "a study's result"
_PROBE_ITEMS = 24


class _Need(NamedTuple):
    """The first row that needs a run, and the corpora to test it on."""

    row: str
    tests: set[str]


def setup_for(
    study: str,
    encoders: Sequence[str],
    corpora: Sequence[str],
    budgets: Sequence[str],
    steps: int | None,
    paper: bool,
    vectors: str | None = None,
) -> Setup:
    require_choice("study", study, STUDIES)
    defaults = STUDIES[study]
    for corpus in corpora:
        require_choice("corpus for this study", corpus, defaults.corpora)
    if budgets and study != "methods":
        raise UnevenError("--budget is for the study 'methods'. Leave it out.")
    if len(encoders) > 1 and study != "scoreboard":
        raise UnevenError("Only the study 'scoreboard' takes several encoders. Give --encoder once.")
    if vectors and study != "typing":
        raise UnevenError("--vectors is for the study 'typing'. Leave it out.")
    if paper:
        steps = PRESETS["paper-typing" if study == "typing" else "paper"]["steps"]
    steps = steps or defaults.steps
    budgets = budgets or published.BUDGETS[::-1]
    return Setup(encoders or defaults.encoders, corpora or defaults.corpora, budgets, steps, paper, vectors)


def reproduce(
    study: str, setup: Setup, *, data: Path, output: Path, seeds: int, rows: Sequence[str], force: bool = False
) -> Outcome:
    """Writes `STUDY.json` and plots into `output`. `rows` keeps only the rows so named."""
    check_output(summary := output / f"{study}.json", _KIND, force=force)
    tables = _only(list(STUDIES[study].tables(setup)), rows)
    with errors_only():
        store = Store(output / "runs", Corpora(data))
        shortfalls = [_first_shortfall(table, store.corpora) for table in tables]
        runnable = [table for table, short in zip(tables, shortfalls, strict=True) if not short]
        pending = _pending(runnable, seeds, store)
    if study == "methods":
        for table in runnable:
            _warn_of_unseen_items(table, setup.steps)
    if pending:
        _do(pending, store)
    with errors_only():
        scored = (
            TableOutcome(table.title, skipped=short) if short else score_table(table, seeds, store)
            for table, short in zip(tables, shortfalls, strict=True)
        )
        outcome = Outcome(study, STUDIES[study].source, setup.steps, tuple(scored))
    with new_output(summary, _KIND, force=force) as scratch:
        scratch.write_text(json.dumps(asdict(outcome), indent=1) + "\n")
    written = plots.write_plots(outcome, STUDIES[study].plot, output, force=force)
    log.info("Wrote %s.", ", ".join(map(str, [summary, *written])))
    return outcome


def _only(tables: list[Table], names: Sequence[str]) -> list[Table]:
    for name in names:
        require_choice("row", name, dict.fromkeys(row.name for table in tables for row in table.rows))
    tables = [replace(table, rows=[row for row in table.rows if row.name in names or not names]) for table in tables]
    return [table for table in tables if table.rows]


def _first_shortfall(table: Table, corpora: Corpora) -> str | None:
    for row in table.rows:
        if shortfall := row.run.shortfall(corpora):
            return shortfall
    return None


def _warn_of_unseen_items(table: Table, steps: int) -> None:
    """Votes that a run never sees make a large budget look no better than a small one."""
    needed = max(row.run.steps_to_see_every_item() for row in table.rows)
    if steps < needed:
        log.warning("%s: %d steps leave some items unseen. To see all takes --steps %d.", table.title, steps, needed)


def _pending(tables: Sequence[Table], seeds: int, store: Store) -> dict[Run, _Need]:
    """The runs still to do."""
    pending: dict[Run, _Need] = {}
    for seed, table in product(range(seeds), tables):
        for test in table.predicted:
            store.corpora.test(test)  # a missing file should stop the study now, not after an hour
            for row in table.rows:
                run = row.run.with_seed(seed)
                if not store.has(run, test):
                    pending.setdefault(run, _Need(row.name, set())).tests.add(test)
    return pending


def _do(pending: Mapping[Run, _Need], store: Store) -> None:
    corpora = store.corpora
    with errors_only():
        examples = {(run.encoder, run.corpus): run for run in pending}
        rates = {key: _seconds_per_item(run, corpora) for key, run in examples.items()}
        estimates = [run.forward_passes(corpora) * rates[run.encoder, run.corpus] for run in pending]
    log.info(
        "%s to do, in about %s. Finished runs are kept in %s.",
        counted(len(pending), "run"),
        duration(sum(estimates)),
        store.folder,
    )
    beginning = time.perf_counter()
    for done, (run, (row, tests)) in enumerate(pending.items()):
        # Finished runs show how far off the probe was.
        pace = (time.perf_counter() - beginning) / sum(estimates[:done]) if done else 1
        left = duration(pace * sum(estimates[done:]))
        log.info(
            "Run %d of %d: %s on %s, seed %d. About %s remaining.",
            done + 1,
            len(pending),
            row,
            run.corpus,
            run.seed,
            left,
        )
        with errors_only():
            start = time.perf_counter()
            model = run.model(corpora)
            seconds = time.perf_counter() - start
            for test in sorted(tests):
                store.save(run, test, model.predictions(corpora.test(test)), seconds)
            del model


def _seconds_per_item(run: Run, corpora: Corpora) -> float:
    """The time of one forward pass, measured."""
    items = corpora.pool(run.corpus)[:_PROBE_ITEMS]
    if run.method:
        settings = Settings(steps=1, batch_size=1, vectors=(run.settings or Settings()).vectors)
        model = uneven.Classifier(encoder=run.encoder, method="plain", settings=settings).fit(items)
    else:
        model = uneven.load(run.encoder)
    model.predict_proba(items[:1])
    start = time.perf_counter()
    model.predict_proba(items)
    return (time.perf_counter() - start) / len(items)
