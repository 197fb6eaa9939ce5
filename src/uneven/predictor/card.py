"""The model card: how a model was made, for a person to read. It holds none of the training texts."""

import re
from collections.abc import Iterator
from typing import Any

from uneven.predictor.model import Model
from uneven.support.console import printable

_MOST_CLASSES = 50


def card_text(*models: Model[Any], for_transformers: bool = False) -> str:
    usage = "Open it with `uneven.load(FOLDER)`, or run `uneven predict`."
    if for_transformers:
        usage = (
            'Open it with `pipeline("text-classification", FOLDER, top_k=None, truncation=True, '
            'model_kwargs={"use_kernels": False})`. '
            "That gives the crowd's probabilities. Annotator effects and machines' answers need the original."
        )
    library = "transformers" if for_transformers else "uneven"
    parts = [
        f"---\nlibrary_name: {library}\npipeline_tag: text-classification\n---",
        "# A model trained with uneven",
        f"It predicts how people would label a text. {usage}",
    ]
    for model in models:
        if len(models) > 1:
            parts.append(f"# The question {_literal(model.name)}")
        parts.append("\n".join(f"- {name}: {fact}" for name, fact in _facts(model).items()))
        parts += ["## Classes", "\n".join(_class_lines(model))]
    return "\n\n".join(parts) + "\n"


def _facts(model: Model[Any]) -> dict[str, str]:
    card = model.description
    facts = {
        "Task": f"{model.task}, on {model.shape or 'texts or text pairs'}",
        "Encoder": _literal(card.get("encoder", "unknown")),
    }
    if model.wording:
        facts["Question"] = _literal(model.wording)
    if len(kept := [member for member in card.get("members", []) if member["weight"]]) > 1:
        facts["Blend"] = ", ".join(
            f"{_literal(member['encoder'])} with weight {member['weight']:.2f}" for member in kept
        )
        del facts["Encoder"]
    if "method" in card:  # a classifier from the hub was not trained here
        frozen = " and the encoder frozen" if card.get("frozen") else ""
        facts["Method"] = f"{card['method']}, with seed {card['seed']}{frozen}"
        if card.get("effort"):
            facts["Effort"] = card["effort"]
        facts["Trained with"] = f"uneven {card['release']}"
        facts["Training data"] = ", ".join(f"{size:,} {kind}" for kind, size in card["data"].items())
    if "distillation" in card:
        facts["Imitates"] = f"a model on {_literal(card['distillation']['teacher']['encoder'])}"
    facts |= model.output.facts()
    if "export" in card:
        facts["Export"] = card["export"]
        facts["Calibration"] = "inside the graph"
    if card.get("zero_shot"):
        facts["Calibration"] = "none. No person's vote went into this model, so its probabilities are uncalibrated"
    if used := [name for name, gain in card.get("machines", {}).items() if gain["used"]]:
        facts["Machines whose answers it can take in"] = ", ".join(map(_literal, used))
    if card.get("taught_items"):
        facts["Items that only machines answered"] = f"{card['taught_items']:,}"
    if held_out := card.get("held_out"):
        facts["Held-out KL"] = (
            f"{held_out['kl']:.3f} on {held_out['items']:,} items, against {held_out['prior_kl']:.3f} for the prior"
        )
    return facts


def _class_lines(model: Model[Any]) -> Iterator[str]:
    shares = model.card.get("class_shares", {})
    for name in model.classes[:_MOST_CLASSES]:
        share = f": {shares[name]:.1%} of the training votes" if name in shares else ""
        meaning = f" ({_literal(model.descriptions[name])})" if name in model.descriptions else ""
        yield class_line(name) + meaning + share
    if len(model.classes) > _MOST_CLASSES:
        yield f"- and {len(model.classes) - _MOST_CLASSES:,} more"


def class_line(name: str) -> str:
    return f"- {_literal(name)}"


def _literal(text: str) -> str:
    """A code span that the text cannot close."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    gap = " " if len(fence) > 1 else ""
    return f"{fence}{gap}{printable(' '.join(text.split()))}{gap}{fence}"
