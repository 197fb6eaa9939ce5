"""The examples in the docstrings of the public names. A tiny encoder stands in for the default ones."""

import doctest
import runpy
from pathlib import Path

import pytest

import uneven
from uneven.training.efforts import EFFORTS, Effort

MEMBERS = runpy.run_path(str(Path(__file__).parent / "released/record.py"))["MEMBERS"]
METHODS = [
    f"{owner}.{member}"
    for owner, members in MEMBERS.items()
    for member in members.split()
    if callable(getattr(getattr(uneven, owner), member, None))
]


@pytest.mark.parametrize("name", [*uneven.__all__, *METHODS])
def test_each_public_name_has_an_example_that_works(name, encoder, tmp_path, monkeypatch):
    monkeypatch.setitem(EFFORTS, "normal", Effort(encoder, encoder, encoder))
    monkeypatch.setattr("uneven.training.distillation.STUDENT", encoder)
    monkeypatch.chdir(tmp_path)
    owner, _, member = name.partition(".")
    documented = getattr(getattr(uneven, owner), member) if member else getattr(uneven, owner)
    example = doctest.DocTestParser().get_doctest(documented.__doc__ or "", {"uneven": uneven}, name, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted
    assert not results.failed
