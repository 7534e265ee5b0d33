"""`trace` as a job. After a failure, an experiment runs up to the same failure and makes that call in other ways."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace, append
from shapediag_proto.v1 import experiment_pb2, trace_pb2
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.errors.failures import fatal_failure
from shapediag_server.experiments import confining, retries
from shapediag_server.experiments.experiment import Experiment, Stopped, Unanswered
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.experiments.tasks import ExperimentJob
from shapediag_server.jobs import bundle
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.jobs.run import Run
from shapediag_server.torchtext import errors
from shapediag_server.worker import launch

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State

Order = experiment_pb2.ExperimentOrder
# A program that took longer than the most to fail is not run again. Each call gets twice that time, within these.
_LEAST_SECONDS, _MOST_SECONDS = 30, 300


class _NotRun(Exception):
    """The text says why."""


class TraceJob(ExperimentJob):
    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        self._start_clock()
        ended = Run.execute(self, worker, version, max_trace_bytes)
        is_wanted = self.spec.keep_going or not self.spec.no_eager
        if not (is_wanted and ended[0] == pb.Job.FINISHED and (worker.scratch / launch.FAILED_CALL).exists()):
            return ended
        self._root, self._took = self.root(worker), time.monotonic() - self._began
        try:
            if obstacle := worker.note(launch.FAILED_CALL):
                raise _NotRun(obstacle)
            if self._took > _MOST_SECONDS:
                raise _NotRun(f"the program took more than {_MOST_SECONDS} s to fail")
            with contextlib.closing(self._launching(worker, version, max_trace_bytes)(self.spec)) as launcher:
                self._follow_up(launcher, worker)
        except (_NotRun, Error, Stopped, Unanswered) as reason:
            self._say(f"no follow-up in eager mode: {reason}")
            self._write(trace_pb2.Rerun(how="eager", outcome="not_run", details=[str(reason)]))
        return self._abort or ended

    def _follow_up(self, launcher: Launcher, worker: WorkerProcess) -> None:
        self._announce(launcher, "again as a follow-up, to try the call that failed in other ways")
        while True:
            experiment = launcher.start(Order(purpose=Order.FAILED_CALL), cache=worker.cache)
            experiment.wait(_LEAST_SECONDS + 4 * self._took)
            seen = experiment.observations().get(launch.MAIN, experiment_pb2.Observation())
            if seen.HasField("failed_call") and self._fails_alike(experiment):
                break
            if not launcher.try_other_confinement(experiment):
                refused = f"; {confining.describe(experiment.refusals)}" if experiment.refusals else ""
                raise _NotRun(f"the program did not fail in the same way when it was run again{refused}")
            experiment.close()

        def passes(how: str) -> bool:
            row = trace_pb2.Rerun(how=how, outcome="unfinished")
            with contextlib.suppress(Unanswered, Stopped):
                if experiment.is_alive:
                    row = self._retry(experiment, how)
            if row.outcome == "unfinished":
                experiment.close()
            self._write(row)
            return row.outcome == "passed"

        retries.retry(seen.failed_call, passes, eager=not self.spec.no_eager, keep_going=self.spec.keep_going)

    def _retry(self, experiment: Experiment, how: str) -> trace_pb2.Rerun:
        seconds, refused = min(max(_LEAST_SECONDS, 2 * self._took), _MOST_SECONDS), experiment.refused_calls
        row = experiment.ask(experiment_pb2.ExperimentRequest(retry=how), seconds=seconds).retry
        if row.outcome == "raised" and experiment.refused_calls > refused:
            return trace_pb2.Rerun(
                how=how, outcome="not_run", details=[confining.describe(experiment.refusals)]
            )
        return row

    def _fails_alike(self, experiment: Experiment) -> bool:
        if self._root:
            bundle.restore_paths(experiment.trace_path, self._root)
        first, second = (_failure(Trace.open(path)) for path in (self.trace, experiment.trace_path))
        return first == second

    def _write(self, row: trace_pb2.Rerun) -> None:
        record = trace_pb2.Record(reruns=[row])
        if self._root:
            bundle.strip_root(record, self._root)
        append(self.trace, record)

    def _doing(self) -> tuple[int, str]:
        return 1, "following up on the failure"


def _failure(trace: Trace) -> object:
    """What two runs that fail alike have in common. A message may hold addresses and temporary paths."""
    if (failure := fatal_failure(trace)) is None:
        return None
    words = failure.match.family if failure.match else errors.without_sizes(failure.headline)[:40]
    return failure.type, words, places.line_key(failure.surfaced)
