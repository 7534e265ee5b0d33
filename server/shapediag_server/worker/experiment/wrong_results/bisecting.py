"""Finds the operator whose compilation brings a wrong result: all before it are compiled, and the rest run eagerly."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Interpreter, Node

from shapediag_proto.v1.trace_pb2 import WrongResult
from shapediag_server.worker.experiment.wrong_results.graphs import (
    Interpreted,
    line_of,
    operator_name,
    traced_value,
)

_MOST_SECONDS = 400
_PASSABLE = (torch.Tensor, torch.SymInt, torch.SymFloat, int, float)


def first_wrong(
    runs: Sequence[Interpreted], backend: Callable[..., Any], is_wrong: Callable[[Any], bool]
) -> Iterator[WrongResult]:
    """`runs` are the graphs that the call goes through. `is_wrong` compiles it afresh with a backend."""
    cuts = [(run.position, at, node) for run in runs for at, node in _cuts(list(run.graph.nodes))]
    order, deadline = [run.position for run in runs], time.monotonic() + _MOST_SECONDS

    def is_wrong_at(cut: int) -> bool:
        position, at, _ = cuts[cut]
        return is_wrong(_Split(backend, order[: order.index(position)], position, at))

    right, wrong = -1, len(cuts) - 1
    if not cuts or not is_wrong_at(wrong):
        return
    while wrong - right > 1:
        if time.monotonic() > deadline:
            return
        middle = (right + wrong) // 2
        right, wrong = (right, middle) if is_wrong_at(middle) else (middle, wrong)
    name = operator_name(node := cuts[wrong][2])
    yield WrongResult(
        first=line_of(node),
        operator=name,
        first_difference=f"the result is right until {name} is compiled too",
    )


def _cuts(nodes: list[Node]) -> Iterator[tuple[int, Node]]:
    """The nodes after which only tensors and numbers are still needed."""
    positions = {node: at for at, node in enumerate(nodes)}
    blocked_until = 0
    for at, node in enumerate(nodes):
        if node.op.startswith("call") and not isinstance(traced_value(node), _PASSABLE):
            blocked_until = max([blocked_until, *(positions[user] for user in node.users)])
        gives_number = isinstance(traced_value(node), _PASSABLE[1:])
        if node.op.startswith("call") and at >= blocked_until and not gives_number and line_of(node):
            yield at, node


class _Split:
    """A backend that compiles the `whole` graphs, and the one at `position` up to and with its node `at`."""

    def __init__(self, backend: Callable[..., Any], whole: Sequence[int], position: int, at: int) -> None:
        self._backend, self._whole, self._position, self._at = backend, whole, position, at
        self._count = -1

    def __call__(self, module: Any, example: Any, **options: Any) -> Any:
        self._count += 1
        if self._count != self._position:
            return self._backend(module, example) if self._count in self._whole else module.forward
        graph, copies = torch.fx.Graph(), dict[Node, Node]()
        graph.output(graph.graph_copy(module.graph, copies))
        whole, nodes = GraphModule(module, graph), list(module.graph.nodes)
        done, rest = nodes[: self._at + 1], nodes[self._at + 1 :]
        inputs, computed = (
            [node for node in done if node.op.startswith(kind)] for kind in ("placeholder", "call")
        )
        needed = [node for node in computed if not set(rest).isdisjoint(node.users)]
        rest[-1].args = (tuple(needed),)
        for node in reversed(rest[:-1]):
            module.graph.erase_node(node)
        module.recompile()
        start = self._backend(module, example)

        def call(*args: Any) -> Any:
            known = (
                dict.fromkeys(computed)
                | dict(zip(inputs, args, strict=True))
                | dict(zip(needed, start(*args), strict=True))
            )
            return Interpreter(whole, garbage_collect_values=False).run(
                initial_env={copies[node]: value for node, value in known.items()}
            )

        return call
