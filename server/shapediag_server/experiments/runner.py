"""Starts every run of one job, on workers that have loaded torch ahead."""

from __future__ import annotations

import os
from collections.abc import Callable

from shapediag_proto.errors import Error
from shapediag_proto.v1 import experiment_pb2, trace_pb2
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.jobs.specs import mentions_environment
from shapediag_server.torchtext import paths
from shapediag_server.worker import launch

# A program is stopped once this many calls in a row have compiled nothing.
QUIET_CALLS = 500
# Later runs go this far past the last call that compiled, or past the one that failed.
_CALLS_AFTER_COMPILE, _CALLS_AFTER_FAILURE = 32, 200
_LEAST_SECONDS, _TIMES_THE_FIRST = 600, 10
_PRELOADED = {"torch", "sympy", "mpmath", "numpy", *paths.COMPANIONS}


class Stopped(Exception):
    """The job was cancelled or is out of time. The text says which."""


class Runner:
    def __init__(
        self,
        spec: pb.JobSpec,
        requested: pb.JobSpec,
        version: str,
        gpu: str,
        check: Callable[[], None],
        max_trace_bytes: int = 0,
    ) -> None:
        """`check` is called while waiting, and may raise `Stopped`."""
        self.spec, self._requested, self._version, self._gpu = spec, requested, version, gpu
        self.check, self._max_trace_bytes = check, max_trace_bytes
        self.started = 0
        self.activity = ""
        self._runs: list[ProgramRun] = []
        self._spares: list[WorkerProcess] = []
        self._start_ahead = not spec.simulate
        self._most_calls, self._seconds = 0, 0.0

    def first(self, files: Files) -> ProgramRun:
        """The program as it is, which sets the limits of later runs."""
        self.activity = "running the program as it is"
        run = self.start(files).wait()
        if run.refusal:
            raise Error(run.refusal)
        calls = run.observation.calls
        last = max((at for at, each in enumerate(calls, 1) if each.compiled or each.is_example), default=0)
        self._most_calls = len(calls) + _CALLS_AFTER_FAILURE if run.failed else last + _CALLS_AFTER_COMPILE
        self._seconds = max(_LEAST_SECONDS, _TIMES_THE_FIRST * run.elapsed)
        own = [each.path for each in run.program.main.record.files if each.owner == trace_pb2.SourceFile.USER]
        if any(mentions_environment(files.read(path) or b"") for path in own):
            self._start_ahead = False
        return run

    def start(self, files: Files, *, eager: bool = False) -> ProgramRun:
        self.check()
        order = experiment_pb2.ExperimentOrder(
            eager=eager,
            overlay={path: each for path, each in files.edited.items() if each is not None},
            deleted=[path for path, each in files.edited.items() if each is None],
            most_calls=self._most_calls,
            most_quiet_calls=0 if self._most_calls else QUIET_CALLS,
        )
        worker = self._worker_for(files)
        (worker.scratch / launch.TRIAL).write_bytes(order.SerializeToString())
        worker.start(self.spec, self._requested, ProgramRun.trace_in(worker), self._version)
        self._runs.append(run := ProgramRun(worker, files, self._seconds, self._max_trace_bytes, self.check))
        self.started += 1
        while self._start_ahead and len(self._spares) < min(max((os.cpu_count() or 1) - 1, 1), 2):
            self._spares.append(self._new_worker(preload=True))
        return run

    def close(self) -> None:
        for run in self._runs:
            run.close()
        for spare in self._spares:
            spare.close()

    def _worker_for(self, files: Files) -> WorkerProcess:
        too_late = any(
            paths.installed_package(path) in _PRELOADED
            or (not paths.installed_package(path) and mentions_environment(content or b""))
            for path, content in files.edited.items()
        )
        if self._start_ahead and self._spares and not too_late:
            return self._spares.pop(0)
        return self._new_worker(preload=False)

    def _new_worker(self, preload: bool) -> WorkerProcess:
        # Every run must meet the members of a set in one order.
        return WorkerProcess(self.spec.python, self._gpu, preload=preload, defaults={"PYTHONHASHSEED": "0"})
