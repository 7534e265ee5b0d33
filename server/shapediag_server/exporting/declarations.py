"""The code that declares a part's sizes and arguments."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.literals import Calling, Code, source
from shapediag_server.exporting.plans import Part, Program
from shapediag_server.exporting.spaces import Linear, Space


def filled(form: pb.CallForm, fill: Callable[[pb.FormLeaf], Any]) -> dict[str, Any]:
    """Its arguments, with something in each leaf's place."""
    leaves = {each.name: each for each in form.leaves}

    def walk(plain: Any) -> Any:
        if isinstance(plain, dict):
            return (
                fill(leaves[plain["__value__"]])
                if "__value__" in plain
                else {key: walk(each) for key, each in plain.items()}
            )
        return type(plain)(map(walk, plain)) if isinstance(plain, (list, tuple)) else plain

    found: dict[str, Any] = walk(ast.literal_eval(form.arguments))
    return found


def shape_of(space: Space, leaf: pb.FormLeaf) -> list[Linear]:
    return [each for key, each in space.sizes.items() if key[0] == leaf.name]


def constant_of(space: Space, leaf: pb.FormLeaf) -> float | None:
    """The value of a number that has only one."""
    if leaf.dtype == "int" and not space.sizes[leaf.name, 0].factors:
        return space.sizes[leaf.name, 0].constant
    return space.floats.get(leaf.name)


def _device(leaf: pb.FormLeaf) -> dict[str, Any]:
    return {"device": leaf.device} if leaf.device not in ("", "cpu") else {}


def _bounds(low: int, high: int | None) -> str:
    return f"min={low}" + f", max={high}" * (high is not None)


def _arguments(part: Part, space: Space) -> dict[str, Any]:
    """Those of `space`, with the sizes of `part`."""

    def declared(leaf: pb.FormLeaf) -> Any:
        if (constant := constant_of(space, leaf)) is not None:
            return constant
        sizes = [Code(part.sums.get(each, str(each))) for each in shape_of(part.space, leaf)]
        return Calling("Input", [Code(leaf.dtype), *sizes], _device(leaf))

    return filled(space.form, declared)


def other_arguments(part: Part, other: Part) -> dict[str, Any]:
    """The arguments in which a part that it also serves differs from it. `...` is for one that is not passed."""
    ours, theirs = _arguments(part, part.space), _arguments(part, other.space)
    defaults = ast.literal_eval(part.space.form.defaults)
    absent = {name: defaults.get(name, Code("...")) for name in ours.keys() - theirs.keys()}
    return {name: each for name, each in (theirs | absent).items() if each != ours.get(name, Code("..."))}


def wrapped_call(part: Part) -> Iterator[str]:
    """The statements that add it to the script's calls."""
    space, form = part.space, part.space.form
    yield f"def forward({form.signature}): ..."
    yield ""
    for name, each in space.variables.items():
        yield f'{name} = Dim("{name}", {_bounds(each.low, each.high)})'
    yield from (f'{name} = Dim("{name}")' for name in part.sums.values())
    optional = {
        "module": form.module,
        "positional": tuple(form.positional),
        "also": tuple(other_arguments(part, each) for each in part.also),
        "is_ordered": form.is_ordered,
        "autocast": tuple((device, Code(dtype)) for device, dtype in sorted(form.autocast.items())),
    }
    given = {
        "arguments": _arguments(part, space),
        "programs": tuple(_program(part, each) for each in part.programs),
    }
    call = Calling("Call", [Code("forward")], given | {name: each for name, each in optional.items() if each})
    yield f"yield {source(call, 1, len('yield '))}"


def _program(part: Part, program: Program) -> Calling:
    sums = part.sums.items()
    optional = {
        "static": (
            *program.static,
            *(name for each, name in sums if all(own in program.static for own, _ in each.factors)),
        ),
        "requires": (*(f"{name} == {each}" for each, name in sums), *program.requires),
        "size_oblivious": program.size_oblivious,
    }
    return Calling(
        "Program",
        [],
        {"example": part.with_sums(program.example)}
        | {name: each for name, each in optional.items() if each},
    )


def plain_export(part: Part) -> Iterator[str]:
    """The statements that make `args`, `kwargs` and `shapes` for a module that needs no wrapper."""
    space, (program,) = part.space, part.programs
    fixed = {name: program.example[name] for name in program.static}
    dims: dict[Linear, str] = {}
    for size in dict.fromkeys(
        each.given(fixed) for each in space.sizes.values() if each.given(fixed).factors
    ):
        own = {name: space.variables[name] for name, _ in size.factors}
        low = size.at({name: each.low for name, each in own.items()})
        high = (
            None
            if any(each.high is None for each in own.values())
            else size.at({name: each.high or 0 for name, each in own.items()})
        )
        dims[size] = str(size).replace(" * ", "_").replace(" + ", "_plus_").replace(" - ", "_minus_")
        dims[size] = "times_" * dims[size][0].isdigit() + dims[size]
        yield f"{dims[size]} = Dim.DYNAMIC({_bounds(low, high)})" + f"  # {size}" * (dims[size] != str(size))

    def example(leaf: pb.FormLeaf) -> Any:
        if (constant := constant_of(space, leaf)) is not None:
            return constant
        dtype = {"dtype": Code(leaf.dtype)} if leaf.dtype != "torch.float32" else {}
        return Calling(
            "torch.zeros",
            [each.at(program.example) for each in shape_of(space, leaf)] or [()],
            dtype | _device(leaf),
        )

    arguments = filled(space.form, example)
    declared = filled(
        space.form,
        lambda leaf: _Axes(
            {
                axis: Code(dims[each.given(fixed)])
                for axis, each in enumerate(shape_of(space, leaf))
                if each.given(fixed) in dims
            }
        ),
    )
    yield f"args = {source(tuple(arguments.pop(name) for name in space.form.positional), 1, len('args = '))}"
    yield f"kwargs = {source(arguments, 1, len('kwargs = '))}"
    yield f"shapes = {source(_only_axes(declared), 1, len('shapes = '))}"


class _Axes(dict[int, Code]):
    """Those of one tensor."""


def _only_axes(value: Any) -> Any:
    if isinstance(value, _Axes):
        return dict(value) or None
    if isinstance(value, dict):
        return {key: _only_axes(each) for key, each in value.items()}
    return type(value)(map(_only_axes, value)) if isinstance(value, (list, tuple)) else None
