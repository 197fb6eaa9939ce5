"""Ultra-fine entity typing (Choi et al. 2018): a mention between two lists of tokens."""

from uneven.io.formats.table import Table, as_list
from uneven.io.layouts.layout import Layout

_LEFT, _MENTION, _RIGHT = "left_context_token", "mention_span", "right_context_token"


def recognise(table: Table) -> tuple[Table, Layout] | None:
    if not table.has(_LEFT, _MENTION, _RIGHT):
        return None
    lefts = table.mapped(_LEFT, lambda tokens: "".join(token + " " for token in as_list(tokens)))
    rights = table.mapped(_RIGHT, lambda tokens: "".join(" " + token for token in as_list(tokens)))
    texts = [
        left + (mention or "") + right for left, mention, right in zip(lefts, table[_MENTION], rights, strict=True)
    ]
    table = table.without(_LEFT, _RIGHT).with_values({"text": texts, "mention_start": [len(left) for left in lefts]})
    return table, Layout(
        tool="UFET",
        task="tag",
        text=("text",),
        mention=_MENTION,
        mention_start="mention_start",
        label=("y_str",) if table.has("y_str") else (),
    )
