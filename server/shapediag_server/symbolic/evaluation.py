"""The value of an expression at concrete sizes, with Python's own arithmetic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from shapediag_proto.tracefile import Expr

Number = int | float | Fraction | bool
_MAX_BITS = 1 << 14


class Unevaluable(ValueError):
    """A symbol has no value, an operation is unknown, or the arithmetic fails."""


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(base, float) and abs(exponent) * _bits(base) > _MAX_BITS:
        raise OverflowError("the power is too large")
    result = (
        Fraction(base) ** exponent
        if type(base) is int and type(exponent) is int and exponent < 0
        else base**exponent
    )
    if isinstance(result, complex):
        raise ValueError("the power is not real")
    return result


def _bits(value: Any) -> int:
    return max(abs(value.numerator), value.denominator).bit_length() if not isinstance(value, float) else 0


def _product(*factors: Any) -> Any:
    if sum(map(_bits, factors)) > _MAX_BITS:
        raise OverflowError("the product is too large")
    return math.prod(factors)


def _dense(*layout: int) -> int:
    """torch's is_non_overlapping_and_dense, of sizes followed by strides."""
    rank, expected = len(layout) // 2, 1
    if rank == 1:
        return int(layout[1] == 1 or layout[0] < 2)
    for size, stride in sorted(zip(layout[:rank], layout[rank:], strict=True), key=lambda pair: pair[1]):
        if size != 1:
            if stride != expected:
                return 0
            expected *= size
    return 1


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": _product,
    "Max": max,
    "Min": min,
    "Abs": abs,
    "Not": operator.not_,
    "Identity": lambda value: value,
    "CeilDiv": lambda left, right: -(-left // right),
    "ModularIndexing": lambda base, divisor, modulus: base // divisor % modulus,
    "LShift": lambda value, count: value * _power(2, count),
    "RShift": operator.rshift,
    "ToFloat": float,
    "TruncToFloat": lambda value: float(math.trunc(value)),
    "TruncToInt": math.trunc,
    "IsNaN": math.isnan,
    "IsNonOverlappingAndDenseIndicator": _dense,
    **{name: getattr(operator, name.lower()) for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")},
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), operator.truediv),
    **dict.fromkeys(("Pow", "PowByNatural", "FloatPow"), _power),
    **dict.fromkeys(("FloorToInt", "floor"), math.floor),
    **dict.fromkeys(("CeilToInt", "ceiling"), math.ceil),
    **dict.fromkeys(("RoundToInt", "RoundDecimal"), round),
    "BitwiseFn_bitwise_and": operator.and_,
    "BitwiseFn_bitwise_or": operator.or_,
    "BitwiseFn_bitwise_xor": operator.xor,
    **{
        f"OpaqueUnaryFn_{name}": getattr(math, name)
        for name in "sqrt cos cosh sin sinh tan tanh asin acos atan exp log log2".split()  # noqa: SIM905
    },
}
_CONSTANTS: dict[str, Number] = {
    "True": True,
    "False": False,
    "Infinity": math.inf,
    "NegativeInfinity": -math.inf,
}


def _leaf(node: Expr, values: Mapping[str, Number]) -> Any:
    if node.op == "Symbol":
        return values[node.atom] if node.atom in values else Unevaluable(f"{node.atom} has no value")
    if node.op in _CONSTANTS:
        return _CONSTANTS[node.op]
    if node.op == "Rational":
        numerator, _, denominator = node.atom.partition("/")
        return Fraction(int(numerator), int(denominator))
    convert = {"Integer": int, "Float": float}.get(node.op)
    return convert(node.atom) if convert else Unevaluable(f"{node.atom or node.op} is opaque")


def _apply(node: Expr, args: list[Any], values: Mapping[str, Number]) -> Any:
    if not args:
        return _leaf(node, values)
    # A failure is passed up as a value, because a branch that Python would skip may hold one.
    failure = next((arg for arg in args if isinstance(arg, Unevaluable)), None)
    if node.op in ("And", "Or"):
        deciding = node.op == "Or"
        decided = any(not isinstance(arg, Unevaluable) and bool(arg) is deciding for arg in args)
        return deciding if decided else failure or not deciding
    if node.op == "Where" and len(args) == 3 and not isinstance(args[0], Unevaluable):
        return args[1] if args[0] else args[2]
    if failure is not None:
        return failure
    function = _FUNCTIONS.get(node.op)
    return function(*args) if function else Unevaluable(f"{node.op} is not known")


def evaluate(expr: Expr, values: Mapping[str, Number]) -> Number:
    def combine(node: Expr, args: list[Any]) -> Any:
        try:
            return _apply(node, args, values)
        except (ArithmeticError, ValueError, TypeError) as error:
            failure = Unevaluable(f"{node.op}: {error}")
            failure.__cause__ = error
            return failure

    result: Number | Unevaluable = expr.fold(combine)
    if isinstance(result, Unevaluable):
        raise result
    return result


def value_of(expr: Expr, values: Mapping[str, Number]) -> Number | None:
    try:
        return evaluate(expr, values)
    except Unevaluable:
        return None


def holds(condition: Expr, values: Mapping[str, Number]) -> bool | None:
    """None when it cannot be told."""
    value = value_of(condition, values)
    return None if value is None else bool(value)
