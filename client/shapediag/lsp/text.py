"""A version of a source file, as lines that can be recognised in another version."""

from __future__ import annotations

import hashlib
import io
import re
import tokenize
from functools import cached_property
from pathlib import Path

BOM = "\ufeff"
# Python and the protocol both end a line only at these. str.splitlines would end one at a form feed too.
_LINE_END = re.compile(r"\r\n|\r|\n")
_DEFINITION = re.compile(r"(?:async\s+def|def|class)\s+(\w+)")
_MAX_BYTES = 16 << 20


def code_of(line: str) -> str:
    return line.removeprefix(BOM).strip()


def indent_of(line: str) -> int:
    return len(line) - len(line.removeprefix(BOM).lstrip())


def _begins_something(code: str) -> bool:
    return bool(code) and not code.startswith(("#", ")", "]", "}"))


class Text:
    """Lines are counted from 0."""

    def __init__(self, content: str, saved: bytes | None = None) -> None:
        self.lines = _LINE_END.split(content)
        self.ending = first[0] if (first := _LINE_END.search(content)) else "\n"
        self._saved = saved

    @classmethod
    def read(cls, path: Path) -> Text | None:
        try:
            if not path.is_file() or path.stat().st_size > _MAX_BYTES:
                return None
            saved = path.read_bytes()
            encoding, _ = tokenize.detect_encoding(io.BytesIO(saved).readline)
            return cls(saved.decode(encoding, errors="replace"), saved)
        except (OSError, SyntaxError, LookupError, ValueError):
            return None

    @cached_property
    def digests(self) -> set[str]:
        """The SHA-256 of each way to save it: a checkout on another machine may end its lines differently."""
        bodies = (end.join(self.lines).removeprefix(BOM) for end in ("\n", "\r\n"))
        forms = [(mark + body).encode(errors="replace") for body in bodies for mark in ("", BOM)]
        return {hashlib.sha256(form).hexdigest() for form in [*forms, *filter(None, [self._saved])]}

    @cached_property
    def code(self) -> list[str]:
        return [code_of(line) for line in self.lines]

    @cached_property
    def scopes(self) -> list[tuple[str, ...]]:
        """The classes and functions around each line. By indentation, since a file being edited may not parse."""
        scopes: list[tuple[str, ...]] = []
        around: list[tuple[int, str]] = []
        for line, code in zip(self.lines, self.code, strict=True):
            if _begins_something(code):
                around = [each for each in around if each[0] < indent_of(line)]
                if definition := _DEFINITION.match(code):
                    around.append((indent_of(line), definition[1]))
            scopes.append(tuple(name for _, name in around))
        # Python takes a function to begin at its first decorator. `below` is the next line at each depth.
        below: dict[int, int] = {}
        for number in reversed(range(len(scopes))):
            if _begins_something(self.code[number]):
                indent = indent_of(self.lines[number])
                if self.code[number].startswith("@"):
                    scopes[number] = scopes[below.get(indent, number)]
                below = {depth: each for depth, each in below.items() if depth < indent} | {indent: number}
        return scopes

    def neighbour(self, number: int, direction: int) -> str:
        """The nearest code above (-1) or below (1) a line."""
        number += direction
        while 0 <= number < len(self.code):
            if self.code[number] and not self.code[number].startswith("#"):
                return self.code[number]
            number += direction
        return ""
