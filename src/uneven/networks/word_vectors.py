"""Word vectors in GloVe's text format."""

import gzip
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from uneven.support.errors import UnevenError

_WORD = re.compile(r"(?<!\S)'\w+|\w+(?:[-.,']\w+)*|``|''|--|\S")
_COMMON_WORDS = 100_000  # GloVe files are sorted by frequency; all 2.2 million words would take 2.6 GB


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def read_vectors(path: Path, needed: Collection[str]) -> tuple[list[str], Tensor]:
    """The file's most common words, those in `needed`, and `unk` (all zeros if the file lacks it)."""
    vectors: dict[str, np.ndarray] = {}
    width = number = 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                word = line.partition(" ")[0]
                is_word2vec_header = number == 1 and line.count(" ") == 1
                if is_word2vec_header or not word.strip():
                    continue
                if number <= _COMMON_WORDS or word in needed or word == "unk":
                    width = width or len(line.split()) - 1
                    word, *values = line.rstrip().rsplit(" ", width)  # a few of GloVe's words hold spaces
                    vectors.setdefault(word, np.array(values, dtype=np.float32).reshape(width))
    except (OSError, EOFError) as error:
        raise UnevenError(f"Cannot read the word vectors {path}: {error}") from error
    except ValueError as error:
        raise UnevenError(f"{path}, line {number}: expected a word and {width} numbers, as GloVe has.") from error
    if not width:
        raise UnevenError(f"{path} holds no word vectors. Expected GloVe's text format: a word and its numbers.")
    vectors.setdefault("unk", np.zeros(width, dtype=np.float32))
    return list(vectors), torch.from_numpy(np.stack(list(vectors.values())))
