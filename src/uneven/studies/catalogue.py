"""The studies, each as tables whose rows name a run and the figures published for it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from uneven.api.options import Settings
from uneven.studies import published
from uneven.studies.claims import Claim
from uneven.studies.corpora import NAMES, UFET, UFET_DEV, UFET_DEV_ITEMS
from uneven.studies.published import Figures
from uneven.studies.runs import FINETUNE_STEPS, SELECTIONS, Run
from uneven.support.errors import UnevenError, quoted

PAPER_ENCODER = "FacebookAI/roberta-base"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CHECKPOINTS = ("cross-encoder/nli-MiniLM2-L6-H768", "cross-encoder/nli-deberta-v3-xsmall", "facebook/bart-large-mnli")

_MULTI_ITEMS, _VOTES = 500, 10
_SMALLEST_BUDGET_IN_THOUSANDS = 6
_USUAL_STEPS, _STEPS_WITH_A_PROMPT = 400, 375
_NLI_CORPORA = ("snli", "mnli")
_BILSTM_SETTINGS = Settings.preset("paper-typing", batch_size=32, learning_rate=3e-3)
_TYPES_PER_ITEM = 5

Threshold = Literal["half", "expected", "dev"]
_THRESHOLDS: dict[Threshold, str] = {
    "half": "the paper's threshold of 0.5",
    "expected": f"a threshold for {_TYPES_PER_ITEM} labels per item",
    "dev": f"a threshold from {UFET_DEV_ITEMS} dev items",
}


@dataclass(frozen=True)
class Row:
    """`premises` narrows the test items to those whose premise is, or is not, among the multi items'."""

    name: str
    run: Run
    published: Figures = ()
    premises: Literal["seen", "unseen"] | None = None


@dataclass(frozen=True)
class Table:
    """`references` holds figures published for the baselines, and for models that are not run here."""

    title: str
    test: str
    rows: Sequence[Row]
    references: Mapping[str, Figures] = field(default_factory=dict)
    threshold: Threshold | None = None
    claims: Sequence[Claim] = ()

    @property
    def predicted(self) -> tuple[str, ...]:
        """The items on which each run's predictions are needed."""
        return (self.test, UFET_DEV) if self.threshold == "dev" else (self.test,)


@dataclass(frozen=True)
class Setup:
    """What the user chose, with the study's defaults filled in. `paper` asks for the appendix's settings."""

    encoders: Sequence[str]
    corpora: Sequence[str]
    budgets: Sequence[str]
    steps: int
    paper: bool
    vectors: str | None = None

    def run(self, corpus: str, method: str, *, single: int = 0, multi: int = 0) -> Run:
        """Every method gets the same number of steps, which a curriculum shares between its phases."""
        two_phases = method.endswith("curriculum") and single > 0
        finetune = min(FINETUNE_STEPS, (self.steps + 1) // 2) if two_phases else self.steps
        settings = replace(
            _short_run(self.encoders[0], corpus),
            steps=max(1, self.steps - finetune) if two_phases else self.steps,
            finetune_steps=finetune,
            ramp_steps=min(100, self.steps // 4),
        )
        settings = Settings.preset("paper") if self.paper else settings
        return Run(
            corpus=corpus, encoder=self.encoders[0], method=method, single=single, multi=multi, settings=settings
        )

    def untouched(self, corpus: str) -> Run:
        return Run(corpus=corpus, encoder=self.encoders[0])

    def fine_tuned(self, corpus: str, multi: int = _MULTI_ITEMS, votes: int = _VOTES) -> Run:
        """The checkpoint stands for the curriculum's phase on single items."""
        return replace(self.run(corpus, "curriculum", multi=multi), votes=votes)

    def within(self, budget: str, corpus: str, row: str) -> Run:
        multi = 0 if row.endswith("-single") else _MULTI_ITEMS
        single = votes_in(budget) - multi * _VOTES
        return self.run(corpus, row.removesuffix("-single"), single=single, multi=multi)

    def typing(self, row: str) -> Run:
        """All labels get four times the steps of 500 labels, which is what each needs to converge on dev items."""
        method = row.removesuffix("-all").removesuffix("-single")
        single, multi = (0, 0) if row.endswith("-all") else (500, 0) if row.endswith("-single") else (100, 200)
        run = replace(self, steps=self.steps if single else 4 * self.steps).run(
            UFET, method, single=single, multi=multi
        )
        settings = run.settings or Settings()
        if self.paper:
            settings = Settings.preset("paper-typing")
        elif run.encoder == "bilstm":
            settings = replace(
                _BILSTM_SETTINGS,
                steps=settings.steps,
                finetune_steps=settings.finetune_steps,
                ramp_steps=settings.ramp_steps,
            )
        return replace(run, votes=2, settings=replace(settings, vectors=self.vectors, labels_per_item=_TYPES_PER_ITEM))


def votes_in(budget: str) -> int:
    thousands = re.fullmatch(r"([1-9][0-9]*)k", budget)
    if not thousands or int(thousands[1]) < _SMALLEST_BUDGET_IN_THOUSANDS:
        raise UnevenError(f"--budget is thousands of votes, from 6k up, such as 15k or 150k, not {quoted(budget)}.")
    return 1000 * int(thousands[1])


def _short_run(encoder: str, corpus: str) -> Settings:
    """What lets the encoder learn in a run that two cores can do."""
    if encoder == PAPER_ENCODER and corpus in _NLI_CORPORA:
        return Settings(prompt="{text}? {mask}, {pair}.", frozen_layers=6, learning_rate=5e-5)
    # For the small encoder twice its default rate did better on dev items.
    return Settings(batch_size=8, learning_rate=2e-4 if encoder == SMALL_ENCODER else None)


@dataclass(frozen=True)
class Study:
    source: str
    tables: Callable[[Setup], Iterator[Table]]
    encoders: tuple[str, ...] = (PAPER_ENCODER,)
    corpora: tuple[str, ...] = _NLI_CORPORA
    plot: Literal["entropy", "agreement"] | None = None

    @property
    def steps(self) -> int:
        return _STEPS_WITH_A_PROMPT if self.encoders == (PAPER_ENCODER,) else _USUAL_STEPS


def _methods(setup: Setup) -> Iterator[Table]:
    for budget in setup.budgets:
        for corpus in setup.corpora:
            rows = []
            for name, figures in published.METHODS[corpus].items():
                by_budget = dict(zip(published.BUDGETS, figures, strict=True))
                rows.append(Row(name, setup.within(budget, corpus, name), by_budget.get(budget, ())))
            yield Table(f"{NAMES[corpus]}, {budget} votes", corpus, rows, claims=_claims_at(budget))


def _claims_at(budget: str) -> Sequence[Claim]:
    """Those made for the largest of the paper's budgets that this one reaches."""
    reached = [each for each in published.BUDGETS if votes_in(each) <= votes_in(budget)]
    return published.METHOD_CLAIMS[max(reached, key=votes_in)]


def _high_budget(setup: Setup) -> Iterator[Table]:
    for corpus in setup.corpora:
        figures, fine_tuned = published.HIGH_BUDGET[corpus], setup.fine_tuned(corpus)
        rows = [
            Row("checkpoint", setup.untouched(corpus), figures["checkpoint"]),
            Row("curriculum", fine_tuned, figures["curriculum"]),
            Row("curriculum, premise seen", fine_tuned, premises="seen"),
            Row("curriculum, premise unseen", fine_tuned, premises="unseen"),
        ]
        yield Table(NAMES[corpus], corpus, rows)


def _typing(setup: Setup) -> Iterator[Table]:
    for threshold, wording in _THRESHOLDS.items():
        is_theirs = threshold == "half"
        if setup.encoders[0] == "bilstm" or not is_theirs:  # a softmax over types seldom reaches 0.5
            rows = [Row(name, setup.typing(name), own if is_theirs else ()) for name, own in published.TYPING.items()]
            yield Table(f"UFET, {wording}", UFET, rows, threshold=threshold)


def _domain_shift(setup: Setup) -> Iterator[Table]:
    runs = {name: setup.within("6k", "snli", name) for name in published.DOMAIN_SHIFT}
    rows = [Row(name, run, published.DOMAIN_SHIFT[name]) for name, run in runs.items()]
    yield Table("From SNLI to MNLI, 6k votes", "mnli", rows, claims=published.DOMAIN_SHIFT_CLAIMS)
    yield Table("The same models on SNLI", "snli", [Row(name, run) for name, run in runs.items()])


def _calibration(setup: Setup) -> Iterator[Table]:
    for corpus in setup.corpora:
        corrected = replace(setup.untouched(corpus), multi=_MULTI_ITEMS)
        smoothed = setup.run(corpus, "plain", single=1000, multi=_MULTI_ITEMS)
        runs = {
            "checkpoint": setup.untouched(corpus),
            "temperature": replace(corrected, correction=("temperature", "entropy")),
            "smoothing": replace(corrected, correction=("smoothing", "entropy")),
            "label-smoothing": replace(
                smoothed, settings=replace(smoothed.settings or Settings(), label_smoothing="entropy")
            ),
            "temperature-bias": replace(corrected, correction=("temperature-bias", "kl")),
            "curriculum": setup.fine_tuned(corpus),
        }
        if corpus == "mnli":
            rows = [Row(name, run, published.CALIBRATION.get(name, ())) for name, run in runs.items()]
        else:  # the panels of Figure 2
            rows = [Row(name, runs[name]) for name in ("checkpoint", "smoothing", "curriculum")]
        yield Table(NAMES[corpus], corpus, rows)


def _votes_per_item(setup: Setup) -> Iterator[Table]:
    rows = [Row("checkpoint", setup.untouched("snli"), published.VOTES_PER_ITEM[0])]
    for items, votes in ((900, 5), (450, 10), (225, 20)):
        rows.append(Row(f"{items} x {votes}", setup.fine_tuned("snli", items, votes), published.VOTES_PER_ITEM[votes]))
    yield Table("SNLI, 4,500 votes", "snli", rows)


def _small_budget(setup: Setup) -> Iterator[Table]:
    for corpus in setup.corpora:
        rows = []
        for items, votes in ((1000, 1), (500, 2)):
            run = replace(setup.run(corpus, "plain", multi=items), votes=votes, with_dev=True)
            rows.append(Row(f"{items:,} x {votes}", run, published.SMALL_BUDGET[votes] if corpus == "snli" else ()))
        yield Table(f"{NAMES[corpus]}, 1,000 votes", corpus, rows, claims=published.SMALL_BUDGET_CLAIMS)


def _selection(setup: Setup) -> Iterator[Table]:
    rows = [Row(name, replace(setup.fine_tuned("snli", 300), selection=name)) for name in SELECTIONS]
    yield Table("SNLI, 300 x 10 votes", "snli", rows)


def _scoreboard(setup: Setup) -> Iterator[Table]:
    for corpus in setup.corpora:
        rows = [Row(encoder.rpartition("/")[2], Run(corpus=corpus, encoder=encoder)) for encoder in setup.encoders]
        if corpus == "alphanli":  # no NLI checkpoint chooses among options
            run = replace(setup, encoders=[SMALL_ENCODER]).run(corpus, "plain", single=6000)
            rows = [Row(f"{SMALL_ENCODER.rpartition('/')[2]}, trained", run)]
        yield Table(NAMES[corpus], corpus, rows, published.SCOREBOARD[corpus])


STUDIES = {
    "methods": Study("Zhang et al., Tables 4, 8 and 9", _methods),
    "high-budget": Study("Zhang et al., Table 3 and footnote 3", _high_budget, CHECKPOINTS[:1]),
    "typing": Study("Zhang et al., Table 5", _typing, ("bilstm",), (UFET,)),
    "domain-shift": Study("Zhang et al., Table 6", _domain_shift, corpora=("snli",)),
    "calibration": Study("Zhang et al., Table 7 and Figure 2", _calibration, CHECKPOINTS[:1], plot="entropy"),
    "votes-per-item": Study("Zhang et al., Table 10", _votes_per_item, CHECKPOINTS[:1], ("snli",)),
    "small-budget": Study("Zhang et al., section 4.4", _small_budget),
    "selection": Study("Zhang et al., section 4.4", _selection, CHECKPOINTS[:1], ("snli",)),
    "scoreboard": Study(
        "Nie et al., on the whole files", _scoreboard, CHECKPOINTS, tuple(published.SCOREBOARD), plot="agreement"
    ),
}
