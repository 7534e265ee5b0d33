"""The geometry of the picture of two parameters: across in percent, and down in pixels."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from shapediag_proto.v1 import cover_pb2 as pb

_HEIGHT, _STRIP = 220, 48
# In pixels: the least width of the picture under each of the style sheet's classes, and that of a digit.
_WIDTHS, _DIGIT = {"narrow": 200, "middling": 460, "wide": 800}, 9
_UNSERVED = {
    "refused": ("refused", "the program refuses it"),
    "recompiles": ("recompiles", "no graph serves it, going by the requests that were tried"),
    "gap": ("left", "not known"),
}
_COLOURS = 8


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    key: int
    title: str


class Axis:
    """A band of one value stays wide enough to see beside one of thousands."""

    def __init__(self, bands: pb.PlaneAxis, length: int) -> None:
        self.name, self.length = bands.name, length
        self._bands = list(zip(bands.firsts, bands.lasts, strict=False))
        ends = list(itertools.accumulate(math.sqrt(abs(last - first) + 1) for first, last in self._bands))
        self.edges = [0.0, *(round(length * each / ends[-1], 2) for each in ends)]

    def __len__(self) -> int:
        return len(self._bands)

    def __contains__(self, value: int) -> bool:
        return self._bands[0][0] <= value <= self._bands[-1][1]

    def at(self, value: int) -> float:
        band = max(bisect.bisect(self._bands, (value, math.inf)) - 1, 0)
        first, last = self._bands[band]
        share = min(max((value - first + 0.5) / (abs(last - first) + 1), 0), 1)
        return round(self.edges[band] + share * (self.edges[band + 1] - self.edges[band]), 2)

    def ticks(self, room: float) -> list[tuple[float, int]]:
        """The ends of the bands, as far as their labels fit."""
        values = sorted({each for band in self._bands for each in band}) if self.name else []
        kept = values[:1]
        for value in values[1:-1]:
            if min(self.at(value) - self.at(kept[-1]), self.at(values[-1]) - self.at(value)) >= room:
                kept.append(value)
        return [(self.at(each), each) for each in dict.fromkeys([*kept, *values[-1:]])]

    def words(self, start: int, stop: int) -> str:
        first, last = self._bands[start][0], self._bands[stop - 1][1]
        return self.name and f"{self.name} {first}" + f"..{last}" * (last != first)


class Plane:
    def __init__(self, found: pb.Coverage, plane: pb.Plane, keys: list[tuple[str, str]]) -> None:
        self._found, self._plane, self.keys, self.held = found, plane, keys, plane.held.values
        self.columns = Axis(plane.columns, 100)
        self.rows = Axis(plane.rows, _HEIGHT if plane.rows.name else _STRIP)

    def __bool__(self) -> bool:
        cells = self._plane.cells
        return 0 < len(cells) == len(self.columns) * len(self.rows) and max(cells) < len(self.keys)

    def boxes(self) -> Iterator[Box]:
        across, down = self.columns, self.rows
        for row in range(len(down)):
            cells, start = self._plane.cells[row * len(across) : (row + 1) * len(across)], 0
            top, height = down.length - down.edges[row + 1], down.edges[row + 1] - down.edges[row]
            for key, run in itertools.groupby(cells):
                stop = start + len(list(run))
                where = ", ".join(filter(None, [down.words(row, row + 1), across.words(start, stop)]))
                left, width = across.edges[start], across.edges[stop] - across.edges[start]
                title = f"{where}: {self.keys[key][1]}"
                yield Box(left, round(top, 2), round(width, 2), round(height, 2), key, title)
                start = stop

    def points(self) -> Iterator[tuple[int, float, float]]:
        """The number and the place of each warm-up call that is on this plane."""
        for number, call in enumerate(self._found.calls, 1):
            x, y = (call.values.get(axis.name, 0) for axis in (self.columns, self.rows))
            is_held = all(call.values.get(name) == value for name, value in self.held.items())
            if is_held and x in self.columns and y in self.rows:
                yield number, self.columns.at(x), round(self.rows.length - self.rows.at(y), 2)

    def column_ticks(self) -> Iterator[tuple[str, list[tuple[float, int]]]]:
        """A set for each width of the window, by its class."""
        digits = max(len(str(each)) for each in (*self._plane.columns.firsts, *self._plane.columns.lasts))
        for name, pixels in _WIDTHS.items():
            yield name, self.columns.ticks(100 * (digits + 1) * _DIGIT / pixels)


class Planes:
    """With one key for all, so that a graph has the same colour on each."""

    def __init__(self, found: pb.Coverage) -> None:
        every = [found.plane, *found.other_planes]
        named = sorted({_name(key) for each in every for key in each.legend}, reverse=True)
        keys = {name: _key(position, *name) for position, name in enumerate(named)}
        self.keys = list(keys.values())
        planes = (Plane(found, each, [keys[_name(key)] for key in each.legend]) for each in every)
        self.drawn = [each for each in planes if each]
        self.thinned = any(each.columns.thinned or each.rows.thinned for each in every)
        shown = {number for each in self.drawn for number, _, _ in each.points()}
        self.calls_left_out = [each for each in range(1, len(found.calls) + 1) if each not in shown]


def _name(key: pb.PlaneKey) -> tuple[str, tuple[str, ...]]:
    return key.kind, tuple(key.graphs)


def _key(position: int, kind: str, graphs: tuple[str, ...]) -> tuple[str, str]:
    """Its class, and its words."""
    if kind == "served":
        return f"area{position % _COLOURS}", " then ".join(graphs) or "served"
    return _UNSERVED.get(kind, _UNSERVED["gap"])
