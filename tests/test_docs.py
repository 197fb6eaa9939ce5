import re
from pathlib import Path

import pytest

import uneven

PAGE = (Path(__file__).parents[1] / "docs/inputs.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("ending", "content"), re.findall(r"```(csv|jsonl|txt)\n(.*?)```", PAGE, re.DOTALL))
def test_every_layout_in_the_docs_reads_without_options(tmp_path, ending, content):
    (path := tmp_path / f"example.{ending}").write_text(content)
    data = uneven.read(path)
    assert data.items["text"][0] in ("so good", "A dog runs.", "The glass fell. It", "She sang in Rome.")
    assert data.labelled[0] == (ending != "txt")
