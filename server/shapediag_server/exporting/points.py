"""The calls at which an export is compared with eager mode."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.session import Session
from shapediag_server.exporting.spaces import Point, Space, is_mask

# Beside multiples of vector widths and of common blocks.
_SIZES = (1, 2, 3, 16, 17, 33, 65, 129, 513)
_MASKS = ("padded", "left_padded", "full")
# About how long the eager calls for one size may take, once the first few have been made.
_SECONDS, _FIRST = 1.5, 6


def plan(space: Space, session: Session) -> list[Point]:
    """The program's own calls within the ranges, and others that eager mode accepts."""
    found = {each[1:2] + each[3:] + (each.call,): each for each in space.own if _is_allowed(space, each)}
    tables, small = session.calls.tables, space.shrunk()
    for points in (
        _at_full_size(space) if space.small else (),
        _together(small),
        _with_data(small),
        *(_alone(small, name, tables) for name in space.variables),
    ):
        spent = 0.0
        for count, point in enumerate(each for each in dict.fromkeys(points) if _is_allowed(space, each)):
            if count >= _FIRST and spent > _SECONDS:
                break
            reply = session.probe(space.message(point))
            spent += reply.seconds
            if reply.status == pb.ExportReply.PASSED:
                found.setdefault(point[1:2] + point[3:] + (point.call,), point)
    return list(found.values())


def _is_allowed(space: Space, point: Point) -> bool:
    return all(space.variables[name].allows(value) for name, value in point.values)


def _at_full_size(space: Space) -> Iterator[Point]:
    """The few that decide which programs are made, since sizes below the program's own get none."""
    ones = [name for name, each in space.variables.items() if each.low < 2]
    yield space.point({})
    yield from (space.point({name: 1}) for name in ones)
    yield space.point({name: each.example + each.step for name, each in space.variables.items()})
    for name, each in space.variables.items():
        yield space.point(dict.fromkeys(ones[:1], 1) | {name: each.example + each.step})


def _alone(space: Space, name: str, tables: Sequence[int]) -> Iterator[Point]:
    own = space.variables[name]
    size, low, largest = (
        own.example,
        own.near(max(own.low, 1)),
        min(own.largest_tried, own.high or own.largest_tried),
    )
    least = {other: max(each.low, 1) for other, each in space.variables.items()}
    # Where two sizes share a limit, each reaches its end only with the other at its least.
    yield space.point({other: each.low for other, each in space.variables.items()} | {name: largest})
    yield space.point(least | {name: largest})
    if own.high:
        yield space.point({name: own.high})
    nearby = (
        size + 1,
        low,
        size - own.step,
        2 * size + 1,
        low + 1,
        size + 2 * own.step,
        size + 3 * own.step,
        2 * size,
        3 * size // 2,
        size // 2,
    )
    for value in (*nearby, *_SIZES, *(each + more for each in tables[-3:] for more in (0, 1))):
        if 0 < own.near(value) <= max(largest, size + own.step):
            yield space.point({name: own.near(value)})


def _together(space: Space) -> Iterator[Point]:
    variables = space.variables
    yield space.point({})
    yield space.point({name: max(each.low, 1) for name, each in variables.items()})
    for name in (name for name, each in variables.items() if not each.low):
        yield from (space.point({**others, name: 0}) for others in ({}, dict.fromkeys(variables, 1)))
    for times, more in ((1, 1), (2, 0), (2, 3)):
        yield space.point(
            {
                name: each.near(times * each.example + more * at)
                for at, (name, each) in enumerate(variables.items(), 1)
            }
        )
    for one, other in itertools.islice(itertools.permutations(variables, 2), 12):
        yield space.point(
            {one: variables[other].example} if variables[one].root[1] and variables[other].root[1] else {}
        )
        yield space.point({one: 1, other: 1})


def _with_data(space: Space) -> Iterator[Point]:
    larger = {name: each.near(each.example + 4) for name, each in space.variables.items()}
    masks = [each.name for each in space.form.leaves if is_mask(each)]
    for values in ({}, larger):
        yield from (space.point(values, way, mask) for mask in masks[:2] for way in _MASKS)
        yield from (space.point(values, way) for way in ("other", "large") if not masks)
    varying = [
        each.name for each in space.form.leaves if each.dtype == "float" and each.name not in space.floats
    ]
    yield from (space.point({}, way, name) for name in varying for way in ("half", "tenth"))
