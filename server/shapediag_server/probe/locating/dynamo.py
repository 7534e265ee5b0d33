"""The user's stack while Dynamo reads it."""

from __future__ import annotations

import threading
from typing import Any

import torch
from torch._guards import TracingContext

from shapediag_server.probe.inspection.frames import Site, columns, instruction_name, summarised
from shapediag_server.probe.inspection.spans import span_of
from shapediag_server.probe.output.stacks import Stacks
from shapediag_server.probe.state import ThreadState


def dynamo_state(thread: ThreadState) -> tuple[Any, Any]:
    """Dynamo's tracing context and outermost translator. Another thread's are as they were last seen."""
    if thread.ident == threading.get_ident():
        tracing = TracingContext.try_get()
        return tracing, getattr(torch._dynamo.symbolic_convert.tls, "current_tx", None)
    scope = thread.scopes[-1] if thread.scopes else None
    return (scope.tracing, scope.translator) if scope else (None, None)


def about_running_node(thread: ThreadState) -> dict[str, Any]:
    """A place for notes that hold for as long as Dynamo runs its newest node."""
    node, scope = torch._dynamo.utils.get_current_node(), thread.scopes[-1] if thread.scopes else None
    if node is None or scope is None or node is not scope.running:
        return {}
    return scope.about_running


# Where Dynamo is, in torch's own objects: the callers; the path, line and function; the instruction; and its code.
# It is quick to take, and can be made a stack later.
Position = tuple[tuple[Any, ...], tuple[str, int | None, str] | None, Any, Any]


def position_of(tracing: Any, root: Any) -> Position:
    if tracing is None:
        return (), None, None, None
    callers, output = tuple(tracing.frame_summary_stack), getattr(root, "output", None)
    if output is None or tracing.loc_in_frame is None:
        return callers, tracing.loc_in_frame, None, None
    reading = output.current_tx
    return callers, tracing.loc_in_frame, reading.current_instruction, reading.f_code


def _callers(stacks: Stacks, thread: ThreadState, frames: tuple[Any, ...]) -> int:
    known, stack = thread.traced, 0
    # Dynamo makes a new object for each call, so the innermost stands for those outside it.
    if 0 < len(frames) <= len(known) and known[len(frames) - 1][0] is frames[-1]:
        return known[len(frames) - 1][1]
    for depth, frame in enumerate(frames):
        if depth >= len(known) or known[depth][0] is not frame:
            known[depth:] = [(frame, stacks.push([summarised(frame)], stack))]
        stack = known[depth][1]
    return stack


def stack_at(stacks: Stacks, thread: ThreadState, position: Position) -> int:
    frames, location, instruction, code = position
    callers = _callers(stacks, thread, frames)
    if location is None:
        return callers
    path, line, function = location
    span = span_of(instruction, code) if instruction is not None and code.co_filename == path else None
    if span is not None and span.lineno:
        return stacks.push([Site(path, span.lineno, function, *columns(*span))], callers)
    return stacks.push([Site(path, line or 0, function)], callers)


def dynamo_stack(stacks: Stacks, thread: ThreadState) -> tuple[int, str]:
    """The stack that Dynamo is reading, and the instruction that it is at."""
    position = position_of(*dynamo_state(thread))
    at = position[2]
    return stack_at(stacks, thread, position), instruction_name(at.opname, at.arg) if at else ""
