"""Turns torch's spelling of sources and conditions into the user's."""

from __future__ import annotations

import re

from shapediag_proto.v1 import report_pb2
from shapediag_server.torchtext.messages.tracebacks import Frame

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b[LG]\[\\?'(\w{1,200})\\?'\]", r"\1"),
        (r"\._(?:modules|parameters|buffers)\['([A-Za-z_]\w{0,200})'\]", r".\1"),
        (r"\._modules\['(\d{1,9})'\]", r"[\1]"),
        (r"\.size\(\)\[", ".shape["),
        (r"\.stride\(\)\[(\d{1,4})\]", r".stride(\1)"),
        (r"\*(args|kwargs)\[", r"\1["),
        (r"\b([su]\d{1,9}): hint = (-?\d{1,20})", r"\1 (= \2)"),
        (r"torch\.Size\((\[[^\]]{0,200}\])\)", r"\1"),
        (r"\b(?:Python)?Mod\((\w{1,20}), (\w{1,20})\)", r"(\1 % \2)"),
    )
]
_RELATIONS = {"Eq(": "==", "Ne(": "!="}


def spoken(text: str, limit: int = 160) -> str:
    """x.shape[1] for L['x'].size()[1], and a == b for Eq(a, b); cut to `limit` characters."""
    text = " ".join(text[: limit * 20].split())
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


def place(frame: Frame) -> report_pb2.Place:
    return report_pb2.Place(
        file=frame.file,
        line=frame.line,
        function=frame.function,
        source=frame.source[:300],
        library=frame.library,
    )


def step(frame: Frame, note: str) -> report_pb2.Step:
    return report_pb2.Step(place=place(frame), note=note)
