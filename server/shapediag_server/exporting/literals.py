"""Python source for nested lists, tuples and dicts, wrapped as a person would wrap it."""

from __future__ import annotations

import json
import keyword
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

_WIDTH, _INDENT = 110, "    "


class Code(NamedTuple):
    """It is written as it is."""

    text: str


class Calling(NamedTuple):
    function: str
    args: Sequence[Any]
    kwargs: dict[str, Any]


def source(value: Any, depth: int = 0, used: int = 0) -> str:
    """`used` columns of its first line are taken, besides the indentation."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, Calling):
        ends, parts = (
            (f"{value.function}(", ")"),
            [("", each) for each in value.args] + [(f"{key}=", each) for key, each in value.kwargs.items()],
        )
    elif isinstance(value, dict):
        if value and all(
            isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key) for key in value
        ):
            return source(Calling("dict", (), value), depth, used)
        ends, parts = ("{", "}"), [(f"{source(key)}: ", each) for key, each in value.items()]
    elif isinstance(value, (list, tuple)):
        if (
            len(value) > 1
            and all(each == value[0] for each in value)
            and isinstance(value[0], (dict, list, tuple))
        ):
            return f"{source(value[:1], depth, used)} * {len(value)}"
        ends, parts = ("[", "]") if isinstance(value, list) else ("(", ")"), [("", each) for each in value]
    else:
        return repr(value)
    texts = [key + source(each, depth + 1, len(key)) for key, each in parts]
    line = ends[0] + ", ".join(texts) + "," * (type(value) is tuple and len(value) == 1) + ends[1]
    if "\n" not in line and len(_INDENT * depth + line) + used < _WIDTH:
        return line
    return "\n".join(
        [ends[0], *(f"{_INDENT * (depth + 1)}{each}," for each in texts), _INDENT * depth + ends[1]]
    )
