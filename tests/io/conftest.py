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
            questions = figures.get("questions", {"": figures})
            assert all(promise.startswith(f"{own['items']:,} item") for own in questions.values())
            assert f" {sum(own['votes'] for own in questions.values()):,} vote" in promise or "probabilities" in promise
            read = {name: (own["items"], own["annotators"], own["votes_per_class"]) for name, own in questions.items()}
            found[options] = read.get("", read)
        return found

    return offers
