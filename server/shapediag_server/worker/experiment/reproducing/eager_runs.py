"""Has a script run in eager mode, and notes the values of its expressions."""

from __future__ import annotations

import ast
import builtins
import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from shapediag_server.worker.eager_mode import stay_in_eager_mode
from shapediag_server.worker.experiment.reproducing.fillings import filling, is_dense
from shapediag_server.worker.experiment.reproducing.spelling import value_code

_VALUE, _ITEMS = "__shapediag_value__", "__shapediag_items__"
_LONGEST_CODE, _MOST_ITEMS = 400, 12
_NOTED = (ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.Name, ast.ListComp, ast.Compare, ast.IfExp)


def stop_compiling() -> None:
    """For a process that ends with its script."""
    stay_in_eager_mode()
    torch.export.export, torch.onnx.export = _Unexported, _unconverted


class _Unexported:
    def __init__(self, mod: Any, args: Any = (), kwargs: Any = None, **options: Any) -> None:
        self._model = mod
        mod(*(args if isinstance(args, tuple) else (args,)), **kwargs or {})

    def module(self) -> Any:
        return self._model

    def run_decompositions(self, *args: Any) -> _Unexported:
        return self


def _unconverted(model: Any, args: Any = (), f: Any = None, *, kwargs: Any = None, **options: Any) -> Any:
    model = (model if isinstance(model, _Unexported) else _Unexported(model, args, kwargs)).module()
    return lambda *args, **kwargs: tree_leaves(model(*args, **kwargs))


class Values:
    """`found` is as ScriptOutcome.values: the first value of each expression, and the first items of each loop."""

    def __init__(self) -> None:
        self.found: dict[int, str] = {}
        self._seen: set[int] = set()
        setattr(builtins, _VALUE, self._value)
        setattr(builtins, _ITEMS, self._items)

    def noting(self, tree: ast.Module) -> ast.Module:
        positions = {node: at for at, node in enumerate(ast.walk(tree))}
        iterated = {node.iter for node in positions if isinstance(node, ast.For)}

        class Noting(ast.NodeTransformer):
            def visit(self, node: ast.AST) -> ast.AST:
                if isinstance(node, (ast.pattern, ast.arg)):
                    return node
                self.generic_visit(node)
                if not isinstance(node, _NOTED) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                    return node
                name = ast.Name(_ITEMS if node in iterated else _VALUE, ast.Load())
                return ast.Call(name, [ast.Constant(positions[node]), node], [])

        Noting().visit(tree)
        return ast.fix_missing_locations(tree)

    def _value(self, position: int, value: Any) -> Any:
        if position not in self._seen:
            self._seen.add(position)
            self.found.update({position: code} if (code := _code(value)) else {})
        return value

    def _items(self, position: int, items: Iterable[Any]) -> Iterator[Any]:
        """Items that are made up alike count once."""
        codes: dict[str, None] = {}
        for each in items:
            if len(codes) < _MOST_ITEMS and (code := _code(each)):
                codes[code] = None
                self.found[position] = f"[{', '.join(codes)}]"
            yield each


def _code(value: Any) -> str:
    """Empty if it has none that is short."""
    with contextlib.suppress(Exception):
        return code if len(code := value_code(value, _made_up)) < _LONGEST_CODE else ""
    return ""


def _made_up(value: Any) -> str:
    is_plain = is_dense(value) and not isinstance(value, torch.nn.Parameter)
    return filling(value).format(*value.shape) if is_plain else ""
