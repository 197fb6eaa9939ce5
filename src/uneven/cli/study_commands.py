"""`reproduce` and `download`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uneven.cli.options import AsJson, Force
from uneven.cli.printing import print_json, print_table, say

if TYPE_CHECKING:
    from uneven.studies.outcomes import RowOutcome, TableOutcome

Data = Annotated[Path, typer.Option(metavar="DIR", envvar="UNEVEN_DATA", help="The folder of public data sets.")]
Names = list[str] | None

_STUDIES = (
    "methods, high-budget, typing, domain-shift, calibration, votes-per-item, small-budget, selection or scoreboard."
)


def reproduce(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=_STUDIES)],
    *,
    data: Data = Path("data"),
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="For results, plots and finished runs.")
    ] = Path("studies"),
    encoders: Annotated[Names, typer.Option("--encoder", metavar="NAME", help="In place of the study's own.")] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many seeds to run, from 0.")] = 3,
    steps: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Steps per run, in place of the study's own.")
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Train with the appendix's settings. They want a GPU.")
    ] = False,
    corpora: Annotated[
        Names, typer.Option("--corpus", metavar="NAME", help="Only snli, mnli or alphanli. Repeatable.")
    ] = None,
    budgets: Annotated[
        Names, typer.Option("--budget", metavar="NAME", help="Only 6k, 15k, 150k or any such. Repeatable.")
    ] = None,
    rows: Annotated[Names, typer.Option("--row", metavar="NAME", help="Only this row. Repeatable.")] = None,
    vectors: Annotated[str | None, typer.Option(metavar="FILE", help="For typing: GloVe's word vectors.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run one of the papers' experiments. It resumes where it stopped."""
    from uneven.studies import reproducing

    setup = reproducing.setup_for(study, encoders or (), corpora or (), budgets or (), steps, paper, vectors)
    outcome = reproducing.reproduce(study, setup, data=data, output=output, seeds=seeds, rows=rows or (), force=force)
    if as_json:
        return print_json(outcome)
    say(f"Our figures, with their standard deviation over seeds, beside those of {outcome.source}.")
    for table in outcome.tables:
        _print_study_table(table)
        _print_claims(table, seeds)
    return None


def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="chaosnli, snli, mnli, alphanli or ufet.")],
    *,
    data: Data = Path("data"),
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A place that has the files under their own names.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch a public data set, and check it against its hash."""
    from uneven.studies import downloads

    files = [str(path) for path in downloads.download(name, data, mirror=mirror)]
    return (
        print_json({"files": files, "licence": downloads.DATA_SETS[name].licence}) if as_json else say("\n".join(files))
    )


def _print_study_table(table: "TableOutcome") -> None:
    from uneven.api.research import SCORE_NAMES, figure

    def ours(row: "RowOutcome", score: str) -> str:
        return figure(row.scores.get(score)) + (f" ±{figure(row.spreads[score])}" if score in row.spreads else "")

    def theirs(row: "RowOutcome") -> str:
        return " / ".join(figure(value) for value in row.published.values())

    if table.skipped:
        return say(f"\n{table.title}: not run. {table.skipped}")
    rows = (
        [
            row.name,
            f"{row.items:.0f}" if row.scores or row.encoder else "",
            *(ours(row, score) for score in table.score_names),
            theirs(row),
        ]
        for row in table.rows
    )
    names = (SCORE_NAMES[score] for score in table.score_names)
    print_table(table.title, ["", "items", *names, "published, in that order"], rows)
    return None


def _print_claims(table: "TableOutcome", seeds: int) -> None:
    from uneven.api.research import SCORE_NAMES, figure

    rows = [
        [
            claim.wording,
            f"{claim.better} over {claim.worse}",
            f"{figure(claim.gain)} in {SCORE_NAMES[claim.score]}",
            " to ".join(map(figure, claim.interval)),
            claim.verdict,
        ]
        for claim in table.claims
    ]
    if rows:
        covered = "seeds and items" if seeds > 1 else "items, for this one seed"
        print_table(
            f"The paper's claims, with 95% intervals over {covered}", ["", "rows", "gain", "interval", ""], rows
        )
