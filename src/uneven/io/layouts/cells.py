"""The values in single cells: lists and objects as people print them, and numbers."""

import ast
import json
import re
import warnings
from typing import Any

from uneven.data.classes import as_number, is_missing
from uneven.io import limits
from uneven.io.layouts.separators import DECIMAL_COMMA
from uneven.support.errors import UnevenError, quoted

SPANS = (
    "this is a span or image annotation. uneven learns labels of whole texts: export a classification "
    "question, or give each span a row of its own and name its column with --mention."
)

_OPENS_A_LIST = re.compile(r"""[\[{]["']|\[\{|\[-?\d+,""")
_TOO_MANY_BRACKETS = re.compile(rf"[\[{{(\s]{{{limits.NESTING}}}")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_NUMPY_PIECE = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def structure_of(cell: str) -> Any:
    """A list or dict as JSON, Python or numpy would print it, or else the text itself."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        if _OPENS_A_LIST.match(text):
            raise UnevenError(f"the list {quoted(text)} is not closed. Mend the cell.")
        return text
    if _TOO_MANY_BRACKETS.match(text.replace(" ", "")):
        raise UnevenError(limits.NESTED_TOO_DEEP)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    if (value := _python_literal(text)) is not None:
        return value
    if text.startswith("{"):
        raise UnevenError(f"{quoted(text)} is neither JSON nor a Python dict. Mend the cell.")
    if text.startswith("("):
        return text
    return _loose_list(text[1:-1])


def amount(value: Any) -> float:
    """A count or a probability."""
    if is_missing(value):
        return 0.0
    number = as_number(with_decimal_point(str(value).strip()))
    if number is None or not 0 <= number <= limits.VOTES_IN_A_CELL:
        raise UnevenError(f"{quoted(value)} is not a count or a probability. Expected a number of 0 or more.")
    return number


def with_decimal_point(text: str) -> str:
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text


def _python_literal(text: str) -> list[Any] | dict[Any, Any] | None:
    if "," not in text and not text.startswith(("{", "[[", "[{")):
        return None  # Python would join the words of numpy's ['a' 'b'] into one
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    if isinstance(value, list | tuple | set):
        return list(value)
    return value if isinstance(value, dict) else None


def _loose_list(inside: str) -> list[str]:
    """What stands between brackets without quotes, or with spaces for commas as numpy prints it."""
    if "' '" not in inside:
        for mark in ";,":
            if mark in inside:
                return [piece.strip(" '\"") for piece in inside.split(mark)]
    pieces = ["".join(groups) for groups in _NUMPY_PIECE.findall(inside)]
    return [re.sub(r"^(-?\d+)\.$", r"\1", piece) for piece in pieces]
