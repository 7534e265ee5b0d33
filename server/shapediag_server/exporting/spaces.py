"""A set of calls of one form: named sizes, and every size of the inputs in terms of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from shapediag_proto.v1 import exporting_pb2 as pb

# A leaf and an axis. An int's value is its axis 0.
Dimension = tuple[str, int]
Sizes = Mapping[Dimension, int]
Values = Mapping[str, int]


def sizes_of(call: pb.FormCall) -> dict[Dimension, int]:
    return {(name, axis): size for name, each in call.sizes.items() for axis, size in enumerate(each.sizes)}


def is_mask(leaf: pb.FormLeaf) -> bool:
    return leaf.dtype == "torch.bool" or ("mask" in leaf.name.lower() and leaf.dtype.startswith("torch."))


class Linear(NamedTuple):
    factors: tuple[tuple[str, int], ...]
    constant: int

    def at(self, values: Values) -> int:
        return self.constant + sum(factor * values[name] for name, factor in self.factors)

    def given(self, values: Values) -> Linear:
        """With some of its names replaced by numbers."""
        constant = self.constant + sum(
            factor * values[name] for name, factor in self.factors if name in values
        )
        return Linear(tuple(each for each in self.factors if each[0] not in values), constant)

    def __str__(self) -> str:
        terms = [name if factor == 1 else f"{factor} * {name}" for name, factor in self.factors]
        return " + ".join([*terms, str(self.constant)] if self.constant or not terms else terms).replace(
            "+ -", "- "
        )


@dataclass
class Variable:
    # A size that depends on no other name.
    root: Dimension
    # A value at which eager mode accepts the call, with the others at theirs.
    example: int
    low: int = 1
    high: int | None = None
    step: int = 1
    # Larger calls would take too long.
    largest_tried: int = 0

    def near(self, value: int) -> int:
        """The least value from there on that is in step with the example."""
        return value + (self.example - value) % self.step

    def allows(self, value: int) -> bool:
        return self.low <= value and (self.high is None or value <= self.high)


class Point(NamedTuple):
    """A call, as one of the program's own with these values for the names."""

    call: int
    values: tuple[tuple[str, int], ...]
    is_own: bool = False
    data: str = ""
    data_leaf: str = ""

    @property
    def ones(self) -> int:
        """How many of its values torch would specialize."""
        return sum(value < 2 for _, value in self.values)


@dataclass
class Space:
    position: int
    form: pb.CallForm
    # The program's own call from which others are made.
    base: int
    sizes: dict[Dimension, Linear]
    variables: dict[str, Variable]
    # The floats that keep one value. Any other is an input.
    floats: dict[str, float] = field(default_factory=dict)
    # If the example takes long in eager mode: smaller values from which other calls are made.
    small: dict[str, int] = field(default_factory=dict)

    def shrunk(self) -> Space:
        """With its small values for the example, where the ranges allow them."""
        variables = {
            name: replace(each, example=self.small[name])
            if self.small and each.allows(self.small[name])
            else each
            for name, each in self.variables.items()
        }
        return replace(self, variables=variables, small={})

    @property
    def example(self) -> dict[str, int]:
        return {name: each.example for name, each in self.variables.items()}

    def at(self, values: Values) -> dict[Dimension, int]:
        return {key: each.at(values) for key, each in self.sizes.items()}

    def values_at(self, sizes: Sizes) -> dict[str, int] | None:
        values = {}
        for name, each in self.variables.items():
            root = self.sizes[each.root]
            values[name] = (sizes[each.root] - root.constant) // root.factors[0][1]
        return values if self.at(values) == sizes else None

    @property
    def own(self) -> list[Point]:
        """The program's own calls that lie in it, whatever the ranges."""
        found = (
            (at, self.values_at(sizes_of(call)))
            for at, call in enumerate(self.form.calls)
            if all(call.floats[name] == each for name, each in self.floats.items())
        )
        return [Point(at, tuple(values.items()), is_own=True) for at, values in found if values is not None]

    def point(self, values: Values, data: str = "", data_leaf: str = "") -> Point:
        return Point(self.base, tuple((self.example | dict(values)).items()), False, data, data_leaf)

    def message(self, point: Point) -> pb.OtherCall:
        return other_call(
            self.position, self.form, point.call, self.at(dict(point.values)), point.data, point.data_leaf
        )

    def fix(self, name: str, value: int) -> None:
        del self.variables[name]
        self.sizes = {key: each.given({name: value}) for key, each in self.sizes.items()}


def other_call(
    position: int, form: pb.CallForm, call: int, sizes: Sizes, data: str = "", data_leaf: str = ""
) -> pb.OtherCall:
    found = pb.OtherCall(form=position, call=call, data=data, data_leaf=data_leaf)
    for name, old in sorted(form.calls[call].sizes.items()):
        if (new := [sizes[name, axis] for axis in range(len(old.sizes))]) != old.sizes:
            found.sizes[name].sizes.extend(new)
    return found
