"""`send`."""

from pathlib import Path
from typing import Annotated

import typer

import uneven
from uneven.cli.options import AsJson
from uneven.cli.printing import print_json, say
from uneven.support.errors import counted


def send(
    work_list: Annotated[Path, typer.Argument(metavar="WORK_LIST", help="A .json file that plan wrote.")],
    url: Annotated[str, typer.Argument(metavar="URL", help="A project's address, or the server's for a new project.")],
    *,
    as_json: AsJson = False,
) -> None:
    """Put a work list on a Label Studio server. The token is read from LABEL_STUDIO_API_KEY."""
    sent = uneven.send(work_list, url)
    if as_json:
        print_json(sent)
    else:
        tasks = f"{counted(sent.new_tasks, 'new task')} and {sent.existing_tasks:,} that it had"
        say(f"{sent.url} is waiting for {counted(sent.votes_open, 'vote')} on {tasks}.")
