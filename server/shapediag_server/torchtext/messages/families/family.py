"""What is known about one family of error messages."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from functools import cached_property

SYMBOL = r"(?P<symbol>(?:s|u|i|zf|zuf)\d{1,9})\b"
SYMBOLIC_TYPE = r"(?:torch\.)?(?P<type>Sym(?:Int|Float|Bool))"


class Needs(enum.Enum):
    """What must surround a wording that ordinary programs use too."""

    NOTHING = enum.auto()
    # The innermost frame is in code that torch wrote.
    GENERATED_CODE = enum.auto()
    # The traceback or the message shows torch's compiler.
    TRACING = enum.auto()
    # Symbols, sympy, or a source line that reads a size.
    SIZES = enum.auto()


class Wording:
    """One way in which a family is spelled.

    `marker` is searched for in the whole message, so it may hold at most one gap, and a bounded one.
    `details` is tried once, where the marker ends; a message that was cut short matches without it.
    A space in either also matches a line break. A `loose` wording is never certain, and yields to any other.
    """

    def __init__(
        self, marker: str, details: str = "", *, needs: Needs = Needs.NOTHING, loose: bool = False
    ) -> None:
        self._marker = marker
        self._details = details
        self.needs = needs
        self.loose = loose

    # Compiled on first use: most traces hold no error, and there are hundreds of patterns.
    @cached_property
    def marker(self) -> re.Pattern[str]:
        return _compiled(self._marker)

    @cached_property
    def details(self) -> re.Pattern[str]:
        return _compiled(self._details)


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", r"\s"), re.MULTILINE)


@dataclass(frozen=True)
class Family:
    """Texts may name a wording's groups in braces; one that names a missing group is left out."""

    slug: str
    kind: str
    # The first that can be filled in is used, so the last names no group.
    titles: tuple[str, ...]
    meaning: str
    wordings: tuple[Wording, ...]
    reads: tuple[str, ...] = ()
    # A cause that is usual, but that the text does not prove.
    probable: str = ""
    help: tuple[str, ...] = ()
