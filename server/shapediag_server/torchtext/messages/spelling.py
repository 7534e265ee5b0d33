"""Turns torch's spelling of the sources and conditions in a message into the user's."""

from __future__ import annotations

import re

from shapediag_server.torchtext import sources

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\*(args|kwargs)\[", r"\1["),
        (r"\b([su]\d{1,9}): hint = (-?\d{1,20})", r"\1 (= \2)"),
        (r"torch\.Size\((\[[^\]]{0,200}\])\)", r"\1"),
        (r"\b(?:Python)?Mod\((\w{1,20}), (\w{1,20})\)", r"(\1 % \2)"),
    )
]
_RELATIONS = {"Eq(": "==", "Ne(": "!="}


def spoken(text: str, limit: int = 160) -> str:
    """x.shape[1] for L['x'].size()[1], and a == b for Eq(a, b); cut to `limit` characters."""
    text = sources.spell_paths(" ".join(text[: limit * 20].split()))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _infix(text)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _infix(text: str) -> str:
    if text[:3] not in _RELATIONS:
        return text
    depth, comma = 0, 0
    for index, char in enumerate(text):
        depth += (char == "(") - (char == ")")
        if char == "," and depth == 1:
            comma = index
        elif char == ")" and depth == 0:
            if comma and index == len(text) - 1:
                return f"{text[3:comma]} {_RELATIONS[text[:3]]} {text[comma + 1 : -1].strip()}"
            break
    return text
