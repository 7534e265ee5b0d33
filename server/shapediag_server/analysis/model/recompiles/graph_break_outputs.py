"""Values that a graph break made, and that the code after it takes as inputs."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model import origins, places
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.analysis.model.errors.failures import classified
from shapediag_server.analysis.model.places import Place
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.torchtext import settings, sources


@dataclass(frozen=True)
class BreakOutput:
    # The expression that broke the graph. It may lie inside the call whose result is held.
    place: Place
    # Its GraphBreak event; 0 if torch logged none.
    event: int
    # The setting with which torch would have traced it, if there is one.
    capture: str
    is_inside_call: bool


def made_at(compiled: Compile, text: str) -> BreakOutput | None:
    """The break whose result a source, or a guard that begins with one, is about."""
    return compiled.trace.view(_results).get(compiled.id, {}).get(sources.variable_of(text))


def read_at(compiled: Compile, text: str) -> BreakOutput | None:
    """The same, if that line itself decides the value: a number, or a size that depends on data."""
    found = made_at(compiled, text)
    if found is None or sources.is_layout(text):
        return None
    is_number = ".size()" not in text
    return (
        found
        if is_number or (found.capture == settings.CAPTURE_SHAPES and not found.is_inside_call)
        else None
    )


def is_incidental(trace: Trace, guard: int) -> bool:
    """Whether no line of the user's asked for it, as a loop or a branch does."""
    event = trace.event(guard)
    is_question = trace.expr(event.guard.asked).op in CONDITIONS
    return not event.HasField("guard") or (
        is_question and origins.origin_of(trace, "condition", guard) != "user"
    )


def _results(trace: Trace) -> dict[int, dict[str, BreakOutput]]:
    breaks: dict[tuple[int, int], int] = {}
    for event_id, event in trace.events("graph_break"):
        for frame in trace.stack(event.stack):
            breaks.setdefault((frame.file, frame.line), event_id)
    found: dict[int, dict[str, BreakOutput]] = {}
    # A variable that took a break's result may be held over a later break too.
    assigned: dict[tuple[int, str], dict[str, BreakOutput]] = {}
    for compiled in (each for each in compiles(trace) if each.row.resumed_after):
        frame, result = trace.frame(compiled.row.resumed_after), compiled.row.break_result
        variables = assigned.setdefault((frame.file, compiled.function), {})
        found[compiled.id] = {name: each for name, each in variables.items() if each.place.line < frame.line}
        if result:
            held = found[compiled.id][result] = _held(compiled, breaks.get((frame.file, frame.line), 0))
            if (name := compiled.row.aliases.get(result, "")).isidentifier() and not held.is_inside_call:
                variables[f"L[{name!r}]"] = held
    return found


def _held(compiled: Compile, event_id: int) -> BreakOutput:
    trace, event = compiled.trace, compiled.trace.event(event_id)
    here = places.place_of(trace, trace.frame(compiled.row.resumed_after))
    inner = places.innermost(trace, event.stack) or here
    match = classified(f"Unsupported: {event.graph_break.type}") if event_id else None
    capture = settings.CAPTURES.get(match.family if match else "", "")
    is_inside = places.line_key(inner) != places.line_key(here)
    # Whatever else breaks the graph inside a call has no bearing on what the call returns.
    return BreakOutput(
        inner if is_inside and capture else here, event_id, capture, is_inside and bool(capture)
    )
