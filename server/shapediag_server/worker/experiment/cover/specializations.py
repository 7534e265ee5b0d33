"""The specializations of `mark_dynamic(specialize_on=)` that a graph has not compiled yet.

They are in no guard. torch keeps them in the closure of the function that the rewritten code calls for the graph.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any, NamedTuple

from shapediag_server.torchtext import sources

_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%", "pow": "**"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class Uncompiled(NamedTuple):
    # For a call to select one of them, in Python over sources. Empty if it could not be read.
    condition: str
    # The tensors whose sizes it reads.
    holders: frozenset[str]


def uncompiled_specializations(code: CodeType, namespace: Mapping[str, Any]) -> Uncompiled | None:
    """`code` is what Dynamo wrote for a graph, and `namespace` its globals."""
    cases, holders = [], set()
    try:
        for listed, compiled in _dispatchers(code, namespace):
            # A call selects the first that it matches.
            earlier: list[str] = []
            while any(each not in compiled for each in listed[len(earlier) :]):
                each = listed[len(earlier)]
                holders.add(sources.holder(each.source.name))
                test = _condition(each.check_fn, each.source.name)
                if each not in compiled:
                    cases.append(" and ".join([*(f"not {one}" for one in earlier), test]))
                earlier.append(test)
    except Exception:
        return Uncompiled("", frozenset())
    return Uncompiled(" or ".join(cases), frozenset(holders)) if cases else None


def _dispatchers(
    code: CodeType, namespace: Mapping[str, Any]
) -> Iterator[tuple[list[Any], Mapping[Any, Any]]]:
    """Each one's specializations in order, and those that it has compiled."""
    for name in _graph_names(code):
        function = inspect.unwrap(namespace[name], stop=_is_dispatcher) if name in namespace else None
        if function and _is_dispatcher(function):
            held = inspect.getclosurevars(function).nonlocals
            yield [each for _, each in held["specialization_guards"]], held["specialization_cache"]


@functools.lru_cache(maxsize=1024)
def _graph_names(code: CodeType) -> list[str]:
    return [name for name in code.co_names if name.startswith("__compiled_fn")]


def _is_dispatcher(function: Any) -> bool:
    return getattr(getattr(function, "__code__", None), "co_name", "") == "specialized_dispatch"


def _condition(check: Callable[[Any], Any], source: str) -> str:
    """Like torch, it calls `check` with a symbolic size. A SymInt would add guards."""
    return _text(check(_Symbolic(source)))


def _text(value: object) -> str:
    if isinstance(value, _Symbolic):
        return value.text
    if type(value) in (int, bool):
        return f"({value})"
    raise TypeError(f"{type(value).__name__} is no size")


class _Symbolic:
    """A size or a condition, as the Python that computes it."""

    def __init__(self, text: str, is_condition: bool = False) -> None:
        self.text, self.is_condition = text, is_condition

    def __bool__(self) -> bool:
        raise TypeError("a branch on a size cannot be followed")

    def __and__(self, other: _Symbolic) -> _Symbolic:
        return self._joined("and", other)

    def __or__(self, other: _Symbolic) -> _Symbolic:
        return self._joined("or", other)

    def _joined(self, word: str, other: _Symbolic) -> _Symbolic:
        if not (self.is_condition and other.is_condition):
            raise TypeError("the bits of a size cannot be followed")
        return _Symbolic(f"({self.text} {word} {other.text})", True)


def _operator(sign: str, is_reflected: bool = False) -> Callable[[_Symbolic, object], _Symbolic]:
    def apply(self: _Symbolic, other: object) -> _Symbolic:
        left, right = (other, self) if is_reflected else (self, other)
        return _Symbolic(f"({_text(left)} {sign} {_text(right)})", sign in _COMPARISONS.values())

    return apply


for _name, _sign in (_ARITHMETIC | _COMPARISONS).items():
    setattr(_Symbolic, f"__{_name}__", _operator(_sign))
for _name, _sign in _ARITHMETIC.items():
    setattr(_Symbolic, f"__r{_name}__", _operator(_sign, is_reflected=True))
