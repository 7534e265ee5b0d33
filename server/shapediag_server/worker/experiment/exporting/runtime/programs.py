"""Exports the declared calls through a wrapper, and picks the program for a call."""

from __future__ import annotations

import contextlib
import inspect
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.fx.experimental._config
from torch.export import Dim

from shapediag_server.worker.experiment.exporting.runtime.plain import (
    VALUES,
    bind,
    from_plain,
    leaves,
    map_leaves,
    to_plain,
    unbind,
)


class Input:
    """A tensor whose sizes are numbers or Dims; an int that is its one size; or any float."""

    def __init__(self, dtype: Any, *sizes: Any, device: str = "cpu") -> None:
        self.dtype, self.sizes, self.device = dtype, sizes, device

    def make(self, sizes: dict[str, int]) -> Any:
        shape = [size_at(each, sizes.get(name_of(each), 0)) for each in self.sizes]
        if self.dtype in (int, float):
            return shape[0] if shape else 1.0
        return torch.zeros(shape, dtype=self.dtype, device=self.device)


class Program(NamedTuple):
    example: dict[str, int]
    static: tuple[str, ...] = ()
    # What the graph needs of the sizes, besides their ranges.
    requires: tuple[str, ...] = ()
    size_oblivious: bool = False


class Call(NamedTuple):
    """One way to call the model or a submodule. The first of its programs whose conditions hold serves it."""

    signature: Callable[..., None]
    arguments: dict[str, Any]
    programs: tuple[Program, ...]
    module: str = ""
    positional: tuple[str, ...] = ()
    # Arguments that may stand in for some of those. The sizes that they lack are 0.
    also: tuple[dict[str, Any], ...] = ()
    autocast: tuple[tuple[str, Any], ...] = ()
    # The result depends on the order of a dict or of the keyword arguments.
    is_ordered: bool = False


class NotExported(ValueError):
    """No program takes these arguments."""


def name_of(size: Any) -> str:
    return "" if isinstance(size, int) else str(getattr(size, "root", size).__name__)


def size_at(size: Any, root: int) -> int:
    return size if isinstance(size, int) else int(size.fn(root)) if hasattr(size, "root") else root


def identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")


def inputs_of(call: Call, program: Program) -> dict[str, Input]:
    """An int that is static is part of the graph."""
    declared = {name: each for name, each in leaves(call.arguments) if isinstance(each, Input)}
    return {
        name: each
        for name, each in declared.items()
        if each.dtype is not int or name_of(each.sizes[0]) not in program.static
    }


def as_input(value: Any) -> Any:
    return torch.tensor(value, dtype=torch.float64) if type(value) is float else value


class Wrapper(torch.nn.Module):
    """Takes and returns only tensors and ints. `returned` then says what the model made of them."""

    def __init__(self, model: Any, call: Call, program: Program, returned: dict[str, Any]) -> None:
        super().__init__()
        self.model, names = model, list(inputs_of(call, program))

        def forward(*given: Any) -> dict[str, Any]:
            values, outputs = dict(zip(names, given, strict=True)), {}
            plain = map_leaves(
                lambda name, each: (
                    values[name]
                    if name in values
                    else each.make(program.example)
                    if isinstance(each, Input)
                    else each
                ),
                call.arguments,
            )
            arguments, before = from_plain(plain, {}), dict(leaves(plain))
            objects = {
                id(each): name for name, each in arguments.items() if type(plain[name]) in (list, dict)
            }
            args, kwargs = unbind(arguments, call.positional)
            with contextlib.ExitStack() as stack:
                for device, dtype in call.autocast:
                    stack.enter_context(torch.autocast(device, dtype))
                output = self.model.get_submodule(call.module)(*args, **kwargs)
            after = {name: to_plain(arguments[name], name) for name in objects.values()}
            changed = {
                name: each
                for name, each in after.items()
                if any(not is_same(before.get(key, ...), leaf) for key, leaf in leaves(each, name))
            }
            known = {id(each): name for name, each in values.items()}

            def note(name: str, leaf: Any) -> Any:
                if isinstance(leaf, VALUES) and id(leaf) not in known:
                    known[id(leaf)], outputs[identifier(name)] = identifier(name), leaf
                return {"__value__": known[id(leaf)]} if isinstance(leaf, VALUES) else leaf

            returned["output"] = map_leaves(note, to_plain(output, "output", objects), "output")
            returned["changed"] = {
                name: map_leaves(note, each, f"new_{name}") for name, each in changed.items()
            }
            returned["names"] = list(outputs)
            returned["numbers"] = [
                name for name, each in outputs.items() if not isinstance(each, torch.Tensor)
            ]
            return outputs

        parameters = [
            inspect.Parameter(identifier(name), inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names
        ]
        vars(forward)["__signature__"] = inspect.Signature(parameters)
        self.forward = forward


def is_same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and not isinstance(one, VALUES) and bool(one == other))


def trace(
    model: Any, call: Call, program: Program, examples: dict[str, Any] | None = None
) -> tuple[Any, dict[str, Any]]:
    """The exported program, and how to build the model's results from its own."""
    inputs, returned, shapes = inputs_of(call, program), dict[str, Any](), []
    for each in inputs.values():
        # A hint keeps the guards that a named Dim would have to prove.
        hints = {
            axis: Dim.DYNAMIC(min=size.min, max=size.max if size.max < 2**62 else None)
            for axis, size in enumerate(each.sizes)
            if name_of(size) not in ("", *program.static)
        }
        shapes.append(hints[0] if each.dtype is int else hints or None)
    given = tuple(
        as_input(examples[name] if examples else each.make(program.example)) for name, each in inputs.items()
    )
    with torch.no_grad(), torch.fx.experimental._config.patch(backed_size_oblivious=program.size_oblivious):
        exported = torch.export.export(
            Wrapper(model, call, program, returned), given, dynamic_shapes=tuple(shapes)
        )
    traced = [node.meta["val"] for node in exported.graph.find_nodes(op="placeholder")][::-1]
    for value, declared in zip(traced, reversed(inputs.values()), strict=False):
        for size, dim in zip(getattr(value, "shape", ()), declared.sizes, strict=False):
            # torch takes each size for 2 or more, and so a sum of two for 4 or more. `requires` has the real bounds.
            if isinstance(size, torch.SymInt) and (hasattr(dim, "root") or not dim.min):
                allowed = exported.range_constraints[size.node.expr]
                exported.range_constraints[size.node.expr] = type(allowed)(0, allowed.upper)
    return exported, returned


def match(declared: dict[str, Any], given: dict[str, Any]) -> dict[str, int]:
    """The size of each Dim."""
    sizes: dict[str, int] = {}
    for name in [*declared, *given]:
        wanted, value = declared.get(name, ...), given.get(name, ...)
        if not isinstance(wanted, Input):
            if not is_same(wanted, value) and not (
                type(wanted) is float and type(value) is int and wanted == value
            ):
                raise NotExported(f"{name} is {describe(value)}, and was exported as {describe(wanted)}")
            continue
        shape = [value] if type(value) is int else getattr(value, "shape", ())
        if getattr(value, "dtype", type(value)) != wanted.dtype or len(shape) != len(wanted.sizes):
            raise NotExported(f"{name} is {describe(value)}, and was exported as {describe(wanted)}")
        for axis, (size, actual) in enumerate(zip(wanted.sizes, shape, strict=True)):
            root = 0
            if name_of(size):
                step, dim = size_at(size, 1) - size_at(size, 0), getattr(size, "root", size)
                root = sizes.setdefault(name_of(size), (actual - size_at(size, 0)) // step)
                if not dim.min <= root <= dim.max:
                    bound = f"least {dim.min}" if root < dim.min else f"most {dim.max}"
                    raise NotExported(f"{name_of(size)} is {root}, and must be at {bound}")
            if actual != size_at(size, root):
                raise NotExported(f"{name}.shape[{axis}] is {actual}, and must be {size_at(size, root)}")
    return sizes


def describe(value: Any) -> str:
    if isinstance(value, (Input, torch.Tensor)):
        return (
            f"a {value.dtype} with {len(value.sizes if isinstance(value, Input) else value.shape)} dimensions"
        )
    return "absent" if value is ... else repr(value)


def holds(condition: Any, sizes: dict[str, int]) -> bool:
    with contextlib.suppress(ArithmeticError):
        return bool(eval(condition, {"math": math, "torch": torch}, sizes))
    return False


def comparable(call: Call, plain: dict[str, Any]) -> dict[str, Any]:
    """Its leaves, with the order of keys only where that matters."""
    if not call.is_ordered:
        return {name: each for name, each in leaves(plain) if not name.startswith("list(")}
    keywords = [name for name in plain if name not in inspect.signature(call.signature).parameters]
    return {**dict(leaves(plain)), "the order of the keywords": str(keywords)}


def choose(calls: list[Call], plain: dict[str, Any]) -> tuple[Call, int, dict[str, int]]:
    """The call, the position of its program and its sizes. The error is that of the call that is most alike."""
    refusals = []
    for call in calls:
        parameters = inspect.signature(call.signature).parameters
        defaults = {
            name: each.default for name, each in parameters.items() if each.default not in (..., each.empty)
        }
        defaults |= {name: () for name, each in parameters.items() if each.kind == each.VAR_POSITIONAL}
        for other in ({}, *call.also):
            declared, given = (
                comparable(call, to_plain(defaults, "") | call.arguments | other),
                comparable(call, plain),
            )
            unlike = len(declared.keys() ^ given.keys()) + sum(
                not (isinstance(each, Input) and given.get(name) is not None)
                and not is_same(each, given.get(name))
                for name, each in declared.items()
            )
            try:
                sizes = dict.fromkeys(call.programs[0].example, 0) | match(declared, given)
            except NotExported as refusal:
                refusals.append((unlike, str(refusal)))
                continue
            for position, program in enumerate(call.programs):
                conditions = (
                    *(f"{name} == {program.example[name]}" for name in program.static),
                    *program.requires,
                )
                if (failed := next((each for each in conditions if not holds(each, sizes)), None)) is None:
                    return call, position, sizes
                refusals.append((-1, f"the export needs {failed}"))
    raise NotExported(min(refusals, key=lambda each: each[0])[1])


def serve(
    calls: list[Call], runners: list[tuple[Callable[..., Any], dict[str, Any]]], into: Any = None
) -> Any:
    """`runners` has one entry for each program: what runs it, and what `trace` returned with it."""
    rest = iter(runners)
    by_call = {id(call): [next(rest) for _ in call.programs] for call in calls}

    def function_for(own: list[Call]) -> Any:
        signature = inspect.signature(own[0].signature)

        def forward(*args: Any, **kwargs: Any) -> Any:
            arguments = bind(signature, args, kwargs)
            given = {name: to_plain(each, name) for name, each in arguments.items()}
            (call, position, sizes), values = choose(own, given), dict(leaves(given))
            (run, returned), inputs = by_call[id(call)][position], inputs_of(call, call.programs[position])
            values = {
                name: each.make(sizes) if values.get(name) is None else values[name]
                for name, each in inputs.items()
            }
            values |= run(*map(as_input, values.values()))
            for name, plain in returned["changed"].items():
                arguments[name] = write_back(arguments.get(name), from_plain(plain, values))
            objects = {
                name: each for name, each in arguments.items() if not isinstance(each, (*VALUES, int, float))
            }
            return from_plain(returned["output"], values | objects)

        vars(forward)["__signature__"] = signature
        return forward

    functions = {
        call.module: function_for([each for each in calls if each.module == call.module]) for call in calls
    }
    for path, function in sorted(functions.items()):
        if into is not None:
            into.get_submodule(path).forward = function
        owner = functions[""]
        for name in path.split(".")[:-1]:
            owner = vars(owner).setdefault(name, lambda: None)
        if path:
            setattr(owner, path.rpartition(".")[2], function)
    return functions[""]


def write_back(old: Any, new: Any) -> Any:
    """The model changes its argument in place, so the caller's object gets the new contents."""
    if isinstance(old, list):
        old[:] = new
    elif isinstance(old, dict):
        old.clear()
        old.update(new)
    elif hasattr(old, "__dict__"):
        vars(old).update(vars(new))
    else:
        return new
    return old
