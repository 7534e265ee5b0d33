"""Finds by calls in eager mode where each named size ends, in what steps it goes, and a good example of it."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.session import Session
from shapediag_server.exporting.spaces import Space, Values

Reply = pb.ExportReply
# Sizes are doubled until a call takes this long, or this many times the example's; or up to the largest.
_SECONDS, _TIMES_THE_EXAMPLE = 0.15, 3
_LARGEST, _LARGEST_BATCH, _MOST_ELEMENTS = 2048, 64, 1 << 24
# What a call at the end of a position table may be expected to take.
_TABLE_SECONDS = 20


def find_limits(space: Space, session: Session, may_be_absent: Collection[str]) -> None:
    limits = _Limits(space, session)
    for name in space.variables:
        space.variables[name].step = limits.step(name)
    for name in space.variables:
        limits.find_low(
            name,
            all(
                key[0] in may_be_absent
                for key, each in space.sizes.items()
                if [own for own, _ in each.factors] == [name]
            ),
        )
    for name in space.variables:
        limits.find_high(name)
    for values in (dict(each.values) for each in space.own):
        for name, each in space.variables.items():
            each.low, each.largest_tried = min(each.low, values[name]), max(each.largest_tried, values[name])
            each.high = each.high and max(each.high, values[name])
    choose_example(space, session)


def choose_example(space: Space, session: Session) -> None:
    """Each size from 2 up and unlike the others, since code that compares two sizes would tie them."""
    for name, each in space.variables.items():
        taken = {
            size
            for key, size in space.at(space.example).items()
            if name not in dict(space.sizes[key].factors)
        }
        start = each.near(max(each.example, each.low, 2))
        nearby = [start + each.step * count for count in (0, 1, 2, 3, 4, 5, -1, -2, -3)] + [
            each.near(each.high or 0) - each.step * count for count in range(3)
        ]
        for value in sorted(
            (value for value in nearby if value > 1 and each.allows(value)), key=taken.__contains__
        ):
            if session.probe(space.message(space.point({name: value}))).status == Reply.PASSED:
                each.example = value
                break


class _Limits:
    def __init__(self, space: Space, session: Session) -> None:
        self._space, self._session = space, session
        # A small call, since that is quick and leaves most room where two sizes share a limit.
        self._least = space.example

    def _probe(self, values: Values) -> pb.ExportReply:
        if min(self._space.at(self._space.example | dict(values)).values()) < 0:
            return Reply(status=Reply.REFUSED)
        return self._session.probe(self._space.message(self._space.point(values)))

    def _holds(self, values: Values) -> bool:
        return self._probe(values).status == Reply.PASSED

    def _holds_with(self, others: Values, name: str, value: int) -> bool:
        return self._holds({**others, name: value})

    def step(self, name: str) -> int:
        size = self._space.variables[name].example
        seen = math.gcd(*(dict(each.values)[name] - size for each in self._space.own))
        steps = sorted(
            {each for each in range(1, min(size, 1024) + 1) if size % each == 0}
            | {2, 4, 8, 16, 32, 64, seen or 1}
        )
        for step in steps:
            for sign in (1, -1):
                values = [size + sign * step * count for count in (1, 2, 3)]
                if min(values) > 0 and all(self._holds({name: each}) for each in values):
                    return step
        return 1

    def find_low(self, name: str, may_be_zero: bool) -> None:
        own = self._space.variables[name]
        first = own.near(1)
        # Another size may only have to be no larger than this one, so both ways are tried.
        for others in (self._least, self._space.example):
            holds = functools.partial(self._holds_with, others, name)
            low = first if holds(first) else _edge(holds, own.example, first, own.step)
            if others is self._least:
                own.low, self._least = low, self._least | {name: low}
            own.low = min(own.low, low)
            if low == first:
                break
        if may_be_zero and own.low == 1 and self._holds(self._least | {name: 0}):
            own.low, self._least = 0, self._least | {name: 0}

    def find_high(self, name: str) -> None:
        """The least values of the others may themselves be what ends it."""
        own, example = self._space.variables[name], self._space.example
        self._find_high(name, self._least if self._holds(self._least | {name: own.example}) else example)
        if own.high and self._holds({name: own.high + own.step}):
            own.high = None
            self._find_high(name, example)

    def _find_high(self, name: str, others: Values) -> None:
        space, own = self._space, self._space.variables[name]
        used = max([own.example, *(dict(each.values)[name] for each in space.own)])
        start = used if self._holds({**others, name: used}) else own.example
        good, bad, seconds = start, 0, max(_SECONDS, _TIMES_THE_EXAMPLE * self._probe({}).seconds)
        is_batch = own.root[1] == 0 and (own.root[0], 1) in space.sizes

        def attempt(value: int) -> bool:
            nonlocal good, bad
            status = self._probe({**others, name: value}).status
            good, bad = (value, 0) if status == Reply.PASSED else (good, value * (status != Reply.UNTRIED))
            return status == Reply.PASSED

        while good < (_LARGEST_BATCH if is_batch else _LARGEST) and (
            good == start or self._probe({**others, name: good}).seconds < seconds
        ):
            if self._elements({**others, name: 2 * good}) > _MOST_ELEMENTS or not attempt(
                own.near(2 * good or 2)
            ):
                break
        own.largest_tried = good
        for table in (
            each
            for each in self._session.calls.tables
            if not is_batch and len(space.form.calls[0].sizes[own.root[0]].sizes) < 4
        ):
            is_near = (
                table >= good
                and self._probe({**others, name: good}).seconds * (table / good) ** 1.5 < _TABLE_SECONDS
            )
            if not bad and is_near and table <= 8 * _LARGEST:
                attempt(own.near(table + 1))
        if not bad:
            return
        for guess in (
            own.near(table - less) for table in self._session.calls.tables for less in (-1, 0, 1, 2)
        ):
            if good < guess < bad:
                good, bad = (guess, bad) if self._holds({**others, name: guess}) else (good, guess)
        high = _edge(lambda value: self._holds({**others, name: value}), good, bad, own.step)
        beyond = high + own.step
        larger = (
            {each: space.variables[each].near(beyond + others[each])}
            for each in space.variables
            if each != name
            and space.variables[each].root[0] != own.root[0]
            and bool(space.variables[each].root[1]) == bool(own.root[1])
        )
        if not any(self._holds({**others, name: beyond, **each}) for each in larger):
            own.high = high
        own.largest_tried = high

    def _elements(self, values: Values) -> int:
        sizes = self._space.at(values)
        return sum(
            math.prod(size for key, size in sizes.items() if key[0] == leaf)
            for leaf in {key[0] for key in sizes}
        )


def _edge(holds: Callable[[int], bool], good: int, bad: int, step: int) -> int:
    """The last value on the way from the one to the other."""
    while (count := abs(bad - good) // step) > 1:
        middle = good + count // 2 * step * (1 if bad > good else -1)
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good
