"""Whether the texts are in English, which decides the encoders that a user gets who names none."""

from functools import cache
from typing import Any

import numpy as np

from uneven.data.annotations import Annotations

_ITEMS_TO_JUDGE, _CHARACTERS_TO_JUDGE = 300, 1000
_SURE = 0.5  # a few words fit many languages, and such a text has no say
_LEAST_ENGLISH_SHARE = 0.85
_NO_LANGUAGE = "zxx"


def is_english(data: Annotations) -> bool:
    """Texts that show no language, such as single words or codes, count as English."""
    sample = data.to_items(np.random.default_rng(0).permutation(len(data))[:_ITEMS_TO_JUDGE])
    guesses = [_identifier().classify(" ".join([*item.texts, *item.options])[:_CHARACTERS_TO_JUDGE]) for item in sample]
    languages = [language for language, probability in guesses if probability > _SURE and language != _NO_LANGUAGE]
    return languages.count("en") >= _LEAST_ENGLISH_SHARE * len(languages)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
