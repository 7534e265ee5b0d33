"""Compiled functions: the graphs in each one's cache, their inputs, and all that they require of a call."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import sizes_pb2 as pb
from shapediag_proto.v1.trace_pb2 import Event
from shapediag_server.analysis import places
from shapediag_server.analysis.graphs import Condition, Graph, graphs, source_values
from shapediag_server.analysis.heuristics import heuristic_of
from shapediag_server.analysis.sizes.layouts import BASE, Layout
from shapediag_server.symbolic import show
from shapediag_server.symbolic.evaluation import Number

WHOLE_TEXT = 1_000_000
RUNTIME_ASSERT = "runtime_assert"
_OF_LAYOUT = re.compile(r"\.stride\(\)\[\d+\]$|\.storage_offset\(\)$|\._base\.")
_SIZE_FAILURE = (
    r"tensor '{0}' (?:size|stride) mismatch|(?<![\w.]){0}\.(?:shape\[|stride\(|storage_offset|_base)"
)
# A shape guard that raised, or a difference in marks such as mark_dynamic, which a tried tensor has none of.
_NAMES_NO_INPUT = re.compile(
    r"by zero$|'NoneType' object has no attribute '(?:size|stride|storage_offset)'|^_dynamo_\w+_indices "
)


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
        return [f"{self.source}.size()[{index}]" for index in range(len(self.recorded))]


def is_layout(source: str) -> bool:
    return bool(_OF_LAYOUT.search(source))


def origin(condition: Condition) -> str:
    if heuristic_of(condition):
        return "backend"
    on_layout = condition.kind in ("equality", "range") and any(map(is_layout, condition.expr.symbols))
    return "layout" if on_layout and condition.origin in ("zero_one", "static") else condition.origin


def guard_id(condition: Condition) -> str:
    return f"{condition.graph.row.label}:g{condition.number}" if condition.number else ""


def limit(condition: Condition, text: str = "") -> pb.Limit:
    heuristic = heuristic_of(condition)
    return pb.Limit(
        heuristic=heuristic.name if heuristic else "",
        text=text or condition.readable(400),
        guard=guard_id(condition),
        origin=origin(condition),
        location=condition.place,
        basis="proved",
    )


def caveats(trace: Trace) -> list[str]:
    found = [f"the trace is incomplete: {gap}" for gap in trace.gaps]
    if trace.header.simulated:
        assumed = "".join(f"\n  - {each}" for each in trace.header.assumptions)
        found.append(f"simulated for {trace.header.device}; nothing ran on a GPU. Assumed:{assumed}")
    return found


class Entry:
    """One compile, and the graph that it left in the cache if it succeeded."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.label = graph.row.label
        self.is_export = graph.row.entry == "export"

    @property
    def has_guards(self) -> bool:
        graph = self.graph
        return graph.end.outcome == "ok" and bool(graph.guard_set_event) and not graph.guard_set.failed

    @property
    def why_no_graph(self) -> str:
        return {
            "ok": "it installs no guards",
            "error": "the compile failed",
            "skipped": "torch runs it eagerly",
            "refused": "recompiling was forbidden",
            "limit": "the recompile limit was reached",
        }.get(self.graph.end.outcome, "the compile did not finish")

    @cached_property
    def inputs(self) -> list[Input]:
        listed = [each.name for each in self.graph.guard_set.inputs]
        entered = [event.input.source for _, event in self.graph.env.events("input")]
        # Of those that the guards do not list, an int is a constant, and a tensor is torch's own.
        others = [each for each in entered if not self.has_guards or each in self.graph.recorded_values]
        return self._read([*listed, *others], self.graph.recorded_values)

    @cached_property
    def call_values(self) -> dict[str, Number]:
        """All that is known of the call that was compiled, with the inputs that only older graphs use."""
        passed = [each for _, event in self._failures for each in event.guard_failure.values]
        return source_values(self.graph.trace, passed) | self.graph.recorded_values

    @cached_property
    def call_inputs(self) -> list[Input]:
        passed = [each.name for _, event in self._failures for each in event.guard_failure.values]
        sources = [each.source for each in self.inputs] + [
            each for each in passed if each[:2] in ("L[", "G[")
        ]
        return self._read(sources, self.call_values)

    def _read(self, sources: list[str], values: dict[str, Number]) -> list[Input]:
        found = []
        for source in dict.fromkeys(sources):
            name, scalar = self.graph.env.spell(source), values.get(source)
            if type(scalar) is int:
                found.append(Input(name, source, (scalar,), False))
            elif f"{source}.size()[0]" in values and not source.endswith(BASE):
                found.append(Input(name, source, Layout.read(source, values).sizes, True))
        return found

    @cached_property
    def _failures(self) -> list[tuple[int, Event]]:
        return list(self.graph.trace.events("guard_failure", compile=self.graph.id))

    @property
    def follows_unrecorded(self) -> bool:
        """Whether the cache already held a graph from before the recording."""
        return any(not event.guard_failure.cached_compile for _, event in self._failures)

    @cached_property
    def conditions(self) -> list[Condition]:
        """What torch enforces, before the graph runs or inside it."""
        enforced = [each for each in self.graph.conditions if self._is_enforced(each)]
        return [*self._constant_ints(), *enforced, *self._runtime_asserts()]

    def _is_enforced(self, condition: Condition) -> bool:
        sources = condition.expr.symbols
        if self.is_export and condition.kind == "stride":
            return False
        # The trace leaves out the sizes of weights, which no call changes.
        is_constant = len(sources) == 1 and condition.kind in ("equality", "stride")
        return not is_constant or sources <= self.graph.recorded_values.keys()

    def _constant_ints(self) -> list[Condition]:
        symbolic = {each.name for each in self.graph.guard_set.inputs}
        return [
            Condition(self.graph, f"{each.source} == {each.recorded[0]}", "equality", 0, 0, each.source)
            for each in self.inputs
            if not each.is_tensor and each.source not in symbolic
        ]

    def _runtime_asserts(self) -> list[Condition]:
        """The checks inside the graph that depend on input sizes alone."""
        env, found = self.graph.env, []
        variables = {variable for each in self.inputs for variable in each.variables}
        for event_id in env.guards:
            guard, expr = env.trace.event(event_id).guard, env.condition(event_id)
            sources = {name: env.symbol(name).source for name in expr.symbols}
            if guard.runtime_assert and guard.status == guard.LIVE and set(sources.values()) <= variables:
                text = show(expr, sources.__getitem__, WHOLE_TEXT)
                found.append(Condition(self.graph, text, RUNTIME_ASSERT, event_id))
        return found

    def differs_from(self, other: Entry) -> str:
        """What told the calls of two graphs apart, if it was something besides sizes."""
        older, newer = sorted((self, other), key=lambda each: each.graph.id)
        kinds = {each.name: each.value for each in older.graph.guard_set.inputs}
        for each in newer.graph.guard_set.inputs:
            was = kinds.get(each.name, each.value)
            if (was.dtype, was.device) != (each.value.dtype, each.value.device):
                return f"{self.graph.env.spell(each.name)} has another dtype or device"
        for _, event in newer._failures:
            if event.guard_failure.cached_compile == older.graph.id:
                first = re.split(r"\s+# |\n", event.guard_failure.reason, maxsplit=1)[0].strip()
                reasons = map(
                    older.graph.env.spell, [first, *(each.text for each in event.guard_failure.checks)]
                )
                others = (
                    each[:200] or "torch gave no reason"
                    for each in reasons
                    if not older._is_about_sizes(each)
                )
                return next(others, "")
        return ""

    def _is_about_sizes(self, reason: str) -> bool:
        patterns = (
            (_SIZE_FAILURE if each.is_tensor else r"(?<![\w.'])(?<!id\(){0}(?![\w.\['])").format(
                re.escape(each.name)
            )
            for each in self.inputs
        )
        return bool(_NAMES_NO_INPUT.search(reason)) or any(re.search(each, reason) for each in patterns)


class Function:
    """The compiles of one piece of code that share a cache."""

    def __init__(self, attempts: list[Entry]) -> None:
        self.attempts = attempts
        self.cache = [each for each in attempts if each.has_guards]
        first = attempts[0].graph
        self.trace = first.trace
        self.is_resumed = first.function != first.row.function
        self.name = f"{first.function} (after a graph break)" if self.is_resumed else first.function

    def graph_break(self, entry: Entry) -> str:
        """Where a graph stops short of the function's end; empty if it does not."""
        trace = self.trace
        for _, event in trace.events("graph_break", compile=entry.graph.id):
            return places.brief(places.event_place(trace, event))
        # Not every break is logged, but the code after it is named for the function.
        resumed = f"torch_dynamo_resume_in_{entry.graph.row.code_name}_at_"
        logged = any(trace.event_ids("graph_break", compile=each.graph.id) for each in self.attempts)
        followers = (each.row.code_name for each in graphs(trace)[entry.graph.id : entry.graph.id + 1])
        return (
            places.brief(None) if not logged and any(each.startswith(resumed) for each in followers) else ""
        )

    @cached_property
    def after_graph_break(self) -> bool:
        """Whether it was first compiled during a call that had already broken its graph."""
        first = self.attempts[0].graph
        callers = [(frame.file, frame.line) for frame in self.trace.stack(first.row.caller)]
        for earlier in graphs(self.trace)[: first.id - 1]:
            if self.trace.event_ids("graph_break", compile=earlier.id):
                outer = [(frame.file, frame.line) for frame in self.trace.stack(earlier.row.caller)]
                if outer and callers[-len(outer) :] == outer:
                    return True
        return self.is_resumed


def _functions(trace: Trace) -> list[Function]:
    caches: list[list[Entry]] = []
    current: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
    for graph in graphs(trace):
        if graph.row.entry == "standalone":
            continue
        key = (*graph.code, graph.row.code_name)
        # torch.compiler.reset() empties the cache, and the labels start again.
        if not current[key] or any(each.label == graph.row.label for each in current[key]):
            current[key] = []
            caches.append(current[key])
        current[key].append(Entry(graph))
    return [Function(each) for each in caches]


def functions(trace: Trace) -> list[Function]:
    return trace.view(_functions)
