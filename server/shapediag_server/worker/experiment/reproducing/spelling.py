"""Python code for torch's functions and modules, and for the values that they are given."""

from __future__ import annotations

import functools
import math
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from shapediag_server.worker.experiment.reproducing.numbers import BINARY, COMPARISONS

_NAMESPACES = (
    *("torch", "torch.nn.functional", "torch.linalg", "torch.fft", "torch.special", "torch.nested"),
    *("torch.nn.utils.rnn", "torch._VF"),
)
_OPERATORS = BINARY | COMPARISONS | {"matmul": "@", "div": "/"}
_UNARY = {"neg": "-", "invert": "~"}
_CONVERSIONS = {"len": "len", "int": "int", "float": "float", "bool": "bool", "index": "int", "abs": "abs"}
_CONFIGS = (
    *("torch._dynamo.config", "torch._inductor.config", "torch._functorch.config"),
    *("torch.fx.experimental._config", "torch.compiler.config"),
)


class Unspellable(Exception):
    pass


def _no_name(value: Any) -> str:
    return ""


def value_code(value: Any, name_of: Callable[[Any], str] = _no_name) -> str:
    """`name_of` gives the code for the values that have no literal, or else nothing."""
    if name := name_of(value):
        return name
    inner = functools.partial(value_code, name_of=name_of)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is ...:
        return "..."
    if value is None or type(value) in (bool, int, float, complex, str):
        return repr(value)
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return str(value)
    if isinstance(value, torch.device):
        return repr(value.type)
    if isinstance(value, list):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(inner(each) + ', ' for each in value)})"
    if type(value) is dict:
        return "{" + ", ".join(f"{inner(key)}: {inner(each)}" for key, each in value.items()) + "}"
    if isinstance(value, slice):
        return f"slice({inner(value.start)}, {inner(value.stop)}, {inner(value.step)})"
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        return inner(value.item())
    raise Unspellable(type(value).__name__)


def _index_code(index: Any, code: Callable[[Any], str]) -> str:
    if isinstance(index, slice):
        ends = ("" if each is None else code(each) for each in (index.start, index.stop, index.step))
        return ":".join(ends).removesuffix(":")
    if isinstance(index, tuple) and index:
        return ", ".join(_index_code(each, code) for each in index)
    return code(index)


def attribute_name(function: Any) -> str:
    """Of a tensor's property or method, as a mode gets it. Empty for any other function."""
    name = getattr(function, "__name__", "")
    if name in ("__get__", "__set__"):
        return str(getattr(function.__self__, "__name__", ""))
    owners = (torch.Tensor, torch._C.TensorBase)
    is_method = any(getattr(owner, name, None) is function for owner in owners)
    return name if is_method else _tensor_methods().get(id(function), "")


@functools.cache
def _tensor_methods() -> dict[int, str]:
    """Some are known by another name than their own."""
    return {id(getattr(each, "__wrapped__", each)): name for name, each in vars(torch.Tensor).items()}


def call_code(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any], code: Callable[[Any], str]
) -> tuple[str, str]:
    """A statement that comes first, if it takes one, and an expression for the result."""
    if not (name := attribute_name(function)):
        return "", f"{function_code(function)}({arguments_code(args, _given(function, kwargs), code)})"
    own, bare = code(args[0]), name.strip("_") if name.startswith("__") else ""
    if function.__name__ == "__get__":
        return "", f"{own}.{name}"
    if function.__name__ == "__set__":
        return f"{own}.{name} = {code(args[1])}", own
    if bare == "getitem":
        return "", f"{own}[{_index_code(args[1], code)}]"
    if bare == "setitem":
        return f"{own}[{_index_code(args[1], code)}] = {code(args[2])}", own
    if name in ("add", "sub", "mul", "div", "matmul", *COMPARISONS) and len(args) == 2 and not kwargs:
        bare = name
    if bare in _OPERATORS:
        return "", f"{own} {_OPERATORS[bare]} ({code(args[1])})"
    if bare[:1] == "r" and bare[1:] in _OPERATORS:
        return "", f"({code(args[1])}) {_OPERATORS[bare[1:]]} {own}"
    if bare in _UNARY:
        return "", f"{_UNARY[bare]}{own}"
    if bare in _CONVERSIONS:
        return "", f"{_CONVERSIONS[bare]}({own})"
    return "", f"{own}.{name}({arguments_code(args[1:], _given(function, kwargs), code)})"


def arguments_code(args: Sequence[Any], kwargs: Mapping[str, Any], code: Callable[[Any], str]) -> str:
    return ", ".join([*map(code, args), *(f"{name}={code(each)}" for name, each in kwargs.items())])


def _given(function: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """torch's Python functions pass on every default."""
    defaults = {"device": torch.device("cpu")}
    if isinstance(function, types.FunctionType):
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults |= dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    return {
        name: each
        for name, each in kwargs.items()
        if name not in defaults or type(each) is not type(defaults[name]) or each != defaults[name]
    }


def function_code(function: Any) -> str:
    if isinstance(function, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return f"torch.ops.{function}".removesuffix(".default")
    name, module = getattr(function, "__name__", ""), getattr(function, "__module__", "") or ""
    if found := _public_names().get(id(function)):
        return found
    if getattr(sys.modules.get(module), name, None) is function:
        return name if module == "builtins" else f"{module}.{name}"
    raise Unspellable(name)


@functools.cache
def _public_names() -> dict[int, str]:
    found: dict[int, str] = {}
    for namespace in reversed(_NAMESPACES):
        holder = torch._C._VariableFunctions if namespace == "torch._VF" else sys.modules[namespace]
        for name in dir(holder):
            if callable(each := vars(holder).get(name) if namespace == "torch" else getattr(holder, name)):
                found[id(each)] = f"{namespace}.{name}"
    return found


def module_code(module: Any) -> str:
    """Empty unless it is one of torch's own, and its repr makes one like it."""
    kind = type(module)
    has_hooks = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    if getattr(torch.nn, kind.__name__, None) is not kind or module._modules or has_hooks:
        return ""
    try:
        with torch.device("meta"):
            other = eval(repr(module), {kind.__name__: kind})
    except Exception:
        return ""
    ours, theirs = ({name: each.shape for name, each in one.state_dict().items()} for one in (module, other))
    if ours != theirs or repr(other) != repr(module):
        return ""
    code = f"torch.nn.{module!r}"
    for weight in list(module.parameters())[:1]:
        code += f".to({weight.dtype})" * (weight.dtype != torch.float32)
        code += f".to({weight.device.type!r})" * (weight.device.type != "cpu")
    return code + ".eval()" * (not module.training)


def settings_code() -> Iterator[str]:
    """The switches and limits of torch's compilers that are not at their defaults."""
    for name in (each for each in _CONFIGS if each in sys.modules):
        config: Any = sys.modules[name]
        for key, entry in config._config.items():
            if entry.alias or key.startswith("_"):
                continue
            value = getattr(config, key)
            if type(value) in (bool, int) and value != entry.default:
                yield f"{name}.{key} = {value}"
