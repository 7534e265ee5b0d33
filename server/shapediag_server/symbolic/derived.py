"""A size that is a whole multiple of a symbol, plus an offset, as torch derives one Dim from another."""

from __future__ import annotations

from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic.evaluation import value_of
from shapediag_server.symbolic.solving import relation


class Derived(NamedTuple):
    # The name of the size.
    size: str
    scale: int
    offset: int

    @classmethod
    def of(cls, size: str, formula: Expr) -> Derived | None:
        if len(formula.symbols) != 1 or any(
            node.op not in ("Add", "Mul") for node in formula.walk() if node.args
        ):
            return None
        zero, one, two = (value_of(formula, dict.fromkeys(formula.symbols, value)) for value in range(3))
        if not (isinstance(zero, int) and isinstance(one, int) and one > zero and two == 2 * one - zero):
            return None
        return cls(size, one - zero, zero)

    @property
    def is_whole(self) -> Expr:
        """That some whole number gives the size."""
        return relation(
            "Eq", relation("PythonMod", Expr.symbol(self.size), self.scale), self.offset % self.scale
        )

    def eliminated(self, expr: Expr, symbol: str) -> Expr:
        """In terms of the size. A multiple of the symbol is not rounded, as a graph reads it from the size."""
        scaled = (
            relation("Add", Expr.symbol(self.size), -self.offset) if self.offset else Expr.symbol(self.size)
        )
        rounded = relation("FloorDiv", scaled, self.scale) if self.scale != 1 else scaled

        def rebuild(node: Expr, args: list[Expr]) -> Expr:
            factor = node.args[0].as_int if node.op == "Mul" and node.args else None
            if factor and factor % self.scale == 0 and rounded in args:
                args[args.index(rounded)] = scaled
                args[:1] = [] if factor == self.scale else [Expr.integer(factor // self.scale)]
                return args[0] if len(args) == 1 else Expr("Mul", tuple(args))
            return rounded if node is Expr.symbol(symbol) else Expr(node.op, tuple(args), node.atom)

        return expr.fold(rebuild)
