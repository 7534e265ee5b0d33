"""A compile as later calls meet its graph: its inputs, and the conditions that they must satisfy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.tracefile.trace import UNKNOWN
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.origins import origin_of
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.analysis.model.specializations import specialization_of
from shapediag_server.symbolic import ParseError, parse, show, value_of
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.torchtext import frames, settings, sources

# These origins lie in the inputs, and in no line of the compiled code.
FROM_INPUTS = frozenset({"zero_one", "duck_sizing", "layout", "static", "torch"})
_MAX_TEXT = 100_000


@dataclass(frozen=True)
class Condition:
    """One thing that a call must satisfy. Its symbols are torch's sources: L['x'].size()[0]."""

    compile: Compile
    # As torch prints it.
    text: str
    # An InstalledGuard's kind, or "size" or "stride" for a constant that a tensor guard enforces.
    kind: str
    # The event that it comes from: a guard, a birth, a reuse, a constant size or an input. 0 if unknown.
    event: int
    # The position of its guard in the compile's list, from 1; 0 for a tensor guard.
    number: int = 0
    source: str = ""

    @cached_property
    def expr(self) -> Expr:
        try:
            return parse(self.text)
        except ParseError:
            return UNKNOWN

    @cached_property
    def origin(self) -> str:
        if self.kind == "equality" and f"{sources.BASE}." in self.text:
            return "layout"
        return origin_of(self.compile.trace, self.kind, self.event)

    @cached_property
    def place(self) -> Place | None:
        trace = self.compile.trace
        event = trace.event(self.event)
        if self.origin == "declaration" and (
            declared := places.innermost(trace, event.symbol.declaration.stack)
        ):
            return declared
        # A ShapesSpec's limits are asserts, each with the stack at which it was written.
        if self.origin == "declaration" and event.guard.stated and self.compile.env.specs:
            return places.event_place(trace, event)
        if self.origin in FROM_INPUTS or self.origin == "declaration" or not self.event:
            return places.call_place(trace, self.compile.id)
        specialization = specialization_of(self.compile.env, self.compile.symbol_of.get(self.source, ""))
        return (
            specialization.place
            if specialization and specialization.root == self.event
            else places.event_place(trace, event)
        )

    @property
    def id(self) -> str:
        """What `why` takes: "0/0:g3". Empty for a tensor guard."""
        return f"{self.compile.label}:g{self.number}" if self.number else ""

    @property
    def subject(self) -> str:
        """The source that it constrains; of several, the first."""
        return self.source or min(self.expr.symbols, default="")


class Compile:
    def __init__(self, trace: Trace, compile_id: int) -> None:
        self.trace = trace
        self.id = compile_id
        self.row = trace.compile(compile_id)

    @property
    def function(self) -> str:
        return frames.function_name(self.row.function)

    @property
    def label(self) -> str:
        return self.trace.label(self.id)

    @property
    def is_resumed(self) -> bool:
        """Whether it is the rest of a function, after a graph break."""
        return frames.is_resumed(self.row.function)

    def setting(self, name: str) -> str | None:
        """Its value when the compile began, as Python. None for one that traces do not hold."""
        return self.row.settings.get(name, settings.USUAL.get(name))

    @property
    def torch_version(self) -> str:
        return self.trace.header.versions.get("torch", "")

    @property
    def made_graph(self) -> bool:
        """Whether it did, or was still on its way to."""
        return self.end.outcome in ("ok", "unfinished")

    @property
    def code(self) -> tuple[str, int]:
        """What the compiles of one piece of code have in common."""
        frame, slash, _ = self.row.label.rpartition("/")
        return (frame if slash and self.row.entry == "compile" else self.row.label), self.row.definition

    @cached_property
    def end(self) -> pb.CompileEnd:
        ends = self.trace.event_ids("compile_end", compile=self.id)
        unended = pb.CompileEnd(outcome="ok" if self.row.entry == "standalone" else "unfinished")
        return self.trace.event(ends[-1]).compile_end if ends else unended

    @cached_property
    def end_event(self) -> int:
        """Its environment may learn more after this, from whatever the graph is given to."""
        ends = self.trace.event_ids("compile_end", compile=self.id)
        return ends[-1] if ends else len(self.trace.record.events) + 1

    @cached_property
    def guard_set_event(self) -> int:
        """The guards that torch produced last; 0 if it never came to that."""
        finals = [
            each for each, event in self.trace.events("guard_set", compile=self.id) if event.guard_set.final
        ]
        return finals[-1] if finals else 0

    @property
    def has_guards(self) -> bool:
        """Whether it left a graph that later calls are checked against."""
        return self.end.outcome == "ok" and bool(self.guard_set_event) and not self.guard_set.failed

    @property
    def guard_set(self) -> pb.GuardSet:
        return self.trace.event(self.guard_set_event).guard_set

    @cached_property
    def env(self) -> ShapeEnv:
        """The environment of the attempt that counts: earlier ones were abandoned."""
        ends = self.trace.event_ids("compile_end", compile=self.id)
        chosen = self.trace.event(self.guard_set_event or (ends[-1] if ends else 0)).environment
        return environment(self.trace, chosen or self.trace.view(_last_environments).get(self.id, 0))

    @property
    def owns_env(self) -> bool:
        """A branch of torch.cond is compiled in the environment of the compile around it."""
        return self.env.compile == self.id

    @cached_property
    def recorded_values(self) -> dict[str, Number]:
        """Every source's value in the call that was compiled."""
        return source_values(self.trace, self.guard_set.inputs, self.env.hints) | source_values(
            self.trace,
            (
                pb.NamedValue(name=event.input.source, value=event.input.real)
                for _, event in self.env.events("input")
            ),
        )

    @cached_property
    def guards(self) -> list[list[Condition]]:
        """For each installed guard, its conditions: two for a range with both bounds, else one."""
        return [list(self._split(number, guard)) for number, guard in enumerate(self.guard_set.guards, 1)]

    @property
    def was_cut_short(self) -> bool:
        """Whether it failed or was killed, so that nothing enforces its guards."""
        return self.end.outcome in ("error", "unfinished") or self.guard_set.failed

    @property
    def is_exported(self) -> bool:
        """Whether it gave an exported program."""
        return self.row.entry == "export" and self.has_guards

    @cached_property
    def listed_guards(self) -> list[tuple[pb.InstalledGuard, list[Condition]]]:
        """The guards that have ids: those that torch produced, or else those raised before it was cut short."""
        if self.guard_set.guards or not (self.was_cut_short and self.owns_env):
            return list(zip(self.guard_set.guards, self.guards, strict=True))
        env, raised = self.env, dict[str, int]()
        for each in (each for each in env.guards if not self.trace.event(each).guard.runtime_assert):
            raised.setdefault(
                show(env.condition(each), lambda name: env.symbol(name).source or name, _MAX_TEXT), each
            )
        return [
            (
                pb.InstalledGuard(text=text, kind="condition", events=[each]),
                [Condition(self, text, "condition", each, number)],
            )
            for number, (text, each) in enumerate(raised.items(), 1)
        ]

    @cached_property
    def conditions(self) -> list[Condition]:
        """Everything about sizes that a call must satisfy to reuse this graph."""
        installed = [condition for guard in self.guards for condition in guard]
        stated = {condition.text for condition in installed}
        return [*(each for each in self._constants() if each.text not in stated), *installed]

    def _split(self, number: int, guard: pb.InstalledGuard) -> Iterator[Condition]:
        events = [self.env.root(event) if guard.kind != "duck" else event for event in guard.events if event]
        parts = guard.text.split(" and ") if guard.kind == "range" else [guard.text]
        is_range = guard.kind == "range" and len(guard.events) == 2
        ends = list(map(self.env.bounder, guard.events, ("lower", "upper"))) if is_range else []
        if len(parts) == 2 and is_range:
            lower_first = parts[0].lstrip("(-")[:1].isdigit()
            for part, end in zip(parts if lower_first else parts[::-1], ends, strict=True):
                yield Condition(self, part, guard.kind, end, number, guard.source)
        else:
            event = next(filter(None, (*ends, *events)), 0)
            if guard.kind == "equality" and (explained := self._explain_constant(guard.source)):
                event = explained
            yield Condition(self, guard.text, guard.kind, event, number, guard.source)

    def _constants(self) -> Iterator[Condition]:
        # A view's base is tracked for its symbols, but has no tensor guard.
        for named in (each for each in self.guard_set.inputs if not each.name.endswith(sources.BASE)):
            for source, expression in properties(named):
                value = self.trace.expr(expression).as_int
                kind = found.name if (found := sources.property_of(source)) else ""
                if value is not None and named.value.is_tensor and kind in ("size", "stride"):
                    event = self._explain_constant(source) if kind == "size" else 0
                    yield Condition(self, f"{source} == {value}", kind, event, 0, source)

    def _explain_constant(self, source: str) -> int:
        """The guard that specialized a size, or the event that says that it was 0 or 1."""
        symbol = self.symbol_of.get(source)
        if symbol is None:
            return self.zero_or_one.get(source, 0)
        if specialization := specialization_of(self.env, symbol):
            return specialization.root
        chain = self.env.replacement_chain(Expr.symbol(symbol))
        return self.env.root(chain[-1]) if chain else 0

    @cached_property
    def symbol_of(self) -> dict[str, str]:
        return {source: name for name in self.env.births for source in self.env.sources(name)}

    @cached_property
    def zero_or_one(self) -> dict[str, int]:
        return {event.constant.source: event_id for event_id, event in self.env.events("constant")}


def properties(named: pb.NamedValue) -> Iterator[tuple[str, int]]:
    """The source and the expression id of each number that describes a value."""
    name, value = named.name, named.value
    if value.scalar:
        yield name, value.scalar
    for index, size in enumerate(value.sizes):
        yield sources.size(name, index), size
    for index, stride in enumerate(value.strides):
        yield sources.stride(name, index), stride
    if value.storage_offset:
        yield sources.storage_offset(name), value.storage_offset


def source_values(
    trace: Trace, values: Iterable[pb.NamedValue], symbols: dict[str, Number] | None = None
) -> dict[str, Number]:
    found = {
        source: value_of(trace.expr(expression), symbols or {})
        for named in values
        for source, expression in properties(named)
    }
    return {
        source: value
        for source, value in found.items()
        if value is not None and (type(value) is not float or math.isfinite(value))
    }


def _last_environments(trace: Trace) -> dict[int, int]:
    return {row.compile: environment_id for environment_id, row in enumerate(trace.record.environments, 1)}


def _all(trace: Trace) -> list[Compile]:
    return [Compile(trace, compile_id) for compile_id in range(1, len(trace.record.compiles) + 1)]


def compiles(trace: Trace) -> list[Compile]:
    return trace.view(_all)


def compile_of(trace: Trace, compile_id: int) -> Compile:
    every = compiles(trace)
    return every[compile_id - 1] if 0 < compile_id <= len(every) else Compile(trace, 0)
