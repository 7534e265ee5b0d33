"""Answers the requests of `export`. It exports and loads by running the script that the user will get."""

from __future__ import annotations

import contextlib
import logging
import math
import operator
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_proto.v1.trace_pb2 import Header
from shapediag_server.probe import Recorder
from shapediag_server.worker import device_errors
from shapediag_server.worker.arguments import Arguments
from shapediag_server.worker.experiment import compare, rounding
from shapediag_server.worker.experiment.calls import Call, Raised, is_nobodys_fault
from shapediag_server.worker.experiment.exporting import choosing, describing, forms
from shapediag_server.worker.experiment.exporting.conditions import conditions_of, witnesses
from shapediag_server.worker.experiment.exporting.module_calls import Form, ModuleWatcher, is_variable
from shapediag_server.worker.experiment.exporting.runtime.plain import from_plain, leaves, map_leaves, unbind
from shapediag_server.worker.experiment.exporting.runtime.serving import holds
from shapediag_server.worker.experiment.inputs import varied
from shapediag_server.worker.experiment.random_state import RandomState
from shapediag_server.worker.experiment.results import Results, headline
from shapediag_server.worker.experiment.sites import Kept, Site
from shapediag_server.worker.experiment.state import State
from shapediag_server.worker.scripts import Refusal, without_our_frames

Reply = pb.ExportReply
_UNSAVABLE = (math.floor, math.ceil, round, operator.abs, torch.sym_sum)
_TORCHS_OPERATORS = ("aten", "prims", "higher_order", "quantized", "quantized_decomposed", "export")


class Exporter:
    def __init__(self, watcher: ModuleWatcher, scratch: Path) -> None:
        watcher.stop()
        self._scratch, self._label = scratch, watcher.label
        self._traced: dict[str, Any] = {}
        # The file that is loaded with its script, what `load` gave, and the state of its programs.
        self._loaded: tuple[object, Any, State] | None = None
        warnings.simplefilter("ignore")
        logging.disable(logging.CRITICAL)
        try:
            self._model, self._forms = choosing.choose(watcher)
            self._described = describing.describe(watcher, self._model, self._forms)
            self._state = State({"": self._model}).keep_values()
        except Refusal as refusal:
            self._described = pb.ModuleCalls(error=str(refusal))

    def answer(self, request: pb.ExportRequest) -> pb.ExportReply:
        began = time.monotonic()
        try:
            reply: pb.ExportReply = getattr(self, f"_{request.WhichOneof('action')}")(request)
        except Exception as error:
            status = Reply.UNTRIED if is_nobodys_fault(error) else Reply.RAISED
            reply = Reply(status=status, detail=headline(error), is_broken=device_errors.ends_cuda(error))
        reply.seconds = reply.seconds or time.monotonic() - began
        return reply

    def _describe(self, request: pb.ExportRequest) -> pb.ExportReply:
        return Reply(described=self._described)

    def _plain(self, call: pb.OtherCall) -> dict[str, Any]:
        form = self._forms[call.form]
        plain = forms.passed(form, form.calls[call.call].copied())
        variant = experiment_pb2.Variant(data=call.data, data_leaf=call.data_leaf)
        variant.resized.extend(
            experiment_pb2.Leaf(name=name, sizes=each.sizes) for name, each in call.sizes.items()
        )
        old = {
            name: each.detach() if torch.is_tensor(each) else each
            for name, each in leaves(plain)
            if is_variable(name, each)
        }
        new = {
            name: each.to(old[name].device) if torch.is_tensor(each) else each
            for name, each in varied(old, variant).items()
        }
        for name in old.keys() - new.keys():
            # Complex numbers.
            new[name] = old[name].new_ones(tuple(call.sizes[name].sizes)) if name in call.sizes else old[name]
        found: dict[str, Any] = map_leaves(new.get, plain)
        return found

    def _arguments(self, call: pb.OtherCall) -> Arguments:
        """A call of the program's own is not rebuilt from plain data, so that a loss in that shows."""
        form = self._forms[call.form]
        if not (call.sizes or call.data):
            return form.calls[call.call].copied()
        positional = tuple(self._described.forms[call.form].positional)
        return Arguments.of(form.module.forward, *unbind(from_plain(self._plain(call), {}), positional))

    def _probe(self, request: pb.ExportRequest) -> pb.ExportReply:
        form, arguments, attention = (
            self._forms[request.call.form],
            self._arguments(request.call),
            torch.nn.attention,
        )
        # The other kernels read out of bounds where sizes disagree, and raise nothing.
        strictly = (
            attention.sdpa_kernel(attention.SDPBackend.MATH) if request.probe else contextlib.nullcontext()
        )
        try:
            with _modes(form).entered(), strictly:
                began = time.monotonic()
                form.module(*arguments.args, **arguments.kwargs)
                device_errors.synchronize()
                return Reply(seconds=time.monotonic() - began)
        except Exception as error:
            status = Reply.UNTRIED if is_nobodys_fault(error) else Reply.REFUSED
            return Reply(status=status, detail=headline(error), is_broken=device_errors.ends_cuda(error))
        finally:
            with contextlib.suppress(RuntimeError):
                self._state.restore()

    def _save_inputs(self, request: pb.ExportRequest) -> pb.ExportReply:
        torch.save(
            {name: each for name, each in leaves(self._plain(request.call)) if is_variable(name, each)},
            request.path,
        )
        return Reply()

    def _script(self, request: pb.ExportRequest) -> dict[str, Any]:
        """It counts as one of our files, so that no finding names it."""
        exec(
            compile(request.script, str(Path(__file__).with_name("script")), "exec"),
            variables := {"__name__": "export_script"},
        )
        return variables

    def _programs(self, script: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        """The arguments of the script's `trace`, for each program."""
        if "calls" not in script:
            yield (self._model,)
        for call in script["calls"]() if "calls" in script else ():
            yield from ((self._model, call, program) for program in call.programs)

    def _trace(self, request: pb.ExportRequest) -> pb.ExportReply:
        script, recorder, raised = (
            self._script(request),
            Recorder(request.trace.trace, Header(target=self._label)),
            None,
        )
        recorder.start()
        try:
            traced = self._export(script, next(self._programs(script)))
        except Exception as error:
            raised = without_our_frames(error)
            raise
        finally:
            recorder.stop(raised)
            self._state.restore()
        self._traced[request.keys[0]] = traced
        program, reply = traced[0] if isinstance(traced, tuple) else traced, Reply()
        reply.conditions[:], reply.pinned[:] = conditions_of(program, request.trace)
        reply.witnesses.extend(witnesses(reply.conditions, request.trace))
        modules = (each for each in program.graph_module.modules() if isinstance(each, torch.fx.GraphModule))
        targets = {node.target for each in modules for node in each.graph.nodes}
        reply.is_unsavable = not targets.isdisjoint(_UNSAVABLE)
        libraries = {getattr(each, "namespace", "aten") for each in targets}
        for name in sorted(libraries - set(_TORCHS_OPERATORS)):
            (reply.operator_modules if name in sys.modules else reply.own_operators).append(name)
        return reply

    def _conditions(self, request: pb.ExportRequest) -> pb.ExportReply:
        codes = {each: compile(each, "<condition>", "eval") for each in request.conditions.texts}
        points = (dict(each.values) for each in request.conditions.points)
        return Reply(
            failed_conditions=[
                next((text for text, code in codes.items() if not holds(code, each)), "") for each in points
            ]
        )

    def _export(self, script: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
        # torch.cond and scan compile their functions, as they will when the user runs the script.
        with torch.compiler.set_stance("default"), script.get("patched", contextlib.nullcontext)(self._model):
            return script["trace"](*arguments)

    def _save(self, request: pb.ExportRequest) -> pb.ExportReply:
        script = self._script(request)
        for key, arguments in zip(request.keys, self._programs(script), strict=True):
            if key not in self._traced:
                self._traced[key] = self._export(script, arguments)
        self._state.restore()
        traced = [self._traced[key] for key in request.keys]
        for each in traced if "savable" in script else ():
            script["savable"](each[0] if isinstance(each, tuple) else each)
        if "calls" in script:
            script["save"](script["calls"](), traced, request.path)
        else:
            torch.export.save(traced[0], request.path)
        return Reply()

    def _load(self, request: pb.ExportRequest) -> tuple[Any, State]:
        if self._loaded is None or self._loaded[0] != (request.path, request.script):
            self._loaded = None
            with _kept_modules() as modules:
                loaded = self._script(request)["load"](request.path)
            self._loaded = (request.path, request.script), loaded, State({"": modules}).keep_values()
        return self._loaded[1:]

    def _compare(self, request: pb.ExportRequest) -> pb.ExportReply:
        (function, state), form = self._load(request), self._forms[request.call.form]
        for name in filter(None, self._described.forms[request.call.form].module.split(".")):
            function = getattr(function, name)
        site = Site(
            experiment_pb2.ObservedSite(is_export=True), form.module.forward, form.module, latest=self._state
        )
        arguments = self._arguments(request.call)
        kept = Kept(
            site,
            experiment_pb2.ObservedCall(),
            arguments,
            _modes(form),
            [],
            self._state,
            True,
            RandomState.now(),
        )
        call = Call(kept, {}, self._scratch, ())
        # A second call shows whether what the module keeps from the first is kept by the export too.
        times = 1 if request.call.sizes or request.call.data else 2

        def run(callee: Any, how: rounding.Rounding | None = None) -> Results:
            def repeated(*args: Any, **kwargs: Any) -> Any:
                for earlier in _converted(arguments, how or rounding.Rounding(), times - 1):
                    callee(*earlier.args, **earlier.kwargs)
                return callee(*args, **kwargs)

            state.restore()
            found = call.run(repeated, how)
            found.watched = list(arguments.named)
            found.mutated = {
                name: each for name, each in found.mutated.items() if name not in self._state.tensors
            }
            return found

        try:
            eager = run(form.module)
        except Raised as raised:
            return Reply(status=Reply.REFUSED, detail=str(raised))
        try:
            if compare.is_identical(eager, exported := run(function)):
                return Reply()
            detail = rounding.compiled_difference(eager, exported, lambda how: run(form.module, how))
        except Raised as raised:
            is_unserved = type(raised.__cause__).__name__ == "NotExported" or "Guard failed" in str(raised)
            return Reply(status=Reply.UNSERVED if is_unserved else Reply.RAISED, detail=str(raised))
        except rounding.Unsteady:
            return Reply(status=Reply.UNTRIED, detail="eager mode gives two results for it")
        if detail and (request.call.sizes or request.call.data) and compare.has_nan(eager):
            return Reply(status=Reply.UNTRIED, detail="eager mode has no real result for it")
        return Reply(status=Reply.DIFFERS if detail else Reply.PASSED, detail=detail)


@contextlib.contextmanager
def _kept_modules() -> Iterator[list[Any]]:
    """The modules that are made of exported programs meanwhile."""
    real, made = torch.export.ExportedProgram.module, []

    def module(*args: Any, **kwargs: Any) -> Any:
        made.append(real(*args, **kwargs))
        return made[-1]

    torch.export.ExportedProgram.module = module
    try:
        yield made
    finally:
        torch.export.ExportedProgram.module = real


def _converted(arguments: Arguments, how: rounding.Rounding, count: int) -> list[Arguments]:
    tensors = {name: how.convert(each) for name, each in arguments.leaves().items() if torch.is_tensor(each)}
    return [arguments.copied(tensors) for _ in range(count)]


def _modes(form: Form) -> Any:
    return replace(form.modes, gradients=False, inference=False)
