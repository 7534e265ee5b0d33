"""One run of the program in a trial. Its worker stays, to make further calls."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import cached_property

from shapediag_proto.tracefile import Trace, seal
from shapediag_proto.v1 import experiment_pb2, repair_pb2
from shapediag_server.analysis import Program
from shapediag_server.analysis.findings.catalog import UNEXPLAINED
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.pipeline import findings
from shapediag_server.experiments.exchange import Exchange, Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.worker import launch


class ProgramRun(Exchange):
    """Made for a worker that has its order. Nothing else is known of it until `wait` has returned."""

    program: Program

    def __init__(
        self, worker: WorkerProcess, files: Files, seconds: float, most_bytes: int, check: Callable[[], None]
    ) -> None:
        super().__init__(worker, seconds, most_bytes, check)
        self.files = files
        self.observation = experiment_pb2.Observation()
        self.compiles_in_children = False
        self.elapsed = 0.0
        self._printed_digest = ""

    def wait(self) -> ProgramRun:
        if hasattr(self, "program"):
            return self
        outcome, detail = "crashed", ""
        try:
            self.observation.ParseFromString(self._take(launch.OBSERVATION, self._began))
        except Unanswered as reason:
            outcome, detail = "timeout" if self._worker.alive else "crashed", str(reason)
            self._give_up()
        self.elapsed = time.monotonic() - self._began
        seal(self.trace_path, outcome, detail)
        self.program = Program.of(Trace.open(self.trace_path))
        self.compiles_in_children = self._children_compiled()
        return self

    def ask(self, request: experiment_pb2.ExperimentRequest) -> experiment_pb2.ExperimentReply:
        launch.publish(self.scratch / launch.REQUEST, request.SerializeToString())
        return experiment_pb2.ExperimentReply.FromString(self._take(launch.REPLY, time.monotonic()))

    @property
    def failed(self) -> bool:
        return self.program.main.outcome != "ok"

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return self.program.view(findings).diagnoses

    @property
    def problems(self) -> list[Diagnosis]:
        return [each for each in self.diagnoses if each.severity != "note"]

    @property
    def failure(self) -> str:
        errors = [each for each in self.diagnoses if each.severity == "error"]
        if self.refusal or not errors:
            return self.refusal or self.program.main.record.end.detail or "it failed"
        fatal = next((each for each in self.program.failures if each.fatal), None)
        if fatal and errors[0].kind in UNEXPLAINED:
            return fatal.headline
        place = errors[0].cause and errors[0].cause.place
        return errors[0].title + (f" ({os.path.basename(place.file)}:{place.line})" if place else "")

    @property
    def tally(self) -> repair_pb2.Tally:
        seen = self.observation
        return repair_pb2.Tally(
            outcome=self.program.main.outcome,
            graphs=seen.graphs,
            graph_breaks=seen.graph_breaks,
            exports=sum(each.exported for each in seen.sites),
        )

    @cached_property
    def sites(self) -> dict[str, experiment_pb2.ObservedSite]:
        """Those that were called or exported."""
        used = {each.site for each in self.observation.calls}
        return {each.key: each for each in self.observation.sites if each.key in used}

    @property
    def printed(self) -> str:
        """A digest of its standard output, up to the end of the program."""
        self._printed_digest = self._printed_digest or self._printed.hexdigest()
        return self._printed_digest
