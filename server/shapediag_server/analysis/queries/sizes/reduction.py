"""From a graph's many guards to the few that bind, and from those to a range for each size."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.export.exports import RUNTIME_ASSERT
from shapediag_server.analysis.queries.sizes.functions import Entry, origin
from shapediag_server.analysis.queries.sizes.layouts import Layout, Slack
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.solving import UNBOUNDED, Point, Solver, Undecided, fails, passes, relation
from shapediag_server.torchtext import sources

_DEFINING = ("size", "duck", "replacement", "equality")


class Label(NamedTuple):
    status: str
    basis: str


BINDING, IMPLIED = Label("binding", "proved"), Label("implied", "proved")
# It refuses no sizes that the binding guards accept, but may refuse a tensor that is laid out otherwise.
ON_LAYOUT = Label("layout", "proved")


class Bound(NamedTuple):
    """`op` and `value` restate what one guard does to one size: Ge 241, Le 256, or Mod 8."""

    op: str
    value: int
    condition: Condition


@dataclass
class Span:
    low: int | None
    high: int | None
    tight: bool
    step: int
    bounds: list[Bound]


class Reduction:
    """For inputs that are laid out as recorded, and with every float as recorded."""

    def __init__(self, entry: Entry, solver: Solver) -> None:
        self._solver = solver
        values = entry.compile.recorded_values
        self.recorded: Point = {name: value for name, value in values.items() if type(value) is int}
        sizes = [variable for each in entry.inputs if each.is_tensor for variable in each.variables]
        self._variables = {variable for each in entry.inputs for variable in each.variables}
        self.labels: dict[Condition, Label] = {}
        # The sizes that a guard sets equal to a constant or to other sizes.
        self.definitions: dict[str, tuple[Expr, Condition]] = {}
        self._known = _fixed_by_layout(entry)
        for name, value in values.items():
            if type(value) is float:
                constant = Expr("Float", atom=repr(value))
                self._known |= {name: constant, sources.as_item(name): constant}
        rest = [each for each in entry.conditions if not self._define(each)]
        self._given = [relation("Ge", self.resolve(Expr.symbol(name)), 0) for name in sizes]
        self.exprs = {each: self.resolve(each.expr) for each in rest}
        # The guards that no others are proved to imply.
        self.kept: list[Condition] = []
        self._sift(sorted(rest, key=self._simplicity))

    def resolve(self, expr: Expr) -> Expr:
        """In terms of the sizes that are free."""
        expr = expr if expr.symbols.isdisjoint(self._known) else expr.substitute(self._known)
        defined = {name: self.definitions[name][0] for name in expr.symbols if name in self.definitions}
        return expr.substitute(defined) if defined else expr

    def _define(self, condition: Condition) -> bool:
        expr, name = condition.expr, condition.source
        if condition.kind not in _DEFINING or expr.op != "Eq" or expr.args[0] is not Expr.symbol(name):
            return False
        if name in self.definitions or name not in self._variables:
            return False
        value = self.resolve(expr.args[1])
        used = any(name in other.symbols for other, _ in self.definitions.values())
        if used or name in value.symbols or not value.symbols <= self._variables:
            return False
        self.definitions[name], self.labels[condition] = (value, condition), BINDING
        return True

    def _simplicity(self, condition: Condition) -> tuple[object, ...]:
        """Of two guards that say the same, the earlier in this order is called binding."""
        expr = self.exprs[condition]
        derived = origin(condition) == "layout" or condition.kind == RUNTIME_ASSERT
        return derived, len(expr.symbols), expr.size, condition.event

    def _facts(self, without: Condition | None = None) -> list[Expr]:
        usable = (each for each in self.kept if each is not without and self._is_readable(each))
        return [*self._given, *(self.exprs[each] for each in usable)]

    def _is_readable(self, condition: Condition) -> bool:
        return passes(self.exprs[condition], self.recorded) is True

    def _judge(self, condition: Condition, facts: list[Expr]) -> Label:
        if not self._is_readable(condition):
            return Label("unknown", "unknown")
        try:
            refused = self._solver.find([*facts, fails(self.exprs[condition])], self.recorded)
        except Undecided:
            return Label("unknown", "unknown")
        return IMPLIED if refused is None else BINDING

    def _sift(self, conditions: list[Condition]) -> None:
        doubtful, facts = [], self._facts()
        for condition in conditions:
            self.labels[condition] = self._judge(condition, facts)
            if self.labels[condition] == BINDING:
                self.kept.append(condition)
                facts.append(self.exprs[condition])
            elif self.labels[condition] != IMPLIED:
                # Left out of the facts, since one that is hard to judge makes every later question hard.
                doubtful.append(condition)
        for condition in self.kept[::-1]:
            self.labels[condition] = self._judge(condition, self._facts(without=condition))
            if self.labels[condition] == IMPLIED:
                self.kept.remove(condition)
        self.facts = self._facts()
        for condition in doubtful:
            if self._solver.out_of_time or self._judge(condition, self.facts) != IMPLIED:
                self.kept.append(condition)
            else:
                self.labels[condition] = IMPLIED

    def span(self, variable: str) -> Span:
        expr = self.resolve(Expr.symbol(variable))
        if not expr.symbols:
            return Span(self.recorded[variable], self.recorded[variable], True, 1, [])
        low, lowest = self._solver.least(expr, self.facts, self.recorded)
        negated, highest = self._solver.least(
            Expr("Mul", (Expr.integer(-1), expr)), self.facts, self.recorded
        )
        high = None if negated is None else -negated
        span = Span(low, high, True, 1 if low is not None and low == high else self._step(expr), [])
        for op, end, point, outward in (("Ge", low, lowest, -1), ("Le", high, highest, 1)):
            if point is None or not self._reaches(expr, end, point):
                span.tight = False
            elif end is not None and variable not in self.definitions:
                span.bounds += self._bound(op, variable, point, outward, span.step)
        if span.step > 1 and variable not in self.definitions:
            beside = {**self.recorded, variable: self.recorded[variable] + 1}
            culprits = [each for each in self._failing(beside) if each.kind != "range"]
            span.bounds += [Bound("Mod", span.step, each) for each in culprits[:1]]
        return span

    def _reaches(self, expr: Expr, end: int | None, point: Point) -> bool:
        value = value_of(expr, point) or 0
        related = (each for each in self.kept if self.exprs[each].symbols & expr.symbols)
        at_end = abs(int(value)) >= UNBOUNDED if end is None else value == end
        return at_end and all(passes(self.exprs[each], point) for each in related)

    def _failing(self, point: Point) -> list[Condition]:
        return [each for each in self.kept if passes(self.exprs[each], point) is False]

    def _bound(self, op: str, variable: str, point: Point, outward: int, step: int) -> list[Bound]:
        """The guard that refuses the next value beyond an extreme one, and where it starts to."""
        for condition in self._failing({**point, variable: point[variable] + outward * step})[:1]:
            inside, outside = 0, step
            while outside - inside > 1:
                middle = (inside + outside) // 2
                accepted = passes(
                    self.exprs[condition], {**point, variable: point[variable] + outward * middle}
                )
                inside, outside = (middle, outside) if accepted else (inside, middle)
            if condition.origin == "declaration":
                inside = self._last_declared(variable, point, outward, inside)
            return [Bound(op, point[variable] + outward * inside, condition)]
        return []

    def _last_declared(self, variable: str, point: Point, outward: int, distance: int) -> int:
        """The greatest distance up to this that every declaration allows: 4*d with d <= 10 ends at 40, not 43."""
        declared = [self.exprs[each] for each in self.kept if each.origin == "declaration"]
        for candidate in range(distance, 0, -1):
            moved = {**point, variable: point[variable] + outward * candidate}
            if all(passes(each, moved) is not False for each in declared):
                return candidate
        return 0

    def guard_labels(self) -> dict[tuple[int, int], Label]:
        """By a guard's number and a condition's event, since those on a derived Dim have been reworded."""
        return {
            (each.number, each.event): ON_LAYOUT
            if label == IMPLIED and any(map(sources.is_layout, each.expr.symbols))
            else label
            for each, label in sorted(self.labels.items(), key=lambda e: (e[1] == BINDING, e[1] != IMPLIED))
        }

    def _step(self, expr: Expr) -> int:
        """The largest number that is proved to divide the difference of any two accepted values."""
        start, step = int(value_of(expr, self.recorded) or 0), 0
        gap = Expr("Add", (expr, Expr.integer(-start)))
        while step != 1:
            off_step = relation("Ne", relation("PythonMod", gap, step) if step else gap, 0)
            try:
                other = self._solver.find([*self.facts, off_step], self.recorded)
            except Undecided:
                return 1
            if other is None:
                break
            step = math.gcd(step, int(value_of(gap, other) or 1))
        return max(step, 1)

    def beyond(self, plain: list[Expr]) -> list[Condition]:
        """The guards that say more than the plain limits do."""
        return [each for each in self.kept if self._judge(each, [*self._given, *plain]) != IMPLIED]


def _fixed_by_layout(entry: Entry) -> dict[str, Expr]:
    """The strides, offsets and bases that an input's sizes leave no choice about."""
    known: dict[str, Expr] = {}
    for each in entry.inputs:
        if each.is_tensor:
            layout = Layout.read(each.source, entry.compile.recorded_values)
            first, *others = (layout.derived(slack) for slack in Slack)
            known |= {name: expr for name, expr in first.items() if all(o.get(name) is expr for o in others)}
    return known
