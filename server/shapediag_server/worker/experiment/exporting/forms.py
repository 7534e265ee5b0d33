"""Describes one form of call: its arguments, and what a call of it reads and returns."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.worker.arguments import Arguments
from shapediag_server.worker.experiment import compare
from shapediag_server.worker.experiment.exporting.module_calls import (
    Form,
    is_variable,
    plain_arguments,
)
from shapediag_server.worker.experiment.exporting.runtime.plain import leaves, map_leaves, to_plain
from shapediag_server.worker.experiment.random_state import seed_all
from shapediag_server.worker.experiment.results import Results, headline
from shapediag_server.worker.experiment.state import State
from shapediag_server.worker.scripts import Refusal


def _is_ordered(form: Form) -> bool:
    """Whether the result changes when each dict, and the keyword arguments, are given the other way round."""

    def turned(value: Any) -> Any:
        if type(value) is dict:
            return {key: turned(value[key]) for key in reversed(value)}
        return type(value)(map(turned, value)) if type(value) in (list, tuple) else value

    results, state = [], State({"": form.module}).keep_values()
    for change in (lambda value: value, turned):
        arguments = form.calls[0].copied()
        seed_all(0)
        try:
            with form.modes.entered(), torch.inference_mode(False), torch.no_grad():
                results.append(Results())
                results[-1].add_output(form.module(*change(arguments.args), **change(dict(arguments.kwargs))))
        except Exception:
            return True
        finally:
            state.restore()
    results[1].outputs = {name: results[1].outputs.get(name, "absent") for name in results[0].outputs}
    return bool(compare.difference(results[0], results[1], compare.COMPILED))


def positional_names(form: Form, arguments: Arguments) -> tuple[str, ...]:
    names, count = list[str](), len(arguments.args)
    for each in form.signature.parameters.values():
        if each.kind == each.VAR_POSITIONAL:
            return (*names, f"*{each.name}") if len(names) < count else tuple(names)
        if len(names) < count:
            names.append(each.name)
    return tuple(names)


def passed(form: Form, arguments: Arguments) -> dict[str, Any]:
    """Its plain arguments, without those that every call leaves at their default."""
    given = {
        name.lstrip("*") for each in form.calls for name in (*positional_names(form, each), *each.kwargs)
    }
    plain = plain_arguments(form.signature, arguments.args, arguments.kwargs)
    return {name: each for name, each in plain.items() if name in given}


def describe_form(form: Form, path: str) -> pb.CallForm:
    first = form.calls[0]
    plain, parameters = passed(form, first), form.signature.parameters.values()
    variables = {name: each for name, each in leaves(plain) if is_variable(name, each)}
    defaults = {
        each.name: each.default for each in parameters if each.default not in (..., inspect.Parameter.empty)
    }
    found = pb.CallForm(
        module=path,
        signature=str(form.signature).replace("=Ellipsis", "=...")[1:-1],
        positional=positional_names(form, first),
        arguments=repr(
            map_leaves(lambda name, each: {"__value__": name} if name in variables else each, plain)
        ),
        defaults=repr(defaults),
        autocast={device: str(dtype) for device, dtype in form.modes.autocasts},
    )
    for name, each in variables.items():
        is_tensor = isinstance(each, torch.Tensor)
        found.leaves.add(
            name=name,
            dtype=str(each.dtype) if is_tensor else type(each).__name__,
            device=str(getattr(each, "device", "")),
        )
    for values in form.values:
        row = found.calls.add()
        for name, each in variables.items():
            if type(each) is float:
                row.floats[name] = values[name][0]
            else:
                row.sizes[name].sizes.extend(values[name])
    _note_result(form, found)
    return found


def _note_result(form: Form, found: pb.CallForm) -> None:
    arguments, state = form.calls[0].copied(), State({"": form.module}).keep_values()
    before, reads = _identities(passed(form, arguments)), _Reads()
    try:
        with form.modes.entered(), torch.inference_mode(False), torch.no_grad(), reads:
            output = form.module(*arguments.args, **arguments.kwargs)
    except Exception as error:
        raise Refusal(
            f"{type(form.module).__name__} fails when its call is made again without gradients: {headline(error)}"
        ) from None
    finally:
        state.restore()
    try:
        to_plain(output, "its output")
    except (TypeError, RecursionError) as error:
        raise Refusal(f"cannot export {type(form.module).__name__}: {error}") from None
    for leaf in found.leaves:
        leaf.is_unread = leaf.dtype.startswith("torch.") and before[leaf.name] not in reads.seen
    flat, structure = pytree.tree_flatten(output)
    kinds = set(_node_types(structure)) - {list, tuple, dict, None}
    names = [
        getattr(pytree.SUPPORTED_SERIALIZED_TYPES.get(each), "serialized_type_name", "") for each in kinds
    ]
    found.imports.extend(sorted({each.__module__ for each in kinds}))
    found.is_ordered = _is_ordered(form)
    found.needs_no_wrapper = (
        all(isinstance(each, (torch.Tensor, int, float, type(None))) for each in flat)
        and all(
            name.rpartition(".")[0] in found.imports and not name.startswith("__main__") for name in names
        )
        and not any(key in found.arguments for key in ("'__class__'", "'__name__'"))
        and not (form.modes.autocasts or found.is_ordered)
        and before == _identities(passed(form, arguments))
    )


class _Reads(torch.overrides.TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[int] = set()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if not isinstance(result, (torch.Size, torch.dtype, torch.device, int)):
            self.seen.update(map(id, pytree.tree_leaves((args, kwargs))))
        return result


def _identities(plain: dict[str, Any]) -> dict[str, Any]:
    return {name: id(each) if torch.is_tensor(each) else each for name, each in leaves(plain)}


def _node_types(structure: Any) -> Iterator[Any]:
    yield structure.type
    for at in range(structure.num_children):
        yield from _node_types(structure.child(at))
