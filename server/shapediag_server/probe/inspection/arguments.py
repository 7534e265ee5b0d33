"""What the line that calls a compiled function calls its arguments.

The caller's own variables are never read: before Python 3.13 that would keep its tensors alive.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import types
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from shapediag_server.probe.inspection.frames import outward
from shapediag_server.probe.inspection.lookup import is_a
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.inspection.trees import call_at, text_of
from shapediag_server.torchtext import frames

_MAX_ARGUMENTS = 64


def argument_names(
    code: types.CodeType, variables: Mapping[str, Any], inner: types.FrameType, caller: types.FrameType | None
) -> dict[str, str]:
    """As Compile.arguments. `variables` are those of the frame of `code`, and `inner` is a frame under `caller`."""
    names = {id(value): name for name, value in _passed(inner, caller) if name} if caller else {}
    found = {}
    for source, value in itertools.islice(_parameters(code, variables), _MAX_ARGUMENTS):
        # Equal numbers may be one object. After a graph break every variable is a parameter.
        if not is_a(value, (int, float, str, type(None), torch.nn.Module)) and (
            id(value) in names or not frames.is_resumed(code.co_name)
        ):
            found[source] = names.get(id(value), "")
    return found


def _parameters(code: types.CodeType, variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    count = code.co_argcount + code.co_kwonlyargcount
    starred = sum(bool(code.co_flags & flag) for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    for position, name in enumerate(code.co_varnames[: count + starred]):
        value = variables.get(name)
        if position < count:
            yield f"L[{name!r}]", value
        elif type(value) in (tuple, dict):
            items: Any = value.items() if type(value) is dict else enumerate(value or ())
            yield from ((f"L[{name!r}][{key!r}]", item) for key, item in items)


def _passed(inner: types.FrameType, caller: types.FrameType) -> Iterator[tuple[str, Any]]:
    """Each argument of the caller's call with its value, which the function of torch's that took it holds."""
    called = next((each for each in outward(inner) if each.f_back is caller), None)
    if called is None or not frames.takes_call(called.f_code.co_filename, called.f_code.co_name):
        return
    call, path = call_at(site_of(caller)), caller.f_code.co_filename
    args, kwargs = called.f_locals.get("args"), called.f_locals.get("kwargs")
    if call is None or type(args) is not tuple or type(kwargs) is not dict:
        return
    stars = [each for each in call.args if isinstance(each, ast.Starred)]
    # Where the counts differ, something such as a partial has added arguments.
    if len(stars) == 1 or (not stars and len(call.args) == len(args)):
        names = []
        for node in call.args:
            # What * unpacks need not be a sequence, so its items have no name.
            names += [""] * (len(args) - len(call.args) + 1) if node in stars else [_name(node, path)]
        yield from zip(names, args, strict=False)
    named = {each.arg: _name(each.value, path) for each in call.keywords}
    mapping = named.get(None) if sum(each.arg is None for each in call.keywords) == 1 else ""
    for key, value in kwargs.items():
        yield named.get(key, f"{mapping}[{key!r}]" if mapping else ""), value


def _name(node: ast.expr, path: str) -> str:
    """Its text, if evaluating that again gives the same object. x[0] and x.T may each make a new tensor."""
    part = node
    while isinstance(part, (ast.Attribute, ast.Subscript)):
        if isinstance(part, ast.Attribute) and hasattr(torch.Tensor, part.attr):
            return ""
        if isinstance(part, ast.Subscript) and not (
            isinstance(part.slice, ast.Constant) and isinstance(part.slice.value, str)
        ):
            return ""
        part = part.value
    return text_of(node, path) if isinstance(part, ast.Name) and node.lineno == node.end_lineno else ""
