"""What the jobs that are made of several runs share: a time limit for them all, and reports of progress."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import append
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.jobs import bundle
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.jobs.run import Run

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State


Launch = Callable[[pb.JobSpec], Launcher]


class ExperimentJob(Run):
    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        """The worker gives only a scratch folder. Every experiment has one of its own."""
        if root := self.root(worker):
            bundle.unpack(self.spec, Path(root))
        self._start_clock()
        try:
            self._experiment(self._launching(worker, version, max_trace_bytes), root)
        except Error as error:
            return self._refused(error, root)
        if root:
            bundle.restore_paths(self.trace, root)
            bundle.strip_root(self.answer, root)
        if record := self._kept_in_trace():
            append(self.trace, record)
        with self.trace.open("rb") as file:
            os.fsync(file.fileno())
        return self._abort or (pb.Job.FINISHED, "")

    def _experiment(self, launch: Launch, root: str) -> None:
        """Write the job's trace and its answer. The user's files are under `root`."""
        raise NotImplementedError

    def _kept_in_trace(self) -> trace_pb2.Record | None:
        """What the trace is to hold of the answer."""
        return None

    def _doing(self) -> tuple[int, str]:
        """How many runs it has started, and what it is doing."""
        raise NotImplementedError

    def _launching(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> Launch:
        """What it returns raises `Error` if experiments cannot be confined."""
        return lambda spec: Launcher(
            spec, self._requested, version, worker.gpu, self._check, max_trace_bytes, worker.scratch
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
