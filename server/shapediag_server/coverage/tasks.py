"""`cover` as a job."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import append
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.coverage.search import PATIENCE, Search
from shapediag_server.experiments.tasks import ExperimentJob
from shapediag_server.jobs import bundle
from shapediag_server.jobs.process import WorkerProcess

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State

# A model's inputs are made from the parameters here, so further requests have little to add.
_PATIENCE_WITH_MODELS = 10.0


class CoverJob(ExperimentJob):
    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        """The worker gives only a scratch folder. Every run has one of its own."""
        root = self.root(worker)
        if root:
            bundle.unpack(self.spec, Path(root))
        patience = _PATIENCE_WITH_MODELS if self.spec.model.inputs else PATIENCE
        if self.spec.timeout_seconds:
            patience = min(patience, self.spec.timeout_seconds / 10)
        self._start_clock()
        try:
            with contextlib.closing(self._launcher(worker, version, max_trace_bytes)) as launcher:
                self._search = Search(self.spec.cover, launcher, self.trace, patience)
                self.answer.coverage.CopyFrom(self._search.run())
        except Error as error:
            return self._refused(error, root)
        if root:
            bundle.restore_paths(self.trace, root)
            bundle.strip_root(self.answer, root)
        append(self.trace, trace_pb2.Record(coverage=self.answer.coverage.SerializeToString()))
        with self.trace.open("rb") as file:
            os.fsync(file.fileno())
        return self._abort or (pb.Job.FINISHED, "")

    def _doing(self) -> tuple[int, str]:
        return self._search.runs, self._search.shared.activity + self._search.launcher.refused
