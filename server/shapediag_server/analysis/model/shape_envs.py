"""What one ShapeEnv came to know, indexed by symbol. Provenance starts here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.places import Place
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.symbolic.solving import relation
from shapediag_server.torchtext import sources

_RENAMING = "rename_unbacked_to"
# torch gives "no upper bound" as the largest int64, or one less.
_UNBOUNDED = 2**62
_DECLARED_BY_NAME = frozenset(
    {"a mark", "mark_dynamic", "maybe_mark_dynamic", "mark_unbacked", "Dim", "Dim.DYNAMIC", "Dim.AUTO"}
)


class ShapeEnv:
    def __init__(self, trace: Trace, environment_id: int) -> None:
        self.trace = trace
        self.id = environment_id
        self.compile = trace.environment(environment_id).compile

    def events(self, fact: str) -> Iterator[tuple[int, pb.Event]]:
        return self.trace.events(fact, environment=self.id) if self.id else iter(())

    @cached_property
    def births(self) -> dict[str, int]:
        return {event.symbol.name: event_id for event_id, event in self.events("symbol")}

    def symbol(self, name: str) -> pb.Symbol:
        return self.specs.get(name) or self.trace.event(self.births.get(name, 0)).symbol

    @cached_property
    def specs(self) -> dict[str, pb.Symbol]:
        """The symbols that a ShapesSpec declares, each with that declaration and with its example as a hint."""
        bindings = [event.spec_binding for _, event in self.events("spec_binding")]
        examples = {}
        for entered in (event.input for _, event in self.events("input") if bindings):
            examples[entered.source] = entered.real.scalar
            examples |= {sources.size(entered.source, i): size for i, size in enumerate(entered.real.sizes)}
        found = {}
        for each in (each for each in bindings if each.symbol in self.births):
            fact = found[each.symbol] = pb.Symbol()
            fact.CopyFrom(self.trace.event(self.births[each.symbol]).symbol)
            fact.declaration.CopyFrom(each.declaration)
            fact.hint = examples.get(fact.source, 0)
        return found

    @cached_property
    def reuses(self) -> dict[str, list[int]]:
        return self._by_symbol("reuse")

    @cached_property
    def replacements(self) -> dict[str, list[int]]:
        return self._by_symbol("replacement")

    @cached_property
    def ranges(self) -> dict[str, list[int]]:
        return self._by_symbol("range")

    def _by_symbol(self, fact: str) -> dict[str, list[int]]:
        index = defaultdict(list)
        for event_id, event in self.events(fact):
            index[getattr(event, fact).symbol].append(event_id)
        return dict(index)

    @cached_property
    def guards(self) -> list[int]:
        """The guards and runtime asserts that count: not those raised while guards were suppressed."""
        return [
            event_id for event_id, event in self.events("guard") if event.guard.status != pb.Guard.SUPPRESSED
        ]

    def guards_on(self, symbols: Iterable[str]) -> list[int]:
        return sorted({event_id for name in symbols for event_id in self._guards_by_symbol.get(name, ())})

    def asserts_on(self, symbols: Iterable[str]) -> list[int]:
        """Those of the guards that are checked inside the graph."""
        return [each for each in self.guards_on(symbols) if self.trace.event(each).guard.runtime_assert]

    @cached_property
    def _guards_by_symbol(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for event_id in self.guards:
            for name in self.condition(event_id).symbols:
                index[name].append(event_id)
        return dict(index)

    def condition(self, guard_event: int) -> Expr:
        return self.original(self.trace.expr(self.trace.event(guard_event).guard.expression))

    @cached_property
    def renamings(self) -> dict[str, Expr]:
        """Each later pass over a graph makes its unbacked symbols anew, and then renames them back."""
        found: dict[str, Expr] = {}
        for _, event in self.events("replacement"):
            if event.replacement.reason == _RENAMING:
                target = self.trace.expr(event.replacement.target)
                found.setdefault(event.replacement.symbol, found.get(target.atom, target))
        return found

    def original(self, expr: Expr) -> Expr:
        return expr if expr.symbols.isdisjoint(self.renamings) else expr.substitute(self.renamings)

    def target(self, name: str, before: int | None = None) -> Expr | None:
        """What first replaced a symbol."""
        first = self.replacements.get(name, [0])[0]
        if not first or (before is not None and first >= before):
            return None
        return self.trace.expr(self.trace.event(first).replacement.target)

    def resolve(self, expr: Expr, before: int | None = None) -> Expr:
        """The expression with every replacement applied, or those made before an event."""
        for _ in range(64):
            targets = {name: target for name in expr.symbols if (target := self.target(name, before))}
            if not targets:
                break
            expr = expr.substitute(targets)
        number = None if expr.symbols else value_of(expr, {})
        return Expr.integer(number) if type(number) is int else expr

    def replacement_chain(self, expr: Expr, before: int | None = None) -> list[int]:
        """The replacements that `resolve` applies, in the order in which they were made."""
        seen: set[str] = set()
        chain, pending = [], list(expr.symbols)
        while pending:
            name = pending.pop()
            if name not in seen and (target := self.target(name, before)):
                seen.add(name)
                chain.append(self.replacements[name][0])
                pending += target.symbols
        return sorted(chain)

    def root(self, event_id: int) -> int:
        """The guard that a range, a replacement or another guard follows from; else the event itself."""
        event = self.trace.event(event_id)
        while 0 < event.cause < event_id and self.trace.event(event.cause).WhichOneof("fact") != "symbol":
            event_id, event = event.cause, self.trace.event(event.cause)
        return event_id

    def bounder(self, event_id: int, side: str) -> int:
        """As `root`, for the "lower" or "upper" end of a range. An equality only passes on another size's bound."""
        guard, change = self.root(event_id), self.trace.event(event_id).range
        condition = self.condition(guard)
        for other in (
            sorted(condition.symbols - {change.symbol}) if condition.op == "Eq" and change.symbol else ()
        ):
            for earlier in reversed([each for each in self.ranges.get(other, ()) if each < guard]):
                fact = self.trace.event(earlier).range
                moved = getattr(fact, side) != getattr(fact, f"old_{side}")
                if moved and (
                    getattr(fact, side) == getattr(change, side) or any(s.args for s in condition.args)
                ):
                    return self.bounder(earlier, side)
        return guard

    @cached_property
    def hints(self) -> dict[str, Number]:
        """The value of each backed symbol in the call that was compiled."""
        values = {name: value_of(self.trace.expr(self.symbol(name).hint), {}) for name in self.births}
        return {name: value for name, value in values.items() if value is not None}

    def bounds(self, name: str, before: int | None = None) -> tuple[int | None, int | None]:
        changes = [each for each in self.ranges.get(name, ()) if before is None or each < before]
        fact = self.trace.event(changes[-1]).range if changes else self.symbol(name)
        return bound(self.trace, fact.lower), bound(self.trace, fact.upper)

    def declared(self, name: str) -> tuple[int | None, int | None]:
        late = self._by_symbol("declared_range").get(name)
        fact = self.trace.event(late[0]).declared_range if late else self.symbol(name).declaration
        return bound(self.trace, fact.lower), bound(self.trace, fact.upper)

    def asked_by_name(self, name: str) -> bool:
        """Whether the user asked for this very size to be dynamic."""
        return name in self.specs or self.symbol(name).declaration.how in _DECLARED_BY_NAME

    def sources(self, name: str) -> list[str]:
        """Every input size that has this symbol: the one it was made for, then those that share it."""
        shared = [self.trace.event(event_id).reuse.source for event_id in self.reuses.get(name, ())]
        return [source for source in (self.symbol(name).source, *shared) if source]

    def spell(self, text: str) -> str:
        return sources.spell(text, self.trace.compile(self.compile).aliases)

    def birthplace(self, name: str) -> Place | None:
        """For an input's size, the call that passed it; else the line that computed it."""
        event, row = self.trace.event(self.births.get(name, 0)), self.trace.compile(self.compile)
        if row.break_result and event.symbol.source.startswith(row.break_result):
            return places.innermost(self.trace, row.resumed_after)
        if event.symbol.source and not event.stack_is_live and not sources.is_item(event.symbol.source):
            return places.call_place(self.trace, event.compile)
        return places.event_place(self.trace, event)


def bound(trace: Trace, expression_id: int) -> int | None:
    value = trace.expr(expression_id).as_int
    return value if value is not None and abs(value) < _UNBOUNDED else None


def within(name: str, lower: int | None, upper: int | None) -> list[Expr]:
    """A range as conditions."""
    ends = (("Ge", lower), ("Le", upper))
    return [relation(op, Expr.symbol(name), end) for op, end in ends if end is not None]


def _cache(trace: Trace) -> dict[int, ShapeEnv]:
    return {}


def environment(trace: Trace, environment_id: int) -> ShapeEnv:
    cache = trace.view(_cache)
    if environment_id not in cache:
        cache[environment_id] = ShapeEnv(trace, environment_id)
    return cache[environment_id]


def environments(trace: Trace) -> list[ShapeEnv]:
    return [environment(trace, each) for each in range(1, len(trace.record.environments) + 1)]
