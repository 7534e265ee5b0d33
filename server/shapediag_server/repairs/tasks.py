"""`fix`, `verify` and `check` as jobs."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from shapediag_proto.tracefile import seal
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.experiments.checking import Checker
from shapediag_server.experiments.experiment import Stopped, Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.tasks import ExperimentJob, Launch
from shapediag_server.repairs import answers, resumed
from shapediag_server.store import Store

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

    def _experiment(self, launch: Launch, root: str) -> None:
        try:
            with contextlib.closing(launch(self.spec)) as launcher:
                self._announce(launcher, _HOW_OFTEN[self._task])
                self._runner = Runner(launcher)
                self._answer(root)
        except Stopped as reason:
            seal(self.trace, "crashed" if self._abort else "timeout", str(reason), self.spec.label)
            self._give_no_answer(str(reason))
        answer = getattr(self.answer, self.answer.WhichOneof("answer") or "")
        answer.working_directory = self.spec.working_directory
        if self._task == "fix":
            answer.trials = self._runner.launcher.started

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

    def _kept_in_trace(self) -> trace_pb2.Record | None:
        (repair := out.Repair()).fixes.extend(self.answer.repair.fixes)
        for each in repair.fixes:
            del each.files[:]
        return (
            trace_pb2.Record(fixes=[each.SerializeToString() for each in repair.fixes])
            if repair.fixes
            else None
        )

    def _doing(self) -> tuple[int, str]:
        launcher = self._runner.launcher
        return launcher.started, self._runner.activity + launcher.refused
