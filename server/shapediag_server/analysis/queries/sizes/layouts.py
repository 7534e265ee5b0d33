"""The strides, offset and base that a tensor would have at other sizes, if it were made the same way.

A dense tensor has one answer. A slice of a larger tensor has several, because its sizes do not say
how large that one is.
"""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.torchtext import sources
from shapediag_server.torchtext.sources import BASE

_ONE = Expr.integer(1)


class Slack(enum.Enum):
    """How the tensor that a slice is cut from follows the slice."""

    SAME_BUFFER = enum.auto()
    SAME_MARGIN = enum.auto()
    SAME_PROPORTION = enum.auto()


@dataclass(frozen=True)
class Layout:
    source: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    base: Layout | None = None

    @classmethod
    def read(cls, source: str, values: Mapping[str, Number]) -> Layout:
        def numbered(spelled: Callable[[str, int], str]) -> tuple[int, ...]:
            keys = (spelled(source, index) for index in itertools.count())
            return tuple(int(values[key]) for key in itertools.takewhile(values.__contains__, keys))

        is_view = sources.storage_offset(source + BASE) in values
        offset = int(values.get(sources.storage_offset(source), 0))
        base = cls.read(source + BASE, values) if is_view else None
        return cls(source, numbered(sources.size), numbered(sources.stride), offset, base)

    def derived(self, slack: Slack) -> dict[str, Expr]:
        """Each source that follows from the sizes, in terms of them. What does not follow is left out."""
        if len(self.strides) != len(self.sizes):
            return {}
        sizes = [Expr.symbol(sources.size(self.source, index)) for index in range(len(self.sizes))]
        strides = self._strides(sizes, slack)
        found = self._named(strides)
        if self.base is not None and len(self.base.strides) == len(self.base.sizes):
            base_sizes = [self._base_size(sizes, *each, slack) for each in self.base._dimensions()]
            found |= {sources.size(self.base.source, i): size for i, size in enumerate(base_sizes) if size}
            if None not in base_sizes:
                found |= self.base._named(self.base._strides([each for each in base_sizes if each], slack))
        return found

    def _dimensions(self) -> list[tuple[int, int]]:
        return list(zip(self.sizes, self.strides, strict=True))

    def _inner_first(self) -> list[int]:
        """A size of 0 or 1 shares its stride with the dimension outside it."""
        return sorted(range(len(self.sizes)), key=lambda i: (self.strides[i], self.sizes[i] > 1, -i))

    def _named(self, strides: Sequence[Expr | None]) -> dict[str, Expr]:
        found = {sources.stride(self.source, index): stride for index, stride in enumerate(strides) if stride}
        # The offset is a start index in each dimension.
        left, terms = self.offset, []
        for index in reversed(self._inner_first()):
            if self.strides[index] > 0 and (stride := strides[index]) and left >= self.strides[index]:
                start, left = divmod(left, self.strides[index])
                terms.append(_product([Expr.integer(start), stride]))
        offset = Expr("Add", (Expr.integer(left), *terms)) if terms else Expr.integer(left)
        return {**found, sources.storage_offset(self.source): offset}

    def _strides(self, sizes: Sequence[Expr], slack: Slack) -> list[Expr | None]:
        strides: list[Expr | None] = [None] * len(sizes)
        inner = None
        for index in self._inner_first():
            stride = self.strides[index]
            if inner is None or stride == 0:
                strides[index] = Expr.integer(stride)
            elif (step := strides[inner]) and stride % self.strides[inner] == 0:
                used, extent = max(self.sizes[inner], 1), stride // self.strides[inner]
                if extent >= used:
                    filled = Expr("Max", (sizes[inner], _ONE))
                    strides[index] = _product([step, _extent(filled, used, extent, slack)])
            inner = index if stride else inner
        return strides

    def _base_size(self, sizes: Sequence[Expr], extent: int, stride: int, slack: Slack) -> Expr | None:
        inside = [
            index
            for index, (size, step) in enumerate(self._dimensions())
            if size > 1 and stride <= step < stride * extent
        ]
        used = math.prod(self.sizes[index] for index in inside)
        if not inside:
            # The view has one element of this dimension, and may grow along it if it kept the dimension.
            kept = [index for index, each in enumerate(self._dimensions()) if each == (extent, stride)]
            return sizes[kept[0]] if kept else Expr.integer(extent) if extent == 1 else None
        if used > extent or (used < extent and len(inside) > 1):
            return None
        return _extent(_product([sizes[index] for index in inside]), used, extent, slack)


def _product(factors: Sequence[Expr]) -> Expr:
    factors = [each for each in factors if each is not _ONE]
    return Expr("Mul", tuple(factors)) if len(factors) > 1 else factors[0] if factors else _ONE


def _extent(size: Expr, used: int, extent: int, slack: Slack) -> Expr:
    """The length of a dimension of which `size` is used, when `used` of `extent` was recorded."""
    if used == extent:
        return size
    padded = Expr("Add", (size, Expr.integer(extent - used)))
    if slack is Slack.SAME_BUFFER:
        return Expr("Where", (Expr("Le", (size, Expr.integer(extent))), Expr.integer(extent), padded))
    if slack is Slack.SAME_PROPORTION and extent % used == 0:
        return _product([Expr.integer(extent // used), size])
    return padded
