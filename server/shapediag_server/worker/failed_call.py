"""The call that an exception came out of, as its traceback still holds it."""

from __future__ import annotations

import contextlib
import functools
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_server.probe.state import Circumstances
from shapediag_server.torchtext import frames
from shapediag_server.worker import device_errors
from shapediag_server.worker.eager_mode import eager_mode

_EXPORT_OPTIONS = ("dynamic_shapes", "strict", "prefer_deferred_runtime_asserts_over_guards")


@dataclass(frozen=True)
class Call:
    function: Any
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    # Compiles or exports it again: with no dynamic size, or else as the program did.
    trace: Callable[[bool], Any] | None = None

    def run_eagerly(self, *, with_backward: bool) -> None:
        with eager_mode():
            results = pytree.tree_leaves(self.function(*self.args, **self.kwargs))
            trained = [each for each in results if isinstance(each, torch.Tensor) and each.requires_grad]
            if with_backward and trained:
                torch.autograd.backward(trained, [torch.ones_like(each) for each in trained])


def failed_call(error: BaseException, circumstances: Circumstances) -> Call | None:
    """The outermost one that compiles, exports or runs an exported program."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        entry = frames.entry_point(frame.f_code.co_filename, frame.f_code.co_name)
        with contextlib.suppress(KeyError):
            if entry and (found := _call(entry, frame.f_locals, circumstances)):
                return found
    cause = error.__cause__ or error.__context__
    return failed_call(cause, circumstances) if cause else None


def obstacle(error: BaseException) -> str:
    """Why nothing would be learnt from making that call again. Empty if something may be."""
    if device_errors.is_out_of_memory(error):
        return "memory had run out"
    if device_errors.ends_cuda(error):
        return "CUDA cannot be used after that error"
    distributed = torch.distributed
    if distributed.is_available() and distributed.is_initialized() and distributed.get_world_size() > 1:
        return "it would wait for the other ranks"
    return ""


def _call(entry: str, held: Mapping[str, Any], circumstances: Circumstances) -> Call | None:
    args, kwargs = held["args"], held.get("kwargs") or {}
    if entry == "compile":
        again = functools.partial(_compile, held["self"], held["fn"], args, kwargs)
        return Call(held["fn"], args, kwargs, again)
    if entry == "make_fx":
        return Call(held["f"], args, {})
    if entry == "program":
        models = {each() for each in circumstances.exported}
        is_exported = hasattr(held["self"], "_in_spec")
        model = models.pop() if is_exported and len(models) == 1 else None
        return None if model is None else Call(model, args, kwargs)
    model = held["model" if entry == "onnx" else "mod"]
    args = (args,) if entry == "onnx" and not isinstance(args, tuple) else args
    if not isinstance(model, torch.nn.Module) or not isinstance(args, tuple):
        return None
    options = {name: held[name] for name in _EXPORT_OPTIONS if name in held}
    again = functools.partial(_export, model, args, kwargs, options)
    return Call(model, args, kwargs, again if entry == "export" else None)


def _export(model: Any, args: Any, kwargs: Any, options: dict[str, Any], static: bool) -> None:
    torch.export.export(model, args, kwargs, **options | ({"dynamic_shapes": None} if static else {}))


def _compile(context: Any, function: Any, args: Any, kwargs: Any, static: bool) -> None:
    *_, backend = _wrapped_backends(context.callback)
    torch._dynamo.reset()
    dynamic = False if static else context._dynamic
    with torch.compiler.config.patch({"dynamic_sources": "", "unbacked_sources": ""} if static else {}):
        compiled = torch._dynamo.optimize(backend, nopython=context.fullgraph, dynamic=dynamic)(function)
        with torch.compiler.set_stance("default"):
            compiled(*args, **kwargs)


def _wrapped_backends(callback: Any) -> Iterator[Any]:
    while callback is not None:
        yield callback
        callback = getattr(callback, "_torchdynamo_orig_backend", None)
