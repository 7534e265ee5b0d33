"""Builds the rows of a trace from what another file says."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_proto.tracefile.trace import UNKNOWN
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.symbolic import ParseError, parse
from shapediag_server.torchtext.messages.tracebacks import Frame

_RUNNERS = re.compile(
    r"/(?:_pytest|pluggy)/|/lib/python3[.\d]*t?/(?!(?:site|dist)-packages/)|typing_extensions\.py$"
)


def read(text: str) -> Expr:
    try:
        return parse(text)
    except ParseError:
        return UNKNOWN


def owner(frame: Frame) -> pb.SourceFile.Owner:
    if frame.generated or frame.file == "<unknown file>":
        return pb.SourceFile.GENERATED
    if frame.torch or _RUNNERS.search(frame.file):
        return pb.SourceFile.TORCH
    return pb.SourceFile.LIBRARY if frame.library else pb.SourceFile.USER


def is_users(frame: Frame) -> bool:
    return owner(frame) in (pb.SourceFile.USER, pb.SourceFile.LIBRARY)


class Rows:
    def __init__(self) -> None:
        self.record = pb.Record()
        self._files: dict[str, int] = {}
        self._lines: set[tuple[int, int]] = set()
        self._frames: dict[tuple[int, int, int, str], int] = {}
        self._expressions: dict[Expr, int] = {}

    def add(self, table: str, /, **fields: Any) -> int:
        rows = getattr(self.record, table)
        rows.add(**fields)
        return len(rows)

    def expr(self, expr: Expr | int) -> int:
        root = Expr.integer(expr) if isinstance(expr, int) else expr
        for node in root.walk() if root not in self._expressions else ():
            if node not in self._expressions:
                args = [self._expressions[arg] for arg in node.args]
                self._expressions[node] = self.add("expressions", op=node.op, args=args, atom=node.atom)
        return self._expressions[root]

    def stack(self, frames: Iterable[Frame]) -> int:
        caller = 0
        for frame in frames:
            if frame.file not in self._files:
                self._files[frame.file] = self.add("files", path=frame.file, owner=owner(frame))
            file = self._files[frame.file]
            if frame.source and is_users(frame) and (file, frame.line) not in self._lines:
                self._lines.add((file, frame.line))
                self.add("lines", file=file, line=frame.line, text=frame.source[:1000])
            key = (caller, file, frame.line, frame.function)
            if key not in self._frames:
                self._frames[key] = self.add(
                    "frames", caller=caller, file=file, line=frame.line, function=frame.function
                )
            caller = self._frames[key]
        return caller
