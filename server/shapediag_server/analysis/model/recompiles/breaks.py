"""Graph breaks: where Dynamo stopped tracing, and the compiles that went on afterwards."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.analysis.model.places import Place
from shapediag_server.torchtext import frames


@dataclass(frozen=True)
class Break:
    event: int
    place: Place | None
    # torch's name for this sort of break; empty where the trace does not hold it.
    type: str
    # The first line of torch's account.
    reason: str


def breaks(compiled: Compile) -> list[Break]:
    return [
        Break(
            event_id,
            places.event_place(compiled.trace, event),
            event.graph_break.type,
            event.graph_break.reason.strip().partition("\n")[0],
        )
        for event_id, event in compiled.trace.events("graph_break", compile=compiled.id)
    ]


def is_resumed_next(compiled: Compile) -> bool:
    """Not every break is logged, but the code after it is named for the function."""
    following = compiles(compiled.trace)[compiled.id : compiled.id + 1]
    return any(frames.is_resumed(each.row.code_name, of=compiled.row.code_name) for each in following)


def outer_calls(trace: Trace) -> dict[int, int]:
    """For each compile, the first one of what looks like the same call of the user's."""
    found: dict[int, int] = {}
    first, outer, seen = 0, list[tuple[int, int]](), set[object]()
    for compiled in compiles(trace):
        callers = [(frame.file, frame.line) for frame in trace.stack(compiled.row.caller)]
        is_within = (
            bool(outer) and callers[-len(outer) :] == outer and (compiled.is_resumed or callers != outer)
        )
        if not is_within or compiled.code in seen:
            first, outer, seen = compiled.id, callers, set()
        seen.add(compiled.code)
        found[compiled.id] = first
    return found


def follows_break(compiled: Compile) -> bool:
    """Whether it was compiled during a call that had already broken its graph."""
    trace = compiled.trace
    callers = [(frame.file, frame.line) for frame in trace.stack(compiled.row.caller)]
    first = trace.view(_first_breaks)
    outer = (tuple(callers[start:]) for start in range(len(callers)))
    return compiled.is_resumed or any(first.get(each, compiled.id) < compiled.id for each in outer)


def _first_breaks(trace: Trace) -> dict[tuple[tuple[int, int], ...], int]:
    """By the lines that called it, the first compile that broke its graph."""
    broken = sorted({event.compile for _, event in trace.events("graph_break")} - {0}, reverse=True)
    return {
        tuple((frame.file, frame.line) for frame in trace.stack(trace.compile(each).caller)): each
        for each in broken
    }
