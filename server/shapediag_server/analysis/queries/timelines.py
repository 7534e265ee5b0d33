"""A compile's events by symbol and by line. Each index is built when it is first asked for."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names

# What a reader most wants when not everything fits: the lowest first.
RANKS = {"simplification": 3, "kernel": 2, "assumption": 1, "arithmetic": 1}
Ranked = tuple[list[int], list[int], list[int], list[int]]
# A file's id and a line number.
Line = tuple[int, int]


_NARRATED = (
    "symbol", "reuse", "constant", "guard", "replacement", "range", "divisibility", "assumption", "undecided",
    "arithmetic", "simplification", "kernel", "unbound",
)  # fmt: skip


def _symbols_of(env: ShapeEnv, event: pb.Event, fact: str) -> frozenset[str]:
    """The symbols that an event is about, under their first names."""
    body, expr = getattr(event, fact), env.trace.expr
    match fact:
        case "symbol":
            found = Expr.symbol(body.name)
        case "reuse" | "range":
            found = Expr.symbol(body.symbol)
        case "replacement":
            found = Expr("Eq", (Expr.symbol(body.symbol), expr(body.target)))
        case "arithmetic":
            found = Expr("Add", (expr(body.left), expr(body.right)))
        case "simplification":
            found = expr(body.before)
        case "kernel":
            found = Expr("Add", tuple(expr(each.value.scalar) for each in body.arguments))
        case "unbound":
            found = Expr.symbol(body.name)
        case "constant":
            return frozenset()
        case _:
            found = expr(body.expression)
    return env.original(found).symbols


def is_telling(env: ShapeEnv, event: pb.Event, fact: str) -> bool:
    """Whether it belongs in a history: no renamed duplicate, and no simplification that changed nothing."""
    if fact == "simplification":
        return event.simplification.step == "simplify" and event.simplification.after not in (
            0,
            event.simplification.before,
        )
    if fact in ("symbol", "range", "replacement"):
        body = getattr(event, fact)
        return (body.name if fact == "symbol" else body.symbol) not in env.renamings
    return True


def _ranked() -> Ranked:
    return [], [], [], []


class Timeline:
    """The events of a compile's last attempt."""

    def __init__(self, compiled: Compile) -> None:
        self.by_symbol: dict[str, Ranked] = defaultdict(_ranked)
        self.by_line: dict[Line, Ranked] = defaultdict(_ranked)
        trace, env = compiled.trace, compiled.env
        index = trace.view(Index)
        for fact in _NARRATED if compiled.owns_env else ():
            for event_id, event in env.events(fact):
                if not is_telling(env, event, fact):
                    continue
                rank = 1 if event.guard.status > 1 else RANKS.get(fact, 0)
                for symbol in _symbols_of(env, event, fact):
                    self.by_symbol[symbol][rank].append(event_id)
                from_inputs = fact in ("reuse", "constant") or event.symbol.source
                stacks = [compiled.row.caller if from_inputs else event.stack]
                if fact == "kernel":
                    stacks += (
                        event.fused_stacks if places.innermost(trace, event.stack) else [compiled.row.caller]
                    )
                for line in frozenset().union(*map(index.lines_of, stacks)):
                    self.by_line[line][rank].append(event_id)


class Index:
    """Which compiles to look in, for a name or a line."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._timelines: dict[int, Timeline] = {}
        self._lines: dict[int, frozenset[Line]] = {}

    def timeline(self, compiled: Compile) -> Timeline:
        if compiled.id not in self._timelines:
            self._timelines[compiled.id] = Timeline(compiled)
        return self._timelines[compiled.id]

    def lines_of(self, stack: int) -> frozenset[Line]:
        if stack not in self._lines:
            self._lines[stack] = frozenset((frame.file, frame.line) for frame in self._trace.stack(stack))
        return self._lines[stack]

    def named(self, name: str) -> list[tuple[Compile, str]]:
        """The symbols of a size; else those of each size of a tensor, or each value of a line that ran again."""
        parts = (f"{name}.shape[", f"{name}#")
        return self.by_name.get(name) or [
            pair for each, pairs in self.by_name.items() if each.startswith(parts) for pair in pairs
        ]

    @cached_property
    def by_name(self) -> dict[str, list[tuple[Compile, str]]]:
        found = defaultdict(list)
        for compiled in (each for each in compiles(self._trace) if each.owns_env):
            env = compiled.env
            for symbol in (name for name in env.births if name not in env.renamings):
                for name in {symbol, names.symbol(env, symbol), *map(env.spell, env.sources(symbol))}:
                    found[name].append((compiled, symbol))
            for symbol, first in env.renamings.items():
                found[symbol].append((compiled, first.atom))
        return dict(found)

    @cached_property
    def by_line(self) -> dict[Line, list[Compile]]:
        """The compiles whose events may name a line. Their timelines tell."""
        found = defaultdict(list)
        for compiled in compiles(self._trace):
            stacks = {compiled.row.caller, *self._trace.stacks_of(compiled.id)}
            for _, event in self._trace.events("kernel", compile=compiled.id):
                stacks.update(event.fused_stacks)
            for line in frozenset().union(*map(self.lines_of, stacks)):
                found[line].append(compiled)
        return dict(found)
