"""Makes the call that ended a program again, in other ways, once the program and its recording are over."""

from __future__ import annotations

import contextlib
import functools
import linecache
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from shapediag_proto.tracefile import Trace, append
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import Recorder
from shapediag_server.probe.inspection.exceptions import chain_of, entries_of
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.state import Circumstances
from shapediag_server.torchtext import errors, frames
from shapediag_server.torchtext.messages.classify import classify
from shapediag_server.worker.experiment import apart
from shapediag_server.worker.experiment.failed_call import failed_call
from shapediag_server.worker.experiment.state import State

# With these errors, how static sizes would fare tells nothing.
_ABOUT_SYMBOLS = ("constraint_violation", "data_dependent", "recompile", "runtime_assert")


class Reruns:
    def __init__(
        self, error: BaseException, circumstances: Circumstances, trace: Path, scratch: Path
    ) -> None:
        self._trace, self._scratch = trace, scratch
        self._modes = circumstances.modes or Modes.now()
        self._call = failed_call(error, circumstances)
        self._matches = [found for each in chain_of(error) if (found := classify(_text(each)[:4000]))]
        self._seconds = 0.0
        # torch traces the backward with the forward, so an error of the forward's call may be the backward's.
        entries = (entry for each in chain_of(error) for entry in entries_of(each))
        self._in_backward = any(frames.runs_backward(each.tb_frame.f_code.co_name) for each in entries)

    def make(
        self, seconds: float, *, eager: bool = True, keep_going: bool = False, obstacle: str = ""
    ) -> None:
        """Each may take `seconds`. `obstacle` is a reason to make none."""
        if (call := self._call) is None:
            return
        if obstacle := obstacle or self._obstacle():
            append(
                self._trace, pb.Record(reruns=[pb.Rerun(how="eager", outcome="not_run", details=[obstacle])])
            )
            return
        kinds, self._seconds = {each.kind for each in self._matches}, seconds
        state = State({"": call.function, "args": call.args, "kwargs": dict(call.kwargs)})
        with apart.writes_discarded(self._scratch, but=self._trace):
            state.keep_values()
            passed = eager and self._attempt(
                "eager", functools.partial(call.run_eagerly, with_backward=self._in_backward)
            )
            if call.trace and keep_going and ("data_dependent" in kinds or not kinds):
                state.restore()
                self._attempt("real_values", functools.partial(_with_real_values, call.trace))
            if call.trace and passed and kinds.isdisjoint(_ABOUT_SYMBOLS):
                state.restore()
                with _unmarked(state):
                    helped = self._attempt("static", functools.partial(call.trace, True))
                # An earlier call may have changed the model for good, and static sizes would get the credit.
                if helped:
                    state.restore()
                    self._attempt("repeated", functools.partial(call.trace, False))
            state.restore()

    def _obstacle(self) -> str:
        if any(each.family == "out_of_memory" for each in self._matches):
            return "memory had run out"
        distributed = torch.distributed
        if distributed.is_available() and distributed.is_initialized() and distributed.get_world_size() > 1:
            return "it would wait for the other ranks"
        return ""

    def _attempt(self, how: str, run: Callable[[], Any]) -> bool:
        row, path = pb.Rerun(how=how, outcome="unfinished"), self._scratch / f"{how}.sdtrace"
        self._write(row)
        recorder, raised = Recorder(path), None
        if how != "eager":
            recorder.start()
        try:
            with apart.at_most(self._seconds), self._modes.entered():
                run()
            row.outcome = "passed"
        except apart.TooLong:
            pass
        except (Exception, SystemExit) as error:
            _describe(raised := error, row)
        recorder.stop(raised)
        if how == "static":
            row.had_symbols = bool(Trace.open(path).event_ids("symbol"))
        elif how == "real_values":
            row.trace = path.read_bytes()
        self._write(row)
        return row.outcome == "passed"

    def _write(self, row: pb.Rerun) -> None:
        append(self._trace, pb.Record(reruns=[row]))


def _with_real_values(trace: Callable[[bool], Any]) -> None:
    from torch._functorch import config

    captures = {"capture_scalar_outputs": True, "capture_dynamic_output_shape_ops": True}
    with config.patch(fake_tensor_propagate_real_tensors=True), torch._dynamo.config.patch(captures):
        trace(False)


@contextlib.contextmanager
def _unmarked(state: State) -> Iterator[None]:
    held = [vars(each) for each in state.tensors.values()]
    marks = [{name: each.pop(name) for name in list(each) if name.startswith("_dynamo_")} for each in held]
    yield
    for each, own in zip(held, marks, strict=True):
        each.update(own)


def _text(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error))


def _describe(error: BaseException, row: pb.Rerun) -> None:
    row.outcome = "raised"
    row.details.extend(
        as_text(errors.headline(type(each).__name__, str(each)), 500) for each in chain_of(error)
    )
    own = [each for each in traceback.extract_tb(error.__traceback__) if is_users(each.filename)]
    for frame in own[-1:]:
        row.file, row.line, row.function = as_text(frame.filename), frame.lineno or 0, frame.name
        row.source = as_text(linecache.getline(frame.filename, row.line).rstrip("\r\n"), 500)
