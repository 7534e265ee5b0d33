"""Runs a traced graph node by node, and holds each real value against what torch took it to be while tracing."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.fx import Interpreter, Node

from shapediag_proto.v1.trace_pb2 import WrongResult
from shapediag_server.probe.inspection.owners import is_users

_FRAME = re.compile(r'File "(.*)", line (\d+), in (\S+)')


class Summary(NamedTuple):
    """Enough of a tensor to know it again."""

    shape: tuple[int, ...]
    dtype: Any
    weighted: float
    magnitude: float
    epsilon: float

    @classmethod
    def of(cls, tensor: Any) -> Summary:
        values = tensor.detach().flatten()
        values = (
            (values.abs() if values.is_complex() else values).double().nan_to_num(0, 0, 0).clamp(-1e8, 1e8)
        )
        weights = torch.arange(len(values), device=values.device).double().mul(0.7).sin() + 2
        epsilon = torch.finfo(tensor.dtype).eps if tensor.is_floating_point() else 0
        return cls(
            tuple(tensor.shape),
            tensor.dtype,
            float(values.dot(weights)),
            float(values.abs().dot(weights)),
            epsilon,
        )

    def matches(self, other: Summary) -> bool:
        allowed = max(4 * self.epsilon, 1e-5 * bool(self.epsilon)) * self.magnitude
        return self[:2] == other[:2] and abs(self.weighted - other.weighted) <= allowed


class Contradiction(NamedTuple):
    node: Node
    # None if the node gives a number, and not a tensor.
    dimension: int | None
    traced: int | float
    real: int | float
    # The real arguments of the node.
    args: Any


def line_of(node: Node) -> WrongResult.Line | None:
    """The innermost that is not torch's."""
    frames = [each for each in _FRAME.findall(node.meta.get("stack_trace") or "") if is_users(each[0])]
    return (
        WrongResult.Line(file=frames[-1][0], line=int(frames[-1][1]), function=frames[-1][2])
        if frames
        else None
    )


def numbers_in(value: Any) -> set[float]:
    if isinstance(value, slice):
        value = (value.start, value.stop, value.step)
    if isinstance(value, (tuple, list, dict)):
        return set().union(*map(numbers_in, value.values() if isinstance(value, dict) else value))
    return {value} if type(value) in (int, float) else set()


def traced_value(node: Node) -> Any:
    return node.meta.get("example_value", node.meta.get("val"))


def operator_name(node: Node) -> str:
    name = node.target if isinstance(node.target, str) else getattr(node.target, "__name__", "")
    return str(name).removesuffix(".default").partition(".")[0].strip("_")


class Interpreted(Interpreter):
    def __init__(self, module: Any, position: int = 0) -> None:
        """`position` is the graph's among those of one compiled function."""
        super().__init__(module)
        self.position = position
        self.summaries: list[tuple[Node, Summary]] = []
        self.contradiction: Contradiction | None = None
        # The numbers that each node was given.
        self.numbers: dict[Node, set[float]] = {}
        self._symbols: dict[Any, Any] = {}
        self._fits_inputs = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.summaries, self.contradiction, self._symbols, self._fits_inputs = [], None, {}, True
        if (layout := getattr(self.module, "_in_spec", None)) is None:
            return self.run(*args)
        in_order = {name: kwargs[name] for name in layout.children()[1].context}
        return self.graph.process_outputs(
            self.run(*torch.utils._pytree.tree_leaves((args, in_order)), enable_io_processing=False)
        )

    def run_node(self, n: Node) -> Any:
        if operator_name(n) in ("assert_scalar", "assert_tensor_metadata"):
            return None
        value = super().run_node(n)
        self.numbers[n] = numbers_in(self.fetch_args_kwargs_from_env(n))
        with contextlib.suppress(Exception):
            for dimension, traced, real in self._mismatches(traced_value(n), value):
                # The sizes of all that follows are wrong then, through no fault of any one line.
                self._fits_inputs = self._fits_inputs and n.op != "placeholder"
                if self._fits_inputs and not self.contradiction and line_of(n):
                    self.contradiction = Contradiction(
                        n, dimension, traced, real, self.fetch_args_kwargs_from_env(n)
                    )
            if torch.is_tensor(value) and n.op.startswith("call"):
                self.summaries.append((n, Summary.of(value)))
        return value

    def _mismatches(self, traced: Any, real: Any) -> Iterator[tuple[int | None, Any, Any]]:
        pairs: list[tuple[int | None, Any, Any]] = []
        if torch.is_tensor(traced) and torch.is_tensor(real):
            pairs = [(at, *sizes) for at, sizes in enumerate(zip(traced.shape, real.shape, strict=True))]
        elif isinstance(traced, (torch.SymInt, torch.SymBool, int)) and isinstance(real, int):
            pairs = [(None, traced, real)]
        for dimension, expected, actual in pairs:
            if isinstance(expected, (torch.SymInt, torch.SymBool)):
                expression = expected.node.expr
                if expression.is_Symbol:
                    self._symbols.setdefault(expression, actual)
                expected = expression.subs(self._symbols)
                if expected.free_symbols:
                    continue
                expected = int(bool(expected) if expected.is_Boolean else expected)
            if expected != actual:
                yield dimension, expected, actual


class Graphs:
    """A backend that interprets each graph. `runs` gets those that are called, in their order."""

    def __init__(self) -> None:
        self.runs: list[Interpreted] = []
        self._count = 0

    def __call__(self, module: Any, example: Any, **options: Any) -> Callable[..., Any]:
        # Dynamo drops its notes on the nodes once the backend has returned.
        graph = torch.fx.Graph()
        graph.output(graph.graph_copy(module.graph, {}))
        run = Interpreted(torch.fx.GraphModule(module, graph), self._count)
        self._count += 1

        def call(*args: Any) -> Any:
            if run not in self.runs:
                self.runs.append(run)
            return run(*args)

        return call
