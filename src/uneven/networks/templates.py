"""A prompt inside a tokenizer, as its template. Training and every export then read a text in the same way."""

import json
import re
import string
from typing import Any

from tokenizers import Regex, Tokenizer, normalizers, processors

from uneven.support.errors import UnevenError

_TEXT_FIELD = re.compile(r"\{(text|pair)\}")

Piece = tuple[str | list[int], int]  # a text, as `$A` or `$B`, or fixed ids; and their type id


def can_hold(prompt: str, texts: int) -> bool:
    """Whether a template can express the prompt for items of so many texts."""
    return "{mention}" not in prompt and prompt.count("{pair}") == min(1, texts - 1)


def bare(tokenizer: Any, prefix: str = "") -> Any:
    """The `tokenizers` object behind a transformers one. A special token's spelling in a text is only text to it."""
    described = json.loads(tokenizer.backend_tokenizer.to_str())
    vocabulary = tokenizer.backend_tokenizer.get_vocab(with_added_tokens=False)
    # An added token's id follows from those before it, so a special one must stay if an ordinary one comes later.
    added = described["added_tokens"]
    last_ordinary = max((token["id"] for token in added if not token["special"]), default=-1)
    described["added_tokens"] = [
        token
        for token in added
        if not token["special"] or (token["id"] < last_ordinary and token["content"] not in vocabulary)
    ]
    core = Tokenizer.from_str(json.dumps(described | {"padding": None, "truncation": None}))
    core.encode_special_tokens = True
    if prefix:
        _normalise_first(core, [normalizers.Prepend(prefix)])
    return core


def with_prompt(tokenizer: Any, prompt: str, max_length: int) -> Any:
    """A tokenizer treats both texts of a pair alike, so what the prompt asks of one is done to both."""
    steps = [normalizers.Replace(tokenizer.mask_token, "mask"), normalizers.Strip()]
    if re.search(r"\{(text|pair)\}[?,]", prompt):  # the prompt's own mark takes the place of a full stop
        steps.append(normalizers.Replace(Regex(r"(?<![. ])[. ]+\z"), ""))
    if re.search(r", \{(text|pair)\}", prompt):  # and after its comma a sentence goes on in lower case
        steps += [
            normalizers.Replace(Regex(rf"\A{letter}(?=[a-z{' ' if letter == 'A' else ''}])"), letter.lower())
            for letter in string.ascii_uppercase
        ]
    if re.search(r" \{(text|pair)\}", prompt):
        steps.append(normalizers.Prepend(" "))
    core = bare(tokenizer)
    _normalise_first(core, steps)

    before, after = special_ids(tokenizer)
    pieces: list[str | list[int]] = [before]
    for position, part in enumerate(_TEXT_FIELD.split(prompt)):
        if position % 2:
            pieces.append("$A" if part == "text" else "$B")
        else:
            wording = part.rstrip(" ").replace("{mask}", tokenizer.mask_token)
            pieces.append(tokenizer(wording, add_special_tokens=False, verbose=False)["input_ids"])
    set_template(core, [(piece, 0) for piece in (*pieces, after)])
    if core.num_special_tokens_to_add("{pair}" in prompt) + 2 > max_length:
        raise UnevenError(f"The prompt alone is longer than {max_length} tokens. Raise --max-length.")
    core.enable_truncation(max_length)
    return core


def special_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Those that the tokenizer puts before a single text, and after it."""
    encoding = bare(tokenizer).encode("a")
    own = [position for position, is_special in enumerate(encoding.special_tokens_mask) if not is_special]
    return encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]


def set_template(core: Any, pieces: list[Piece]) -> None:
    names, fixed = [], []
    for number, (content, type_id) in enumerate(pieces):
        if isinstance(content, str):
            names.append(f"{content}:{type_id}")
        elif content:
            names.append(f"part{number}:{type_id}")
            tokens = [core.id_to_token(each) or "" for each in content]
            fixed.append({"id": f"part{number}", "ids": content, "tokens": tokens})
    # The library wants a form for single texts and one for pairs, though a model takes only one of them.
    single = [name for name in names if not name.startswith("$B")]
    core.post_processor = processors.TemplateProcessing(single, names if names != single else [*names, "$B:0"], fixed)


def _normalise_first(core: Any, steps: list[Any]) -> None:
    core.normalizer = normalizers.Sequence([*steps, core.normalizer] if core.normalizer else steps)
