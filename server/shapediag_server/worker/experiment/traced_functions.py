"""Stands in for make_fx in a run in eager mode: the function is the reference at sizes that its graph refuses."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from shapediag_server.worker.experiment.exports.export_sites import is_torchs_own
from shapediag_server.worker.experiment.watching import Watcher
from shapediag_server.worker.imports import after_import

_MODULE = "torch.fx.experimental.proxy_tensor"


def intercept(watcher: Watcher) -> None:
    def now() -> None:
        module: Any = sys.modules[_MODULE]
        module.make_fx = _tracing(watcher, module.make_fx)

    after_import(_MODULE, now)


def _tracing(watcher: Watcher, real: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def make_fx(f: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        trace = real(f, *args, **kwargs)
        if is_torchs_own(watcher):
            return trace
        return functools.wraps(trace)(lambda *example: _with_fallback(trace(*example), f, _sizes(example)))

    return make_fx


def _with_fallback(graph: Any, function: Callable[..., Any], traced_at: list[Any]) -> Any:
    call, code = graph._call_impl, graph.code

    def call_or_fall_back(*args: Any, **kwargs: Any) -> Any:
        try:
            return call(*args, **kwargs)
        except RuntimeError:
            # A graph that the program has rewritten is no longer that function.
            if graph.code != code or _sizes(args) == traced_at:
                raise
        return function(*args, **kwargs)

    graph._call_impl = call_or_fall_back
    return graph


def _sizes(arguments: Any) -> list[Any]:
    return [each.shape for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)]
