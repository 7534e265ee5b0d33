"""Exports a declared call through a wrapper that takes and returns only tensors and ints."""

from __future__ import annotations

import contextlib
import inspect
from typing import Any

import torch
import torch.fx.experimental._config
from torch.export import Dim

from shapediag_server.worker.experiment.exporting.runtime.plain import (
    VALUES,
    from_plain,
    leaves,
    map_leaves,
    to_plain,
    unbind,
)
from shapediag_server.worker.experiment.exporting.runtime.programs import (
    Call,
    Input,
    Program,
    as_input,
    identifier,
    inputs_of,
    is_same,
    name_of,
)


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


def export_wrapper(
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
    return exported, returned


def trace(model: Any, call: Call, program: Program) -> tuple[Any, dict[str, Any]]:
    """As `export_wrapper`, with the lower bounds that were declared."""
    (exported, returned), inputs = export_wrapper(model, call, program), inputs_of(call, program)
    traced = [node.meta["val"] for node in exported.graph.find_nodes(op="placeholder")][::-1]
    for value, declared in zip(traced, reversed(inputs.values()), strict=False):
        for size, dim in zip(getattr(value, "shape", ()), declared.sizes, strict=False):
            # torch takes each size for 2 or more, and so a sum of two for 4 or more. `requires` has the real bounds.
            if isinstance(size, torch.SymInt) and (hasattr(dim, "root") or not dim.min):
                allowed = exported.range_constraints[size.node.expr]
                exported.range_constraints[size.node.expr] = type(allowed)(0, allowed.upper)
    return exported, returned
