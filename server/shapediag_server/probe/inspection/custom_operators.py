"""The Python functions behind an operator that is not torch's own."""

from __future__ import annotations

import ast
import inspect
import textwrap
import types
from typing import Any, NamedTuple

import torch

from shapediag_server.probe.inspection.frames import Site
from shapediag_server.probe.inspection.owners import is_users

_TORCH_NAMESPACES = frozenset({"aten", "prims", "prim", "higher_order", "inductor", "_c10d_functional"})


class Kernels(NamedTuple):
    schema: str
    fake: Any
    real: Any


def kernels_of(target: Any) -> Kernels | None:
    """None for anything but a custom operator."""
    if not isinstance(target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return None
    schemas = (
        [target._schema] if isinstance(target, torch._ops.OpOverload) else list(target._schemas.values())
    )
    if not schemas or schemas[0].name.partition("::")[0] in _TORCH_NAMESPACES:
        return None
    if definition := torch._library.custom_ops.OPDEFS.get(schemas[0].name):
        return Kernels(str(schemas[0]), definition._abstract_fn, definition._init_fn)
    kernel = torch._library.simple_registry.singleton.find(schemas[0].name).fake_impl.kernel
    return Kernels(str(schemas[0]), kernel.func if kernel else None, None)


def return_site(function: Any) -> list[Site]:
    """Where a kernel returns, if it does so in one place; else where it is defined."""
    function = inspect.unwrap(function) if function is not None else None
    if not isinstance(function, types.FunctionType) or not is_users(function.__code__.co_filename):
        return []
    code = function.__code__
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):
        return [Site(code.co_filename, code.co_firstlineno, code.co_name)]
    returns = [node for node in ast.walk(definition) if isinstance(node, ast.Return)]
    line = (returns[0] if len(returns) == 1 else definition).lineno
    return [Site(code.co_filename, code.co_firstlineno + line - 1, code.co_name)]
