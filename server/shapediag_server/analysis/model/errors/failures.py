"""A recorded exception, read for what the rules need: its kind, where it surfaced, what its frames held."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import origins, places
from shapediag_server.analysis.model.compiles import Compile, compile_of, compiles, source_values
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.symbolic import clip
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.torchtext import errors, frames

if TYPE_CHECKING:
    from shapediag_server.torchtext.messages.classify import Match

_OF_TRACING = ("data_dependent", "constraint_violation", "symbolic_unsupported", "unknown_symbol")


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
        return clip(errors.headline(self.type, self.root.message), 240)

    @cached_property
    def match(self) -> Match | None:
        return _classified(self.root)

    def says(self, kind: str) -> bool:
        """Whether its message is one of those of a kind of finding."""
        return self.match is not None and self.match.kind == kind

    @property
    def is_about_symbols(self) -> bool:
        """Whether its message is one that only tracing can give."""
        return any(map(self.says, _OF_TRACING))

    @property
    def fatal(self) -> bool:
        """Whether it ended its process."""
        return self.id == first_sighting(self.trace, self.trace.record.end.error)

    @property
    def broke_graph(self) -> bool:
        return self.id in self.trace.view(_behind_breaks)

    @property
    def failed_compile(self) -> Compile | None:
        """The outermost compile that it ended with an error. A graph break ends none in that way."""
        return self.trace.view(_ended_by).get(self.id)

    @cached_property
    def refused_compile(self) -> int:
        """The compile that torch refused to do, if that is the failure. Its failed guards are the cause."""
        compiled = compile_of(self.trace, self.event.compile)
        if not compiled.id and self.says("recompile"):
            # This error is raised once the failed guards have been found.
            compiled = compile_of(self.trace, self.trace.event(self.id - 1).compile)
        refused = compiled.end.outcome in ("limit", "refused") or self.type == "RecompileError"
        return compiled.id if refused and self.trace.event_ids("guard_failure", compile=compiled.id) else 0

    @property
    def in_compile(self) -> bool:
        return self.event.phase != "runtime"

    @property
    def in_graph(self) -> bool:
        """Whether a compiled graph raised it while it ran."""
        return not self.in_compile and bool(self.event.error.in_graph or self.event.operator)

    @property
    def in_compiled_code(self) -> bool:
        """Whether it was raised while tracing, or by a part of a compiled function that ran eagerly."""
        tracebacks = (places.calls(self.trace, each.traceback) for each in self._final)
        return self.in_compile or any(map(frames.in_compiled_function, tracebacks))

    @cached_property
    def env(self) -> ShapeEnv:
        chosen = self.event.environment or self.trace.operator(self.event.operator).environment
        return environment(self.trace, chosen)

    def environments(self) -> list[ShapeEnv]:
        """Where to look for what failed: its own environment if that is known, else all, newest first."""
        # A loaded program has an environment of its own, which holds none of its guards.
        if self.env.id and not (
            self.trace.compile(self.env.compile).entry == "standalone" and not self.env.guards
        ):
            return [self.env]
        every = range(len(self.trace.record.environments), 0, -1)
        return [environment(self.trace, each) for each in every] or [self.env]

    @cached_property
    def surfaced(self) -> Place | None:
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
    def call(self) -> Place | None:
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
    def calls(self) -> list[frames.Call]:
        """The traceback, innermost first."""
        return places.calls(self.trace, self.root.traceback)

    @cached_property
    def held(self) -> list[Held]:
        """Innermost first."""
        found = []
        for frame_values in self.root.frames:
            frame = self.trace.frame(frame_values.frame)
            users = self.trace.file(frame.file).owner in places.OUTSIDE_TORCH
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

    @property
    def checked(self) -> Expr | None:
        """The condition of the torch._check that raised it."""
        found = (each for each in self.held if (each.function, each.name) == (frames.CHECK, frames.CHECKED))
        return next((self.trace.expr(each.value.scalar) for each in found if each.value.scalar), None)

    def real_values(self, env: ShapeEnv) -> dict[str, Number]:
        """What the symbols really were, where the failing graph still held them."""
        found = source_values(self.trace, self.event.error.symbol_values)
        symbol_of = compile_of(self.trace, env.compile).symbol_of
        return {
            symbol_of.get(name) or env.original(Expr.symbol(name)).atom: value
            for name, value in found.items()
            if name in symbol_of or name in env.births
        }

    def last(self, fact: str) -> int:
        """The newest such event of the failing compile before the failure; 0 if there is none."""
        events = self.trace.event_ids(fact, compile=self.event.compile) if self.in_compile else ()
        return max((each for each in events if each < self.id), default=0)


def failures(trace: Trace) -> list[Failure]:
    """The error that ended a process, then those that it outlived."""
    return trace.view(_all)


def fatal_failure(trace: Trace) -> Failure | None:
    return failures(trace)[0] if trace.record.end.error else None


def _all(trace: Trace) -> list[Failure]:
    last = {first_sighting(trace, event_id): event_id for event_id in trace.event_ids("error")}
    if fatal := trace.record.end.error:
        last.pop(first_sighting(trace, fatal), None)
    return [Failure(trace, event_id) for event_id in (fatal, *last.values()) if event_id]


def _ended_by(trace: Trace) -> dict[int, Compile]:
    failed = (each for each in reversed(compiles(trace)) if each.end.outcome == "error")
    return {first_sighting(trace, each.end.error): each for each in failed}


def _behind_breaks(trace: Trace) -> set[int]:
    return {first_sighting(trace, event.graph_break.error) for _, event in trace.events("graph_break")}


def first_sighting(trace: Trace, event_id: int) -> int:
    """torch rewraps an error on its way out. Its first sighting has the most to tell."""
    while 0 < (cause := trace.event(event_id).cause) < event_id and trace.event(cause).HasField("error"):
        event_id = cause
    return event_id


def classified(text: str) -> Match | None:
    """A program with no error does not pay for loading the families of messages."""
    from shapediag_server.torchtext.messages.classify import classify

    return classify(text)


def _classified(exception: pb.Raised) -> Match | None:
    return classified(f"{exception.type.rpartition('.')[2]}: {exception.message[:4000]}")
