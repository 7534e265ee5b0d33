"""How one family of error messages is spelled."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from functools import cached_property

from shapediag_server.torchtext import symbols

SYMBOL = rf"(?P<symbol>{symbols.PATTERN})\b"
SYMBOLIC_TYPE = r"(?:torch\.)?(?P<type>Sym(?:Int|Float|Bool))"
# The classes of the expressions that stand for sizes inside the compiler.
SYMPY_CLASS = (
    r"(?:sympy\.[\w.]{1,60}|torch\.utils\._sympy\.[\w.]{1,60}|Symbol|Add|Mul|Pow|FloorDiv|CeilDiv|PythonMod"
    r"|IntTrueDiv|FloatTrueDiv|TruncToInt|ToFloat|ModularIndexing|(?:Strict)?(?:Greater|Less)Than|(?:Une|E)quality)"
)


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
    """What is said of it is in the catalog of findings, under the same kind and slug."""

    slug: str
    kind: str
    wordings: tuple[Wording, ...]
    # Its wordings are only the look of a message. They count where no other does, and never against a trace.
    by_look: bool = False
    # Its words have several causes, which a trace tells apart. So they count only where there is no trace.
    text_only: bool = False
