"""Repeats each operation of an eager call on fake tensors, to learn how every size follows from the inputs'."""

from __future__ import annotations

import builtins
import contextlib
import logging
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import torch
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils._pytree import tree_leaves

# After this long, a size is taken to follow an operand's size of the same value.
_MOST_SECONDS = 20
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_WITHOUT_GUARDS: dict[Any, Callable[..., Any]] = {
    builtins.len: lambda tensor: tensor.shape[0],
    builtins.int: torch.sym_int,
    builtins.float: torch.sym_float,
    builtins.max: torch.sym_max,
    builtins.min: torch.sym_min,
}


class SymbolicSizes:
    def __init__(self) -> None:
        self._env = ShapeEnv()
        self._mode = FakeTensorMode(shape_env=self._env, allow_non_fake_inputs=True)
        self._symbols: dict[Hashable, Any] = {}
        # For each symbol, its value in every call.
        self._values: dict[Any, Sequence[int]] = {}
        self._seconds = 0.0

    def symbol(self, key: Hashable, values: Sequence[int], now: int) -> Any:
        """Sizes with the same key get the same one. torch has none for 0 and 1."""
        if now < 2:
            return now
        if key not in self._symbols:
            source = ConstantSource(f"size{len(self._symbols)}")
            symbol = self._env.create_symbol(now, source, DimDynamic.DYNAMIC)
            self._symbols[key], self._values[symbol] = self._env.create_symintnode(symbol, hint=now), values
        return self._symbols[key]

    def tensor(self, real: Any, sizes: Sequence[Any]) -> Any:
        with self._entered():
            return torch.empty(sizes, dtype=real.dtype, device=real.device)

    def run(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """None if that fails, as it does wherever data decides."""
        if self._seconds > _MOST_SECONDS:
            return None
        began = time.monotonic()
        try:
            with self._entered():
                return _WITHOUT_GUARDS.get(function, function)(*args, **kwargs)
        except Exception:
            return None
        finally:
            self._seconds += time.monotonic() - began

    def counterpart(self, real: Any, found: Any, operands: Any) -> Any:
        """`found`, if it is a fake tensor like `real`. Otherwise one whose sizes follow those of the operands."""
        if isinstance(found, FakeTensor) and found.ndim == real.ndim:
            return found
        known = {
            size.node.hint: size
            for each in tree_leaves(operands)
            for size in (each.shape if isinstance(each, FakeTensor) else [each])
            if isinstance(size, torch.SymInt)
        }
        return self.tensor(real, [known.get(size, size) for size in real.shape])

    def describe(self, size: Any, now: int, calls: int) -> tuple[str, list[int]]:
        """Its expression, which is empty if it is static, and its value in each call."""
        expression = size.node._expr if isinstance(size, _SYMBOLIC) else None
        if expression is None or expression.is_number:
            return "", [now] * calls
        values = [now] * calls
        with contextlib.suppress(Exception):
            values = [
                int(expression.subs({symbol: self._values[symbol][at] for symbol in expression.free_symbols}))
                for at in range(calls if calls > 1 else 0)
            ] or values
        return str(expression), values

    @contextlib.contextmanager
    def _entered(self) -> Iterator[None]:
        # A guard would replace a symbol by its value, and the call has the guard that is to be reproduced.
        logging.disable(logging.ERROR)
        try:
            with self._mode, self._env.suppress_guards(), torch._dispatch.python.enable_python_dispatcher():
                yield
        finally:
            logging.disable(logging.NOTSET)
