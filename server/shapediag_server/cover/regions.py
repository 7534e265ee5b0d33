"""A region in words, and as a picture."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence

from shapediag_proto.v1 import cover_pb2 as pb
from shapediag_server.cover.exploration import Exploration
from shapediag_server.cover.routes import union
from shapediag_server.cover.space import Point, Space

_MOST_BOXES, _MOST_RUNS, _MOST_BANDS, _MOST_PLANES = 3, 3, 160, 8


def words(space: Space, mask: int) -> str:
    """batch 1, length 2..512. On a grid that is not whole, each end is the nearest value on it."""
    if not mask:
        return ""
    points = space.points(mask)
    boxes = _boxes(points)
    about = "" if space.is_whole or mask == space.everywhere.mask else "about "
    if len(boxes) <= _MOST_BOXES:
        return about + " or ".join(_box(space, each) for each in boxes)
    hull = [sorted(set(each)) for each in zip(*points, strict=True)]
    return f"{about}{len(points) / math.prod(map(len, hull)):.0%} of {_box(space, hull)}".replace(
        "100%", "most"
    )


def _boxes(points: Sequence[Point]) -> list[list[list[int]]]:
    """Products of sets of values that together are the points, which are in order."""
    if not points[0]:
        return [[]]
    alike: dict[tuple[Point, ...], list[int]] = {}
    for value, group in itertools.groupby(points, lambda each: each[0]):
        alike.setdefault(tuple(each[1:] for each in group), []).append(value)
    return [[values, *box] for rest, values in list(alike.items())[: _MOST_BOXES + 1] for box in _boxes(rest)]


def _box(space: Space, box: Sequence[list[int]]) -> str:
    named = zip(space.names, space.axes, space.values, box, strict=True)
    varying = [(name, axis, values) for name, axis, every, values in named if len(every) > 1]
    return ", ".join(f"{name} {_values(axis, values)}" for name, axis, values in varying) or "the one request"


def _values(axis: list[int], values: list[int]) -> str:
    position = {value: at for at, value in enumerate(axis)}
    groups = itertools.groupby(enumerate(values), lambda pair: position[pair[1]] - pair[0])
    runs = [[value for _, value in run] for _, run in groups]
    span, steps = (
        f"{values[0]}..{values[-1]}",
        {after - before for before, after in itertools.pairwise(values)},
    )
    if len(runs) <= _MOST_RUNS:
        return ",".join(f"{run[0]}..{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    if len(steps) == 1:
        return f"{span}:{steps.pop()}"
    absent = sorted(set(axis[position[values[0]] : position[values[-1]]]).difference(values))
    if len({after - before for before, after in itertools.pairwise(absent)}) == 1:
        return f"{span} except {_values(axis, absent)}"
    return f"{span} ({len(values)} values)"


def planes(explored: Exploration, refused: int) -> list[pb.Plane]:
    """The two parameters with most values, and the others held at each call's, from the last call back."""
    space = explored.space
    kinds: dict[tuple[str, ...], int] = {
        ("refused",): refused,
        ("recompiles",): explored.unserved & ~refused,
        ("gap",): explored.left & ~refused,
    }
    for route in sorted(explored.chart.routes, key=lambda each: each.region.mask.bit_count()):
        key = ("served", *dict.fromkeys(route.graphs))
        kinds[key] = kinds.get(key, 0) | route.region.mask
    kinds["refused",] |= explored.refused & ~union(kinds.values())
    kinds["served",] = kinds.get(("served",), 0) | space.everywhere.mask & ~union(kinds.values())
    kind_of = {point: key for key, mask in reversed(kinds.items()) for point in space.points(mask)}
    drawn = sorted(sorted(range(len(space.names)), key=lambda at: -len(space.axes[at]))[:2], reverse=True)
    shown = [each for each in (*reversed(explored.calls), *explored.missed[:1]) if each in kind_of]
    anchors = {
        tuple(value for at, value in enumerate(each) if at not in drawn): each
        for each in shown or space.grid[-1:]
    }
    return [_plane(space, kind_of, drawn, each) for each in list(anchors.values())[:_MOST_PLANES]]


def _plane(
    space: Space, kind_of: Mapping[Point, tuple[str, ...]], drawn: list[int], anchor: Point
) -> pb.Plane:
    across, down = space.axes[drawn[0]], space.axes[drawn[1]] if drawn[1:] else [0]

    def kind(column: int, row: int) -> tuple[str, ...]:
        moved = dict(zip(drawn, (column, row), strict=False))
        return kind_of[tuple(moved.get(at, each) for at, each in enumerate(anchor))]

    found = pb.Plane(
        held={"values": {space.names[at]: each for at, each in enumerate(anchor) if at not in drawn}}
    )
    _band(found.columns, {column: tuple(kind(column, row) for row in down) for column in across})
    _band(found.rows, {row: tuple(kind(column, row) for column in across) for row in down})
    for axis, at in zip((found.columns, found.rows), drawn, strict=False):
        axis.name, axis.thinned = space.names[at], axis.thinned or len(space.axes[at]) < len(space.values[at])
    cells = [kind(column, row) for row in found.rows.firsts for column in found.columns.firsts]
    legend = sorted(set(cells), reverse=True)
    found.legend.extend(pb.PlaneKey(kind=each[0], graphs=each[1:]) for each in legend)
    found.cells.extend(map(legend.index, cells))
    return found


def _band(axis: pb.PlaneAxis, lines: Mapping[int, Hashable]) -> None:
    bands = [list(run) for _, run in itertools.groupby(lines, lines.__getitem__)]
    if len(bands) > _MOST_BANDS:
        # An even step would miss what repeats with that step, and chance would miss a single gap.
        middle = bands[1:-1]
        firsts = {lines[each[0]]: each[0] for each in reversed(middle)}
        middle.sort(key=lambda each: (firsts[lines[each[0]]] != each[0], hash((each[0], len(bands)))))
        picked = middle[: _MOST_BANDS - 2]
        axis.thinned, bands = True, [bands[0], *sorted(picked), bands[-1]]
    axis.firsts.extend(each[0] for each in bands)
    axis.lasts.extend(each[-1] for each in bands)
