"""torch's account of a graph break."""

from __future__ import annotations

import re

_EXPLANATION = re.compile(r"^ *Explanation: *(\S.*)", re.MULTILINE)


def explanation_in(reason: str) -> str:
    """The line that says what could not be traced. The first line often names only the instruction."""
    found = _EXPLANATION.search(reason)
    return found[1].strip() if found else ""
