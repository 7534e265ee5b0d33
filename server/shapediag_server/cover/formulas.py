"""How a number follows from the parameters, learnt from the values that it had in some requests.

Nothing is guessed from a stock of curves. A formula is built from terms that the program is known to compute:
its parameters, the sums in its Python, and the sizes inside the graphs that it has been through.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from shapediag_proto.tracefile import Expr
from shapediag_server.cover.space import Point, Space, between
from shapediag_server.symbolic.solving import relation
from shapediag_server.symbolic.solving.logic import FALSE

# A value for each of the requests at hand.
Column = tuple[int, ...]
# How many of the latest terms are tried as a factor or a summand.
_MOST_PARTNERS = 48
# A parameter's name cannot begin so.
GROWING = "~"


def is_constant(column: Column) -> bool:
    return len(set(column)) == 1


def grows(expr: Expr) -> bool:
    return any(name.startswith(GROWING) for name in expr.symbols)


def _shape(column: Column) -> tuple[Column, int]:
    """What its multiples plus a constant have in common, and its own multiple of that."""
    steps = [each - column[0] for each in column]
    scale = math.gcd(*steps) * (1 if next(filter(None, steps)) > 0 else -1)
    return tuple(each // scale for each in steps), scale


class Terms:
    def __init__(
        self, space: Space, points: Sequence[Point], known: dict[Expr, Column] | None = None
    ) -> None:
        self._space, self.points = space, points
        self._columns: dict[Expr, Column] = {}
        self._exact: dict[Column, list[Expr]] = defaultdict(list)
        self._by_shape: dict[Column, list[tuple[Expr, int]]] = defaultdict(list)
        for expr, column in (
            known or dict(zip(space.symbols, zip(*points, strict=True), strict=True))
        ).items():
            self.add(expr, column)

    def at(self, positions: Sequence[int]) -> Terms:
        """Of some of the requests."""
        known = {expr: tuple(map(each.__getitem__, positions)) for expr, each in self._columns.items()}
        return Terms(self._space, [self.points[at] for at in positions], known)

    def add(self, expr: Expr, column: Column) -> None:
        if expr.symbols and expr not in self._columns:
            self._columns[expr] = column
            self._exact[column].append(expr)
            if not is_constant(column):
                shape, scale = _shape(column)
                self._by_shape[shape].append((expr, scale))

    def fit(self, column: Column, growing: bool = False) -> Expr | None:
        """A formula with these values. For a size that is `growing`, it is made of another such size."""
        if is_constant(column) and not growing:
            return Expr.integer(column[0])
        found = next((each for each in self._candidates(column) if grows(each) == growing), None)
        if found is not None:
            self.add(found, column)
        return found

    def _candidates(self, column: Column) -> Iterator[Expr]:
        yield from self._exact.get(column, ())
        yield from self._linear(column)
        partners = [each for each in self._columns.items() if not is_constant(each[1])]
        partners = [*partners[: len(self._space.names)], *reversed(partners[-_MOST_PARTNERS:])]
        for expr, values in partners:
            if all(value and each % value == 0 for each, value in zip(column, values, strict=True)):
                quotient = tuple(each // value for each, value in zip(column, values, strict=True))
                yield from (Expr("Mul", (expr, other)) for other in self._linear(quotient))
        for expr, values in partners:
            rest = tuple(each - value for each, value in zip(column, values, strict=True))
            yield from (Expr("Add", (expr, other)) for other in self._linear(rest))

    def _linear(self, column: Column) -> Iterator[Expr]:
        if is_constant(column):
            return
        shape, scale = _shape(column)
        for expr, own in self._by_shape.get(shape, ()):
            if scale % own == 0:
                factor = scale // own
                offset = column[0] - factor * self._columns[expr][0]
                scaled = expr if factor == 1 else Expr("Mul", (Expr.integer(factor), expr))
                yield relation("Add", scaled, offset) if offset else scaled

    def table(self, at: int, column: Column) -> Expr:
        """A formula that only looks up a parameter, and so holds only for the values that were seen."""
        seen = sorted({(point[at], value) for point, value in zip(self.points, column, strict=True)})
        runs = [next(run) for _, run in itertools.groupby(seen, lambda pair: pair[1])]
        self.add(expr := _lookup(self._space.symbols[at], runs), column)
        return expr

    def separate(self, inside: Sequence[int], outside: Sequence[int]) -> Expr | None:
        """A guess at a condition that the requests at some positions meet, and those at others do not."""
        for expr, column in self._columns.items():
            low, high = min(column[at] for at in inside), max(column[at] for at in inside)
            others = [column[at] for at in outside]
            if not grows(expr) and not any(low <= each <= high for each in others):
                return between(expr, low if min(others) < low else None, high if max(others) > high else None)
        return None

    def coincidences(self) -> Iterator[Expr]:
        """For terms that have agreed so far, or never changed: the condition under which that would end."""
        for column, exprs in self._exact.items():
            usable = [each for each in exprs if not grows(each)]
            first, *others = [Expr.integer(column[0]), *usable] if is_constant(column) else usable or [FALSE]
            yield from (Expr("Ne", (first, each)) for each in others)


def _lookup(symbol: Expr, runs: Sequence[tuple[int, int]]) -> Expr:
    """Each run is the least key that has a value, and that value."""
    if len(runs) == 1:
        return Expr.integer(runs[0][1])
    half = len(runs) // 2
    test = relation("Lt", symbol, runs[half][0])
    return Expr("Where", (test, _lookup(symbol, runs[:half]), _lookup(symbol, runs[half:])))
