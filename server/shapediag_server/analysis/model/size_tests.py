"""The lines that ask about a size, and what they would do if torch did not know it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_server.analysis.model import dataflow, origins, places, syntax
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.symbolic.solving import passes


class SizeTest(NamedTuple):
    """Python code needed the answer to a question on sizes, which an unbacked size would make an error."""

    place: Place | None
    question: Expr

    def separates(self, env: ShapeEnv, symbols: set[str], value: int) -> bool:
        """Whether it goes another way with this value than with the least dynamic size, and than it went."""
        sizes = {name: hint for name, hint in env.hints.items() if isinstance(hint, int)}
        small, *usual = (
            passes(self.question, sizes | changed)
            for changed in (dict.fromkeys(symbols, value), dict.fromkeys(symbols, 2), {})
        )
        return small is not None and usual == [not small] * 2


def _comparisons(trace: Trace) -> dict[int, list[tuple[int, Expr]]]:
    """By environment, each with its operator. It is filled as they are asked for."""
    return {}


def _unused_comparisons(env: ShapeEnv) -> list[tuple[int, Expr]]:
    """`n == 1` leaves no guard, as torch takes n to be at least 2. It leaves a comparison that nothing uses."""
    trace, known = env.trace, env.trace.view(_comparisons)
    if env.id not in known:
        every = dataflow.operators_of(trace, env.id)
        used = {operand for each in every for operand in dataflow.operands(trace, each)}
        known[env.id] = [
            (operator, size.expr)
            for operator in every
            if operator not in used
            for size in dataflow.sizes_of(trace, operator)
            if size.expr.op in CONDITIONS
        ]
    return known[env.id]


def tests_of(env: ShapeEnv, symbols: set[str]) -> Iterator[SizeTest]:
    trace = env.trace
    for operator, comparison in _unused_comparisons(env):
        if not symbols.isdisjoint(comparison.symbols):
            place = dataflow.operator_place(trace, operator)
            if syntax.role(place) != "assert":
                yield SizeTest(place, comparison)
    for guard in env.guards_on(symbols):
        event = trace.event(guard)
        if origins.origin_of(trace, "condition", guard) == "user" and not event.guard.stated:
            yield SizeTest(places.event_place(trace, event), env.condition(guard))


def shortcuts(env: ShapeEnv) -> list[int]:
    """The guards by which the example took a branch that is for particular sizes, where the other way works too."""
    trace, found = env.trace, []
    for guard in env.guards:
        event, condition = trace.event(guard), env.condition(guard)
        is_particular = condition.op == "Eq" and not any(node.op.endswith("Mod") for node in condition.walk())
        if (
            is_particular
            and trace.expr(event.guard.asked).op in CONDITIONS
            and event.guard.HasField("otherwise_raises")
            and not (event.guard.otherwise_raises or event.guard.stated or event.guard.runtime_assert)
            and origins.origin_of(trace, "condition", guard) == "user"
            and syntax.role(places.innermost(trace, event.stack)) == "test"
        ):
            found.append(guard)
    return found
