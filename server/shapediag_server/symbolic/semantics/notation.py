"""The forms in which Python writes an operator, with no more parentheses than a reader needs."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import NamedTuple

from shapediag_proto.tracefile import Expr

OR, AND, NOT, COMPARE, BIT, SUM, PRODUCT, UNARY, POWER, ATOM = range(10)


class Text(NamedTuple):
    text: str
    binding: int
    # For a term with a negative coefficient: the same term without its sign.
    negated: str | None = None

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Notation(NamedTuple):
    write: Callable[[Expr, list[Text]], Text]
    # What is read as this operator: Python's syntax for it, and the names of functions.
    spellings: tuple[type[ast.AST] | str, ...] = ()
    sign: str = ""


def _infix(sign: str, binding: int, operands: int, spellings: tuple[type[ast.AST] | str, ...]) -> Notation:
    between = sign if binding == POWER else f" {sign} "

    def write(_: Expr, args: list[Text]) -> Text:
        return Text(between.join(arg.within(operands) for arg in args), binding)

    return Notation(write, spellings, sign)


def connective(word: str, binding: int, syntax: type[ast.AST]) -> Notation:
    return _infix(word, binding, binding + 1, (syntax,))


def relation(sign: str, syntax: type[ast.AST]) -> Notation:
    return _infix(sign, COMPARE, BIT, (syntax,))


def division(sign: str, syntax: type[ast.AST]) -> Notation:
    return _infix(sign, PRODUCT, UNARY, (syntax,))


def bitwise(sign: str, *spellings: type[ast.AST]) -> Notation:
    return _infix(sign, BIT, ATOM, spellings)


def power(*spellings: type[ast.AST] | str) -> Notation:
    return _infix("**", POWER, ATOM, spellings)


def call(printed: str, *spellings: str) -> Notation:
    def write(_: Expr, args: list[Text]) -> Text:
        return Text(f"{printed}({', '.join(arg.text for arg in args)})", ATOM)

    return Notation(write, spellings)


def _sum(node: Expr, args: list[Text]) -> Text:
    # Constants go last and a positive term first: n - 1, and not -1 + n.
    terms = [
        arg for _, arg in sorted(zip(node.args, args, strict=True), key=lambda pair: pair[0].op == "Integer")
    ]
    first = next((term for term in terms if term.negated is None), terms[0])
    terms.remove(first)
    rest = (f" - {term.negated}" if term.negated else f" + {term.within(SUM)}" for term in terms)
    return Text(first.within(SUM) + "".join(rest), SUM)


def _product(node: Expr, args: list[Text]) -> Text:
    factors = [arg.within(UNARY) for arg in args]
    if node.args[0].args or not args[0].negated or len(args) < 2:
        return Text("*".join(factors), PRODUCT)
    positive = "*".join(factors[1:] if args[0].negated == "1" else [args[0].negated, *factors[1:]])
    return Text(f"-{positive}", PRODUCT, positive)


def _negation(_: Expr, args: list[Text]) -> Text:
    return Text(f"not {args[0].within(ATOM)}", NOT)


def _choice(_: Expr, args: list[Text]) -> Text:
    return Text(f"({args[1].text} if {args[0].text} else {args[2].text})", ATOM)


ADDITION = Notation(_sum, (ast.Add,))
MULTIPLICATION = Notation(_product, (ast.Mult,))
NEGATION = Notation(_negation, (ast.Not, "sym_not"))
CHOICE = Notation(_choice, (ast.IfExp, "sym_ite"))
