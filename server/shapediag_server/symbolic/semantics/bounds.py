"""Interval rules. Each takes the operator's own function and an interval for every operand.

An interval promises that evaluation does not raise, is not NaN, and gives the type that its ends have.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

# None when nothing can be promised. A truth value is 0 or 1.
Interval = tuple[Any, Any] | None
Function = Callable[..., Any]

# The C library's functions are off by a few units in the last place, so they are not quite monotone.
_LIBRARY_ERROR = 8


def unknown(_: Function, *args: Any) -> Interval:
    return None


def _is_finite(*args: Any) -> bool:
    return not any(type(end) is float and math.isinf(end) for arg in args for end in arg)


def _is_integer(*args: Any) -> bool:
    return all(type(end) is int for arg in args for end in arg)


def rising(function: Function, *args: Any) -> Interval:
    # Between infinite ends lies inf - inf.
    if not _is_finite(*args):
        return None
    return function(*(arg[0] for arg in args)), function(*(arg[1] for arg in args))


def _widened(found: Interval) -> Interval:
    if found is None:
        return None
    low, high = found
    return low - _LIBRARY_ERROR * math.ulp(low), high + _LIBRARY_ERROR * math.ulp(high)


def nearly_rising(function: Function, arg: Any) -> Interval:
    return _widened(rising(function, arg))


def rounding(function: Function, value: Any, digits: Any) -> Interval:
    return rising(function, value, digits) if digits[0] == digits[1] else None


def _corners(function: Function, left: Any, right: Any) -> Interval:
    """For a function that is monotone in each operand while the other is fixed."""
    if not _is_finite(left, right):
        return None
    values = [function(*pair) for pair in itertools.product(left, right)]
    return min(values), max(values)


def product(function: Function, found: Any, *factors: Any) -> Interval:
    for factor in factors:
        found = found and _corners(function, found, factor)
    return found and (found[0], found[1])


def quotient(function: Function, left: Any, right: Any) -> Interval:
    return None if right[0] <= 0 <= right[1] else _corners(function, left, right)


def floor_quotient(function: Function, left: Any, right: Any) -> Interval:
    return quotient(function, left, right) if _is_integer(left, right) else None


def remainder(_: Function, left: Any, right: Any) -> Interval:
    if not _is_integer(left, right) or right[0] <= 0 <= right[1]:
        return None
    if right[0] == right[1] and left[0] // right[0] == left[1] // right[0]:
        return left[0] % right[0], left[1] % right[0]
    if left[0] >= 0 and left[1] < right[0]:
        return left[0], left[1]
    return (0, right[1] - 1) if right[0] > 0 else (right[0] + 1, 0)


def shift(function: Function, value: Any, count: Any) -> Interval:
    return _corners(function, value, count) if count[0] >= 0 else None


def power(function: Function, base: Any, exponent: Any) -> Interval:
    if base[0] < 0 or exponent[0] < 0 or not (_is_integer(exponent) or type(exponent[0]) is float):
        return None
    found = _corners(function, base, exponent)
    return _widened(found) if found and type(found[0]) is float else found


def magnitude(_: Function, arg: Any) -> Interval:
    low, high = arg
    return max(low, -high, type(low)(0)), max(-low, high)


def _of_one_type(low: Any, high: Any, candidates: list[Any]) -> Interval:
    return (low, high) if len({type(end) for each in candidates for end in each}) == 1 else None


def extreme(function: Function, *args: Any) -> Interval:
    low, high = function(*(arg[0] for arg in args)), function(*(arg[1] for arg in args))
    return _of_one_type(low, high, [arg for arg in args if arg[0] <= high and low <= arg[1]])


def order(function: Function, left: Any, right: Any) -> Interval:
    low, high = sorted((function(left[0], right[1]), function(left[1], right[0])))
    return int(low), int(high)


def equality(function: Function, left: Any, right: Any) -> tuple[int, int]:
    if left[0] <= right[1] and right[0] <= left[1] and not left[0] == left[1] == right[0] == right[1]:
        return 0, 1
    answer = int(function(left[0], right[0]))
    return answer, answer


def _truth(value: Any) -> tuple[int, int]:
    return equality(operator.ne, value, (0, 0))


def either(_: Function, *args: Any) -> Interval:
    return 0, 1


def negation(_: Function, arg: Any) -> Interval:
    low, high = _truth(arg)
    return 1 - high, 1 - low


def failure(function: Function, arg: Interval) -> Interval:
    return (0, 1) if arg is None else negation(function, arg)


def connective(deciding: bool, _: Function, *args: Interval) -> Interval:
    settled = True
    for arg in args:
        if arg is None:
            return None
        low, high = _truth(arg)
        if low == high == deciding:
            return low, high
        settled = settled and low == high
    return (1 - deciding, 1 - deciding) if settled else (0, 1)


def choice(_: Function, test: Interval, then: Any, otherwise: Any) -> Interval:
    if test is None:
        return None
    low, high = _truth(test)
    taken = [branch for branch, possible in ((then, high), (otherwise, not low)) if possible]
    if None in taken:
        return None
    return _of_one_type(min(branch[0] for branch in taken), max(branch[1] for branch in taken), taken)
