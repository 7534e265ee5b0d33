"""Compiled functions: the graphs in each one's cache, their inputs, and all that they require of a call."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.v1 import sizes_pb2 as pb
from shapediag_proto.v1.trace_pb2 import Event
from shapediag_server.analysis.model.compiles import Compile, Condition, source_values
from shapediag_server.analysis.model.export import exports, retries
from shapediag_server.analysis.model.export.exports import RUNTIME_ASSERT
from shapediag_server.analysis.model.export.guard_effects import effect
from shapediag_server.analysis.model.export.runtimes import FILTER, runtimes
from shapediag_server.analysis.model.heuristics import heuristic_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles import breaks
from shapediag_server.analysis.queries.sizes.layouts import Layout
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.phrases import brief
from shapediag_server.analysis.wording.places import located
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.torchtext import reasons, sources
from shapediag_server.torchtext.sources import BASE

WHOLE_TEXT = 1_000_000


@dataclass(frozen=True)
class Input:
    """A tensor or an int, with the sizes or the value that a recorded call gave it."""

    name: str
    source: str
    recorded: tuple[int, ...]
    is_tensor: bool

    @property
    def variables(self) -> list[str]:
        if not self.is_tensor:
            return [self.source]
        return [sources.size(self.source, index) for index in range(len(self.recorded))]


def origin(condition: Condition) -> str:
    if heuristic_of(condition):
        return "backend"
    on_layout = condition.kind in ("equality", "range") and any(
        map(sources.is_layout, condition.expr.symbols)
    )
    return "layout" if on_layout and condition.origin in ("zero_one", "static") else condition.origin


def limit(condition: Condition, text: str = "") -> pb.Limit:
    return pb.Limit(
        heuristic=heuristics.name(heuristic_of(condition)),
        text=text or names.condition(condition, 400),
        guard=condition.id,
        origin=origin(condition),
        location=located(condition.place),
        basis="proved",
    )


class Entry:
    """One compile, and the graph that it left in the cache if it succeeded."""

    def __init__(self, compiled: Compile) -> None:
        self.compile = compiled
        self.label = compiled.label
        self.has_guards = compiled.has_guards
        self.is_export = compiled.row.entry == "export"
        self.runtimes = runtimes(compiled)

    @property
    def why_no_graph(self) -> str:
        return {
            "ok": "it installs no guards",
            "error": "the compile failed",
            "skipped": "torch runs it eagerly",
            "refused": "recompiling was forbidden",
            "limit": "the recompile limit was reached",
        }.get(self.compile.end.outcome, "the compile did not finish")

    @cached_property
    def inputs(self) -> list[Input]:
        listed = [each.name for each in self.compile.guard_set.inputs]
        entered = [event.input.source for _, event in self.compile.env.events("input")]
        # Of those that the guards do not list, an int is a constant, and a tensor is torch's own.
        others = [each for each in entered if not self.has_guards or each in self.compile.recorded_values]
        return self._read([*listed, *others], self.compile.recorded_values)

    @cached_property
    def call_values(self) -> dict[str, Number]:
        """All that is known of the call that was compiled, with the inputs that only older graphs use."""
        passed = [each for _, event in self._failures for each in event.guard_failure.values]
        return source_values(self.compile.trace, passed) | self.compile.recorded_values

    @cached_property
    def call_inputs(self) -> list[Input]:
        passed = [each.name for _, event in self._failures for each in event.guard_failure.values]
        rooted = [each for each in passed if sources.is_local(each) or sources.is_global(each)]
        return self._read([*(each.source for each in self.inputs), *rooted], self.call_values)

    def _read(self, listed: list[str], values: dict[str, Number]) -> list[Input]:
        found = []
        for source in dict.fromkeys(listed):
            name, scalar = self.compile.env.spell(source), values.get(source)
            if type(scalar) is int:
                found.append(Input(name, source, (scalar,), False))
            elif sources.size(source, 0) in values and not source.endswith(BASE):
                found.append(Input(name, source, Layout.read(source, values).sizes, True))
        return found

    @cached_property
    def _failures(self) -> list[tuple[int, Event]]:
        return list(self.compile.trace.events("guard_failure", compile=self.compile.id))

    @property
    def follows_unrecorded(self) -> bool:
        """Whether the cache already held a graph from before the recording."""
        return any(not event.guard_failure.cached_compile for _, event in self._failures)

    @cached_property
    def conditions(self) -> list[Condition]:
        """All that the graph was compiled for, whether it is checked before the graph runs or inside it."""
        enforced = [each for each in self.compile.conditions if self._is_enforced(each)]
        if self.is_export:
            enforced = exports.without_hidden_dims(
                self.compile, [*enforced, *exports.late_bounds(self.compile)]
            )
        return [*self._constant_ints(), *enforced, *self._runtime_asserts(), *self._of_runners()]

    @cached_property
    def checks(self) -> list[Condition]:
        """What really refuses a call. One that passes these and fails a condition runs unchecked."""
        if self.runtimes:
            first, *others = self.runtimes
            ints = [each for each in self._constant_ints() if first.kind != FILTER or first.keeps(each)]
            kept = [each for each in first.checks if self._is_enforced(each)]
            return [*ints, *(each for each in kept if all(each in other.checks for other in others))]
        return (
            [*self._constant_ints(), *exports.input_checks(self.compile)]
            if self.is_export
            else self.conditions
        )

    def _of_runners(self) -> list[Condition]:
        """What converting the graph added to its conditions."""
        env, sizes = self.compile.env, exports.input_sizes(self.compile) if self.runtimes else {}
        return [
            exports.as_condition(self.compile, guard)
            for runtime in self.runtimes
            for guard in runtime.own_guards
            if effect(runtime, env, guard)
            if all(env.symbol(name).source in sizes for name in env.condition(guard).symbols)
        ]

    def _is_enforced(self, condition: Condition) -> bool:
        read = condition.expr.symbols
        if self.is_export and condition.kind == "stride":
            return False
        # The trace leaves out the sizes of weights, which no call changes.
        is_constant = len(read) == 1 and condition.kind in ("equality", "stride")
        return not is_constant or read <= self.compile.recorded_values.keys()

    def _constant_ints(self) -> list[Condition]:
        symbolic = {each.name for each in self.compile.guard_set.inputs}
        return [
            Condition(self.compile, f"{each.source} == {each.recorded[0]}", "equality", 0, 0, each.source)
            for each in self.inputs
            if not each.is_tensor and each.source not in symbolic
        ]

    def _runtime_asserts(self) -> list[Condition]:
        """The checks inside the graph that depend on input sizes alone."""
        asserts = self.compile.env.asserts_on(self.compile.env.births)
        on_inputs = exports.input_guards(self.compile) if asserts else ()
        return [
            exports.as_condition(self.compile, each, RUNTIME_ASSERT) for each in on_inputs if each in asserts
        ]

    def differs_from(self, other: Entry) -> str:
        """What told the calls of two graphs apart, if it was something besides sizes."""
        older, newer = sorted((self, other), key=lambda each: each.compile.id)
        kinds = {each.name: each.value for each in older.compile.guard_set.inputs}
        for each in newer.compile.guard_set.inputs:
            was = kinds.get(each.name, each.value)
            if (was.dtype, was.device) != (each.value.dtype, each.value.device):
                return f"{self.compile.env.spell(each.name)} has another dtype or device"
        for _, event in newer._failures:
            if event.guard_failure.cached_compile == older.compile.id:
                first = reasons.guard_of(event.guard_failure.reason)
                failed = map(
                    older.compile.env.spell, [first, *(each.text for each in event.guard_failure.checks)]
                )
                others = (
                    each[:200] or "torch gave no reason" for each in failed if not older._is_about_sizes(each)
                )
                return next(others, "")
        return ""

    def _is_about_sizes(self, reason: str) -> bool:
        return reasons.names_no_input(reason) or any(
            (reasons.is_about_tensor if each.is_tensor else reasons.is_about_number)(reason, each.name)
            for each in self.inputs
        )


class Function:
    """The compiles of one piece of code that share a cache."""

    def __init__(self, attempts: list[Entry]) -> None:
        self.attempts = attempts
        self.cache = [each for each in attempts if each.has_guards]
        first = attempts[0].compile
        self.trace = first.trace
        process = f"{self.trace.name}/" if self.trace.name else ""
        self.name = process + first.function + (" (after a graph break)" if first.is_resumed else "")

    def graph_break(self, entry: Entry) -> str:
        """Where a graph stops short of the function's end; empty if it does not."""
        for each in breaks.breaks(entry.compile):
            return brief(each.place)
        return brief(None) if not self._has_logged_break and breaks.is_resumed_next(entry.compile) else ""

    @cached_property
    def _has_logged_break(self) -> bool:
        return any(breaks.breaks(each.compile) for each in self.attempts)

    @cached_property
    def after_graph_break(self) -> bool:
        return breaks.follows_break(self.attempts[0].compile)


def _functions(program: Program) -> list[Function]:
    caches: list[dict[str, Entry]] = []
    current: dict[tuple[object, ...], dict[str, Entry]] = defaultdict(dict)
    # Of an exporter's own attempts, the user gets only the last.
    kept = (each for each in program.compiles if retries.attempts(each)[-1] is each)
    for compiled in (each for each in kept if each.row.entry != "standalone"):
        key = (compiled.trace.name, *compiled.code, compiled.row.code_name)
        # torch.compiler.reset() empties the cache, and the labels start again.
        if not current[key] or compiled.label in current[key]:
            current[key] = {}
            caches.append(current[key])
        current[key][compiled.label] = Entry(compiled)
    return [Function(list(each.values())) for each in caches]


def functions(program: Program) -> list[Function]:
    """Of every process. Each has a cache of its own."""
    return program.view(_functions)
