import re
import tomllib
from pathlib import Path

import pytest
import typer

import uneven
from uneven.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
INPUTS = (ROOT / "docs/inputs.md").read_text(encoding="utf-8")
LAYOUTS = re.findall(r"^\| ([^|]+) \| `(\S+)` \| `([^`]+)` \|", INPUTS, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_commands_in_the_docs_have_the_flags_that_they_are_given():
    commands = typer.main.get_command(app).commands
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    mentions = re.findall(rf"uneven ({'|'.join(commands)}) ([^`|\n]*)", text)
    assert {name for name, _ in mentions} == set(commands)
    for name, arguments in mentions:
        flags = {"--help", *(flag for parameter in commands[name].params for flag in parameter.opts)}
        assert set(re.findall(r"--[\w-]+", arguments)) <= flags


@pytest.mark.parametrize(("layout", "header", "row"), LAYOUTS)
def test_every_layout_in_the_docs_reads_without_options(tmp_path, layout, header, row):
    (path := tmp_path / "example.csv").write_text(f"{header}\n{row}\n")
    data = uneven.read(path)
    assert data.items["text"].to_list() == ["so good"]
    assert data.labelled.all()
    assert data.task == next(iter(re.findall(r"`(\w+)`", layout)), "classify")


def test_the_layouts_are_found():
    assert len(LAYOUTS) >= 10


def test_the_install_for_prediction_asks_for_versions_that_the_package_does():
    wanted = (ROOT / "requirements-predict.txt").read_text().splitlines()[1:]
    assert set(wanted) < set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
