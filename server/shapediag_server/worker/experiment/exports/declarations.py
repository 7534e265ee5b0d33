"""What an export declares about each input, also where torch refuses the structure of the declaration."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker.arguments import Arguments, leaves, parts

_UNBOUNDED = 2**62


def declared(
    model: Any, example: Arguments, shapes: Any, variables: Mapping[str, Any]
) -> list[pb.DeclaredSize]:
    if hasattr(shapes, "dynamic_shapes"):
        with contextlib.suppress(Exception):
            shapes = shapes.dynamic_shapes(model, example.args, example.kwargs)
    names = {id(value): name for name, value in variables.items()}
    readings = [
        [size for name, value, spec in reading for size in _sizes(name, value, spec, names)]
        for reading in _readings(model, example, shapes)
    ]
    return max(readings, key=len, default=[])


def declared_axes(leaf: str, value: Any, axes: Any) -> list[pb.DeclaredSize]:
    """From one entry of torch.onnx.export's dynamic_axes, which names its dimensions or only lists them."""
    if isinstance(axes, (list, tuple)):
        axes = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
    return list(_sizes(leaf, value, axes, {})) if isinstance(value, torch.Tensor) else []


def outline(model: Any, example: Arguments) -> str:
    """As ObservedSite.shapes_outline. Empty if an input is of a class of its own."""
    try:
        bound = _bound(model, example)
        return "{" + ", ".join(f'"{name}": {_outline(name, value)}' for name, value in bound.items()) + "}"
    except (TypeError, ValueError):
        return ""


def _bound(model: Any, example: Arguments) -> dict[str, Any]:
    """By parameter, in the order of the signature, with those of **kwargs under their own names."""
    signature, found = inspect.signature(model.forward), dict[str, Any]()
    for name, value in signature.bind(*example.args, **example.kwargs).arguments.items():
        found |= value if signature.parameters[name].kind == inspect.Parameter.VAR_KEYWORD else {name: value}
    return found


def _outline(name: str, value: Any) -> str:
    if (found := parts(value)) is None:
        return f"<{name}>" if isinstance(value, torch.Tensor) or type(value) is int else "None"
    inner = {key: _outline(name + suffix, part) for key, suffix, part in found}
    if type(value) is dict:
        return "{" + ", ".join(f"{key!r}: {text}" for key, text in inner.items()) + "}"
    if type(value) not in (list, tuple):
        raise TypeError(name)
    text = ", ".join(inner.values())
    return f"[{text}]" if type(value) is list else f"({text}{',' * (len(inner) == 1)})"


def _readings(model: Any, example: Arguments, shapes: Any) -> Iterator[list[tuple[str, Any, Any]]]:
    """The ways to pair the arguments with their declarations, torch's own first."""
    orders = [example.named]
    with contextlib.suppress(TypeError, ValueError):
        orders.insert(0, _bound(model, example))
    for named in orders:
        if isinstance(shapes, dict):
            nested = {
                name: spec
                for inner in shapes.values()
                if isinstance(inner, dict)
                for name, spec in inner.items()
            }
            yield [(name, value, (nested | shapes).get(name)) for name, value in named.items()]
        if isinstance(shapes, (dict, list, tuple)):
            specs = list(shapes.values() if isinstance(shapes, dict) else shapes)
            if not isinstance(shapes, dict) or not shapes.keys() <= named.keys():
                yield [(name, value, spec) for (name, value), spec in zip(named.items(), specs, strict=False)]
            if len(named) == 1:
                yield [(name, value, shapes) for name, value in named.items()]


def _sizes(name: str, value: Any, spec: Any, names: Mapping[int, str]) -> Iterator[pb.DeclaredSize]:
    if type(value) is int:
        yield from _size(name, 0, spec, names)
        return
    if not isinstance(spec, (dict, list, tuple)):
        return
    keyed = spec if isinstance(spec, dict) else dict(enumerate(spec))
    if isinstance(value, torch.Tensor):
        for dimension, dim in keyed.items():
            if isinstance(dimension, int) and -value.ndim <= dimension < value.ndim:
                yield from _size(name, dimension % value.ndim, dim, names)
        return
    # torch refuses one tensor's declaration for a whole container. It is meant for each tensor in it.
    is_for_each = all(
        isinstance(key, int) and not isinstance(dim, (dict, list, tuple)) for key, dim in keyed.items()
    )
    is_for_each &= not any(type(leaf) is int for _, leaf in leaves(value, name))
    for position, (key, suffix, part) in enumerate(parts(value) or ()):
        yield from _sizes(
            name + suffix, part, spec if is_for_each else keyed.get(key, keyed.get(position)), names
        )


def _size(leaf: str, dimension: int, dim: Any, names: Mapping[int, str]) -> Iterator[pb.DeclaredSize]:
    if isinstance(dim, str):
        # torch.onnx.export takes a name, and exports with Dim.DYNAMIC for it.
        yield pb.DeclaredSize(leaf=leaf, dimension=dimension, how="DYNAMIC", name=dim, multiple=1)
        return
    how = "Dim" if isinstance(dim, torch.export.Dim) else getattr(getattr(dim, "type", None), "name", "")
    if how not in ("Dim", "DYNAMIC", "AUTO") or (how == "Dim" and dim.min == dim.max):
        return
    size = pb.DeclaredSize(leaf=leaf, dimension=dimension, how=how, variable=names.get(id(dim), ""))
    size.min, size.multiple = int(dim.min or 0), 1
    if dim.max is not None and dim.max < _UNBOUNDED:
        size.max = int(dim.max)
    if how == "Dim":
        size.name = getattr(dim, "root", dim).__name__
    if hasattr(dim, "fn"):
        size.multiple, size.offset = dim.fn(1) - dim.fn(0), dim.fn(0)
    yield size
