"""The demo's files: words that ten people each rated for VADER (Hutto and Gilbert 2014, MIT licence)."""

import csv
import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from uneven.data.annotations import Annotations
from uneven.data.splits import split
from uneven.support.errors import UnevenError

TRAIN, TEST, WORDS = "train.csv", "test.csv", "words.txt"
# Shown at the end. The lexicon also holds profanity, so they are not left to chance.
MILD_WORDS = ("amazement", "challenge", "curious", "excuse", "forgiving", "nostalgia", "shy", "silly", "surprise")

_SENTIMENTS = ("negative", "neutral", "positive")
_STEM_LETTERS = 4
_TEST_ITEMS, _SINGLE_ITEMS, _MULTI_ITEMS = 600, 1200, 300


def write_files(folder: Path) -> None:
    votes = read_lexicon()
    mild_stems = {word[:_STEM_LETTERS] for word in MILD_WORDS}
    words = [word for word in votes if word[:_STEM_LETTERS] not in mild_stems]
    # Words with one stem stay on one side, or `abandoned` would give `abandon` away.
    stems, stem_of = np.unique([word[:_STEM_LETTERS] for word in words], return_inverse=True)
    order = np.argsort(np.random.default_rng(0).permutation(len(stems))[stem_of], kind="stable")
    is_test = np.isin(stem_of, stem_of[order[:_TEST_ITEMS]])
    data = Annotations.from_votes(words, [votes[word] for word in words])
    _write(split(data[~is_test], test=0, single=_SINGLE_ITEMS, multi=_MULTI_ITEMS).train, folder / TRAIN)
    _write(data[is_test], folder / TEST)
    (folder / WORDS).write_text("".join(f"{word}\n" for word in mild_votes()))


def mild_votes() -> dict[str, list[str]]:
    """The votes for those of the mild words on which people split. None of them is in the other files."""
    votes = read_lexicon()
    return {word: votes[word] for word in MILD_WORDS if len(set(votes.get(word, ()))) > 1}


def read_lexicon() -> dict[str, list[str]]:
    package = find_spec("vaderSentiment")
    if package is None or package.origin is None:
        raise UnevenError("The demo takes its data from the package vaderSentiment. Run: pip install 'uneven[demo]'")
    lines = Path(package.origin).with_name("vader_lexicon.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line)
    return {
        word: [_SENTIMENTS[np.sign(rating) + 1] for rating in json.loads(ratings)]
        for word, _, _, ratings in rows
        if word.isalpha() and word.islower() and len(word) >= 3
    }


def _write(data: Annotations, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "votes"])
        for word, counts in zip(data.items["text"], data.counts.toarray().astype(int), strict=True):
            writer.writerow([word, ";".join(np.repeat(data.classes, counts))])
