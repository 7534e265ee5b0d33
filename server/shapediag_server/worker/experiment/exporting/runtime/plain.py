"""Arguments and results as plain data."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import enum
import functools
import gc
import importlib
import inspect
import math
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

VALUES = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


def to_plain(value: Any, name: str, known: dict[int, str] | None = None) -> Any:
    """As lists, tuples and dicts. An object is a dict with its "__class__"; one that is `known` is its name."""
    kind: Any = type(value)
    parts: Any = None
    if known and id(value) in known:
        return {"__argument__": known[id(value)]}
    if kind in (list, tuple):
        return kind(to_plain(each, f"{name}[{at}]", known) for at, each in enumerate(value))
    if kind is dict and all(type(key) in (str, int, bool) for key in value):
        return {key: to_plain(each, f"{name}[{key!r}]", known) for key, each in value.items()}
    if kind is torch.device or (kind is float and not math.isfinite(value)):
        parts = {"__from__": str(value)}
    elif isinstance(value, VALUES) or kind in (str, int, float, bool, type(None)):
        return value
    elif isinstance(value, (type, types.FunctionType)) and "<" not in value.__qualname__:
        return {"__name__": f"{value.__module__}:{value.__qualname__}"}
    elif kind is torch.dtype:
        return {"__name__": str(value).replace(".", ":")}
    elif isinstance(value, enum.Enum):
        parts = {"__from__": value.value}
    elif isinstance(value, dict) and all(type(key) is str for key in value):
        parts = dict(value)
    elif isinstance(value, (tuple, list)):
        parts = value._asdict() if hasattr(value, "_asdict") else {"__from__": list(value)}
    elif kind in pytree.SUPPORTED_NODES and not dataclasses.is_dataclass(value) and kind is not dict:
        parts = dict(
            zip(("children", "__context__"), pytree.SUPPORTED_NODES[kind].flatten_fn(value), strict=True)
        )
    elif not callable(value) and (kind is types.SimpleNamespace or kind.__new__ is object.__new__):
        slots = [slot for base in kind.__mro__ for slot in getattr(base, "__slots__", ()) if slot[:2] != "__"]
        if slots or hasattr(value, "__dict__"):
            parts = getattr(value, "__dict__", {}) | {slot: getattr(value, slot) for slot in slots}
    if parts is None:
        raise TypeError(f"{name} is a {kind.__module__}.{kind.__qualname__}, which cannot be flattened")
    plain = {key: to_plain(each, f"{name}.{key}", known) for key, each in parts.items()}
    return {"__class__": f"{kind.__module__}:{kind.__qualname__}", **plain}


def from_plain(plain: Any, values: dict[str, Any]) -> Any:
    """`values` has what "__value__" and "__argument__" name."""
    if type(plain) is not dict:
        return (
            type(plain)(from_plain(each, values) for each in plain) if type(plain) in (list, tuple) else plain
        )
    if name := plain.get("__value__") or plain.get("__argument__"):
        return values[name]
    parts = {key: from_plain(each, values) for key, each in plain.items() if key != "__class__"}
    if "__class__" not in plain:
        return find(plain["__name__"], ()) if "__name__" in plain else parts
    kind = find(plain["__class__"], tuple(parts))
    if "__context__" in parts:
        return pytree.SUPPORTED_NODES[kind].unflatten_fn(parts["children"], parts["__context__"])
    if "__from__" in parts:
        return kind(parts["__from__"])
    if issubclass(kind, (dict, tuple)):
        return kind(**parts)
    made = kind.__new__(kind)
    for key, part in parts.items():
        object.__setattr__(made, key, part)
    return made


@functools.cache
def find(name: str, fields: tuple[str, ...]) -> Any:
    """A class that is neither importable nor loaded is replaced by one that has only its fields."""
    module, _, path = name.partition(":")
    with contextlib.suppress(ImportError, AttributeError):
        return operator.attrgetter(path)(importlib.import_module(module))
    loaded = [each for each in gc.get_objects() if issubclass(type(each), type) and each.__qualname__ == path]
    if loaded := [each for each in loaded if each.__module__ in (module, "__main__", "<run_path>")]:
        return loaded[-1]
    with contextlib.suppress(ValueError):
        return collections.namedtuple(path, fields)
    return type(path, (), {})


def parts_of(plain: Any, name: str) -> dict[Any, str]:
    """The name that code would use for each key or index."""
    if type(plain) is dict and (not name or "__class__" in plain):
        return {key: f"{name}.{key}".lstrip(".") for key in plain}
    return {key: f"{name}[{key!r}]" for key in (plain if type(plain) is dict else range(len(plain)))}


def map_leaves(change: Callable[[str, Any], Any], plain: Any, name: str = "") -> Any:
    if type(plain) not in (list, tuple, dict):
        return change(name, plain)
    parts = {key: map_leaves(change, plain[key], path) for key, path in parts_of(plain, name).items()}
    return parts if type(plain) is dict else type(plain)(parts.values())


def leaves(plain: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """With each list's indices and each dict's order of keys, and with classes by their bare names."""
    if type(plain) not in (list, tuple, dict):
        yield name, plain.partition(":")[2] if name.endswith(".__class__") else plain
        return
    parts = parts_of(plain, name)
    if name and "__class__" not in parts:
        yield (f"list({name})", str(list(plain))) if type(plain) is dict else (f"len({name})", len(plain))
    for key, path in parts.items():
        yield from leaves(plain[key], path)


def bind(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Every argument by name, with the defaults."""
    (bound := signature.bind(*args, **kwargs)).apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        named |= value if signature.parameters[name].kind == inspect.Parameter.VAR_KEYWORD else {name: value}
    return {name: value for name, value in named.items() if value is not ...}


def unbind(named: dict[str, Any], positional: tuple[str, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    kwargs = dict(named)
    groups = [kwargs.pop(name[1:]) if name[0] == "*" else [kwargs.pop(name)] for name in positional]
    return tuple(each for group in groups for each in group), kwargs
