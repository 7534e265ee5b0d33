"""`cover` as a job."""

from __future__ import annotations

import contextlib

from shapediag_proto.v1 import trace_pb2
from shapediag_server.cover.search import PATIENCE, Search
from shapediag_server.experiments.tasks import ExperimentJob, Launch

# A model's inputs are made from the parameters here, so further requests have little to add.
_PATIENCE_WITH_MODELS = 10.0


class CoverJob(ExperimentJob):
    def _experiment(self, launch: Launch, root: str) -> None:
        patience = _PATIENCE_WITH_MODELS if self.spec.model.inputs else PATIENCE
        if self.spec.timeout_seconds:
            patience = min(patience, self.spec.timeout_seconds / 10)
        with contextlib.closing(launch(self.spec)) as launcher:
            self._search = Search(self.spec.cover, launcher, self.trace, patience)
            self.answer.coverage.CopyFrom(self._search.run())

    def _kept_in_trace(self) -> trace_pb2.Record:
        return trace_pb2.Record(coverage=self.answer.coverage.SerializeToString())

    def _doing(self) -> tuple[int, str]:
        return self._search.runs, self._search.shared.activity + self._search.launcher.refused
