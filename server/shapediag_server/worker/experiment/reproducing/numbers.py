"""Python numbers that tell a listener what is computed from them. Any other code takes them for plain ones."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Protocol

BINARY = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "and": "&",
    "or": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class Listener(Protocol):
    def compute(self, template: str, function: Callable[..., Any], *operands: Any) -> Any: ...
    def test(self, number: Traced) -> bool: ...


class Traced:
    listener: Listener
    node: int
    # A plain int, float or bool; and the same with symbolic sizes.
    value: Any
    symbolic: Any

    def __bool__(self) -> bool:
        return self.listener.test(self)

    def __neg__(self) -> Any:
        return self.listener.compute("-{0}", operator.neg, self)

    def __hash__(self) -> int:
        self.listener.compute("hash({0})", lambda _: None, self)
        return hash(self.value)

    def __format__(self, spec: str) -> str:
        return str(self.listener.compute('f"text {{{0}}}"', lambda value: format(value, spec), self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self.value), (self.value,)


class _Int(Traced, int):
    pass


class _Float(Traced, float):
    pass


def traced(listener: Listener, node: int, value: float, symbolic: Any) -> Traced:
    number: Traced = _Float(value) if isinstance(value, float) else _Int(value)
    number.listener, number.node, number.value, number.symbolic = listener, node, value, symbolic
    return number


def _method(name: str, symbol: str, is_reflected: bool) -> Callable[[Traced, Any], Any]:
    function = getattr(operator, f"__{name}__")

    def method(self: Traced, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        operands = (other, self) if is_reflected else (self, other)
        return self.listener.compute(f"({{0}}) {symbol} ({{1}})", function, *operands)

    return method


for _name, _symbol in (BINARY | COMPARISONS).items():
    setattr(Traced, f"__{_name}__", _method(_name, _symbol, False))
for _name, _symbol in BINARY.items():
    setattr(Traced, f"__r{_name}__", _method(_name, _symbol, True))
