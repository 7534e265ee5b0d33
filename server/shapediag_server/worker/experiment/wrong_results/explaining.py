"""Compiles or exports a call again in other ways, to learn which stage brings its wrong result."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1.trace_pb2 import WrongResult
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.worker.experiment.calls import Call, without_limits
from shapediag_server.worker.experiment.judging import compiled_outcome
from shapediag_server.worker.experiment.results import headline
from shapediag_server.worker.experiment.sites import copy_options
from shapediag_server.worker.experiment.wrong_results import bisecting, traced_constants
from shapediag_server.worker.experiment.wrong_results.graphs import Graphs, Interpreted
from shapediag_server.worker.experiment.wrong_results.values import EagerValues, first_wrong


def explain(call: Call, history: Sequence[Call]) -> Iterator[WrongResult]:
    """The parts of the answer, each as soon as it is known. `history` has the calls that were compiled for."""
    explainer = _Explainer(call, [each for each in history if each.kept.site is call.kept.site])
    steps = (
        (explainer.of_export, explainer.export_statically)
        if call.kept.site.row.is_export
        else (explainer.of_compile, explainer.compile_statically)
    )
    for step in steps:
        try:
            with without_limits():
                yield from step()
        except Exception as error:
            yield WrongResult(obstacle=headline(error))


class _Explainer:
    def __init__(self, call: Call, history: Sequence[Call]) -> None:
        self._call, self._history, self._site = call, history, call.kept.site
        self._guard_filter = (self._site.options.get("options") or {}).get("guard_filter_fn")

    def _is_wrong(self, function: Callable[..., Any]) -> bool:
        return (
            compiled_outcome(self._call.eager(), self._call.run(function), self._call).status
            == pb.Outcome.DIFFERS
        )

    def _eager_values(self) -> EagerValues:
        values = EagerValues()
        self._call.eager(values)
        return values

    def _compiled(self, backend: Any, filters_guards: bool = True) -> Callable[..., Any]:
        """Afresh, and after the same calls, since those decide which sizes are dynamic."""
        options = {
            name: value for name, value in self._site.options.items() if name in ("dynamic", "fullgraph")
        }
        if self._guard_filter and filters_guards:
            options["options"] = {"guard_filter_fn": self._guard_filter}
        torch._dynamo.reset()
        function: Callable[..., Any] = torch.compile(self._site.target, backend=backend, **options)
        for earlier in self._history:
            with contextlib.suppress(Exception):
                earlier.run(function)
        return function

    def of_compile(self) -> Iterator[WrongResult]:
        with torch.compiler.set_stance("default"):
            function = self._compiled(graphs := Graphs())
            graphs.runs = []
            is_wrong = self._is_wrong(function)
            runs = graphs.runs[:]
            # A size that is wrong while tracing may become part of the graph only at a later stage.
            if is_wrong or any(run.contradiction for run in runs):
                found = first_wrong(runs, self._eager_values(), "dynamo")
                if is_wrong and self._guard_filter and not self._is_wrong(self._compiled("eager", False)):
                    found.stage = "guard_filter"
                    found.guard_filter.CopyFrom(self._line_of_guard_filter())
                if is_wrong or self._is_wrong(self._compiled("aot_eager")) or found.stage == "fake_kernel":
                    yield found
                    return
            own = self._site.options.get("backend", "inductor")
            if self._is_wrong(self._compiled("aot_eager")):
                stage, backend = "aot_autograd", torch._dynamo.lookup_backend("aot_eager")
            elif own in ("eager", "aot_eager"):
                return
            else:
                stage, backend = "inductor" if own == "inductor" else "backend", self._own_backend(own)
            yield WrongResult(stage=stage)
            yield from bisecting.first_wrong(
                runs, backend, lambda split: self._is_wrong(self._compiled(split))
            )

    def _line_of_guard_filter(self) -> WrongResult.Line:
        """For one of torch's own filters, the call that is given it."""
        code, place = getattr(self._guard_filter, "__code__", None), self._site.row.caller
        if code and is_users(code.co_filename):
            return WrongResult.Line(file=code.co_filename, line=code.co_firstlineno)
        return WrongResult.Line(file=place.file, line=place.line)

    def _own_backend(self, name: Any) -> Any:
        if name != "inductor":
            return torch._dynamo.lookup_backend(name)
        given = self._site.options
        options = {
            key: value for key, value in (given.get("options") or {}).items() if key != "guard_filter_fn"
        }
        return torch._TorchCompileInductorWrapper(given.get("mode"), options, given.get("dynamic"))

    def compile_statically(self) -> Iterator[WrongResult]:
        torch._dynamo.reset()
        options = copy_options(self._site.options)
        function = torch.compile(self._site.target, **options | {"dynamic": False})

        def without_marks(*args: Any, **kwargs: Any) -> Any:
            for tensor in filter(torch.is_tensor, tree_leaves((args, kwargs))):
                for mark in [name for name in vars(tensor) if "dynamo" in name]:
                    delattr(tensor, mark)
            return function(*args, **kwargs)

        with torch.compiler.set_stance("default"):
            yield WrongResult(static_too=self._is_wrong(without_marks))

    def of_export(self) -> Iterator[WrongResult]:
        site = self._site
        program = (site.source or site).program
        last_stage = (
            "onnx" if site.is_external and "onnx" in type(site.run).__name__.lower() else "aot_inductor"
        )
        if program is None:
            yield WrongResult(stage=last_stage)
            example = next(each for each in self._history if each.kept.row.is_example)
            yield from traced_constants.first_wrong(example, self._call, self._is_wrong)
            return
        run = Interpreted(_unchecked_module(program))
        if not site.is_external or self._is_wrong(run):
            yield WrongResult(stage="exporter")
            self._call.run(run)
            yield first_wrong([run], self._eager_values(), "exporter")
        else:
            yield WrongResult(stage=last_stage)
            if last_stage == "aot_inductor":
                yield from self._of_same_code_by_inductor()

    def _of_same_code_by_inductor(self) -> Iterator[WrongResult]:
        """A package cannot be cut in two, but torch.compile may generate the same wrong code."""

        def compiled(backend: Any) -> Any:
            torch._dynamo.reset()
            return torch.compile(self._site.holder, backend=backend, dynamic=True)

        self._call.run(compiled(graphs := Graphs()))
        yield from bisecting.first_wrong(
            graphs.runs, self._own_backend("inductor"), lambda split: self._is_wrong(compiled(split))
        )

    def export_statically(self) -> Iterator[WrongResult]:
        def exported(*args: Any, **kwargs: Any) -> Any:
            example = tree_map_only(torch.Tensor, torch.clone, (args, kwargs))
            return torch.export.export(self._site.holder, *example).module()(*args, **kwargs)

        if not self._site.is_external:
            yield WrongResult(static_too=self._is_wrong(exported))


def _unchecked_module(program: Any) -> Any:
    """What runs in another runtime has none of the checks of its inputs."""
    make = functools.partial(torch.export.ExportedProgram.module, program)
    module = make()
    for node in list(module.graph.nodes):
        if node.op == "call_module" and node.target == "_guards_fn":
            module.graph.erase_node(node)
    return module
