"""Small pieces of English."""

from __future__ import annotations

import os
from collections.abc import Iterable

from shapediag_server.analysis.model.errors.divisions import SIGNS
from shapediag_server.analysis.model.places import Place
from shapediag_server.symbolic.proofs import Progression


def listed(items: Iterable[str], limit: int = 3) -> str:
    """a, b and c; or a, b, c and 4 more."""
    items = list(dict.fromkeys(items))
    if len(items) > limit + 1:
        return f"{', '.join(items[:limit])} and {len(items) - limit} more"
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def arithmetic(left: str, op: str, right: str) -> str:
    """An Arithmetic event's operation, on operands that are already in words."""
    left, right = (f"({text})" if " " in text else text for text in (left, right))
    return f"{left} {SIGNS.get(op, op)} {right}"


def range_text(name: str, lower: int | None, upper: int | None) -> str:
    if lower is not None and upper is not None:
        return f"{name} == {lower}" if lower == upper else f"{lower} <= {name} <= {upper}"
    if lower is None and upper is None:
        return f"{name} may be any number"
    return f"{name} >= {lower}" if upper is None else f"{name} <= {upper}"


def spaced(sizes: Progression) -> str:
    """44; 49..64; or 8 or more, in steps of 4."""
    if sizes.first == sizes.last:
        return str(sizes.first)
    span = f"{sizes.first} or more" if sizes.last is None else f"{sizes.first}..{sizes.last}"
    return span if sizes.step == 1 else f"{span}, in steps of {sizes.step}"


def brief(place: Place | None) -> str:
    return f"{os.path.basename(place.file)}:{place.line}" if place else "an unknown line"
