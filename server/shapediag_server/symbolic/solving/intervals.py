"""Interval arithmetic. It settles most guards at once, however nonlinear they are."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.parsing import CONDITIONS
from shapediag_server.symbolic.solving.logic import FAILS, FALSE, TRUE

Box = Mapping[str, tuple[int, int]]
# None when evaluating the expression might raise, or nothing is known of it. A truth value is 0 or 1.
Interval = tuple[Any, Any] | None

_MAX_BITS = 1 << 12
_RISING: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Max": max,
    "Min": min,
    "ToFloat": float,
    "TruncToInt": math.trunc,
    "FloorToInt": math.floor,
    "CeilToInt": math.ceil,
    "OpaqueUnaryFn_sqrt": math.sqrt,
}
_DIVISIONS = {"FloorDiv": operator.floordiv, "IntTrueDiv": operator.truediv}


def _corners(function: Callable[[Any, Any], Any], left: Any, right: Any) -> tuple[Any, Any]:
    values = [function(*pair) for pair in itertools.product(left, right)]
    if any(type(value) is int and value.bit_length() > _MAX_BITS for value in values):
        raise OverflowError
    return min(values), max(values)


def _modulo(left: Any, right: Any) -> Interval:
    if any(type(end) is not int for end in (*left, *right)):
        return None
    if right[0] == right[1] and left[0] // right[0] == left[1] // right[0]:
        return left[0] % right[0], left[1] % right[0]
    if left[0] >= 0 and left[1] < right[0]:
        return left[0], left[1]
    return (0, right[1] - 1) if right[0] > 0 else (right[0] + 1, 0)


def _comparison(op: str, left: Any, right: Any) -> tuple[int, int]:
    if op in ("Gt", "Ge"):
        left, right = right, left
    if op in ("Eq", "Ne"):
        always, ever = left[0] == left[1] == right[0] == right[1], left[0] <= right[1] and right[0] <= left[1]
        return (int(always), int(ever)) if op == "Eq" else (int(not ever), int(not always))
    compare = operator.lt if op in ("Lt", "Gt") else operator.le
    return int(compare(left[1], right[0])), int(compare(left[0], right[1]))


def _truth(value: Any) -> tuple[int, int]:
    return _comparison("Ne", value, (0, 0))


def _connective(op: str, args: list[Interval]) -> Interval:
    deciding, settled = int(op == "Or"), True
    for arg in args:
        if arg is None:
            return None
        low, high = _truth(arg)
        if low == high == deciding:
            return deciding, deciding
        settled = settled and low == high
    return (1 - deciding, 1 - deciding) if settled else (0, 1)


def _apply(node: Expr, args: list[Any], box: Box) -> Interval:
    op = node.op
    if op == "Symbol":
        return box.get(node.atom)
    if not args:
        value = value_of(node, {})
        return None if value is None or value != value else (value, value)
    if op in ("And", "Or"):
        return _connective(op, args)
    if None in args:
        return (0, 1) if op == FAILS else None
    if op in ("Not", FAILS):
        low, high = _truth(args[0])
        return 1 - high, 1 - low
    if op in _RISING:
        return _RISING[op](*(arg[0] for arg in args)), _RISING[op](*(arg[1] for arg in args))
    if op == "Mul":
        product: tuple[Any, Any] = args[0]
        for factor in args[1:]:
            product = _corners(operator.mul, product, factor)
        return product
    if op in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge"):
        return _comparison(op, *args)
    if op in (*_DIVISIONS, "PythonMod", "Mod"):
        if args[1][0] <= 0 <= args[1][1]:
            return None
        return _corners(_DIVISIONS[op], *args) if op in _DIVISIONS else _modulo(*args)
    if op == "Abs":
        ((low, high),) = args
        return max(low, -high, 0), max(-low, high)
    if op == "Pow" and args[0][0] >= 0 and args[1][0] == args[1][1] and 0 < args[1][0] <= 16:
        return _corners(operator.pow, *args)
    if op == "Where":
        low, high = _truth(args[0])
        taken = [branch for branch, possible in ((args[1], high), (args[2], not low)) if possible]
        return min(branch[0] for branch in taken), max(branch[1] for branch in taken)
    if any(low != high for low, high in args):
        return None
    values = {str(position): low for position, (low, _) in enumerate(args)}
    value = value_of(Expr(op, tuple(map(Expr.symbol, values))), values)
    return None if value is None else (value, value)


def _checked(node: Expr, args: list[Interval], box: Box) -> Interval:
    try:
        return _apply(node, args, box)
    except (ArithmeticError, ValueError, TypeError, IndexError):
        return None


def interval(expr: Expr, box: Box) -> Interval:
    return expr.fold(lambda node, args: _checked(node, args, box))


def simplified(expr: Expr, box: Box) -> Expr:
    """The same within the box, with each part that is constant there replaced by its value."""

    def combine(node: Expr, args: list[tuple[Expr, Interval]]) -> tuple[Expr, Interval]:
        found = _checked(node, [each for _, each in args], box)
        if found is not None and found[0] == found[1]:
            if node.op in CONDITIONS or node.op == FAILS:
                return TRUE if found[0] else FALSE, found
            if type(found[0]) is int:
                return Expr.integer(found[0]), found
        if node.op == "Max" and found is not None:
            for position, (arg, limits) in enumerate(args):
                others = (other for each, (_, other) in enumerate(args) if each != position)
                if limits and all(other and other[1] <= limits[0] for other in others):
                    return arg, found
        return Expr(node.op, tuple(arg for arg, _ in args), node.atom) if args else node, found

    return expr.fold(combine)[0]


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
