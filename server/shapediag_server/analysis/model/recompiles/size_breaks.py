"""Graph breaks that would not happen if the sizes were static, and the compiles that go on after them."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places, syntax
from shapediag_server.analysis.model.compiles import Compile, compile_of
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.recompiles.guard_failures import Miss, misses
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.torchtext import folding, frames, sources


@dataclass(frozen=True)
class SizeBreak:
    # That of the attempt that met the break, which torch then abandoned.
    env: ShapeEnv
    # A GraphBreak event, or an Error where breaking was forbidden.
    id: int
    call: pb.UntracedCall

    @property
    def event(self) -> pb.Event:
        return self.env.trace.event(self.id)

    @property
    def compile(self) -> Compile:
        return compile_of(self.env.trace, self.event.compile)

    @property
    def place(self) -> Place | None:
        return places.event_place(self.env.trace, self.event)

    @property
    def numbers(self) -> list[Expr]:
        return [self.env.trace.expr(each) for each in self.call.numbers]

    @property
    def symbols(self) -> list[str]:
        return sorted({name for each in self.numbers for name in each.symbols})

    def leads_to(self, compiled: Compile) -> bool:
        """Whether that is the rest of a function that was interrupted here."""
        trace = self.env.trace
        resumed_at = trace.frame(compiled.row.definition).file, frames.resumed_line(compiled.row.code_name)
        return any((frame.file, frame.line) == resumed_at for frame in trace.stack(self.event.stack))


def size_break(trace: Trace, event_id: int) -> SizeBreak | None:
    event = trace.event(event_id)
    call = event.graph_break.call if event.HasField("graph_break") else event.error.call
    found = SizeBreak(environment(trace, event.environment), event_id, call)
    if not folding.is_ordering(call.type) and not (
        call.otherwise_constant and folding.takes_constants(call.callee)
    ):
        return None
    # A number that is read from data stays symbolic whatever the sizes are.
    from_inputs = all(
        (source := found.env.symbol(each).source) and not sources.is_item(source) for each in found.symbols
    )
    has_size = any(type(found.env.hints.get(each, 0)) is int for each in found.symbols)
    # Raising breaks the graph, whatever the message is made of.
    return found if from_inputs and has_size and syntax.role(found.place) != "raise" else None


def size_breaks(trace: Trace) -> list[list[SizeBreak]]:
    """By line. One that breaks the graph for another reason too, as print(str(n)) does, is left out."""
    return trace.view(_by_line)


def _by_line(trace: Trace) -> list[list[SizeBreak]]:
    lines: dict[tuple[str, int], list[SizeBreak]] = {}
    everyday = set()
    for event_id, event in trace.events("graph_break"):
        line = places.line_key(places.event_place(trace, event))
        if found := size_break(trace, event_id):
            lines.setdefault(line, []).append(found)
        else:
            everyday.add(line)
    return [group for line, group in lines.items() if line not in everyday]


def is_result_of_break(compiled: Compile, text: str) -> bool:
    """Whether a source or a guard is about what such a break computed, or held while it did."""
    return sources.is_number_held_over_break(text) and any(
        each.leads_to(compiled) for group in size_breaks(compiled.trace) for each in group
    )


def following(group: list[SizeBreak]) -> list[Miss]:
    """The recompiles that come about because the break's result is an input of the graph after it."""
    return [
        miss
        for miss in misses(group[0].env.trace).values()
        if any(each.leads_to(miss.new) for each in group)
        and any(
            map(
                sources.is_number_held_over_break,
                [*(each.subject for each in miss.roots), *(each.text for each in miss.checks)],
            )
        )
    ]
