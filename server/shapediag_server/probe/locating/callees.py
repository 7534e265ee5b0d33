"""The function that the user's instruction is calling, named by where it is defined."""

from __future__ import annotations

import ast
import functools
import inspect
import math
import operator
import types
from collections.abc import Iterable
from typing import Any

import torch

from shapediag_server.probe.inspection.frames import Site, instruction_at, is_dynamo_step, outward
from shapediag_server.probe.inspection.lookup import MISSING, attribute, follow, in_class, is_a, own
from shapediag_server.probe.inspection.owners import is_numpys, is_users
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.inspection.trees import ancestry
from shapediag_server.torchtext import paths

_NOTHING, _UNKNOWN, _PERCENT = "", "?", "builtins.str.__mod__"
# On 3.11 a PRECALL that has run often makes the call itself.
_CALLS = frozenset(
    {"CALL", "PRECALL", "CALL_KW", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX", "CALL_METHOD"}
)
_MAY_FORMAT = ("BINARY_OP", "BINARY_MODULO", "INPLACE_MODULO")
_DESCRIPTORS = (
    types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType, types.MethodWrapperType,
)  # fmt: skip
_PUBLIC_NAMES = {
    "torch._C.TensorBase": "torch.Tensor",
    "torch._tensor.Tensor": "torch.Tensor",
    "_operator": "operator",
}
_MAX_WRAPPERS = 8


def running(frames: list[types.FrameType]) -> str:
    """In code that really runs. `frames` are those outside torch, innermost first."""
    # Dynamo stands in for numpy, so it sees the call into numpy and none inside. This agrees with it.
    frame = next((each for each in frames if not is_numpys(each.f_code.co_filename)), frames[0])
    instruction = instruction_at(frame.f_code, frame.f_lasti)
    if instruction not in _CALLS and instruction not in _MAY_FORMAT:
        return _NOTHING
    node = next(iter(ancestry(site_of(frame))), None)
    value_of = functools.partial(follow, named=functools.partial(_variable, frame), read=attribute)
    if instruction in _CALLS:
        return _name(value_of(node.func)) if isinstance(node, ast.Call) else _UNKNOWN
    if not _is_percent(node):
        return _UNKNOWN if node is None else _NOTHING
    left = value_of(node.left if isinstance(node, ast.BinOp) else getattr(node, "target", None))
    return _UNKNOWN if left is MISSING else _PERCENT if is_a(left, str) else _NOTHING


def traced_earlier(sites: Iterable[Site]) -> str:
    """In a line whose variables are gone: only its syntax is left to say that it calls nothing."""
    site = next((site for site in sites if is_users(site.path)), None)
    node = next(iter(ancestry(site)), None) if site else None
    return _UNKNOWN if node is None or isinstance(node, ast.Call) or _is_percent(node) else _NOTHING


def read_by_dynamo(frame: types.FrameType) -> str:
    """In code that Dynamo is reading, from the frames of its interpreter."""
    call = None
    for each in outward(frame):
        code = each.f_code
        if code.co_name == "call_function" and paths.in_dynamo(code.co_filename):
            call = each
        elif is_dynamo_step(code):
            translator = each.f_locals["self"]
            if is_users(translator.f_code.co_filename):
                return _called_by(translator.current_instruction.opname, call.f_locals if call else {})
            call = None
    return _UNKNOWN


def _called_by(instruction: str, arguments: Any) -> str:
    """`arguments` are those of the first call_function that Dynamo entered for the instruction."""
    if instruction in _CALLS:
        return _name(_behind(arguments.get("fn")))
    if instruction in _MAY_FORMAT:
        function = _behind(arguments.get("self"))
        if (function is operator.mod or function is operator.imod) and is_a(
            _behind(arguments["args"][0]), str
        ):
            return _PERCENT
    return _NOTHING


def called_in(arguments: Any) -> str:
    """What one of Dynamo's call_function methods is calling, from its variables."""
    if arguments.get("args") and _called_by("BINARY_OP", arguments):
        return _PERCENT
    names = (_name(_behind(arguments.get(each))) for each in ("self", "fn"))
    return next((each for each in names if each != _UNKNOWN), _UNKNOWN)


def _behind(variable: Any) -> Any:
    """The object that one of Dynamo's variables stands for. Asking the variable itself could install a guard."""
    held = own(variable)
    if "_cache" in held:
        lazy = own(held["_cache"])
        return lazy.get("value", MISSING) if lazy.get("vt") is None else _behind(lazy["vt"])
    for name in ("fn", "value", "descriptor", "wrapper_obj", "sym_num", "class_type"):
        if name in held:
            return held[name]
    if "func" in held:
        return _behind(held["func"])
    method = held.get("method_name", held.get("name"))
    if "obj" in held and type(method) is str:
        return attribute(_behind(held["obj"]), method)
    # Some builtins, such as list, have a class of variable to themselves.
    return in_class(type(variable), "_fn")


def _is_percent(node: Any) -> bool:
    return isinstance(getattr(node, "op", None), ast.Mod)


def _variable(frame: types.FrameType, name: str) -> Any:
    code = frame.f_code
    if name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
        return frame.f_locals.get(name, MISSING)
    scopes = [frame.f_globals, frame.f_builtins]
    if not code.co_flags & inspect.CO_OPTIMIZED:
        scopes.insert(0, frame.f_locals)
    for scope in scopes:
        if type(scope) is not dict:
            break
        if name in scope:
            return scope[name]
    return MISSING


def _name(function: Any) -> str:
    for _ in range(_MAX_WRAPPERS):
        if function is MISSING:
            break
        if parts := _definition(function):
            owner, name = parts
            if type(owner) is not str or type(name) is not str:
                break
            owner, _, name = f"{owner}.{name}".rpartition(".")
            return f"{_PUBLIC_NAMES.get(owner, owner)}.{name}".encode(errors="replace").decode()
        function = _inside(function)
    return _UNKNOWN


def _definition(function: Any) -> tuple[Any, Any] | None:
    """The module or class that defines a function, and its name there."""
    kind = type(function)
    # Non-strict export puts a lambda in its place.
    if function is math.pow:
        return "math", "pow"
    if issubclass(kind, type):
        return vars(type)["__module__"].__get__(function), vars(type)["__qualname__"].__get__(function)
    if kind is types.FunctionType:
        return function.__module__, function.__qualname__
    if issubclass(kind, _DESCRIPTORS):
        return _name(function.__objclass__), function.__name__
    if issubclass(kind, types.BuiltinFunctionType):
        return (function.__module__, function.__name__) if function.__module__ else None
    if _name(kind) == "numpy.ufunc":
        return "numpy", function.__name__
    # A wrapper that has taken on its function's name, as numpy's and lru_cache's do.
    held = own(function)
    return (held["__module__"], held["__name__"]) if "__module__" in held and "__name__" in held else None


def _inside(function: Any) -> Any:
    """What calling an object with no name of its own comes down to."""
    kind = type(function)
    if kind is types.MethodType:
        return function.__func__
    if kind is functools.partial:
        # Non-strict export wraps min and max in this way.
        return function.keywords.get("real_callable", function.func)
    if issubclass(kind, types.BuiltinFunctionType):
        return attribute(function.__self__, function.__name__)
    return (
        attribute(function, "forward") if issubclass(kind, torch.nn.Module) else attribute(kind, "__call__")
    )
