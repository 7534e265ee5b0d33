"""Finds the objects that an expression names, without running any of the user's code."""

from __future__ import annotations

import ast
import types
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

MISSING: Any = object()
# Reading these through the class itself would go by way of its metaclass.
_MRO, _NAMESPACE = vars(type)["__mro__"], vars(type)["__dict__"]
_MODULE_TABLES = ("_modules", "_parameters", "_buffers")
_METHODS = (
    types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType,
)  # fmt: skip


def is_a(value: Any, kinds: type | tuple[type, ...]) -> bool:
    """isinstance, which never asks the object for its __class__."""
    return issubclass(type(value), kinds)


def in_class(kind: type, name: str) -> Any:
    for base in _MRO.__get__(kind):
        if name in (namespace := _NAMESPACE.__get__(base)):
            return namespace[name]
    return MISSING


def own(holder: Any) -> Mapping[str, Any]:
    """An object's __dict__."""
    reader = in_class(type(holder), "__dict__")
    found = (
        reader.__get__(holder)
        if is_a(reader, (types.GetSetDescriptorType, types.MemberDescriptorType))
        else {}
    )
    return found if type(found) is dict or type(found) is types.MappingProxyType else {}


def stored(holder: Any, name: str) -> Any:
    """An attribute that the object itself holds, as a named tuple or a torch module does too."""
    fields = in_class(type(holder), "_fields")
    if is_a(holder, tuple) and type(fields) is tuple and name in fields:
        return tuple.__getitem__(holder, fields.index(name))
    held = own(holder)
    tables = (held, *(held[table] for table in _MODULE_TABLES if is_a(held.get(table), dict)))
    return next((table[name] for table in tables if name in table), MISSING)


def attribute(holder: Any, name: str) -> Any:
    """What `holder.name` gives, with methods left unbound. MISSING if only running code would tell."""
    kind = type(holder)
    if holder is MISSING or not is_a(in_class(kind, "__getattribute__"), types.WrapperDescriptorType):
        return MISSING
    if issubclass(kind, type):
        return _unbound(in_class(holder, name))
    shared = in_class(kind, name)
    if in_class(type(shared), "__set__") is MISSING and (found := stored(holder, name)) is not MISSING:
        return found
    return _unbound(shared)


def _unbound(member: Any) -> Any:
    if type(member) is staticmethod or type(member) is classmethod:
        return member.__func__
    return member if is_a(member, _METHODS) or in_class(type(member), "__get__") is MISSING else MISSING


def follow(
    node: ast.expr | None, named: Callable[[str], Any], read: Callable[[Any, str], Any] = stored
) -> Any:
    """The value of names, attributes and constant subscripts. `named` gives a variable, and `read` an attribute."""
    if isinstance(node, ast.Name):
        return named(node.id)
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Attribute):
        return read(follow(node.value, named, read), node.attr)
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        container = follow(node.value, named, read)
        for kind in (OrderedDict, dict, list, tuple):
            if is_a(container, kind):
                try:
                    return kind.__getitem__(container, node.slice.value)  # type: ignore[index]
                except (LookupError, TypeError):
                    break
    # How torch's guards read a float.
    if isinstance(node, ast.Call) and len(node.args) == 1 and getattr(node.func, "id", "") == "___as_tensor":
        return follow(node.args[0], named, read)
    return MISSING
