"""The command line: argument parsing and printing. Each command imports its work only when it runs."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import uneven
from uneven.cli import (
    demo,
    evaluate_command,
    inspect_command,
    model_commands,
    plan_command,
    predict_command,
    send_command,
    split_command,
    study_commands,
)
from uneven.console import log, printable
from uneven.errors import UnevenError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    inspect_command.inspect,
    split_command.split,
    model_commands.train,
    predict_command.predict,
    evaluate_command.evaluate,
    model_commands.calibrate,
    plan_command.plan,
    send_command.send,
    study_commands.reproduce,
    study_commands.download,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"uneven {uneven.__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Predict how people would split on a text, from items with zero, one or many labels."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 for a user's mistake."""
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # one process reports
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="uneven")
    except UnevenError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
