"""Makes the call that ended a program again, in other ways."""

from __future__ import annotations

import contextlib
import linecache
import os
import traceback
from collections.abc import Iterator
from pathlib import Path

import torch

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import Recorder
from shapediag_server.probe.inspection.exceptions import chain_of, entries_of
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.state import Circumstances
from shapediag_server.torchtext import errors, frames
from shapediag_server.torchtext.messages.classify import classify
from shapediag_server.worker import device_errors
from shapediag_server.worker.experiment.state import State
from shapediag_server.worker.failed_call import failed_call


class Retrier:
    def __init__(self, error: BaseException, circumstances: Circumstances, folder: str) -> None:
        """It records into `folder`."""
        self._folder, self._modes = folder, circumstances.modes or Modes.now()
        self._call = call = failed_call(error, circumstances)
        # torch traces the backward with the forward, so an error of the forward's call may be the backward's.
        entries = (entry for link in chain_of(error) for entry in entries_of(link))
        self._in_backward = any(frames.runs_backward(entry.tb_frame.f_code.co_name) for entry in entries)
        self.failed_call: experiment_pb2.FailedCall | None = None
        if call is not None:
            texts = ("".join(traceback.format_exception_only(link))[:4000] for link in chain_of(error))
            kinds = [match.kind for match in map(classify, texts) if match]
            self.failed_call = experiment_pb2.FailedCall(can_trace=call.trace is not None, kinds=kinds)
            self._state = State({"": call.function, "args": call.args, "kwargs": dict(call.kwargs)})
            self._state.keep_values()

    def retry(self, how: str) -> pb.Rerun:
        """`how` is as in Rerun. Each begins from the state that the failure left."""
        row, path = pb.Rerun(how=how, outcome="passed"), Path(os.path.join(self._folder, f"{how}.sdtrace"))
        self._state.restore()
        recorder, raised = Recorder(path), None
        if how != "eager":
            recorder.start()
        try:
            with self._modes.entered():
                self._run(how)
            device_errors.synchronize()
        except (Exception, SystemExit) as error:
            _describe(raised := error, row)
        recorder.stop(raised)
        if raised and device_errors.is_out_of_memory(raised):
            return pb.Rerun(how=how, outcome="not_run", details=["memory ran out"])
        if how == "static":
            row.had_symbols = bool(Trace.open(path).event_ids("symbol"))
        elif how == "real_values":
            row.trace = path.read_bytes()
        return row

    def _run(self, how: str) -> None:
        assert self._call is not None
        if how == "eager":
            self._call.run_eagerly(with_backward=self._in_backward)
            return
        assert self._call.trace is not None
        with {"static": self._without_marks, "real_values": _with_real_values}.get(
            how, contextlib.nullcontext
        )():
            self._call.trace(how == "static")

    @contextlib.contextmanager
    def _without_marks(self) -> Iterator[None]:
        held = [vars(tensor) for tensor in self._state.tensors.values()]
        marks = [{name: own.pop(name) for name in list(own) if name.startswith("_dynamo_")} for own in held]
        try:
            yield
        finally:
            for own, taken in zip(held, marks, strict=True):
                own.update(taken)


@contextlib.contextmanager
def _with_real_values() -> Iterator[None]:
    from torch._functorch import config

    captures = {"capture_scalar_outputs": True, "capture_dynamic_output_shape_ops": True}
    with config.patch(fake_tensor_propagate_real_tensors=True), torch._dynamo.config.patch(captures):
        yield


def _describe(error: BaseException, row: pb.Rerun) -> None:
    row.outcome = "raised"
    row.details.extend(
        as_text(errors.headline(type(link).__name__, str(link)), 500) for link in chain_of(error)
    )
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
    for frame in own[-1:]:
        row.file, row.line, row.function = as_text(frame.filename), frame.lineno or 0, frame.name
        row.source = as_text(linecache.getline(frame.filename, row.line).rstrip("\r\n"), 500)
