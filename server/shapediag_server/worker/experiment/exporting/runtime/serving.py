"""Picks the program for a call, runs it, and builds the results."""

from __future__ import annotations

import contextlib
import inspect
import math
from collections.abc import Callable
from typing import Any

import torch
import torch.fx.experimental._config

from shapediag_server.worker.experiment.exporting.runtime.plain import (
    VALUES,
    bind,
    from_plain,
    leaves,
    to_plain,
)
from shapediag_server.worker.experiment.exporting.runtime.programs import (
    Call,
    Input,
    as_input,
    inputs_of,
    is_same,
    name_of,
    size_at,
)


class NotExported(ValueError):
    """No program takes these arguments."""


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
            needs = []
            for position, program in enumerate(call.programs):
                conditions = (
                    *(f"{name} == {program.example[name]}" for name in program.static),
                    *program.requires,
                )
                if (failed := next((each for each in conditions if not holds(each, sizes)), None)) is None:
                    return call, position, sizes
                needs.append(failed)
            refusals.append((-1, f"the export needs {', or '.join(dict.fromkeys(needs))}"))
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
