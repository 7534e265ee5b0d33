"""Conditions as torch checks them: from left to right, and a guard that raises has failed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import Unevaluable, evaluate
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.symbolic.operators import FAILS

TRUE, FALSE = Expr("True"), Expr("False")


def fails(condition: Expr) -> Expr:
    """Unlike Not, it is true where the condition divides by zero."""
    return Expr(FAILS, (condition,))


def conjunction(conditions: Iterable[Expr]) -> Expr:
    args = tuple(conditions)
    return Expr("And", args) if len(args) > 1 else args[0] if args else TRUE


def relation(op: str, left: Expr, right: int) -> Expr:
    return Expr(op, (left, Expr.integer(right)))


def is_opaque(expr: Expr) -> bool:
    """Whether part of it could not be recorded or read. Two such parts may look alike and yet differ."""
    return any(node.op == "Opaque" for node in expr.walk())


def passes(condition: Expr, values: Mapping[str, Number]) -> bool | None:
    """None when it cannot be told."""
    try:
        return _truth(condition, values)
    except ZeroDivisionError:
        return False
    except (Unevaluable, RecursionError):
        return None


def _truth(node: Expr, values: Mapping[str, Number]) -> bool:
    if node.op in ("And", "Or"):
        return (all if node.op == "And" else any)(_truth(arg, values) for arg in node.args)
    if node.op == "Not" and node.args:
        return not _truth(node.args[0], values)
    if node.op == FAILS and node.args:
        try:
            return not _truth(node.args[0], values)
        except ZeroDivisionError:
            return True
    try:
        return bool(evaluate(node, values))
    except Unevaluable as error:
        if isinstance(error.__cause__, ZeroDivisionError):
            raise ZeroDivisionError from None
        raise
