"""Expressions as the Python that a user would write."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from shapediag_proto.tracefile import Expr

_OR, _AND, _NOT, _COMPARE, _BIT, _SUM, _PRODUCT, _UNARY, _POWER, _ATOM = range(10)
_RELATIONS = {"Eq": "==", "Ne": "!=", "Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">="}
_DIVISIONS = {
    "Mod": "%", "PythonMod": "%", "FloorDiv": "//", "CleanDiv": "//", "IntTrueDiv": "/", "FloatTrueDiv": "/",
}  # fmt: skip
_BITWISE = {
    "BitwiseFn_bitwise_and": "&", "BitwiseFn_bitwise_or": "|", "BitwiseFn_bitwise_xor": "^",
    "LShift": "<<", "RShift": ">>",
}  # fmt: skip
_CALLS = {
    "Max": "max", "Min": "min", "Abs": "abs", "TruncToInt": "int", "ToFloat": "float", "RoundToInt": "round",
    "RoundDecimal": "round", "FloorToInt": "math.floor", "floor": "math.floor", "CeilToInt": "math.ceil",
    "ceiling": "math.ceil", "TruncToFloat": "math.trunc", "IsNaN": "math.isnan",
}  # fmt: skip
_LEAVES = {"Infinity": "inf", "NegativeInfinity": "-inf", "True": "True", "False": "False"}


class _Text(NamedTuple):
    text: str
    binding: int
    # For a term with a negative coefficient: the same term without its sign.
    negated: str | None = None

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def show(expr: Expr, name: Callable[[str], str] = str, limit: int = 160) -> str:
    """`name` spells each symbol. Past `limit` characters the middle is left out."""

    def combine(node: Expr, args: list[_Text]) -> _Text:
        printed = _print(node, args, name)
        # Clipping every node keeps a small DAG from printing as an enormous tree.
        return _Text(
            clip(printed.text, limit), printed.binding, printed.negated and clip(printed.negated, limit)
        )

    return expr.fold(combine).text


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} ... {text[-(limit // 4) :]}"


def _print(node: Expr, args: list[_Text], name: Callable[[str], str]) -> _Text:
    op = node.op
    if op == "Symbol":
        return _Text(name(node.atom), _ATOM)
    if not args:
        text = _LEAVES.get(op) or node.atom or op
        negative = text.startswith("-")
        return _Text(
            text, _PRODUCT if "/" in text else _UNARY if negative else _ATOM, text[1:] if negative else None
        )
    if op == "Add":
        return _sum(node, args)
    if op == "Mul":
        return _product(node, args)
    if op in ("And", "Or"):
        binding = _AND if op == "And" else _OR
        return _Text(f" {op.lower()} ".join(arg.within(binding + 1) for arg in args), binding)
    if op == "Not":
        return _Text(f"not {args[0].within(_ATOM)}", _NOT)
    if op == "Identity":
        return args[0]
    if op == "Where" and len(args) == 3:
        return _Text(f"({args[1].text} if {args[0].text} else {args[2].text})", _ATOM)
    if len(args) == 2:
        left, right = args
        if op in _RELATIONS:
            return _Text(f"{left.within(_BIT)} {_RELATIONS[op]} {right.within(_BIT)}", _COMPARE)
        if op in _DIVISIONS:
            return _Text(f"{left.within(_UNARY)} {_DIVISIONS[op]} {right.within(_UNARY)}", _PRODUCT)
        if op in _BITWISE:
            return _Text(f"{left.within(_ATOM)} {_BITWISE[op]} {right.within(_ATOM)}", _BIT)
        if op in ("Pow", "PowByNatural", "FloatPow"):
            return _Text(f"{left.within(_ATOM)}**{right.within(_ATOM)}", _POWER)
    function = _CALLS.get(op) or op.replace("OpaqueUnaryFn_", "math.")
    return _Text(f"{function}({', '.join(arg.text for arg in args)})", _ATOM)


def _sum(node: Expr, args: list[_Text]) -> _Text:
    # Constants go last and a positive term first: n - 1, and not -1 + n.
    terms = [
        arg for _, arg in sorted(zip(node.args, args, strict=True), key=lambda pair: pair[0].op == "Integer")
    ]
    first = next((term for term in terms if term.negated is None), terms[0])
    terms.remove(first)
    rest = (f" - {term.negated}" if term.negated else f" + {term.within(_SUM)}" for term in terms)
    return _Text(first.within(_SUM) + "".join(rest), _SUM)


def _product(node: Expr, args: list[_Text]) -> _Text:
    factors = [arg.within(_UNARY) for arg in args]
    if node.args[0].args or not args[0].negated or len(args) < 2:
        return _Text("*".join(factors), _PRODUCT)
    positive = "*".join(factors[1:] if args[0].negated == "1" else [args[0].negated, *factors[1:]])
    return _Text(f"-{positive}", _PRODUCT, positive)
