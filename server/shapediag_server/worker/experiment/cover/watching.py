"""Follows one request: the graphs that it enters, and the tests and sums of the plain Python between them."""

from __future__ import annotations

import sys
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch._C._dynamo.eval_frame import _debug_get_cache_entry_list

from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.probe.inspection.frames import is_rewritten
from shapediag_server.probe.inspection.lookup import MISSING, is_a
from shapediag_server.probe.inspection.owners import LIBRARY, USER, owner
from shapediag_server.torchtext import paths, sources
from shapediag_server.worker.experiment.cover import reading
from shapediag_server.worker.experiment.cover.arithmetic import Part, arithmetic_in
from shapediag_server.worker.experiment.cover.specializations import uncompiled_specializations
from shapediag_server.worker.simulation.patches import uncompiled

# A loop's later rounds would each give the requests that get so far a route of their own.
_MOST_ROUNDS = 8


class _Waiting(NamedTuple):
    """A part of a frame's current line, which waits for a function to return."""

    part: Part
    operands: dict[str, Any]
    # As they were when the line began.
    ingredients: object


class Watch:
    """Nothing may compile under it: tracing would slow that down many times."""

    def __init__(self, wanted: Mapping[str, Sequence[str]], package: str, libraries: bool = False) -> None:
        """An installed `package` counts as the user's code. With `libraries`, the tests of all are read."""
        self.steps: list[pb.ProbeStep] = []
        # As in ProbeSample.
        self.unread: dict[str, int] = {}
        self.fault, self.runs_backward = "", False
        self._wanted, self._package, self._libraries = wanted, package, libraries
        self._rounds = Counter[str]()
        # The tests whose latest evaluation is among the steps.
        self._read: set[str] = set()
        self._waiting: dict[FrameType, list[_Waiting]] = {}

    def __enter__(self) -> None:
        self._outer = sys.gettrace(), threading.gettrace()
        threading.settrace(self._called)
        sys.settrace(self._called)

    def __exit__(self, *exception: object) -> None:
        sys.settrace(self._outer[0])
        threading.settrace(self._outer[1])
        self._waiting.clear()

    def sample(self, outcome: str) -> pb.ProbeSample:
        return pb.ProbeSample(
            outcome=outcome,
            steps=self.steps,
            unread=self.unread,
            fault=self.fault,
            runs_backward=self.runs_backward,
        )

    def explains(self, path: str, line: int) -> bool:
        """Whether the tests that made this line raise were all read."""
        deciding = arithmetic_in(path).deciding.get(line)
        return bool(deciding) and not self.fault and self._read.issuperset(deciding or ())

    def _is_own(self, path: str) -> bool:
        kind = owner(path)
        return kind == USER or (kind == LIBRARY and paths.installed_package(path) == self._package)

    @uncompiled
    def _called(self, frame: FrameType, event: str, argument: object) -> Any:
        path = frame.f_code.co_filename
        if is_rewritten(frame.f_code):
            self._safely(self._entered, frame)
        elif self._is_own(path) or (self._libraries and owner(path) == LIBRARY):
            return self._stepped
        elif frame.f_code.co_name == "_engine_run_backward":
            self.runs_backward = True
        return None

    def _entered(self, frame: FrameType) -> None:
        graphs = _debug_get_cache_entry_list(torch._dynamo.utils.orig_code_map[frame.f_code])
        used = next((each for each in graphs if each.code is frame.f_code), None)
        label, variables = str(used.compile_id) if used else "", dict(frame.f_locals)
        step = pb.ProbeStep(kind="graph", site=label.rpartition("/")[0], text=label)
        wanted = set(self._wanted.get(step.site, ()))
        for each in (each for each in graphs if each is used or each.guard_manager.check(variables)):
            step.accepting.append(str(each.compile_id))
            if pending := uncompiled_specializations(each.code, frame.f_globals):
                step.specializing[str(each.compile_id)] = pending.condition
                wanted |= pending.holders
        roots = {"L": variables, "G": used.guard_manager.global_scope["G"] if used else {}}
        for source in wanted:
            if type(value := reading.guarded(source, roots)) is float:
                step.floats[source] = value
            step.values.update(_numbers(source, value))
        self.steps.append(step)

    @uncompiled
    def _stepped(self, frame: FrameType, event: str, argument: object) -> Any:
        self._safely(self._follow, frame, event, argument)
        return self._stepped

    def _safely(self, function: Callable[..., None], *args: object) -> None:
        """What a trace function raises would be raised in the program."""
        try:
            function(*args)
        except Exception as error:
            self.fault = f"{type(error).__name__}: {error}"[:200]

    def _follow(self, frame: FrameType, event: str, argument: object) -> None:
        if event in ("line", "return"):
            for each in self._waiting.pop(frame, ()):
                self._pass_over(frame, each)
        if event == "line":
            for part in arithmetic_in(frame.f_code.co_filename).by_line.get(frame.f_lineno, ()):
                self._meet(frame, part)
        elif event == "return" and frame.f_back is not None:
            for each in self._waiting.pop(frame.f_back, ()):
                unknown = (text for text, value in each.operands.items() if value is MISSING)
                if text := next((one for one in unknown if reading.calls(one, frame.f_code.co_name)), ""):
                    each.operands[text] = argument
                self._note(frame.f_back, each)

    def _meet(self, frame: FrameType, part: Part) -> None:
        if part.table and is_a(reading.plain(part.table, frame), torch.Tensor):
            return
        self._read.discard(part.site)
        self._rounds[part.site] += 1
        is_early = self._rounds[part.site] <= _MOST_ROUNDS
        operands = {text: reading.plain(text, frame) for text in part.operands if is_early}
        found = _Waiting(part, operands, part.whole and reading.ingredients(part.whole, frame))
        (self._note if is_early else self._pass_over)(frame, found)

    def _note(self, frame: FrameType, found: _Waiting) -> None:
        if any(value is MISSING for value in found.operands.values()):
            self._waiting.setdefault(frame, []).append(found)
        elif step := found.part.step(found.operands):
            self._read.add(step.site)
            self.steps.append(step)
        elif found.operands:
            self._pass_over(frame, found._replace(ingredients=reading.outline([*found.operands.values()], 3)))
        else:
            self._pass_over(frame, found)

    def _pass_over(self, frame: FrameType, found: _Waiting) -> None:
        site = found.part.site
        if found.part.whole and self._is_own(frame.f_code.co_filename):
            self.unread[site] = zlib.crc32(ascii(found.ingredients).encode(), self.unread.get(site, 0))


def _numbers(source: str, value: Any) -> Iterator[tuple[str, int]]:
    if reading.is_int(value):
        yield source, int(value)
    elif isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
        yield from ((sources.size(source, index), each) for index, each in enumerate(value.size()))
        yield from ((sources.stride(source, index), each) for index, each in enumerate(value.stride()))
        yield sources.storage_offset(source), value.storage_offset()
