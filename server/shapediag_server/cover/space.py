"""The requests of a range, and regions of them.

A region is a list of conditions, and also a mask over a grid. A small range is its own grid, and masks then
answer every question. A large one has a grid of some of its values, and z3 is asked about the rest.
"""

from __future__ import annotations

import bisect
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from shapediag_proto.parameters import values_of
from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import job_pb2
from shapediag_server.cover import columns
from shapediag_server.symbolic.solving import Solver, Undecided, conjunction, fails, relation
from shapediag_server.symbolic.solving.intervals import simplified
from shapediag_server.symbolic.solving.logic import FALSE, TRUE

# A value for each parameter.
Point = tuple[int, ...]
_WHOLE_GRID, _PARTIAL_GRID, _LARGEST_GRID = 2**16, 2**13, 2**19
_LONG = 16


class Region(NamedTuple):
    # A byte for each point of the grid, which is 1 or 0.
    mask: int
    conditions: tuple[Expr, ...] = ()


def disjunction(conditions: Iterable[Expr]) -> Expr:
    args = tuple(each for each in conditions if each is not FALSE)
    return TRUE if TRUE in args else Expr("Or", args) if len(args) > 1 else args[0] if args else FALSE


def between(term: Expr, low: int | None, high: int | None) -> Expr:
    limits = (("Ge", low), ("Le", high))
    return conjunction(relation(op, term, limit) for op, limit in limits if limit is not None)


class Space:
    def __init__(self, parameters: Sequence[job_pb2.Parameter]) -> None:
        self.parameters = list(parameters)
        self.names = [each.name for each in parameters]
        self.symbols = [Expr.symbol(name) for name in self.names]
        self.values = [values_of(each) for each in parameters]
        self.total = math.prod(map(len, self.values))
        self.box = {name: (each[0], each[-1]) for name, each in zip(self.names, self.values, strict=True)}
        self.is_whole = self.total <= _WHOLE_GRID
        self._random = random.Random(0)
        self._simplified: dict[Expr, Expr] = {}
        self._lay_out([list(each) for each in self.values] if self.is_whole else self._some_values())

    def _some_values(self) -> list[list[int]]:
        axes: dict[int, list[int]] = {}
        room = float(_PARTIAL_GRID)
        for done, at in enumerate(sorted(range(len(self.values)), key=lambda at: len(self.values[at]))):
            every, count = self.values[at], max(int(room ** (1 / (len(self.values) - done))), 4)
            last = len(every) - 1
            # Half are spread evenly, and half grow in ratio, since small sizes are the odd ones.
            picked = {
                0,
                min(1, last),
                last,
                *(round(last ** (2 * each / count)) for each in range(count // 2)),
            }
            picked.update(self._random.randrange(len(every)) for _ in range(count // 2))
            axes[at] = list(every) if len(every) <= count else [every[each] for each in sorted(picked)]
            room /= len(axes[at])
        return [axes[at] for at in sorted(axes)]

    def _lay_out(self, axes: list[list[int]]) -> None:
        self.axes = axes
        self.grid: list[Point] = list(itertools.product(*axes))
        self._position = {point: at for at, point in enumerate(self.grid)}
        self._shuffled = sorted(range(len(self.grid)), key=lambda at: hash((hash(self.grid[at]), 1)))
        self.everywhere = Region(int.from_bytes(b"\1" * len(self.grid), "little"))
        self._masks: dict[Expr, int] = {}
        self._lookups: dict[Expr, Sequence[Any] | None] = {}
        self._spreads: dict[tuple[int, ...], list[int]] = {}

    def __contains__(self, point: Point) -> bool:
        return all(value in every for value, every in zip(point, self.values, strict=True))

    def admit(self, point: Point) -> None:
        """Put a request on the grid, with a few near it. Masks from before then mean nothing."""
        if point in self._position:
            return
        axes = []
        for axis, every, value in zip(self.axes, self.values, point, strict=True):
            at = bisect.bisect(axis, value)
            span = every[every.index(axis[at - 1]) : every.index(axis[min(at, len(axis) - 1)])]
            near = self._random.sample(span, min(len(span), 2))
            axes.append(axis if value in axis else sorted({*axis, value, *near}))
        self._lay_out(axes)

    def simple(self, expr: Expr) -> Expr:
        if expr not in self._simplified:
            is_trivial = expr.op == "Eq" and expr.args[0] is expr.args[1]
            self._simplified[expr] = TRUE if is_trivial else simplified(expr, self.box)
        return self._simplified[expr]

    def within(self, region: Region, conditions: Iterable[Expr]) -> Region:
        new = [
            each for each in dict.fromkeys(conditions) if each is not TRUE and each not in region.conditions
        ]
        mask = region.mask
        for each in new:
            mask = mask and mask & self.mask(each)
        return Region(mask, (*region.conditions, *new))

    def mask(self, condition: Expr) -> int:
        """Where it is known to pass."""
        if condition not in self._masks:
            used = tuple(at for at, name in enumerate(self.names) if name in condition.symbols)
            points = list(itertools.product(*(self.axes[at] for at in used)))
            named: dict[str, Sequence[Any]] = dict(
                zip((self.names[at] for at in used), zip(*points, strict=True), strict=True)
            )
            passed = columns.verdicts(self._with_lookups(condition, named), named, len(points))
            self._masks[condition] = int.from_bytes(
                bytes(map(passed.__getitem__, self._spread(used))), "little"
            )
        return self._masks[condition]

    def _with_lookups(self, expr: Expr, named: dict[str, Sequence[Any]]) -> Expr:
        """A long part that reads one parameter is worked out once for each value, and added to `named`."""
        if expr.size <= _LONG or not expr.symbols:
            return expr
        if len(expr.symbols) > 1:
            return Expr(expr.op, tuple(self._with_lookups(each, named) for each in expr.args), expr.atom)
        (name,) = expr.symbols
        axis = self.axes[self.names.index(name)]
        if expr not in self._lookups:
            self._lookups[expr] = columns.values(expr, {name: axis}, len(axis))
        if (values := self._lookups[expr]) is None:
            return expr
        named[key := f"#{len(named)}"] = list(map(dict(zip(axis, values, strict=True)).get, named[name]))
        return Expr.symbol(key)

    def _spread(self, used: tuple[int, ...]) -> list[int]:
        """For each point, its position in the grid of some parameters alone."""
        if used not in self._spreads:
            positions = [0]
            for at, axis in enumerate(self.axes):
                scale, steps = (len(axis), range(len(axis))) if at in used else (1, [0] * len(axis))
                positions = [each * scale + step for each in positions for step in steps]
            self._spreads[used] = positions
        return self._spreads[used]

    def mask_of(self, points: Iterable[Point]) -> int:
        flags = bytearray(len(self.grid))
        for point in points:
            if point in self._position:
                flags[self._position[point]] = 1
        return int.from_bytes(flags, "little")

    def flags(self, mask: int) -> bytes:
        return mask.to_bytes(len(self.grid), "little")

    def holds(self, mask: int, points: Iterable[Point]) -> list[bool]:
        flags = self.flags(mask)
        return [bool(flags[self._position[point]]) for point in points]

    def points(self, mask: int) -> list[Point]:
        return list(itertools.compress(self.grid, self.flags(mask)))

    def scattered(self, mask: int) -> Iterator[Point]:
        """In an order that looks random and is the same for every mask, so that like regions share samples."""
        flags = self.flags(mask)
        return (self.grid[at] for at in self._shuffled if flags[at])

    def edges(self, mask: int) -> list[Point]:
        """Its corners, and a point with the least and one with the greatest value of each parameter."""
        points = self.points(mask)
        if not points:
            return []
        found = [points[0], points[-1]]
        for at in range(len(self.names)):
            for end in (min(each[at] for each in points), max(each[at] for each in points)):
                on_edge = [each for each in points if each[at] == end]
                found += [on_edge[0], on_edge[-1]]
        return list(dict.fromkeys(found))

    def is_among(self, at: int, seen: Iterable[int]) -> Expr:
        """That a parameter has one of these values."""
        every, symbol = self.values[at], self.symbols[at]
        positions = enumerate(sorted({every.index(each) for each in seen}))
        runs = ([each for _, each in run] for _, run in itertools.groupby(positions, lambda p: p[1] - p[0]))
        return self.simple(disjunction(between(symbol, every[run[0]], every[run[-1]]) for run in runs))

    def find(self, conditions: Sequence[Expr], solver: Solver) -> Point | None:
        """A request that meets the conditions, on the grid or not. None is a proof that there is none."""
        if len(self.grid) > _LARGEST_GRID:
            raise Undecided
        domain: list[Expr] = []
        for symbol, every in zip(self.symbols, self.values, strict=True):
            domain += between(symbol, every[0], every[-1]).args
            if not isinstance(every, range):
                domain.append(disjunction(relation("Eq", symbol, each) for each in every))
            elif every.step > 1:
                domain.append(
                    relation("Eq", relation("PythonMod", symbol, every.step), every[0] % every.step)
                )
        found = solver.find([*domain, *conditions], {})
        return None if found is None else tuple(found[name] for name in self.names)

    def outside(self, region: Region) -> Expr:
        return fails(conjunction(region.conditions))

    def other_than(self, point: Point) -> Expr:
        return disjunction(relation("Ne", *each) for each in zip(self.symbols, point, strict=True))
