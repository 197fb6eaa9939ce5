"""Texts that share much of their wording, such as edits of one review, or questions about one passage."""

import numpy as np
import polars as pl

from uneven.data.types import Ints

_WORD = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\w"  # a character, in scripts that have no spaces
_MOST_CHARACTERS, _MOST_SHINGLES = 5000, 64
_LEAST_COSINE, _FEWEST_SHARED = 0.35, 4  # on CEBaB, this finds four pairs of edits in five, and hardly any others
_MOST_TEXTS_PER_SHINGLE = 30  # wording that more texts have is a stock phrase
_TEXTS_AT_ONCE = 10_000


def similar_pairs(texts: pl.Series) -> Ints:
    """Two rows of positions."""
    from scipy.sparse import csr_array

    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    shingles = pl.concat([_shingles(texts.slice(start, _TEXTS_AT_ONCE), start) for start in starts])
    sizes = np.bincount(shingles["text"], minlength=len(texts))
    rare = shingles.filter(pl.len().over("shingle").is_between(2, _MOST_TEXTS_PER_SHINGLE))
    places = rare["text"].to_numpy(), rare["shingle"].rank("dense").to_numpy()
    has = csr_array((np.ones(len(rare), np.int16), places), shape=(len(texts), len(rare) + 1))
    is_in = has.T.tocsr()
    pairs = []
    for start in starts:
        shared = (has[start : start + _TEXTS_AT_ONCE] @ is_in).tocoo()
        both = np.array([shared.row + start, shared.col])
        enough = np.maximum(_FEWEST_SHARED, _LEAST_COSINE * np.sqrt(sizes[both].prod(axis=0)))
        pairs.append(both[:, shared.data >= enough])
    return np.hstack(pairs)


def _shingles(texts: pl.Series, start: int) -> pl.DataFrame:
    """A hash of every three words in a row. Long texts keep their smallest hashes, which near copies mostly share."""
    words = pl.DataFrame({"word": texts.str.head(_MOST_CHARACTERS).str.extract_all(_WORD)})
    text, word = pl.col("text"), pl.col("word")
    return (
        words.with_row_index("text", start)
        .filter(word.list.len() > 0)
        .explode("word")
        .select(text, shingle=pl.concat_str(word, word.shift(-1), word.shift(-2), separator=" ").hash())
        .filter(text == text.shift(-2))
        .unique()
        .filter(pl.col("shingle").rank("ordinal").over(text) <= _MOST_SHINGLES)
    )
