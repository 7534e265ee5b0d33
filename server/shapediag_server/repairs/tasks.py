"""`fix`, `verify` and `check` as jobs."""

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
from shapediag_server.experiments.checking import Checker
from shapediag_server.experiments.experiment import Stopped, Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.tasks import ExperimentJob
from shapediag_server.jobs import bundle
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.repairs import answers, resumed
from shapediag_server.store import Store

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State

_HOW_OFTEN = {
    "fix": "to try edits",
    "verify": "with and without the change",
    "check": "to compare its results",
}


class RepairJob(ExperimentJob):
    def __init__(self, job_id: str, spec: pb.JobSpec, trace: Path, *, local: bool, store: Store) -> None:
        """`store` may hold earlier traces of the target."""
        super().__init__(job_id, spec, trace, local=local)
        self._store, self._task = store, spec.WhichOneof("task") or ""

    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        """The worker gives only a scratch folder. Every experiment has one of its own."""
        root = self.root(worker)
        if root:
            bundle.unpack(self.spec, Path(root))
        self._start_clock()
        try:
            with contextlib.closing(self._launcher(worker, version, max_trace_bytes)) as launcher:
                self._announce(launcher, _HOW_OFTEN[self._task])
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
        elif self._task == "check":
            self.answer.check.CopyFrom(self._check_results(original, is_thorough=True))
        elif self._task == "fix":
            # Asking a child process takes another run, which is not spent while there is something else to mend.
            if not original.failed and not (original.problems and len(original.program.processes) > 1):
                self._check_results(original, is_thorough=False)
            self.answer.repair.CopyFrom(answers.fix(self._runner, original, self.spec.fix, root))
        else:
            after = before.but(
                {each.path: each.after if each.HasField("after") else None for each in changes}
            )
            self.answer.verification.CopyFrom(answers.verify(self._runner, original, after))

    def _check_results(self, run: ProgramRun, is_thorough: bool) -> out.Check:
        try:
            (checker := Checker(self._runner, run, is_thorough)).check()
        except Unanswered as reason:
            return out.Check(
                verdict="unknown", reason=f"a worker was lost while calls were compared: {reason}"
            )
        shutil.copyfile(run.trace_path, self.trace)
        return checker.answer()

    def _give_no_answer(self, reason: str) -> None:
        if self._task == "fix":
            self.answer.repair.stopped = reason
        elif self._task == "check":
            self.answer.check.MergeFrom(out.Check(verdict="unknown", reason=reason))
        else:
            self.answer.verification.MergeFrom(out.Verification(verdict="unknown", reason=reason))

    def _finish(self, root: str) -> None:
        answer = getattr(self.answer, self.answer.WhichOneof("answer") or "")
        answer.working_directory = self.spec.working_directory
        if self._task == "fix":
            answer.trials = self._runner.launcher.started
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
