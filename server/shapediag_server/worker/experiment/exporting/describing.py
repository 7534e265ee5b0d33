"""Chooses the module to export among those that were called, and describes its calls to the engine."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.worker.experiment import compare
from shapediag_server.worker.experiment.arguments import Arguments
from shapediag_server.worker.experiment.exporting.module_calls import (
    Form,
    ModuleWatcher,
    digest_of,
    is_variable,
    plain_arguments,
)
from shapediag_server.worker.experiment.exporting.runtime.plain import leaves, map_leaves, to_plain
from shapediag_server.worker.experiment.random_state import seed_all
from shapediag_server.worker.experiment.results import Results, headline
from shapediag_server.worker.experiment.state import State
from shapediag_server.worker.experiment.watching import LARGE_BYTES
from shapediag_server.worker.scripts import Refusal

_MOST_LISTED, _LONGEST_TABLE = 8, 1 << 16


def choose(watcher: ModuleWatcher) -> tuple[Any, list[Form]]:
    """The module, and the forms of its calls and of its submodules'. Those in eval mode, if there are any."""
    kept = {
        key: [each for each in forms.values() if each.calls or each.error]
        for key, forms in watcher.forms.items()
    }
    called = [forms[0] for forms in kept.values() if forms]
    if not called:
        raise Refusal("it calls no torch.nn.Module in its main process, so there is nothing to export")
    inner = {id(each) for form in called for each in form.module.modules() if each is not form.module}
    outermost = [form for form in called if id(form.module) not in inner]
    with_weights = [form for form in outermost if any(True for _ in form.module.parameters())] or outermost
    chosen = [form for form in called if id(form.module) in watcher.named] if watcher.wanted else with_weights
    if not chosen:
        raise Refusal(f"it calls no module {watcher.wanted}; it calls {_listed(with_weights)}")
    for form in (each for each in chosen if each.caller and not watcher.wanted):
        owner, method = form.caller
        if owner is not form.module and any(each is form.module for each in owner.modules()):
            raise Refusal(
                f"it calls {type(owner).__name__}.{method}() and never that module itself; call it as model(...), "
                f"or choose one of its parts with --module: {_listed(with_weights)}"
            )
    if len(chosen) > 1:
        raise Refusal(f"it calls several modules; choose one with --module: {_listed(chosen)}")
    model = chosen[0].module
    forms = [form for each in model.modules() for form in kept.get(id(each), ())]
    is_training = all(form.training[0][1] for form in forms if form.module is model)
    forms = [form for form in forms if is_training or not form.training[0][1]]
    # A submodule counts if a method of the model calls it, as generate() does an encoder.
    forms = [
        form
        for form in forms
        if form.module is model or (form.caller and form.caller[0] is model) or not form.caller
    ]
    for form in (each for each in forms if each.error):
        raise Refusal(f"cannot export {type(form.module).__name__}: {form.error}")
    return model, forms


def _listed(forms: list[Form]) -> str:
    import __main__

    def words(form: Form) -> str:
        kind, held = type(form.module).__name__, vars(__main__).items()
        owners = [(name, each) for name, each in held if isinstance(each, torch.nn.Module)]
        paths = [
            f"{name}.{path}".rstrip(".")
            for name, owner in owners
            for path, each in owner.named_modules()
            if each is form.module
        ]
        return f"{min(paths, key=len)} ({kind})" if paths else kind

    return ", ".join(map(words, forms[:_MOST_LISTED])) + f" and {len(forms) - _MOST_LISTED} more" * (
        len(forms) > _MOST_LISTED
    )


def describe(watcher: ModuleWatcher, model: Any, forms: list[Form]) -> pb.ModuleCalls:
    """It leaves the model in the mode in which it was called."""
    for module, was_training in (each for form in reversed(forms) for each in form.training):
        module.training = was_training
    paths, kind = {id(each): path for path, each in model.named_modules()}, type(model)
    training = [path for path, each in model.named_modules() if each.training]
    is_ready = watcher.first_digests[id(model)] == (digest_of(model) or None)
    with _fast_encoders(model) as encoders:
        described = [_form(each, paths[id(each.module)]) for each in forms]
    found = pb.ModuleCalls(
        is_ready_at_first=is_ready,
        fast_encoders=sorted(encoders),
        has_rnn=importlib.util.find_spec("torch.export._patches") is not None
        and any(isinstance(each, (torch.nn.LSTM, torch.nn.GRU)) for each in model.modules()),
        model=kind.__name__,
        ordinal=watcher.ordinals[model],
        imports=watcher.source[0],
        making=watcher.source[1],
        forms=described,
        training=[""] if len(training) == len(paths) else training,
        tables=sorted({each for each in _tables(model) if 8 <= each <= _LONGEST_TABLE}),
        stopped_after=watcher.counts[id(model)] * watcher.was_stopped,
        is_large=State({"": model}).bytes > LARGE_BYTES or torch.cuda.is_initialized(),
    )
    if watcher.has_more_forms:
        found.notes.append("it was called with more structures of arguments than were kept")
    if any(
        re.search("Dropout|BatchNorm", type(each).__name__) and each.training and getattr(each, "p", 1)
        for each in model.modules()
    ):
        found.notes.append(
            "it was called in training mode, and is exported so; call eval() first for inference"
        )
    return found


@contextlib.contextmanager
def _fast_encoders(model: Any) -> Iterator[set[str]]:
    """The path of each nn.TransformerEncoder that makes its input a nested tensor meanwhile."""
    found: set[str] = set()
    with contextlib.ExitStack() as stack:
        for path, each in model.named_modules():
            if isinstance(each, torch.nn.TransformerEncoder) and len(each.layers):
                stack.enter_context(
                    each.layers[-1].register_forward_pre_hook(
                        lambda _, args, path=path: found.update([path] * args[0].is_nested)
                    )
                )
        yield found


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


def _tables(model: Any) -> Iterator[int]:
    positions = (each for name, each in model.named_parameters() if re.search(r"pos|wpe|\bpe\b", name))
    for tensor in (*positions, *model.buffers()):
        yield from tensor.shape[:-1] if tensor.is_floating_point() else tensor.shape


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


def _form(form: Form, path: str) -> pb.CallForm:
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
