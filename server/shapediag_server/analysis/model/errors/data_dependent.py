"""A question that torch could not answer without data, and what was known when it was asked."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow, origins, places, syntax
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment, within
from shapediag_server.symbolic import holds
from shapediag_server.symbolic.operators import CONDITIONS, INEQUALITIES, negated
from shapediag_server.symbolic.proofs import decide, equivalent
from shapediag_server.torchtext import errors, operators


@dataclass(frozen=True)
class Question:
    env: ShapeEnv
    # The Undecided event.
    id: int

    @property
    def event(self) -> pb.Event:
        return self.env.trace.event(self.id)

    @property
    def expr(self) -> Expr:
        return self.env.original(self.env.trace.expr(self.event.undecided.expression))

    @property
    def is_condition(self) -> bool:
        return self.expr.op in CONDITIONS

    @property
    def unknown(self) -> list[str]:
        return sorted(name for name in self.expr.symbols if not self.env.symbol(name).backed)

    @property
    def facts(self) -> list[int]:
        """The asserts on its unknowns that came before it."""
        return [each for each in self.env.asserts_on(self.unknown) if each < self.id]

    @property
    def is_truth_of_tensor(self) -> bool:
        if not self.is_condition or len(self.unknown) != 1:
            return False
        trace = self.env.trace
        birth = trace.event(self.env.births.get(self.unknown[0], 0))
        is_flag = [trace.expr(each).as_int for each in (birth.symbol.lower, birth.symbol.upper)] == [0, 1]
        return is_flag and birth.stack == self.event.stack

    @property
    def needs_count(self) -> bool:
        """Whether an operator asked that returns one tensor for each item, so that no bound would help it."""
        operator = origins.asking_operator(self.env.trace, self.event)
        return operator in operators.ITERATE or operator == "tolist"

    @property
    def is_loop(self) -> bool:
        looping = syntax.role(places.event_place(self.env.trace, self.event)) == "loop"
        return looping and (self.needs_count or not self.is_condition)

    @cached_property
    def fixing_check(self) -> tuple[int, int] | None:
        """A fact that gives the one unknown its value, which torch then did not use; and that value."""
        for each in self.facts if len(self.unknown) == 1 else ():
            fact = self.env.condition(each)
            value = next((side.as_int for side in fact.args if side.as_int is not None), None)
            if fact.op == "Eq" and value is not None and Expr.symbol(self.unknown[0]) in fact.args:
                return each, value
        return None

    @property
    def packer(self) -> int:
        """The operator that put known numbers into a tensor, if every unknown was read back from one."""
        trace = self.env.trace
        found = [
            dataflow.packed_by(trace, trace.event(self.env.births.get(name, 0)).operator)
            for name in self.unknown
        ]
        return found[0] if found and all(found) else 0

    @property
    def passed_to_library(self) -> Place | None:
        """The user's call, if a library asked about data that the user's own code had read."""
        trace, read_at = self.env.trace, [self.env.birthplace(name) for name in self.unknown]
        asked_at = places.event_place(trace, self.event)
        is_own = all(each and not each.library for each in read_at)
        from_data = not any(self.env.symbol(name).source for name in self.unknown)
        return (
            places.own(trace, self.event.stack)
            if asked_at and asked_at.library and is_own and from_data
            else None
        )

    @cached_property
    def near_match(self) -> int:
        """A fact that answers it, but spells its remainder as torch does for signed operands."""
        for each in self.facts:
            fact = self.env.condition(each)
            remainders = [
                {node.op for node in expr.walk()} & {"Mod", "PythonMod"} for expr in (fact, self.expr)
            ]
            sides = (self.expr, negated(self.expr)) if remainders == [{"PythonMod"}, {"Mod"}] else ()
            if any(equivalent(fact, side, self._ranges) for side in sides):
                return each
        return 0

    @property
    def _ranges(self) -> list[Expr]:
        return [
            end for name in sorted(self.expr.symbols) for end in within(name, *self.env.bounds(name, self.id))
        ]

    def answer(self, *, at_least: int | None = None) -> bool | None:
        """The one that what was known is proved to force; with `at_least`, if no unknown is less than that."""
        assumed = [end for name in self.unknown for end in within(name, at_least, None)]
        return decide(self.expr, [*self._ranges, *assumed, *map(self.env.condition, self.facts)])

    def near_bounds(self) -> list[tuple[str, str, int]]:
        """A symbol, a sign and a known bound that would settle an inequality, but for that one value."""
        expr = self.expr
        linear = all(node.op in ("Symbol", "Integer", "Add") for side in expr.args for node in side.walk())
        if expr.op not in INEQUALITIES or len(expr.symbols) != 1 or not linear:
            return []
        (symbol,) = expr.symbols
        return [
            (symbol, sign, edge)
            for edge, inward, sign in zip(
                self.env.bounds(symbol, self.id), (1, -1), (">=", "<="), strict=True
            )
            if edge is not None and holds(expr, {symbol: edge}) != holds(expr, {symbol: edge + inward})
        ]


def needs_data(failure: Failure) -> bool:
    return failure.says("data_dependent") or errors.needs_data(failure.type, failure.root.message)


def question_behind(failure: Failure) -> Question | None:
    trace, event_id = failure.trace, failure.last("undecided")
    event = trace.event(event_id)
    same_line = places.line_key(places.event_place(trace, event)) == places.line_key(failure.surfaced)
    if event_id and (same_line or errors.needs_data(failure.type, failure.root.message)):
        return Question(environment(trace, event.environment), event_id)
    return None
