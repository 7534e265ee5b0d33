"""Every operator that torch puts in a size or a guard, and all that is known about each.

Evaluation, printing, parsing, intervals and z3 read this table. An entry's name is that of torch's or
sympy's class, which is what a trace records.
"""

from __future__ import annotations

import ast
import functools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic.semantics import bounds, notation, terms, values
from shapediag_server.symbolic.semantics.bounds import Interval
from shapediag_server.symbolic.semantics.notation import Notation, call
from shapediag_server.symbolic.semantics.terms import Term


@dataclass(frozen=True)
class Operator:
    name: str
    # None for any number of operands.
    arity: int | None
    # bool, int or float; None if it depends on the operands.
    result: type | None
    evaluate: Callable[..., Any]
    notation: Notation
    # With these defaults nothing is proved about it, except by trying every value.
    interval: Callable[..., Interval] = bounds.unknown
    encode: Callable[..., Term] = terms.unknown
    aliases: tuple[str, ...] = ()
    # It may have a value although an operand raises, so its rules are given such operands too.
    lazy: bool = False
    # For a relation: the one that holds when it does not, and the one that holds with its sides swapped.
    opposite: str = ""
    mirror: str = ""


@dataclass(frozen=True)
class Shorthand:
    """An operator that is defined by others. `expand` gives None for operands that make no sense."""

    name: str
    arity: int | None
    expand: Callable[..., Expr | None]


def _relation(name: str, sign: str, syntax: type[ast.AST], opposite: str, mirror: str) -> Operator:
    compare = getattr(operator, name.lower())
    rule = bounds.equality if name == mirror else bounds.order
    form, encode = notation.relation(sign, syntax), partial(terms.comparison, compare)
    return Operator(name, 2, bool, compare, form, rule, encode, opposite=opposite, mirror=mirror)


def _connective(name: str, form: Notation, deciding: bool) -> Operator:
    evaluate, interval = partial(values.connective, deciding), partial(bounds.connective, deciding)
    return Operator(
        name, None, bool, evaluate, form, interval, partial(terms.connective, deciding), lazy=True
    )


def _math(name: str, interval: Callable[..., Interval] = bounds.unknown) -> Operator:
    form = call(f"math.{name}", name, f"sym_{name}", f"_sym_{name}")
    return Operator(f"OpaqueUnaryFn_{name}", 1, float, getattr(math, name), form, interval)


def _ceiling_quotient(left: Expr, right: Expr) -> Expr:
    return Expr("FloorDiv", (Expr("Add", (left, right, Expr.integer(-1))), right))


def _modular_index(base: Expr, divisor: Expr, modulus: Expr) -> Expr:
    return Expr("Mod", (Expr("FloorDiv", (base, divisor)), modulus))


def _first_that_holds(*pairs: Expr) -> Expr | None:
    # sympy's value where no condition holds.
    result = Expr("Float", atom="nan")
    for pair in reversed(pairs):
        if pair.op != PAIR or len(pair.args) != 2:
            return None
        value, test = pair.args
        result = value if test.op == "True" else Expr("Where", (test, value, result))
    return result


# A branch of a Piecewise: a value, then its condition.
PAIR = "ExprCondPair"
# Not torch's. Unlike Not, it is true where its operand divides by zero, as a guard that raises has failed.
FAILS = "Fails"

# fmt: off
TABLE: tuple[Operator | Shorthand, ...] = (
    Operator("Add", None, None, values.total, notation.ADDITION, bounds.rising, terms.total),
    Operator("Mul", None, None, values.product, notation.MULTIPLICATION, bounds.product, terms.product),
    Operator("FloorDiv", 2, None, operator.floordiv, notation.division("//", ast.FloorDiv),
             bounds.floor_quotient, terms.floor_quotient, aliases=("CleanDiv",)),
    Operator("PythonMod", 2, None, operator.mod, notation.division("%", ast.Mod),
             bounds.remainder, terms.remainder, aliases=("Mod",)),
    Operator("IntTrueDiv", 2, None, operator.truediv, notation.division("/", ast.Div),
             bounds.quotient, terms.quotient, aliases=("FloatTrueDiv",)),
    Shorthand("CeilDiv", 2, _ceiling_quotient),
    Shorthand("ModularIndexing", 3, _modular_index),
    Shorthand("Identity", 1, lambda value: value),
    Operator("Pow", 2, None, values.power, notation.power(ast.Pow, "pow"), bounds.power, terms.power),
    Operator("PowByNatural", 2, int, values.natural_power, notation.power(), bounds.power, terms.power),
    Operator("FloatPow", 2, float, values.float_power, notation.power("math.pow"), bounds.power),
    Operator("Max", None, None, lambda *args: max(args), call("max", "max", "sym_max"),
             bounds.extreme, partial(terms.extreme, operator.ge)),
    Operator("Min", None, None, lambda *args: min(args), call("min", "min", "sym_min"),
             bounds.extreme, partial(terms.extreme, operator.le)),
    Operator("Abs", 1, None, abs, call("abs", "abs"), bounds.magnitude, terms.magnitude),

    Operator("ToFloat", 1, float, float, call("float", "float", "sym_float"), bounds.rising, terms.to_float),
    Operator("TruncToFloat", 1, float, lambda value: float(math.trunc(value)), call("math.trunc"), bounds.rising),
    Operator("TruncToInt", 1, int, math.trunc, call("int", "int", "sym_int", "trunc"),
             bounds.rising, terms.truncated),
    Operator("FloorToInt", 1, int, math.floor, call("math.floor", "floor"),
             bounds.rising, terms.floor, aliases=("floor",)),
    Operator("CeilToInt", 1, int, math.ceil, call("math.ceil", "ceil", "ceiling"),
             bounds.rising, terms.ceiling, aliases=("ceiling",)),
    Operator("RoundToInt", 1, int, round, call("round", "round"), bounds.rising, terms.nearest),
    Operator("RoundDecimal", 2, None, values.rounded, call("round", "round"), bounds.rounding),

    # IEEE 754 rounds a square root correctly, and promises nothing of the others.
    _math("sqrt", bounds.rising),
    *(_math(name, bounds.nearly_rising) for name in ("exp", "log", "log2", "sinh", "tanh", "asin", "asinh", "atan")),
    *(_math(name) for name in ("sin", "cos", "tan", "cosh", "acos")),

    Operator("LShift", 2, int, values.shifted_left, notation.bitwise("<<", ast.LShift),
             bounds.shift, terms.shifted_left),
    Operator("RShift", 2, int, operator.rshift, notation.bitwise(">>", ast.RShift),
             bounds.shift, terms.shifted_right),
    Operator("BitwiseFn_bitwise_and", 2, int, operator.and_, notation.bitwise("&", ast.BitAnd)),
    Operator("BitwiseFn_bitwise_or", 2, int, operator.or_, notation.bitwise("|", ast.BitOr)),
    Operator("BitwiseFn_bitwise_xor", 2, int, operator.xor, notation.bitwise("^", ast.BitXor)),
    Operator("IsNonOverlappingAndDenseIndicator", None, int, values.dense,
             call("IsNonOverlappingAndDenseIndicator", "eval_is_non_overlapping_and_dense"), bounds.either),

    _relation("Eq", "==", ast.Eq, opposite="Ne", mirror="Eq"),
    _relation("Ne", "!=", ast.NotEq, opposite="Eq", mirror="Ne"),
    _relation("Lt", "<", ast.Lt, opposite="Ge", mirror="Gt"),
    _relation("Le", "<=", ast.LtE, opposite="Gt", mirror="Ge"),
    _relation("Gt", ">", ast.Gt, opposite="Le", mirror="Lt"),
    _relation("Ge", ">=", ast.GtE, opposite="Lt", mirror="Le"),
    Operator("IsNaN", 1, bool, math.isnan, call("math.isnan", "isnan")),

    _connective("And", notation.connective("and", notation.AND, ast.And), deciding=False),
    _connective("Or", notation.connective("or", notation.OR, ast.Or), deciding=True),
    Operator("Xor", None, bool, lambda *args: sum(map(bool, args)) % 2 == 1, notation.bitwise("^"),
             bounds.either, terms.parity),
    Operator("Not", 1, bool, operator.not_, notation.NEGATION, bounds.negation, terms.negation),
    Operator(FAILS, 1, bool, values.failure, call(FAILS), bounds.failure, terms.failure, lazy=True),
    Operator("Where", 3, None, values.choice, notation.CHOICE, bounds.choice, terms.choice,
             aliases=("ITE",), lazy=True),
    Shorthand("Piecewise", None, _first_that_holds),
)
# fmt: on

OPERATORS: Mapping[str, Operator] = {
    name: each for each in TABLE if isinstance(each, Operator) for name in (each.name, *each.aliases)
}
_SHORTHANDS = {each.name: each for each in TABLE if isinstance(each, Shorthand)}

CONDITIONS = frozenset({"True", "False", *(name for name, each in OPERATORS.items() if each.result is bool)})
DIVISIONS: Mapping[str, str] = {
    name: each.notation.sign for name, each in OPERATORS.items() if each.notation.sign in ("%", "//", "/")
}
RELATIONS: Mapping[str, str] = {name: each.notation.sign for name, each in OPERATORS.items() if each.opposite}
INEQUALITIES = frozenset(name for name in RELATIONS if OPERATORS[name].mirror != name)


def operator_of(node: Expr) -> Operator | None:
    """None for a leaf, an operator that is not known, and one with the wrong number of operands."""
    found = OPERATORS.get(node.op)
    return found if found and node.args and found.arity in (None, len(node.args)) else None


@functools.lru_cache(maxsize=4096)
def expanded(expr: Expr) -> Expr:
    """The same, with no shorthand."""

    def combine(node: Expr, args: list[Expr]) -> Expr:
        shorthand = _SHORTHANDS.get(node.op)
        if shorthand and args and shorthand.arity in (None, len(args)) and (found := shorthand.expand(*args)):
            return found
        return node if tuple(args) == node.args else Expr(node.op, tuple(args), node.atom)

    return expr.fold(combine)


def negated(condition: Expr) -> Expr:
    """The opposite, as a person would write it. For a float that may be NaN, only Not is exact."""
    if condition.op in RELATIONS:
        return Expr(OPERATORS[condition.op].opposite, condition.args)
    if condition.op == "Not" and len(condition.args) == 1:
        return condition.args[0]
    return Expr("Not", (condition,))
