"""A recorded exception, read for what the rules need: its kind, where it surfaced, what its frames held."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import report_pb2 as out
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis import origins, places
from shapediag_server.analysis.drafts import Draft
from shapediag_server.analysis.environment import Environment, environment
from shapediag_server.analysis.graphs import graph, source_values
from shapediag_server.symbolic import clip
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.torchtext.messages import Match, classify

_QUOTED = re.compile(r"\): got (\w+)\(\\?['\"](.{1,400}?)(?:\\+n|\\?['\"]\))")


class Held(NamedTuple):
    """A symbolic value in one of the traceback's frames."""

    function: str
    users: bool
    name: str
    value: pb.Value
    assigned: int
    # The environment that the value, or else the frame's ShapeEnv, belongs to.
    environment: int


class Failure:
    def __init__(self, trace: Trace, event_id: int) -> None:
        self.trace = trace
        self.id = first_sighting(trace, event_id)
        self.event = trace.event(self.id)
        self.chain = self.event.error.chain
        # The last sighting has the longest traceback, up to the user's outermost frame.
        self._final = trace.event(event_id).error.chain

    @cached_property
    def root(self) -> pb.Raised:
        """The first cause, less any exception that was merely being handled when the real one was raised."""
        known = [each for each in self.chain if (match := _classified(each)) and match.kind != "not_shape"]
        if known:
            return known[-1]
        wrappers = [each.type.startswith("torch.") for each in self.chain]
        return next((each for each, wraps in zip(self.chain, wrappers, strict=True) if not wraps), None) or (
            self.chain[-1] if self.chain else pb.Raised()
        )

    @property
    def type(self) -> str:
        return self.root.type.rpartition(".")[2]

    @property
    def headline(self) -> str:
        # Dynamo may keep an operator's error only as text inside its own.
        if quoted := _QUOTED.search(self.root.message):
            return clip(f"{quoted[1]}: {quoted[2]}", 240)
        lines = [line.strip() for line in self.root.message.splitlines() if line.strip()]
        return clip(f"{self.type}: {lines[0]}" if lines else self.type, 240)

    @cached_property
    def match(self) -> Match | None:
        return _classified(self.root)

    @property
    def in_compile(self) -> bool:
        return self.event.phase != "runtime"

    @property
    def in_graph(self) -> bool:
        """Whether a compiled graph raised it while it ran."""
        return not self.in_compile and bool(self.event.error.in_graph or self.event.operator)

    @cached_property
    def env(self) -> Environment:
        chosen = self.event.environment or self.trace.operator(self.event.operator).environment
        return environment(self.trace, chosen)

    def environments(self) -> list[Environment]:
        """Where to look for what failed: its own environment if that is known, else all, newest first."""
        if self.env.id:
            return [self.env]
        return [environment(self.trace, each) for each in range(len(self.trace.record.environments), 0, -1)]

    @cached_property
    def surfaced(self) -> out.Place | None:
        """The user's line that was running, or being traced, when it was raised."""
        running = places.innermost(self.trace, self.root.traceback)
        traced = places.innermost(
            self.trace, self.trace.operator(self.event.operator).stack
        ) or places.innermost(self.trace, self.event.stack)
        # A frame further out than generated code only started it.
        owners = (self.trace.file(frame.file).owner for frame in self.trace.stack(self.root.traceback))
        nearest = next((owner for owner in owners if owner != pb.SourceFile.TORCH), None)
        runs_directly = self.in_compile and nearest != pb.SourceFile.GENERATED
        found = (running or traced) if runs_directly else (traced or running)
        return found or self.call

    @property
    def call(self) -> out.Place | None:
        """The user's call that led to it."""
        if self.in_compile:
            return places.call_place(self.trace, self.event.compile)
        return places.own(self.trace, *(each.traceback for each in (self.root, *self._final)))

    @property
    def stacks(self) -> tuple[int, ...]:
        return self.root.traceback, self.event.stack, self.trace.compile(self.event.compile).caller

    @property
    def operator_name(self) -> str:
        return origins.asking_operator(self.trace, self.event)

    @cached_property
    def functions(self) -> list[str]:
        return [frame.function for frame in self.trace.stack(self.root.traceback)]

    @cached_property
    def held(self) -> list[Held]:
        """Innermost first."""
        found = []
        for frame_values in self.root.frames:
            frame = self.trace.frame(frame_values.frame)
            users = self.trace.file(frame.file).owner in (pb.SourceFile.USER, pb.SourceFile.LIBRARY)
            own = next(
                (each.value.environment for each in frame_values.values if each.value.type == "ShapeEnv"), 0
            )
            found += [
                Held(
                    frame.function, users, each.name, each.value, each.assigned, each.value.environment or own
                )
                for each in frame_values.values
            ]
        return found

    def expressions(self, value: pb.Value) -> Iterator[Expr]:
        return (self.trace.expr(each) for each in (value.scalar, *value.sizes) if each)

    def held_expr(self, function: str, name: str) -> Expr | None:
        found = (
            each for each in self.held if (each.function, each.name) == (function, name) and each.value.scalar
        )
        return next((self.trace.expr(each.value.scalar) for each in found), None)

    def real_values(self, env: Environment) -> dict[str, Number]:
        """What the symbols really were, where the failing graph still held them."""
        found = source_values(self.trace, self.event.error.symbol_values)
        symbol_of = graph(self.trace, env.compile).symbol_of
        return {
            symbol_of.get(name) or env.original(Expr.symbol(name)).atom: value
            for name, value in found.items()
            if name in symbol_of or name in env.births
        }

    def last(self, fact: str) -> int:
        """The newest such event of the failing compile before the failure; 0 if there is none."""
        events = self.trace.event_ids(fact, compile=self.event.compile) if self.in_compile else ()
        return max((each for each in events if each < self.id), default=0)

    def draft(self, kind: str, title: str = "", mechanism: str = "") -> Draft:
        draft = Draft(self.trace, kind, title, mechanism)
        draft.concerns(self.event.compile or self.env.compile)
        return draft

    @property
    def function(self) -> str:
        return graph(self.trace, self.event.compile or self.env.compile).function


def first_sighting(trace: Trace, event_id: int) -> int:
    """torch rewraps an error on its way out. Its first sighting has the most to tell."""
    while 0 < (cause := trace.event(event_id).cause) < event_id and trace.event(cause).HasField("error"):
        event_id = cause
    return event_id


def _classified(exception: pb.Raised) -> Match | None:
    return classify(f"{exception.type.rpartition('.')[2]}: {exception.message[:4000]}")
