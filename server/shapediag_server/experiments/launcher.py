"""Starts the experiments of one job."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.experiments.confining import Confinement, describe
from shapediag_server.experiments.experiment import ISA_CHECKS, Experiment
from shapediag_server.jobs import caches
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.jobs.scratch import make_scratch, remove_scratch
from shapediag_server.worker import launch


class Launcher:
    def __init__(
        self,
        spec: pb.JobSpec,
        requested: pb.JobSpec,
        version: str,
        gpu: str,
        check: Callable[[], None],
        max_trace_bytes: int = 0,
        inside: Path | None = None,
    ) -> None:
        """`check` is called while waiting, and may raise `Stopped`. Its own folder is made `inside` that one."""
        self.spec, self._requested, self._version, self._gpu = spec, requested, version, gpu
        self.check, self._max_trace_bytes = check, max_trace_bytes
        self.confinement = Confinement(spec)
        # Every experiment may write here.
        self.folder = make_scratch(inside)
        self.started = 0
        self._experiments: list[Experiment] = []
        self._spares: list[WorkerProcess] = []

    def start(
        self, order: experiment_pb2.ExperimentOrder, *, preloaded: bool = False, cache: Path | None = None
    ) -> Experiment:
        """A `preloaded` worker may have imported torch already. `cache` holds compile caches to begin with."""
        self.check()
        order.confined, order.shared = bool(self.confinement.protection), str(self.folder)
        order.results = order.results or str(self.folder)
        worker = self._spares.pop(0) if preloaded and self._spares else self._new_worker(preload=False)
        caches.prepare(worker.cache, self.folder / ISA_CHECKS)
        if cache:
            caches.share(cache, worker.cache)
        (worker.scratch / launch.EXPERIMENT).write_bytes(order.SerializeToString())
        worker.start(self.spec, self._requested, Experiment.trace_in(worker), self._version)
        self._experiments.append(experiment := Experiment(worker, order, self._max_trace_bytes, self.check))
        self.started += 1
        return experiment

    def start_ahead(self, most: int) -> None:
        """Have workers load torch while another runs."""
        while len(self._spares) < min(max((os.cpu_count() or 1) - 1, 1), most):
            self._spares.append(self._new_worker(preload=True))

    @property
    def refused(self) -> str:
        """What the latest experiment was refused, for a report of progress: it may be trying again for ever."""
        refusals = self._experiments[-1].refusals if self._experiments else []
        return f"; {describe(refusals)}" if refusals else ""

    def try_other_confinement(self, experiment: Experiment) -> bool:
        """Return whether later experiments may make the writes that this one was refused."""
        was_refused = experiment.is_unedited or any(
            refusal.kind == "write" for refusal in experiment.refusals
        )
        if not (was_refused and self.confinement.switch_to_landlock()):
            return False
        self._close_spares()
        return True

    def close(self) -> None:
        for experiment in self._experiments:
            experiment.close()
        self._close_spares()
        remove_scratch(self.folder)

    def _close_spares(self) -> None:
        while self._spares:
            self._spares.pop().close()

    def _new_worker(self, preload: bool) -> WorkerProcess:
        # Every run must meet the members of a set in one order.
        environment = {
            "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"),
            **self.confinement.environment,
        }
        plan = self.confinement.plan(self.folder)
        return WorkerProcess(self.spec.python, self._gpu, preload=preload, environment=environment, plan=plan)
