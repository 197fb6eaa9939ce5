import shlex

import pytest


@pytest.fixture
def offers(cli):
    """Runs each line of options that `inspect` stops with, as a shell would, and gives what each reads, in order."""

    def offers(*arguments):
        lines = [
            line.strip() for line in cli("inspect", *arguments, code=2).err.splitlines() if line.startswith("  --")
        ]
        found = {}
        for options, promise in (line.split("  ") for line in lines):
            figures = cli("inspect", *arguments, *shlex.split(options), "--json").json
            assert promise.startswith(f"{figures['items']:,} item")
            assert f" {figures['votes']:,} vote" in promise or "probabilities" in promise
            found[options] = figures["items"], figures["annotators"], figures["votes_per_class"]
        return found

    return offers
