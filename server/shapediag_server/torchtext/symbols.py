"""The names that a ShapeEnv gives its symbols: s77, u0, zf3."""

from __future__ import annotations

import re
from collections.abc import Container

# "i" is what torch 2.0 and 2.1 called a value read from data.
PATTERN = r"(?:s|u|i|zf|zuf)\d{1,9}"
_NAME = re.compile(r"(?:s|u|zu?f)\d+")
_IN_TEXT = re.compile(rf"(?<![\w.'\"/]){PATTERN}(?![\w\[/])")


def is_symbol(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def is_float(name: str) -> bool:
    return name.startswith(("zf", "zuf")) and is_symbol(name)


def is_unbacked(name: str) -> bool:
    return name.startswith(("u", "zuf")) and is_symbol(name)


def renamed(text: str, which: Container[str], words: str) -> str:
    return _IN_TEXT.sub(lambda found: words if found[0] in which else found[0], text)


def symbols_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_IN_TEXT.findall(text)))
