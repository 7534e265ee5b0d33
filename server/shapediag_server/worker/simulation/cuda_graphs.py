"""Lets Inductor decide what it would capture in CUDA graphs, and for which sizes, and captures nothing."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from shapediag_server.worker.simulation.patches import answer, uncompiled

_Run = Callable[[list[Any]], Any]


class Capture:
    """The pieces of one graph that Inductor would capture, each as the positions of its int inputs."""

    def __init__(self, example_inputs: Sequence[Any]) -> None:
        self._symbols = {
            position: each.node._expr if isinstance(each, torch.SymInt) else None
            for position, each in enumerate(example_inputs)
            if isinstance(each, (torch.SymInt, int))
        }
        self._partitions: list[list[int]] = []
        self._pieces: list[list[int]] = []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Stand in for the steps that wrap the loaded code. Inductor comes to them only if it means to capture."""
        from torch._inductor import output_code
        from torch._inductor.scheduler import Scheduler

        compute_maps = Scheduler.compute_graph_partition_maps

        def partitioned(scheduler: Any, signatures: Any) -> None:
            self._partitions = [
                self._positions(each.symbol_inputs) for each in signatures if not each.skip_cudagraph
            ]
            compute_maps(scheduler, signatures)

        def wrap(example_inputs: Any, graph: Any, enabled: Any, *_: Any, whole: bool) -> None:
            pieces = [list(self._symbols)] if whole else self._partitions
            if pieces and not graph.cudagraph_info.cudagraph_fail_reasons:
                # Without trees, this specializes every size.
                output_code.prepare_cudagraph_post_compile(graph, example_inputs, None)
                self._pieces = pieces if torch._inductor.config.triton.cudagraph_trees else []
            else:
                # The backward graph shares this flag.
                enabled.value = False

        with (
            mock.patch.object(Scheduler, "compute_graph_partition_maps", partitioned),
            mock.patch.object(output_code, "cudagraph_post_compile", functools.partial(wrap, whole=True)),
            mock.patch.object(
                output_code, "cudagraph_partition_post_compile", functools.partial(wrap, whole=False)
            ),
        ):
            yield

    def _positions(self, symbols: Any) -> list[int]:
        """A symbol that is no input, such as one read from data, is left out."""
        position_of = {symbol: position for position, symbol in self._symbols.items()}
        return [position_of[each] for each in symbols if each in position_of]

    def around(self, run: _Run, *, backward: bool) -> _Run:
        """`run`, after torch's own lookup of a CUDA graph for each piece."""
        if not self._pieces:
            return run
        lookups = [(positions, _lookup(len(positions), backward)) for positions in self._pieces]

        @uncompiled
        def counted(inputs: list[Any]) -> Any:
            for positions, look_up in lookups:
                look_up([inputs[each] for each in positions])
            return run(inputs)

        counted._boxed_call = True  # type: ignore[attr-defined]
        return counted


def _lookup(ints: int, backward: bool) -> _Run:
    from torch._inductor import cudagraph_trees

    manager = SimpleNamespace(add_function=lambda model, *_, **__: (model, None))
    answer(cudagraph_trees, "get_container", SimpleNamespace(get_tree_manager=lambda: manager))
    look_up: _Run = cudagraph_trees.cudagraphify_impl(
        lambda inputs: [],
        [0] * ints,
        (),
        device_index=0,
        is_backward=backward,
        is_inference=False,
        compile_id=torch._guards.CompileContext.current_compile_id(),
    )
    return look_up
