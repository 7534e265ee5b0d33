"""The word that a mistyped one was meant to be."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str:
    return next(iter(difflib.get_close_matches(word[:100].lower(), known, 1, likeness)), "")
