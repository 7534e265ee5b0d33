"""The division behind a ZeroDivisionError, and the events that made its divisor zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.symbolic.operators import DIVISIONS
from shapediag_server.symbolic.proofs import decide
from shapediag_server.symbolic.solving import relation

# By Arithmetic.op.
SIGNS = {"mod": "%", "floordiv": "//", "truediv": "/", "sub": "-"}


@dataclass(frozen=True)
class Division:
    failure: Failure
    env: ShapeEnv
    dividend: Expr
    sign: str
    divisor: Expr
    # Where it was made: an Arithmetic event, or one that stands for the first use of its result.
    event: pb.Event
    values: dict[str, Number]

    @cached_property
    def computed(self) -> int:
        """The Arithmetic event that gave the divisor; 0 if none did."""
        trace = self.env.trace
        found = [
            event_id
            for event_id, event in self.env.events("arithmetic")
            if event_id < self.failure.id
            and not event.arithmetic.raised
            and trace.expr(event.arithmetic.result) is self.divisor
        ]
        if not self.divisor.symbols:
            # Constants all look alike, so take the one that the division's own operand computed.
            operands = dataflow.operands(trace, self.event.operator)
            found = [each for each in found if trace.event(each).operator in operands] or found[-1:]
        return found[0] if found else 0

    @property
    def terms(self) -> Expr:
        """What the divisor was computed from, which has symbols even where it has none left."""
        fact, expr = self.env.trace.event(self.computed).arithmetic, self.env.trace.expr
        return Expr("Add", (expr(fact.left), expr(fact.right))) if self.computed else self.divisor

    @cached_property
    def forcing(self) -> list[int]:
        """The events that forced it to be zero."""
        env, is_zero = self.env, relation("Eq", self.divisor, 0)
        replaced = [env.root(each) for each in env.replacement_chain(self.terms, self.failure.id)]
        # An equality between values from data is asserted without any replacement.
        asserted = [
            each for each in env.asserts_on(self.terms.symbols) if decide(is_zero, [env.condition(each)])
        ]
        return sorted({*replaced, *asserted[:1]})


def failed_division(failure: Failure) -> Division | None:
    event = failure.trace.event(failure.last("arithmetic"))
    if not (fact := event.arithmetic).raised:
        return _embedded(failure) if failure.in_compile or failure.in_graph else None
    env = environment(failure.trace, event.environment)
    left, right = (env.original(failure.trace.expr(each)) for each in (fact.left, fact.right))
    return Division(failure, env, left, SIGNS.get(fact.op, "/"), right, event, env.hints)


def _embedded(failure: Failure) -> Division | None:
    """A division that was harmless when it was made, and whose divisor became zero later."""
    for env in failure.environments():
        values = {
            **(env.hints if failure.in_compile else {}),
            **_stated_values(env),
            **failure.real_values(env),
        }
        every = [
            Division(failure, env, node.args[0], DIVISIONS[node.op], node.args[1], event, values)
            for expr, event in _expressions(env)
            for node in expr.walk()
            if node.op in DIVISIONS and len(node.args) == 2 and node.args[1].symbols
        ]
        found = [each for each in every if value_of(env.resolve(each.divisor), values) == 0]
        if not found and failure.in_graph:
            # A graph frees its values as it goes. What is left is the one divisor that could be zero.
            unknown = [each for each in every if value_of(each.divisor, values) is None]
            here = [each for each in unknown if each.event.stack == failure.event.stack] or unknown
            found = here if len({env.resolve(each.divisor) for each in here}) == 1 else []
        if found:
            first = found[0].dividend, found[0].sign, found[0].divisor
            same = [each for each in found if (each.dividend, each.sign, each.divisor) == first]
            return min(same, key=lambda each: each.event.operator or len(env.trace.record.operators) + 1)
    return None


def _stated_values(env: ShapeEnv) -> dict[str, Number]:
    """The values that runtime asserts of the form u == 3 give, even where torch made no replacement."""
    values: dict[str, Number] = {}
    for condition in map(env.condition, env.asserts_on(env.births)):
        for symbol, number in (condition.args, condition.args[::-1]) if condition.op == "Eq" else ():
            if symbol.op == "Symbol" and number.as_int is not None:
                values[symbol.atom] = number.as_int
    return values


def _expressions(env: ShapeEnv) -> Iterator[tuple[Expr, pb.Event]]:
    """Guards first: inside a fake kernel they know the kernel's own line, which its operator does not."""
    for event_id in env.guards:
        yield env.condition(event_id), env.trace.event(event_id)
    for node in dataflow.operators_of(env.trace, env.id):
        event = pb.Event(compile=env.compile, operator=node, stack=env.trace.operator(node).stack)
        for size in dataflow.sizes_of(env.trace, node):
            yield env.original(size.expr), event
