"""Which of some lines run, and whether the tests on some others go both ways."""

from __future__ import annotations

import contextlib
import dis
import functools
import os
import sys
import sysconfig
import threading
import types
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.torchtext import paths

Line = tuple[str, int]
real_path = functools.cache(os.path.realpath)


@functools.cache
def is_own_file(path: str) -> bool:
    """Whether it is the user's, and no library's. This must not import torch."""
    elsewhere = (
        path.startswith(("<", sysconfig.get_path("stdlib"))) or f"{os.sep}shapediag_server{os.sep}" in path
    )
    return not (elsewhere or paths.installed_package(path) or paths.is_generated(path))


def lines_of(by_file: Mapping[str, pb.Lines]) -> set[Line]:
    return {(real_path(file), number) for file, lines in by_file.items() for number in lines.numbers}


class Coverage:
    def __init__(self) -> None:
        self.watch((), lambda line: None)
        self._ways: dict[tuple[Line, types.CodeType, int], set[int]] = defaultdict(set)

    def watch(self, lines: Iterable[Line], ran: Callable[[Line], None], tests: Iterable[Line] = ()) -> None:
        """`ran` is called the next time that each of the lines runs."""
        self._lines, self._ran, self._tests = set(lines), ran, set(tests)
        self._files = {file for file, _ in (*self._lines, *self._tests)}
        self._jumps: dict[types.CodeType, dict[int, Line]] = {}

    @property
    def both_ways(self) -> set[Line]:
        return {line for (line, _, _), ways in self._ways.items() if len(ways) > 1}

    def start(self) -> None:
        """Watch every thread from now on. Frames that are running already count as far as they have got."""
        frame: types.FrameType | None = sys._getframe()
        while frame := frame and frame.f_back:
            if (step := self._enter(frame, "call", None)) is not None:
                frame.f_trace = step
                for _, _, line in frame.f_code.co_lines():
                    self.note(frame.f_code.co_filename, min(line or 0, frame.f_lineno))
        threading.settrace(self._enter)
        sys.settrace(self._enter)

    def keep_from_dynamo(self) -> None:
        """Dynamo would compile a trace function that runs beside compiled code. It also runs lines itself."""
        from torch._dynamo.symbolic_convert import InstructionTranslatorBase

        from shapediag_server.worker.simulation.patches import around, uncompiled

        uncompiled(Coverage._enter), uncompiled(Coverage._step)

        @around(InstructionTranslatorBase, "starts_line")
        def starts_line(real: Callable[..., Any], translator: Any, line: int) -> Any:
            self.note(translator.f_code.co_filename, line)
            return real(translator, line)

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        before = sys.gettrace()
        # Python 3.12 sends opcode events only if some frame wanted them when tracing began.
        sys._getframe().f_trace_opcodes = True
        sys.settrace(self._enter if self._files else None)
        try:
            yield
        finally:
            sys.settrace(before)

    def note(self, file: str, number: int) -> None:
        if (line := (real_path(file), number)) in self._lines:
            self._lines.discard(line)
            self._ran(line)

    def _enter(self, frame: types.FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if not (self._lines or self._tests):
            sys.settrace(None)
        if real_path(code.co_filename) not in self._files:
            return None
        if code not in self._jumps:
            self._jumps[code] = dict(self._jumps_in(code))
        frame.f_trace_opcodes = bool(self._jumps[code])
        return functools.partial(self._step, [-1])

    def _step(self, last: list[int], frame: types.FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self.note(frame.f_code.co_filename, frame.f_lineno)
        elif event == "opcode":
            if line := self._jumps[frame.f_code].get(last[0]):
                self._ways[line, frame.f_code, last[0]].add(frame.f_lasti)
            last[0] = frame.f_lasti
        return frame.f_trace

    def _jumps_in(self, code: types.CodeType) -> Iterator[tuple[int, Line]]:
        file = real_path(code.co_filename)
        spans = [(start, end, line) for start, end, line in code.co_lines() if (file, line) in self._tests]
        start = None
        for each in dis.get_instructions(code) if spans else ():
            # The event for a long jump comes at its first EXTENDED_ARG.
            start = each.offset if start is None else start
            if "_IF_" in each.opname:
                yield from ((start, (file, line or 0)) for low, high, line in spans if low <= start < high)
            start = start if each.opname == "EXTENDED_ARG" else None
