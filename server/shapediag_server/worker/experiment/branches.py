"""Whether the tests on some lines go both ways, while the reference runs."""

from __future__ import annotations

import contextlib
import dis
import os
import sys
import types
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Line = tuple[str, int]


class Branches:
    def __init__(self) -> None:
        self._lines: set[Line] = set()
        self._jumps: dict[types.CodeType, dict[int, Line]] = {}
        self._ways: dict[tuple[Line, types.CodeType, int], set[int]] = defaultdict(set)

    def watch(self, file: str, line: int) -> None:
        self._lines.add((os.path.realpath(file), line))
        self._jumps.clear()

    def went_both_ways(self, file: str, line: int) -> bool:
        wanted = os.path.realpath(file), line
        return any(key[0] == wanted and len(ways) > 1 for key, ways in self._ways.items())

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        before = sys.gettrace()
        # Python 3.12 sends opcode events only if some frame wanted them when tracing began.
        sys._getframe().f_trace_opcodes = True
        sys.settrace(self._enter if self._lines else before)
        try:
            yield
        finally:
            sys.settrace(before)

    def _enter(self, frame: types.FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code not in self._jumps:
            self._jumps[code] = dict(self._jumps_in(code))
        if not (jumps := self._jumps[code]):
            return None
        frame.f_trace_opcodes, last = True, -1

        def step(frame: types.FrameType, event: str, argument: object) -> Any:
            nonlocal last
            if event == "opcode":
                if last in jumps:
                    self._ways[jumps[last], code, last].add(frame.f_lasti)
                last = frame.f_lasti
            return step

        return step

    def _jumps_in(self, code: types.CodeType) -> Iterator[tuple[int, Line]]:
        file = os.path.realpath(code.co_filename)
        spans = [(start, end, line) for start, end, line in code.co_lines() if (file, line) in self._lines]
        start = None
        for each in dis.get_instructions(code) if spans else ():
            # The event for a long jump comes at its first EXTENDED_ARG.
            start = each.offset if start is None else start
            if "_IF_" in each.opname:
                yield from ((start, (file, line or 0)) for low, high, line in spans if low <= start < high)
            start = start if each.opname == "EXTENDED_ARG" else None
