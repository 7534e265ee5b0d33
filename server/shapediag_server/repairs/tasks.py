"""`fix` and `verify` as jobs."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import append, seal
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.tasks import ExperimentJob
from shapediag_server.jobs import bundle
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.repairs import answers, resumed
from shapediag_server.store import Store

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State


class RepairJob(ExperimentJob):
    def __init__(self, job_id: str, spec: pb.JobSpec, trace: Path, *, local: bool, store: Store) -> None:
        """`store` may hold earlier traces of the target."""
        super().__init__(job_id, spec, trace, local=local)
        self._store = store

    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        """The worker gives only a scratch folder. Every experiment has one of its own."""
        root = self.root(worker)
        if root:
            bundle.unpack(self.spec, Path(root))
        self._start_clock()
        try:
            with contextlib.closing(self._launcher(worker, version, max_trace_bytes)) as launcher:
                is_fix = self.spec.HasField("fix")
                self._announce(launcher, "for each edit" if is_fix else "with and without the change")
                self._runner = Runner(launcher)
                self._answer(root)
        except Stopped as reason:
            seal(self.trace, "crashed" if self._abort else "timeout", str(reason), self.spec.label)
            self._give_no_answer(str(reason))
        except Error as error:
            return self._refused(error, root)
        self._finish(root)
        return self._abort or (pb.Job.FINISHED, "")

    def _answer(self, root: str) -> None:
        changes = self.spec.verify.files
        before = Files({each.path: each.before if each.HasField("before") else None for each in changes})
        original = self._runner.first(before)
        shutil.copyfile(original.trace_path, self.trace)
        if reason := original.obstacle or resumed.why_nothing_was_seen(original, self._store, root):
            self._give_no_answer(reason)
        elif self.spec.HasField("fix"):
            self.answer.repair.CopyFrom(answers.fix(self._runner, original, self.spec.fix, root))
        else:
            after = before.but(
                {each.path: each.after if each.HasField("after") else None for each in changes}
            )
            self.answer.verification.CopyFrom(answers.verify(self._runner, original, after))

    def _give_no_answer(self, reason: str) -> None:
        if self.spec.HasField("fix"):
            self.answer.repair.stopped = reason
        else:
            self.answer.verification.MergeFrom(out.Verification(verdict="unknown", reason=reason))

    def _finish(self, root: str) -> None:
        if self.spec.HasField("fix"):
            repair = self.answer.repair
            repair.trials, repair.working_directory = (
                self._runner.launcher.started,
                self.spec.working_directory,
            )
        else:
            self.answer.verification.working_directory = self.spec.working_directory
        if root:
            bundle.restore_paths(self.trace, root)
            bundle.strip_root(self.answer, root)
        for each in self.answer.repair.fixes:
            kept = out.Fix()
            kept.CopyFrom(each)
            del kept.files[:]
            append(self.trace, trace_pb2.Record(fixes=[kept.SerializeToString()]))
        with self.trace.open("rb") as file:
            os.fsync(file.fileno())

    def _doing(self) -> tuple[int, str]:
        launcher = self._runner.launcher
        return launcher.started, self._runner.activity + launcher.refused
