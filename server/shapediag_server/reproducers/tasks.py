"""`repro` as a job."""

from __future__ import annotations

import contextlib
import shutil
import sys
import time

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import seal
from shapediag_proto.v1 import repro_pb2 as out
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.analysis.findings import messages
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.experiments.checking import Checker
from shapediag_server.experiments.experiment import Stopped, Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.tasks import ExperimentJob, Launch
from shapediag_server.reproducers import ablations, drafts, symptoms
from shapediag_server.reproducers.scripts import Script
from shapediag_server.reproducers.search import NoScript, Search
from shapediag_server.reproducers.symptoms import Symptom
from shapediag_server.reproducers.trials import Order, ScriptProcess

# After a job is cancelled or out of time, it has this long to confirm the smallest script so far.
_SECONDS_TO_FINISH = 90


class ReproJob(ExperimentJob):
    _activity, _finish_by = "running the program as it is", 0.0
    _search: Search | None = None

    def _experiment(self, launch: Launch, root: str) -> None:
        """With --python the program is run with that, and with our own torch if that has no finding."""
        answer, named = self.answer.reproducer, self.spec.python
        pythons = list(dict.fromkeys([named or sys.executable, sys.executable]))
        with contextlib.ExitStack() as stack:

            def launcher(python: str, allow_network: bool) -> Launcher:
                (spec := pb.JobSpec()).CopyFrom(self.spec)
                spec.python, spec.allow_network = python, allow_network
                return stack.enter_context(contextlib.closing(launch(spec)))

            try:
                for python in pythons:
                    self._announce(first := launcher(python, self.spec.allow_network), "to reduce it")
                    # Changed copies of the program get no network, whatever the program itself may.
                    process = ScriptProcess(launcher(python, allow_network=False))
                    run, finding = self._first_run(Runner(first), python == pythons[0])
                    if finding:
                        others = (launcher(each, allow_network=False) for each in pythons if each != python)
                        self._reproduce(run, finding, process, [ScriptProcess(each) for each in others])
                        return
                    run.release()
            except (NoScript, Stopped) as reason:
                answer.verdict, answer.reason = "failed", str(reason)
                if not self.trace.exists() or not self.trace.stat().st_size:
                    seal(self.trace, "crashed" if self._abort else "timeout", str(reason), self.spec.label)
            finally:
                answer.trials = self._search.trials.count if self._search else 0

    def _first_run(self, runner: Runner, is_wanted: bool) -> tuple[ProgramRun, Diagnosis | None]:
        """Unless it `is_wanted`, only a finding about shapes counts: the program may not run with this torch."""
        run, answer = runner.first(Files()), self.answer.reproducer
        if run.obstacle:
            raise NoScript(run.obstacle)
        finding = self._chosen(run)
        # An export is narrowed only by what eager mode accepts.
        if (not finding or finding.kind == "narrowed") and not run.failed and run.sites:
            self._activity = "comparing compiled calls with eager mode"
            with contextlib.suppress(Unanswered):
                Checker(runner, run, is_thorough=not finding).check()
            finding = self._chosen(run)
        if not is_wanted and (not finding or finding.kind == "not_shape"):
            return run, None
        shutil.copyfile(run.trace_path, self.trace)
        if finding is None:
            known = listed([f"{each.id} ({each.kind})" for each in run.diagnoses], 6)
            if wanted := self.spec.repro.finding:
                raise Error(
                    f"no finding has the id {wanted[:80]}; "
                    + (f"there are {known}" if known else "it has none")
                )
            if run.failed:
                raise NoScript(f"the program has no finding to reduce: {run.failure}")
            answer.verdict = "no_finding"
            answer.reason = (
                "it neither fails nor recompiles" if run.program.compiles else "it compiles nothing"
            )
            answer.reason += f"; --finding takes {known}" * bool(known)
        return run, finding

    def _chosen(self, run: ProgramRun) -> Diagnosis | None:
        if wanted := self.spec.repro.finding:
            found = sorted(
                (each for each in run.diagnoses if each.id.startswith(wanted)), key=lambda each: each.id
            )
        else:
            found = [each for each in run.diagnoses if each.severity != "note" or each.kind == "recompile"]
            # No script can fail in the same way as a specialization that has cost nothing.
            found = [
                each
                for each in found
                if each.kind != "specialization" or not Symptom.of(run.program, each).is_silent
            ]
        return next(iter(found), None)

    def _reproduce(
        self, run: ProgramRun, finding: Diagnosis, process: ScriptProcess, others: list[ScriptProcess]
    ) -> None:
        answer = self.answer.reproducer
        answer.CopyFrom(out.Reproducer(finding=messages.finding(finding)))
        self._search = search = Search(run, finding, process, lambda text: setattr(self, "_activity", text))
        try:
            search.reduce([self.spec.working_directory, *self.spec.import_paths], not self.spec.unconfined)
            script, plain = search.finish(answer)
        except Stopped as reason:
            answer.notes.append(f"{reason}, so this is the smallest script so far")
            self._finish_by = time.monotonic() + _SECONDS_TO_FINISH
            try:
                script, plain = search.finish(answer)
            except NoScript as lack:
                raise NoScript(f"{reason}, and {lack}") from None
        answer.verdict, self._activity = "reproduced", "trying the script in other ways"
        self._finish_by = 0 if self._abort else self._finish_by
        try:
            answer.ablations.extend([_with_other_torch(script, each, search) for each in others])
            for each in ablations.ablations(script, search.trials):
                answer.ablations.append(each)
        except Stopped as reason:
            answer.notes.append(f"{reason} before the script had been tried in every other way")
        if any(each.way == ablations.EAGER for each in answer.ablations):
            fatal = symptoms.fatal_failure(run.program, finding) if search.trials.symptom.raised else None
            ablations.conclude(answer, finding, fatal)
        answer.issue = drafts.draft(answer, plain)

    def _check(self) -> None:
        if time.monotonic() >= self._finish_by:
            super()._check()

    def _doing(self) -> tuple[int, str]:
        return self._search.trials.count if self._search else 1, self._activity


def _with_other_torch(script: Script, process: ScriptProcess, search: Search) -> out.Ablation:
    plain = process.ask(Order(text=script.formatted(), way=Order.PLAIN, seconds=search.trials.seconds))
    way = f"torch {plain.versions.get('PyTorch version', 'of the other Python')}"
    symptom = search.trials.symptom
    if symptom.is_silent and plain.status == "ok":
        return out.Ablation(way=way, outcome="unknown", detail="a plain run does not show this finding")
    # Another version may well raise it from another function.
    is_same = plain.type == symptom.raised.type if symptom.raised else symptom.ends_alike(plain)
    return ablations.ablation(way, plain, is_same)
