"""Conditions in z3's terms. z3 rounds 7 / -2 to -3 and lets 5 % 0 be anything; Python does neither."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.solving.logic import FAILS

_COMPARISONS = {name: getattr(operator, name.lower()) for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")}
_ROUNDINGS = ("FloorToInt", "CeilToInt", "TruncToInt")
# Scaling a size by 0.5 or 2.0 is exact in floating point. Scaling it by 0.1 is not.
_EXACT_DENOMINATOR = 16


class _Term(NamedTuple):
    value: Any
    # When evaluating it does not divide by zero; None for always.
    defined: Any = None
    # For int / int, the operands: rounding that is exact.
    ratio: tuple[Any, Any] | None = None


class Smt:
    def __init__(self) -> None:
        # A context of its own, since a server answers on several threads.
        self._context = z3.Context()
        self._terms: dict[Expr, _Term] = {}

    def solve(
        self, conditions: Sequence[Expr], bounds: Mapping[str, tuple[int | None, int | None]], seconds: float
    ) -> dict[str, int] | bool:
        """A candidate that the caller must replay; False if there is none; True if there may be one."""
        solver = z3.Solver(ctx=self._context)
        solver.set("timeout", max(int(seconds * 1000), 1))
        variables = {name: z3.Int(name, self._context) for name in bounds}
        for name, (low, high) in bounds.items():
            solver.add(*([] if low is None else [variables[name] >= low]))
            solver.add(*([] if high is None else [variables[name] <= high]))
        for condition in conditions:
            for node in condition.walk():
                if node not in self._terms:
                    self._terms[node] = self._encode(node)
            solver.add(self._holds(self._terms[condition]))
        answer = solver.check()
        if answer != z3.sat:
            return bool(answer != z3.unsat)
        model = solver.model()
        return {name: model.eval(each, model_completion=True).as_long() for name, each in variables.items()}

    def _encode(self, node: Expr) -> _Term:
        args = [self._terms[arg] for arg in node.args]
        try:
            return self._term(node, args)
        except (NotImplementedError, z3.Z3Exception, ValueError, OverflowError):
            # A free value that may be undefined allows more than the real one, so "none" is still a proof.
            sort = z3.IntSort if node.op in (*_ROUNDINGS, "RoundToInt") else z3.RealSort
            return _Term(z3.FreshConst(sort(self._context)), z3.FreshBool(ctx=self._context))

    def _term(self, node: Expr, terms: list[_Term]) -> _Term:
        op = node.op
        if op == "Symbol":
            return _Term(z3.Int(node.atom, self._context))
        if not terms:
            return _Term(self._constant(node))
        if op in ("And", "Or"):
            return functools.reduce(functools.partial(self._connective, op), terms)
        if op == FAILS:
            return _Term(z3.Not(self._holds(terms[0])))
        if op == "Where":
            test, then, otherwise = terms
            reached = z3.If(_boolean(test.value), self._defined(then), self._defined(otherwise))
            value = z3.If(_boolean(test.value), then.value, otherwise.value)
            return _Term(value, _both(test.defined, reached))
        defined = _both(*(term.defined for term in terms))
        if op == "Not":
            return _Term(z3.Not(_boolean(terms[0].value)), defined)
        if op in _ROUNDINGS:
            return _Term(_rounded(op, terms[0]), defined)
        args = [z3.If(term.value, 1, 0) if z3.is_bool(term.value) else term.value for term in terms]
        if op in ("FloorDiv", "PythonMod", "Mod", "IntTrueDiv") and all(map(z3.is_int, args)):
            left, right = args
            defined = _both(defined, right != 0)
            if op == "IntTrueDiv":
                return _Term(z3.FreshReal(ctx=self._context), defined, (left, right))
            if op == "FloorDiv":
                return _Term(_floor_divide(left, right), defined)
            return _Term(z3.If(right > 0, left % right, -(-left % -right)), defined)
        return _Term(_arithmetic(node, args), defined)

    def _constant(self, node: Expr) -> Any:
        value = value_of(node, {})
        if isinstance(value, bool):
            return z3.BoolVal(value, self._context)
        if isinstance(value, int):
            return z3.IntVal(value, self._context)
        if value is None or Fraction(value).denominator > _EXACT_DENOMINATOR:
            raise NotImplementedError
        return z3.RealVal(str(Fraction(value)), self._context)

    def _connective(self, op: str, left: _Term, right: _Term) -> _Term:
        first, second = _boolean(left.value), _boolean(right.value)
        skipped = first if op == "Or" else z3.Not(first)
        defined = _both(left.defined, None if right.defined is None else z3.Or(skipped, right.defined))
        return _Term((z3.Or if op == "Or" else z3.And)(first, second), defined)

    def _defined(self, term: _Term) -> Any:
        return z3.BoolVal(True, self._context) if term.defined is None else term.defined

    def _holds(self, term: _Term) -> Any:
        return _both(term.defined, _boolean(term.value))


def _both(*conditions: Any) -> Any:
    present = [each for each in conditions if each is not None]
    return z3.And(*present) if len(present) > 1 else present[0] if present else None


def _boolean(value: Any) -> Any:
    return value if z3.is_bool(value) else value != 0


def _floor_divide(left: Any, right: Any) -> Any:
    return z3.If(right > 0, left / right, -left / -right)


def _rounded(op: str, term: _Term) -> Any:
    if term.ratio is not None:
        left, right = term.ratio
        down, up = _floor_divide(left, right), -_floor_divide(-left, right)
    elif z3.is_int(term.value):
        return term.value
    else:
        down, up = z3.ToInt(term.value), -z3.ToInt(-term.value)
    return down if op == "FloorToInt" else up if op == "CeilToInt" else z3.If(down >= 0, down, up)


def _arithmetic(node: Expr, args: list[Any]) -> Any:
    op = node.op
    if op in _COMPARISONS:
        return _COMPARISONS[op](*args)
    if op in ("Add", "Mul"):
        return functools.reduce(operator.add if op == "Add" else operator.mul, args)
    if op in ("Max", "Min"):
        wins = operator.ge if op == "Max" else operator.le
        return functools.reduce(lambda left, right: z3.If(wins(left, right), left, right), args)
    if op == "Abs":
        return z3.If(args[0] >= 0, args[0], -args[0])
    if op == "ToFloat":
        return z3.ToReal(args[0]) if z3.is_int(args[0]) else args[0]
    if op == "Pow" and z3.is_int(args[0]) and 0 < (exponent := node.args[-1].as_int or 0) <= 16:
        return functools.reduce(operator.mul, args[:1] * exponent)
    raise NotImplementedError
