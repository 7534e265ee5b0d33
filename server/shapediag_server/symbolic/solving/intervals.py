"""Interval arithmetic. It settles most guards at once, however nonlinear they are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.operators import CONDITIONS, Operator, expanded, operator_of
from shapediag_server.symbolic.semantics.bounds import Interval, extreme
from shapediag_server.symbolic.solving.logic import FALSE, TRUE
from shapediag_server.torchtext.symbols import is_float

Box = Mapping[str, tuple[int, int]]


def _point(value: Any) -> Interval:
    value = int(value) if isinstance(value, bool) else value
    return None if value is None else (value, value)


def _apply(node: Expr, args: list[Any], box: Box) -> Interval:
    if node.op == "Symbol":
        return None if is_float(node.atom) else box.get(node.atom)
    if not args:
        return _point(value_of(node, {}))
    operator = operator_of(node)
    if operator is None or (None in args and not operator.lazy):
        return None
    if all(arg and arg[0] == arg[1] for arg in args):
        return _point(operator.evaluate(*(arg[0] for arg in args)))
    return operator.interval(operator.evaluate, *args)


def _checked(node: Expr, args: list[Interval], box: Box) -> Interval:
    try:
        found = _apply(node, args, box)
    except (ArithmeticError, ValueError, TypeError):
        return None
    # No comparison holds of NaN.
    return found if found and found[0] <= found[1] else None


def interval(expr: Expr, box: Box) -> Interval:
    return expanded(expr).fold(lambda node, args: _checked(node, args, box))


def _always_picked(operator: Operator, limits: list[Any]) -> int | None:
    """The position of the operand that a maximum or a minimum equals throughout."""
    if operator.interval is not extreme:
        return None
    for position, (low, high) in enumerate(limits):
        others = limits[:position] + limits[position + 1 :]
        if all(operator.evaluate(end, *other) == end for other in others for end in (low, high)):
            return position
    return None


def simplified(expr: Expr, box: Box) -> Expr:
    """The same within the box, with each part that is constant there replaced by its value."""

    def combine(node: Expr, args: list[tuple[Expr, Interval]]) -> tuple[Expr, Interval]:
        limits = [each for _, each in args]
        found, operator = _checked(node, limits, box), operator_of(node)
        if found is not None and found[0] == found[1]:
            if node.op in CONDITIONS:
                return TRUE if found[0] else FALSE, found
            if type(found[0]) is int:
                return Expr.integer(found[0]), found
        if found and operator and (position := _always_picked(operator, limits)) is not None:
            return args[position]
        return Expr(node.op, tuple(arg for arg, _ in args), node.atom) if args else node, found

    return expanded(expr).fold(combine)[0]


def narrowed(condition: Expr, name: str, box: Box) -> tuple[int, int]:
    """A variable's range, less the values at either end for which the condition cannot hold."""

    def refuted(low: int, high: int) -> bool:
        return interval(condition, {**box, name: (low, high)}) == (0, 0)

    low, high = box[name]
    if refuted(low, low):
        low += _longest(lambda length: refuted(low, low + length - 1), high - low)
    if low < high and refuted(high, high):
        high -= _longest(lambda length: refuted(high - length + 1, high), high - low)
    return low, high


def _longest(refuted: Callable[[int], bool], limit: int) -> int:
    known = 0
    while known < limit:
        middle = (known + limit + 1) // 2
        known, limit = (middle, limit) if refuted(middle) else (known, middle - 1)
    return known
