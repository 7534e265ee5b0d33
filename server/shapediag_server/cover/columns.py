"""An expression at many points at once, which is far quicker than evaluating it at each."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import Unevaluable, evaluate
from shapediag_server.symbolic.operators import expanded, operator_of
from shapediag_server.symbolic.solving import passes

Columns = Mapping[str, Sequence[Any]]
_PAIRWISE = {"Add": operator.add, "Mul": operator.mul}


def values(expr: Expr, columns: Columns, count: int) -> Sequence[Any] | None:
    """None unless it has a value at every point."""

    def combine(node: Expr, args: list[Sequence[Any]]) -> Sequence[Any]:
        if not args:
            return columns[node.atom] if node.op == "Symbol" else [evaluate(node, {})] * count
        if pairwise := _PAIRWISE.get(node.op):
            return functools.reduce(lambda left, right: list(map(pairwise, left, right)), args)
        if (found := operator_of(node)) is None:
            raise Unevaluable(node.op)
        return list(map(found.evaluate, *args))

    try:
        return expanded(expr).fold(combine)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None


def verdicts(condition: Expr, columns: Columns, count: int) -> bytes:
    """1 where it is known to pass, else 0."""
    found = values(condition, columns, count)
    if found is None:
        found = [passes(condition, {name: each[at] for name, each in columns.items()}) for at in range(count)]
    return bytes(map(bool, found))
