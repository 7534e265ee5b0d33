"""The value of a short expression in a running frame. Only what cannot change anything is evaluated."""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from types import FrameType, FunctionType
from typing import Any

import torch

from shapediag_server.probe.inspection.lookup import MISSING, attribute, is_a, own
from shapediag_server.torchtext import sources

_CONTAINERS = (tuple, list, dict, set, frozenset, range, str, bytes)
_TENSOR_MEMBERS = frozenset(
    {
        "shape",
        "ndim",
        "size",
        "dim",
        "numel",
        "stride",
        "_base",
        "dtype",
        "device",
        "is_cuda",
        "requires_grad",
    }
)
_MOST_ITEMS = 64
_INT_METHODS = frozenset({"bit_length", "bit_count"})
# With those that torch's guards use.
_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "len": len,
    "range": range,
    "type": type,
    "list": lambda keys: list(keys) if type(keys) is type({}.keys()) else MISSING,
    "dict.keys": dict.keys,
    "dict.__getitem__": dict.__getitem__,
}


def is_int(value: Any) -> bool:
    return type(value) in (int, bool) and abs(value) < 2**62


def plain(text: str, frame: FrameType) -> Any:
    """An operand in the user's code. MISSING if only running that code would tell."""

    def named(name: str) -> Any:
        return frame.f_locals.get(name, frame.f_globals.get(name, MISSING))

    return _value(text, named, attribute)


def ingredients(text: str, frame: FrameType) -> object:
    """What can be read of the numbers that an expression is made from."""
    if (value := plain(text, frame)) is not MISSING and not is_a(value, FunctionType):
        return outline(value)
    return [ingredients(each, frame) for each in _parts(text)]


def outline(value: Any, depth: int = 2) -> object:
    """The numbers in a value, as something whose repr is the same whenever they are."""
    if type(value) in (int, bool, float, str, range):
        return value
    if is_a(value, torch.Tensor):
        return None if value.is_nested else tuple(value.shape)
    if kind := next((each for each in (tuple, list, dict, set, frozenset) if is_a(value, each)), None):
        items = itertools.islice(kind.__iter__(value), _MOST_ITEMS if depth else 0)
        return kind.__len__(value), [outline(each, depth - 1) for each in items]
    # An object that stands for a request.
    return [each for each in own(value).values() if is_int(each)] if depth else None


def guarded(source: str, roots: Mapping[str, Any]) -> Any:
    """A source of torch's, whose attributes its guards have just read too."""
    return _value(sources.without_item(source), roots.__getitem__, getattr)


def calls(text: str, function: str) -> bool:
    """Whether an operand is a call of a function of this name."""
    callee = getattr(_parsed(text), "func", None)
    return getattr(callee, "attr", getattr(callee, "id", None)) == function


@functools.lru_cache(maxsize=8192)
def _parsed(text: str) -> ast.expr:
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError:
        return ast.Constant(None)


@functools.lru_cache(maxsize=8192)
def _parts(text: str) -> list[str]:
    def outermost(node: ast.AST) -> Iterator[ast.expr]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr) and not isinstance(child, ast.Slice | ast.Starred):
                yield child
            else:
                yield from outermost(child)

    return [ast.unparse(each) for each in outermost(_parsed(text))]


def _value(text: str, named: Callable[[str], Any], member: Callable[[Any, str], Any]) -> Any:
    def read(node: ast.expr) -> Any:
        if (value := evaluated(node)) is MISSING:
            raise LookupError
        return value

    def evaluated(node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return named(name)
            case ast.Constant(value=value):
                return value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
                return -value
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                return tuple(map(read, items))
            case ast.Attribute(value=inner, attr=name):
                holder = read(inner)
                is_plain = is_a(holder, torch.Tensor) and name in _TENSOR_MEMBERS
                return getattr(holder, name) if is_plain else member(holder, name)
            case ast.Subscript(value=inner, slice=key):
                holder = read(inner)
                # A defaultdict would gain an item.
                if is_a(holder, dict):
                    return dict.get(holder, read(key), MISSING)
                return holder[read(key)] if is_a(holder, _CONTAINERS) else MISSING
            case ast.Call(func=callee, args=args, keywords=[]):
                return called(callee, [read(each) for each in args])
        return MISSING

    def called(callee: ast.expr, args: list[Any]) -> Any:
        if function := _FUNCTIONS.get(ast.unparse(callee)):
            is_safe = function is not len or is_a(args[0], (*_CONTAINERS, torch.Tensor))
            return function(*args) if is_safe else MISSING
        if not isinstance(callee, ast.Attribute):
            return MISSING
        holder = read(callee.value)
        allowed = _TENSOR_MEMBERS if is_a(holder, torch.Tensor) else _INT_METHODS if is_int(holder) else ()
        return getattr(holder, callee.attr)(*args) if callee.attr in allowed else MISSING

    try:
        return read(_parsed(text))
    except Exception:
        return MISSING
