"""The word for each class, for encoders that fill masks."""

from collections.abc import Sequence

from uneven.data.classes import NLI_CLASSES, positions_in
from uneven.support.errors import UnevenError, listing, quoted

NO_PROMPT = "none"
FOR_AND_AGAINST = ("Yes", "No")  # an option

_NLI_WORDS = dict(zip(NLI_CLASSES, ("Yes", "Maybe", "No"), strict=True))


def words_for(classes: Sequence[str], stated: str | None) -> list[str]:
    """Each class's name, unless `stated` has a `CLASS=WORD` for it."""
    is_nli = set(classes) <= set(NLI_CLASSES) and len(classes) > 1
    words = [_NLI_WORDS[name] if is_nli else name.replace("_", " ") for name in classes]
    for entry in stated.split(",") if stated else ():
        name, _, word = (part.strip() for part in entry.rpartition("="))
        (position,) = positions_in(classes, [name])
        if position is None or not word:
            raise UnevenError(
                f"--class-words takes CLASS=WORD for some of {listing(classes)}, with commas between, "
                f"not {quoted(entry)}."
            )
        words[position] = word
    return words
