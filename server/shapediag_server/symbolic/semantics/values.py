"""Arithmetic as Python does it, but refusing what would take too long."""

from __future__ import annotations

import functools
import math
import operator
from fractions import Fraction
from typing import Any

_MAX_BITS = 1 << 14
_MAX_DIGITS = 1000


class Unevaluable(ValueError):
    """A symbol has no value, an operation is unknown, or the arithmetic fails."""


def _bits(value: Any) -> int:
    return max(abs(value.numerator), value.denominator).bit_length() if not isinstance(value, float) else 0


def total(*terms: Any) -> Any:
    # Since Python 3.12 `sum` compensates for rounding, which a + b + c does not.
    return functools.reduce(operator.add, terms)


def product(*factors: Any) -> Any:
    if sum(map(_bits, factors)) > _MAX_BITS:
        raise OverflowError("the product is too large")
    return math.prod(factors)


def power(base: Any, exponent: Any) -> Any:
    if not isinstance(base, float) and abs(exponent) * _bits(base) > _MAX_BITS:
        raise OverflowError("the power is too large")
    # sympy writes an exact quotient as a negative power.
    exact = type(base) is int and type(exponent) is int and exponent < 0
    result = (Fraction(base) if exact else base) ** exponent
    if isinstance(result, complex):
        raise ValueError("the power is not real")
    return result


def natural_power(base: Any, exponent: Any) -> Any:
    if exponent < 0:
        raise ValueError("the exponent is negative")
    return power(operator.index(base), operator.index(exponent))


def float_power(base: Any, exponent: Any) -> Any:
    return power(float(base), float(exponent))


def shifted_left(value: Any, count: Any) -> Any:
    if count > _MAX_BITS:
        raise OverflowError("the shift is too large")
    return value << count


def rounded(value: Any, digits: Any) -> Any:
    if abs(digits) > _MAX_DIGITS:
        raise OverflowError("too many digits")
    return round(value, digits)


def dense(*layout: int) -> int:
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


def connective(deciding: bool, *args: Any) -> bool | Unevaluable:
    """One operand that decides is enough, wherever it stands: sympy does not keep their order."""
    if any(not isinstance(arg, Unevaluable) and bool(arg) is deciding for arg in args):
        return deciding
    return next((arg for arg in args if isinstance(arg, Unevaluable)), not deciding)


def choice(test: Any, then: Any, otherwise: Any) -> Any:
    return test if isinstance(test, Unevaluable) else then if test else otherwise


def failure(condition: Any) -> bool | Unevaluable:
    if isinstance(condition, Unevaluable):
        return isinstance(condition.__cause__, ZeroDivisionError) or condition
    return not condition
