"""Stands in for torch.compile and torch.export.export, so that a watcher sees what comes of them."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

from shapediag_server.worker.experiment import declarations
from shapediag_server.worker.experiment.arguments import Arguments
from shapediag_server.worker.experiment.watching import Site, Watcher, calling_frame

_TORCH = os.path.dirname(torch.__file__) + os.sep


def intercept(watcher: Watcher) -> None:
    torch.manual_seed(0)
    torch.compile = _compiling(watcher, torch.compile)
    torch.export.export = _exporting(watcher, torch.export.export)
    if watcher.order.eager:
        torch.compiler.set_stance("force_eager")
        torch.compiler.set_stance = lambda *args, **kwargs: contextlib.nullcontext()
        save = torch.export.save
        torch.export.save = lambda program, *args, **kwargs: (
            None if isinstance(program, _Unexported) else save(program, *args, **kwargs)
        )


def _is_torchs_own(watcher: Watcher) -> bool:
    """Whether torch calls it for an operator of its own, such as cond, and not on the user's behalf."""
    code = sys._getframe(2).f_code
    on_behalf = code.co_name == "compile" and code.co_filename.endswith(os.path.join("modules", "module.py"))
    return watcher.is_busy or (code.co_filename.startswith(_TORCH) and not on_behalf)


def _compiling(watcher: Watcher, real: Callable[..., Any]) -> Callable[..., Any]:
    def watched(model: Any, options: dict[str, Any]) -> Any:
        from torch._inductor import config

        # Inductor's own random numbers would make every model with dropout differ.
        config.fallback_random = True
        site = watcher.add_site(model, False, options)
        compiled = real(model, **({"backend": "eager"} if watcher.order.eager else options))
        if not isinstance(compiled, torch.nn.Module):
            return compiled if isinstance(compiled, type) else watcher.watched(site, compiled)
        compiled.forward = watcher.watched(site, compiled.forward)
        return compiled

    @functools.wraps(real)
    def compile_(model: Any = None, **options: Any) -> Any:
        if torch.compiler.is_compiling() or _is_torchs_own(watcher):
            return real(model, **options)
        return functools.partial(watched, options=options) if model is None else watched(model, options)

    return compile_


def _exporting(watcher: Watcher, real: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def export(mod: Any, args: Any, kwargs: Any = None, **options: Any) -> Any:
        if _is_torchs_own(watcher) or not isinstance(mod, torch.nn.Module) or not isinstance(args, tuple):
            return real(mod, args, kwargs, **options)
        site, frame = watcher.add_site(mod, True, options), calling_frame()
        example = Arguments.of(site.signature, args, kwargs or {})
        variables = {**frame.f_globals, **frame.f_locals} if frame else {}
        site.row.declared.extend(
            declarations.declared(mod, example, options.get("dynamic_shapes"), variables)
        )
        site.row.shapes_outline = declarations.outline(mod, example)
        watcher.note_call(site, example, site.state(example)).is_example = True
        if watcher.order.eager:
            site.run = mod
            return _Unexported(
                _Watched(mod, watcher.watched(site, mod)), lambda: real(mod, args, kwargs, **options)
            )
        with watcher.busy():
            program = real(mod, args, kwargs, **options)
        _watch_program(watcher, site, program)
        return program

    return export


def _watch_program(watcher: Watcher, site: Site, program: Any) -> None:
    inputs = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    values = [node.meta.get("val") for node, spec in inputs if spec.kind.name == "USER_INPUT"]
    sizes = [size for value in values for size in getattr(value, "shape", [value])]
    site.row.dynamic_sizes = sum(
        isinstance(each, torch.SymInt) and not each.node.expr.is_number for each in sizes
    )
    site.row.exported = True
    make_module = program.module

    # It shares the model's parameters and buffers.
    shared = functools.cache(make_module)

    def module(*args: Any, **kwargs: Any) -> Any:
        made = make_module(*args, **kwargs)
        if not sys._getframe(1).f_code.co_filename.startswith(_TORCH):
            made._call_impl = watcher.watched(site, made._call_impl)
        return made

    site.run = lambda *args, **kwargs: shared()(*args, **kwargs)
    program.module = module


class _Watched(torch.nn.Module):
    def __init__(self, model: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.forward = model, call


class _Unexported:
    """What the reference gets for an exported program: the model itself."""

    def __init__(self, module: _Watched, export: Callable[[], Any]) -> None:
        self._module, self._export = module, functools.cache(export)

    def module(self, **options: Any) -> _Watched:
        return self._module

    def run_decompositions(self, *args: Any, **kwargs: Any) -> _Unexported:
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._export(), name)
