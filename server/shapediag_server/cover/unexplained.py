"""What differs from request to request, where neither a formula nor a test that was read says why.

It stands in the way of a proof until it is known to follow one parameter, and each value of that has been seen.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from shapediag_server.cover.space import Point, Space

# So many values of the parameter must be seen twice, with the other parameters changed.
_CONFIRMED = 32


class Subject(NamedTuple):
    # "size", "test" or "guard", or "way" where requests go on to different steps.
    kind: str
    # As in ProbeStep.
    site: str
    source: str = ""


def deciding(points: Sequence[Point], column: Sequence[Hashable]) -> int | None:
    """The position of the parameter that alone says what the value is. Of several, that with fewest values."""
    keys = {
        at: len(set(own))
        for at, own in enumerate(zip(*points, strict=True))
        if len(set(zip(own, column, strict=True))) == len(set(own))
    }
    return min(keys, key=keys.__getitem__, default=None)


class Unexplained:
    def __init__(
        self, space: Space, subject: Subject, mask: int, points: Sequence[Point], column: Sequence[Hashable]
    ) -> None:
        """It concerns the requests of `mask`, and had these values at these points."""
        self._space, self.subject, self._mask, self._points = space, subject, mask, set(points)
        self.parameter = deciding(points, column)

    @cached_property
    def wanted(self) -> list[Point]:
        """The requests that are still to be watched. The first may show that the others are of no use."""
        if (at := self.parameter) is None:
            return []
        seen = Counter(each[at] for each in self._points)
        others = {each[at]: each for each in self._space.scattered(self._mask) if each not in self._points}
        lacking = max(_CONFIRMED - sum(count > 1 for count in seen.values()), 0)
        again = itertools.islice((each for key, each in others.items() if seen[key] == 1), lacking)
        return [*again, *(each for key, each in others.items() if not seen[key])]

    @property
    def is_settled(self) -> bool:
        return self.parameter is not None and not self.wanted
