"""The inputs of a call, as the library takes them."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence

from shapediag_proto.arguments import format_argument, parse_argument
from shapediag_proto.errors import Error
from shapediag_proto.v1.sizes_pb2 import Argument

# A tensor's sizes or an int's value: (4, 17), "4x17" or 3. A range stands for each of its values.
Shape = Sequence[int | range] | str | int
# {"x": (4, 17)}, "x=4x17", or several of the latter.
Inputs = Mapping[str, Shape] | Sequence[str]


def arguments(inputs: Inputs) -> list[Argument]:
    if isinstance(inputs, Mapping):
        return [parse_argument(_written(name, shape)) for name, shape in inputs.items()]
    return [parse_argument(str(each)) for each in ([inputs] if isinstance(inputs, str) else inputs)]


def _written(name: str, shape: Shape) -> str:
    if not isinstance(shape, (Sequence, int)):
        raise Error(f"give {name} as sizes such as (4, 17), or as an int; it is a {type(shape).__name__}")
    if isinstance(shape, str):
        return f"{name}={shape}"
    sizes = [shape] if isinstance(shape, (int, range)) else shape
    try:
        return format_argument(name, (_size(name, each) for each in sizes))
    except TypeError:
        raise Error(f"the sizes of {name} must be ints; they are {shape!r}") from None


def _size(name: str, size: int | range) -> int | str:
    if not isinstance(size, range):
        return operator.index(size)
    if size.step != 1:
        raise Error(f"a range of {name} cannot have a step")
    return f"{size.start}..{size.stop - 1}"
