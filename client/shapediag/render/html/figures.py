"""The geometry of the page's pictures, in percent of their width."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from shapediag_proto.v1 import sizes_pb2 as pb
from shapediag_proto.v1 import trace_pb2

# A range with no bound runs on past the last tick, to the edge.
_LEFT, _RIGHT = 5.0, 90.0
_MAX_DOTS = 24
# Less would hide behind the tick.
_NARROWEST = 2.0


class Bar(NamedTuple):
    start: float
    width: float
    recorded: float
    open_left: bool
    open_right: bool
    # Each accepted value, where they are few and spaced out.
    dots: list[float]


class Scale:
    """Logarithmic, and shared by all graphs so that their ranges can be compared by eye."""

    def __init__(self, values: Iterable[int]) -> None:
        largest = max([16, *values])
        self._stride = max(1, math.ceil(math.log2(largest) / 5))
        self._steps = math.ceil(math.log2(largest) / self._stride)

    @classmethod
    def of_accepted(cls, sizes: pb.Sizes) -> Scale:
        return cls(
            max(each.recorded, each.min, each.max) for graph in sizes.compiles for each in varying(graph)
        )

    @classmethod
    def of_tried(cls, sizes: Iterable[trace_pb2.CheckedSize]) -> Scale:
        return cls(value for each in sizes for value in (*each.right, *each.wrong, *each.failing, *each.own))

    def at(self, value: int) -> float:
        if value < 1:
            return 1.0
        return round(_LEFT + (_RIGHT - _LEFT) * math.log2(value) / (self._stride * self._steps), 1)

    def ticks(self) -> list[tuple[float, str]]:
        powers = [step * self._stride for step in range(self._steps + 1)]
        return [(self.at(2**power), str(2**power) if power < 17 else f"2^{power}") for power in powers]

    def bar(self, dimension: pb.Dimension) -> Bar:
        low, high = dimension.HasField("min"), dimension.HasField("max")
        start, end = self.at(dimension.min) if low else 1.0, self.at(dimension.max) if high else 98.0
        values = range(dimension.min, dimension.max + 1, dimension.step or 1)[: _MAX_DOTS + 1]
        spaced = low and high and dimension.step > 1 and len(values) <= _MAX_DOTS
        dots = [self.at(value) for value in values] if spaced else []
        if 0 < end - start < _NARROWEST:
            start = end - _NARROWEST
        return Bar(
            round(start, 1), round(end - start, 1), self.at(dimension.recorded), not low, not high, dots
        )


def _is_fixed(dimension: pb.Dimension) -> bool:
    one_value = dimension.HasField("min") and dimension.HasField("max") and dimension.min == dimension.max
    plain = all(each.origin in ("static", "zero_one") for each in dimension.limits)
    return one_value and plain and not dimension.specialized


def varying(graph: pb.GraphSizes) -> list[pb.Dimension]:
    """The sizes that are dynamic, or would have been."""
    return [each for each in graph.dimensions if not _is_fixed(each)]


def inputs(graph: pb.GraphSizes, *, tensors: bool) -> list[str]:
    """The tensors with their fixed sizes, as "x: [?, 3, 224]"; or else the ints that are fixed."""
    if not tensors:
        return [
            f"{each.name} = {each.min}"
            for each in graph.dimensions
            if each.name == each.input and _is_fixed(each)
        ]
    sizes: dict[str, list[str]] = {}
    for each in (each for each in graph.dimensions if each.name != each.input):
        sizes.setdefault(each.input, []).append(str(each.min) if _is_fixed(each) else "?")
    return [f"{name}: [{', '.join(values)}]" for name, values in sizes.items()]


def share(value: float, among: Iterable[float]) -> float:
    return round(100 * value / (max(among, default=0) or 1), 1)
