"""The model card: how a model was made, for a person to read. It holds none of the training texts."""

import re

from uneven.console import printable
from uneven.models.model import Model

_MOST_CLASSES = 50


def card_text(model: Model) -> str:
    card, held_out = model.card, model.card.get("held_out")
    shares = card.get("class_shares", {})
    facts = {
        "Task": f"{model.task}, on {model.shape or 'texts or text pairs'}",
        "Encoder": _literal(card.get("encoder", "unknown")),
        "Method": card.get("method") and f"{card['method']}, with seed {card['seed']}" + _frozen(model),
        "Trained with": "release" in card and f"uneven {card['release']}",
        "Training data": "data" in card and ", ".join(f"{size:,} {kind}" for kind, size in card["data"].items()),
        "Calibration": model.task != "tag" and model.calibration.describe(),
        "Threshold": model.task == "tag" and f"{model.threshold:.4f}",
        "Held-out KL": held_out
        and f"{held_out['kl']:.3f} on {held_out['items']:,} items, against {held_out['prior_kl']:.3f} for the prior. "
        "Any calibration was fitted on the same items.",
    }
    classes = [
        f"- {_literal(name)}" + (f": {shares[name]:.1%} of the training votes" if name in shares else "")
        for name in model.classes[:_MOST_CLASSES]
    ]
    classes += [f"- and {len(model.classes) - _MOST_CLASSES:,} more"] * (len(model.classes) > _MOST_CLASSES)
    parts = [
        "---\nlibrary_name: uneven\npipeline_tag: text-classification\n---",
        "# A model trained with uneven",
        "It predicts how people would label a text. Open it with `uneven.load(FOLDER)`, or run `uneven predict`.",
        "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact),
        "## Classes",
        "\n".join(classes),
    ]
    return "\n\n".join(parts) + "\n"


def _frozen(model: Model) -> str:
    return " and the encoder frozen" if model.card.get("frozen") else ""


def _literal(text: str) -> str:
    """A code span that the text cannot close."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    gap = " " if len(fence) > 1 else ""
    return f"{fence}{gap}{printable(' '.join(text.split()))}{gap}{fence}"
