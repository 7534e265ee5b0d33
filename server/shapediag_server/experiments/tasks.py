"""What the jobs that are made of several runs share: a time limit for them all, and reports of progress."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.jobs.run import Run

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State


class ExperimentJob(Run):
    def _doing(self) -> tuple[int, str]:
        """How many runs it has started, and what it is doing."""
        raise NotImplementedError

    def _launcher(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> Launcher:
        """Raises `Error` if the job's experiments cannot be confined."""
        return Launcher(
            self.spec, self._requested, version, worker.gpu, self._check, max_trace_bytes, worker.scratch
        )

    def _announce(self, launcher: Launcher, how_often: str) -> None:
        self._say(f"running {self.spec.label} {how_often}, {launcher.confinement.summary}")

    def _say(self, text: str) -> None:
        self.events.add(pb.JobEvent(stderr=f"shapediag: {text}\n".encode()))

    def _start_clock(self) -> None:
        self._began = self._next_progress = time.monotonic()

    def _refused(self, error: Error, root: str) -> tuple[State, str]:
        if self.trace.exists() and not self.trace.stat().st_size:
            self.trace.unlink()
        return pb.Job.REFUSED, str(error).replace(root, "") if root else str(error)

    def _check(self) -> None:
        now, limit = time.monotonic(), self.spec.timeout_seconds
        if self._abort:
            raise Stopped(self._abort[1])
        if limit and now - self._began > limit:
            raise Stopped(f"it reached its time limit of {limit:g} s")
        if now >= self._next_progress:
            self._next_progress = now + 1
            runs, activity = self._doing()
            progress = pb.Progress(seconds=now - self._began, trials=runs, activity=activity)
            self.events.add(pb.JobEvent(progress=progress))
