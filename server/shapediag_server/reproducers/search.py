"""From one finding of a run to a confirmed script."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable

from shapediag_proto.v1 import repro_pb2 as out
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.reproducers import ablations, bundling, drafts, slicing, symptoms
from shapediag_server.reproducers.anonymizing import is_telling
from shapediag_server.reproducers.dead_code import remove_dead_code
from shapediag_server.reproducers.scripts import MOST_LINES, Script
from shapediag_server.reproducers.shrinking import Shrinker
from shapediag_server.reproducers.trials import Order, ScriptProcess, Trials

# The time for making a short script shorter.
_LEAST_SECONDS, _TIMES_THE_RUN = 20, 2


class NoScript(Exception):
    """The text says why."""


class Search:
    def __init__(
        self, run: ProgramRun, finding: Diagnosis, process: ScriptProcess, say: Callable[[str], None]
    ) -> None:
        self._run, self._finding, self._say = run, finding, say
        self.trials = Trials(process, symptoms.Symptom.of(run.program, finding), run.elapsed)
        self._shrinker = Shrinker(self.trials, max(_LEAST_SECONDS, _TIMES_THE_RUN * run.elapsed))

    def reduce(self, roots: list[str], may_change_source: bool) -> None:
        """The user's modules are found in `roots`."""
        self._say("cutting the call down to the operations that matter")
        is_sliced = slicing.sliced(self._run, self._finding, self.trials, self._shrinker)
        self._run.release()
        if not is_sliced:
            if not may_change_source:
                raise NoScript(
                    "no part of one call has the finding, and a changed copy of the program is run only confined"
                )
            self._say("cutting the program's source down")
            self._begin_with_source(roots)
        self._say("making the script smaller")
        self._shrinker.shrink()

    def _begin_with_source(self, roots: list[str]) -> None:
        entry, trials = self._run.observation.entry, self.trials
        if not entry or self._finding.kind == "wrong_result":
            raise NoScript("the call's operations, with made-up data, do not have the finding")
        lines = symptoms.named_lines(self._finding)
        whole = bundling.bundled(self._run.files, entry, [os.path.dirname(entry), *roots], lines)
        for as_target in (False, True):
            for script in (Script.of(remove_dead_code(whole.tree())), whole):
                trials.begin_anew("", as_target)
                trials.eager_error = trials.run(script, Order.EAGER).type
                if trials.passes(script):
                    self._shrinker.take(script)
                    return
        raise NoScript(
            "the finding was lost both when its call was cut out, and when the program's files were joined"
        )

    def finish(self, answer: out.Reproducer) -> tuple[Script, pb.ScriptOutcome]:
        """Put the smallest script so far into the answer. Returns it, with its run in a fresh process."""
        if self._shrinker.script is None:
            raise NoScript("no script with the finding had been found")
        self._say("confirming the script with plain torch")
        if (script := self._shrinker.shareable()) is None:
            raise NoScript("the smallest script needs a name, a string or a file of yours")
        plain = self.trials.run(script, Order.PLAIN)
        if not self.trials.symptom.ends_alike(plain):
            raise NoScript(
                f"in a fresh process with plain torch the smallest script {ablations.ending(plain)}"
            )
        logs = "recompiles" if self.trials.symptom.recompiles else "dynamic"
        hint = f"# It raises nothing. Run it with TORCH_LOGS={logs}.\n" * (plain.status == "ok")
        answer.script, answer.lines = hint + script.formatted(), script.lines
        answer.confirmed = drafts.without_folders(ablations.ending(plain))
        answer.torch_version = plain.versions.get("PyTorch version", "")
        answer.libraries.extend(sorted({each.partition(".")[0] for each in script.libraries}))
        if answer.libraries:
            answer.notes.append(f"it could not be freed of {listed(answer.libraries)}")
        if script.lines > MOST_LINES:
            answer.notes.append(f"it could not be brought down to {MOST_LINES} lines")
        constants = (each.value for each in ast.walk(script.tree()) if isinstance(each, ast.Constant))
        if numbers := sorted(set(map(str, filter(is_telling, constants)))):
            answer.notes.append(
                f"it keeps {listed(numbers)} from your program, since no other number would do"
            )
        return script, plain
