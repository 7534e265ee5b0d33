"""The paused program that `export` asks. When a call ends its process, it is run again."""

from __future__ import annotations

import math
import shutil
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.analysis.model.errors.failures import fatal_failure
from shapediag_server.experiments import confining
from shapediag_server.experiments.experiment import Died, Experiment, Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.launcher import Launcher

Order, Reply = experiment_pb2.ExperimentOrder, pb.ExportReply
_MOST_RUNS, _REQUEST_SECONDS = 24, 3600


class Failed(Exception):
    """There is no right export to write. The text says why."""


class Session:
    def __init__(self, launcher: Launcher, trace: Path | None = None, files: Files | None = None) -> None:
        """The recording of its first run is copied to `trace`."""
        self._launcher, self._trace, self._runs = launcher, trace, 0
        self._edited = {
            path: content for path, content in (files or Files()).edited.items() if content is not None
        }
        self._experiment: Experiment | None = None
        self._probed: dict[tuple[bytes, bool], pb.ExportReply] = {}
        self.calls = self._start()

    def _start(self) -> pb.ModuleCalls:
        self._runs += 1
        self._experiment = experiment = self._launcher.start(Order(purpose=Order.EXPORT, files=self._edited))
        try:
            experiment.wait()
            calls = experiment.ask(
                experiment_pb2.ExperimentRequest(export=pb.ExportRequest(describe=True))
            ).export.described
        except Unanswered as reason:
            raise (
                Error(experiment.error)
                if experiment.error
                else Failed(f"the program did not come to its end: {reason}")
            ) from None
        experiment.end_trace("ok", "it was stopped once it had made enough calls")
        if self._trace and self._runs == 1:
            shutil.copyfile(experiment.trace_path, self._trace)
        failure = fatal_failure(Trace.open(experiment.trace_path))
        if failure and self._launcher.try_other_confinement(experiment):
            experiment.close()
            return self._start()
        refused = f"{confining.describe(experiment.refusals)}, and then " if experiment.refusals else ""
        if failure:
            # Its weights may not be the ones that it would have ended with.
            raise Failed(f"{refused}the program fails in eager mode: {failure.headline}")
        if calls.error:
            raise Error(refused + calls.error, "FAILED_PRECONDITION")
        if refused:
            calls.notes.append(f"{refused}the program went on without it")
        return calls

    def release(self) -> None:
        if self._experiment:
            self._experiment.close()
        self._experiment = None

    def ask(self, request: pb.ExportRequest, seconds: float = math.inf) -> pb.ExportReply:
        if self._experiment is None:
            if self._runs >= _MOST_RUNS:
                raise Failed("too many calls ended the program's process")
            if [each.calls for each in self._start().forms] != [each.calls for each in self.calls.forms]:
                raise Failed("the program made other calls when it was run again")
        assert self._experiment is not None
        try:
            reply = self._experiment.ask(
                experiment_pb2.ExperimentRequest(export=request), seconds=min(seconds, _REQUEST_SECONDS)
            ).export
        except Unanswered as reason:
            is_crash = isinstance(reason, Died) and not reason.was_killed
            reply = Reply(
                status=Reply.RAISED if is_crash else Reply.UNTRIED, detail=str(reason), is_broken=True
            )
        if reply.is_broken:
            self.release()
        return reply

    def probe(self, call: pb.OtherCall, strictly: bool = False) -> pb.ExportReply:
        """How the call goes in eager mode."""
        if (key := (call.SerializeToString(deterministic=True), strictly)) not in self._probed:
            self._probed[key] = self.ask(pb.ExportRequest(call=call, probe=strictly))
        return self._probed[key]
