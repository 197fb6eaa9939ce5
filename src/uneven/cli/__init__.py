"""The command line: argument parsing and printing. Each command imports its work only when it runs."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

import uneven
from uneven.cli import (
    ask_command,
    compare_command,
    demo,
    evaluate_command,
    inspect_command,
    model_commands,
    monitor_command,
    plan_command,
    predict_command,
    send_command,
    shipping_commands,
    split_command,
    study_commands,
)
from uneven.cli.help_pages import SectionedCommand
from uneven.support.console import log, printable
from uneven.support.errors import UnevenError, naming_missing_packages, quoted, system_refusal

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    inspect_command.inspect,
    split_command.split,
    model_commands.train,
    predict_command.predict,
    evaluate_command.evaluate,
    compare_command.compare,
    model_commands.calibrate,
    plan_command.plan,
    send_command.send,
    ask_command.ask,
    shipping_commands.distil,
    shipping_commands.export,
    shipping_commands.serve,
    monitor_command.monitor,
    study_commands.reproduce,
    study_commands.download,
):
    app.command(cls=SectionedCommand)(command)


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
    """Exits with 2 for a user's mistake, or an error of the system."""
    if arguments is None:  # the process is ours alone
        # The libraries make a million lasting objects. Searching those for garbage slows the start and the exit.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # one process reports
    if hasattr(sys.stdout, "reconfigure"):
        # On Windows a pipe or file would get the local code page, which cannot hold every text.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        _run(arguments)
    except UnevenError as error:
        _fail(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _discard_output()
        sys.exit(1)
    except OSError as error:
        place = f": {quoted(error.filename, width=200)}" if error.filename else ""
        _discard_output()
        _fail(f"{system_refusal(error)}{place}.")
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _run(arguments: Sequence[str] | None) -> None:
    try:
        with naming_missing_packages():
            app(arguments, prog_name="uneven")
    finally:
        sys.stdout.flush()


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)


def _discard_output() -> None:
    """If what is buffered cannot be written, Python would try again at its exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
