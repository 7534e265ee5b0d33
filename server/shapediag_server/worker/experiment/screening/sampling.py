"""Notes the value of each expression in some statements, and the sizes that are in scope there, in eager mode."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import inspect
import sys
import types
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.probe.inspection.custom_operators import kernels_of
from shapediag_server.worker.experiment.coverage import real_path
from shapediag_server.worker.experiment.inputs import kind_of
from shapediag_server.worker.experiment.screening.changed_source import ChangedFile

Value = pb.Sample.Value
_BEGIN, _NOTE = "__shapediag_begin__", "__shapediag_note__"
# How many runs of one statement are noted in one call, as in a loop or in the layers of a model.
_MOST_RUNS = 3
_UNNOTED = (ast.Constant, ast.Starred, ast.Slice, ast.Tuple, ast.List, ast.Yield, ast.YieldFrom, ast.Await)


class CustomCalls(TorchFunctionMode):
    """Gives the fake kernel, the arguments and the real result of each call of a custom operator."""

    def __init__(self, note: Callable[[types.FunctionType, Any, Any, Any], None]) -> None:
        super().__init__()
        self._note = note

    def __torch_function__(self, func: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        fake = inspect.unwrap(kernels.fake) if (kernels := kernels_of(func)) else None
        if isinstance(fake, types.FunctionType):
            self._note(fake, args, kwargs or {}, result)
        return result


class Sampler:
    def __init__(self, files: Mapping[str, ChangedFile], statements: Mapping[str, pb.Lines]) -> None:
        self.samples: list[pb.Sample] = []
        self._lines = {real_path(path): set(lines.numbers) for path, lines in statements.items()}
        self.codes = {
            path: file.new.codes_of(
                ast.fix_missing_locations(
                    _Noting(path, self._lines[path]).visit(copy.deepcopy(file.new.tree))
                )
            )
            for path, file in files.items()
            if path in self._lines
        }
        self._of_call: list[pb.Sample] = []
        self._current: dict[tuple[str, int], pb.Sample | None] = {}
        self._runs = Counter[tuple[str, int]]()

    @contextlib.contextmanager
    def one_call(self) -> Iterator[None]:
        """Nothing is kept of a call that raises."""
        self._of_call, self._runs = [], Counter()
        vars(builtins).update({_BEGIN: self._begin, _NOTE: self._note})
        with CustomCalls(self._note_real_kernel):
            yield
        self.samples += self._of_call

    def _begin(self, file: str, line: int, variables: Mapping[str, Any] | None = None) -> pb.Sample | None:
        self._runs[file, line] += 1
        sample = None
        if self._runs[file, line] <= _MOST_RUNS:
            scope = _sizes_in(sys._getframe(1).f_locals if variables is None else variables)
            self._of_call.append(sample := pb.Sample(file=file, line=line, scope=dict(scope)))
        self._current[file, line] = sample
        return sample

    def _note(self, value: Any, file: str, line: int, *position: int) -> Any:
        sample = self._current.get((file, line))
        if sample is not None and not any(tuple(each.position) == position for each in sample.values):
            sample.values.append(_described(value))
            sample.values[-1].position[:] = position
        return value

    def _note_real_kernel(self, fake: types.FunctionType, args: Any, kwargs: Any, result: Any) -> None:
        file, bound = real_path(fake.__code__.co_filename), inspect.signature(fake).bind(*args, **kwargs)
        bound.apply_defaults()
        for line in self._lines.get(file, set()) & {line for *_, line in fake.__code__.co_lines()}:
            if (sample := self._begin(file, line, bound.arguments)) is not None:
                sample.real_results.extend(map(_described, tree_leaves(result)))


def _sizes_in(variables: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    held = getattr(variables.get("self"), "__dict__", {})
    attributes = {f"self.{name}": each for name, each in held.items() if not name.startswith("_")}
    for name, value in {**variables, **attributes}.items():
        if type(value) is int and abs(value) < 2**62:
            yield name, value
        elif isinstance(value, torch.Tensor) and not value.is_nested:
            yield from (
                (f"{name}.shape[{at}]", size) for at, size in enumerate(value.shape) if type(size) is int
            )


def _described(value: Any) -> Value:
    if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
        return Value(
            kind="tensor",
            sizes=value.shape,
            strides=value.stride(),
            is_contiguous=value.is_contiguous(),
            elements=kind_of(value),
        )
    if type(value) is int and abs(value) < 2**62:
        return Value(kind="int", sizes=[value])
    if type(value) in (float, bool):
        return Value(kind=type(value).__name__)
    return Value(kind="other", flags=_flags(value.forward if isinstance(value, torch.nn.Module) else value))


def _flags(function: Any) -> list[str]:
    if not inspect.isroutine(function) or not str(getattr(function, "__module__", "")).startswith("torch."):
        return []
    with contextlib.suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        return [each.name for each in parameters if each.default is None and "bool" in str(each.annotation)]
    return []


class _Noting(ast.NodeTransformer):
    def __init__(self, file: str, lines: set[int]) -> None:
        self._file, self._lines, self._line = file, lines, 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt):
            return self._statement(node)
        # What stands in these must keep its form, or runs at another time.
        if isinstance(node, (ast.Lambda, ast.JoinedStr, ast.pattern, ast.arguments)):
            return node
        self.generic_visit(node)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not (self._line and isinstance(node, ast.expr) and is_read) or isinstance(node, _UNNOTED):
            return node
        if getattr(node, "id", "") == "super":
            return node
        position = node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
        return ast.copy_location(self._call(_NOTE, [node], *position), node)

    def _statement(self, node: ast.stmt) -> Any:
        is_wanted = node.lineno in self._lines and not isinstance(node, (ast.FunctionDef, ast.ClassDef))
        outer, self._line = self._line, node.lineno * is_wanted
        begin = ast.copy_location(ast.Expr(self._call(_BEGIN, [])), node)
        self.generic_visit(node)
        self._line = outer
        return [begin, node] if is_wanted else node

    def _call(self, name: str, first: list[ast.expr], *numbers: int | None) -> ast.Call:
        constants = [ast.Constant(each) for each in (self._file, self._line, *numbers)]
        return ast.Call(ast.Name(name, ast.Load()), [*first, *constants], [])
