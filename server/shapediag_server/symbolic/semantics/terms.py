"""Operators in z3's terms. A rule takes the z3 module, which is slow to import, and a term per operand.

z3 rounds 7 / -2 to -3, lets 5 % 0 be anything, and has reals where Python has floats. A rule that cannot
match Python raises NotImplementedError, and the value is then left free.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

# A float holds every integer up to this.
_MANTISSA = 2**53
_MAX_SCALE = 20
_MAX_EXPONENT = 64


class Term(NamedTuple):
    # None when nothing is known: a free real would rule out NaN and rounding.
    value: Any
    # When evaluating it does not raise; None for always.
    defined: Any = None
    # When no rounding has taken Python's result away from `value`; None for always.
    exact: Any = None
    # It is a whole multiple of 2**-scale; None if no such scale is known.
    scale: int | None = 0
    # For int / int, the operands.
    ratio: tuple[Any, Any] | None = None


def both(z3: Any, *conditions: Any) -> Any:
    present = [each for each in conditions if each is not None]
    return z3.And(*present) if len(present) > 1 else present[0] if present else None


def truth(z3: Any, term: Term) -> Any:
    if z3.is_bool(term.value):
        return term.value
    return _integer(z3, term) != 0


def holds(z3: Any, term: Term) -> Any:
    return both(z3, term.defined, truth(z3, term))


def _number(z3: Any, term: Term) -> Any:
    if term.value is None:
        raise NotImplementedError
    return z3.If(term.value, 1, 0) if z3.is_bool(term.value) else term.value


def _integer(z3: Any, term: Term) -> Any:
    if not z3.is_int(value := _number(z3, term)):
        raise NotImplementedError
    return value


def _fits(z3: Any, value: Any, scale: int | None) -> Any:
    if scale is None or scale > _MAX_SCALE:
        raise NotImplementedError
    return z3.And(value >= -(_MANTISSA >> scale), value <= _MANTISSA >> scale)


def _finest(*terms: Term) -> int | None:
    scales = [term.scale for term in terms if term.scale is not None]
    return max(scales) if len(scales) == len(terms) else None


def unknown(z3: Any, *terms: Term) -> Term:
    raise NotImplementedError


def _arithmetic(
    combine: Callable[[Any, Any], Any], rescale: Callable[[int, int], int], z3: Any, *terms: Term
) -> Term:
    def step(left: Term, right: Term) -> Term:
        first, second = _number(z3, left), _number(z3, right)
        value = combine(first, second)
        if z3.is_int(value):
            return Term(value)
        operands = _fits(z3, first, left.scale), _fits(z3, second, right.scale)
        scale = rescale(left.scale or 0, right.scale or 0)
        return Term(value, exact=both(z3, left.exact, *operands, _fits(z3, value, scale)), scale=scale)

    return functools.reduce(step, terms)


total = functools.partial(_arithmetic, operator.add, max)
product = functools.partial(_arithmetic, operator.mul, operator.add)


def _floor_divide(z3: Any, left: Any, right: Any) -> Any:
    return z3.If(right > 0, left / right, -left / -right)


def floor_quotient(z3: Any, *terms: Term) -> Term:
    left, right = (_integer(z3, term) for term in terms)
    return Term(_floor_divide(z3, left, right), right != 0)


def remainder(z3: Any, *terms: Term) -> Term:
    left, right = (_integer(z3, term) for term in terms)
    return Term(z3.If(right > 0, left % right, -(-left % -right)), right != 0)


def quotient(z3: Any, *terms: Term) -> Term:
    left, right = (_integer(z3, term) for term in terms)
    # With operands this small, rounding the quotient to a float never takes it onto an integer.
    exact = z3.And(_fits(z3, left, 0), _fits(z3, right, 0))
    return Term(z3.FreshReal(ctx=left.ctx), right != 0, exact, None, (left, right))


def _small_natural(z3: Any, term: Term) -> int:
    value = _integer(z3, term)
    if not z3.is_int_value(value) or not 0 <= value.as_long() <= _MAX_EXPONENT:
        raise NotImplementedError
    return int(value.as_long())


def power(z3: Any, base: Term, exponent: Term) -> Term:
    value = _integer(z3, base)
    factors = [value] * _small_natural(z3, exponent)
    return Term(functools.reduce(operator.mul, factors) if factors else z3.IntVal(1, value.ctx))


def shifted_left(z3: Any, value: Term, count: Term) -> Term:
    return Term(_integer(z3, value) * 2 ** _small_natural(z3, count))


def shifted_right(z3: Any, value: Term, count: Term) -> Term:
    return Term(_integer(z3, value) / 2 ** _small_natural(z3, count))


def magnitude(z3: Any, term: Term) -> Term:
    value = _number(z3, term)
    return Term(z3.If(value >= 0, value, -value), scale=term.scale)


def extreme(wins: Callable[[Any, Any], Any], z3: Any, *terms: Term) -> Term:
    values = [_number(z3, term) for term in terms]
    value = functools.reduce(lambda left, right: z3.If(wins(left, right), left, right), values)
    return Term(value, scale=_finest(*terms))


def to_float(z3: Any, term: Term) -> Term:
    value = _number(z3, term)
    return term._replace(value=z3.ToReal(value) if z3.is_int(value) else value, exact=_fits(z3, value, 0))


def _neighbours(z3: Any, term: Term) -> tuple[Any, Any]:
    """The floor and the ceiling."""
    if term.ratio is not None:
        left, right = term.ratio
        return _floor_divide(z3, left, right), -_floor_divide(z3, -left, right)
    value = _number(z3, term)
    return (value, value) if z3.is_int(value) else (z3.ToInt(value), -z3.ToInt(-value))


def floor(z3: Any, term: Term) -> Term:
    return Term(_neighbours(z3, term)[0])


def ceiling(z3: Any, term: Term) -> Term:
    return Term(_neighbours(z3, term)[1])


def truncated(z3: Any, term: Term) -> Term:
    down, up = _neighbours(z3, term)
    return Term(z3.If(down >= 0, down, up))


def nearest(z3: Any, term: Term) -> Term:
    down, up = _neighbours(z3, term)
    excess = 2 * (_number(z3, term) - down)
    return Term(z3.If(z3.Or(excess < 1, z3.And(excess == 1, down % 2 == 0)), down, up))


def comparison(compare: Callable[[Any, Any], Any], z3: Any, left: Term, right: Term) -> Term:
    return Term(compare(_number(z3, left), _number(z3, right)))


def negation(z3: Any, term: Term) -> Term:
    return Term(z3.Not(truth(z3, term)))


def parity(z3: Any, *terms: Term) -> Term:
    return Term(functools.reduce(z3.Xor, (truth(z3, term) for term in terms)))


def failure(z3: Any, term: Term) -> Term:
    return Term(z3.Not(holds(z3, term)))


def _defined_unless(z3: Any, skipped: Any, term: Term) -> Any:
    return None if term.defined is None else z3.Or(skipped, term.defined)


def connective(deciding: bool, z3: Any, *terms: Term) -> Term:
    value, defined = truth(z3, terms[0]), terms[0].defined
    for term in terms[1:]:
        defined = both(z3, defined, _defined_unless(z3, value if deciding else z3.Not(value), term))
        value = (z3.Or if deciding else z3.And)(value, truth(z3, term))
    return Term(value, defined)


def choice(z3: Any, test: Term, then: Term, otherwise: Term) -> Term:
    taken = truth(z3, test)
    reached = _defined_unless(z3, z3.Not(taken), then), _defined_unless(z3, taken, otherwise)
    value = z3.If(taken, _number(z3, then), _number(z3, otherwise))
    return Term(value, both(z3, test.defined, *reached), scale=_finest(then, otherwise))
