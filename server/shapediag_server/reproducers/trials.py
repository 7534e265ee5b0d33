"""Runs candidate scripts, remembers each answer, and says which of them are the same failure."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.analysis import Program
from shapediag_server.experiments.experiment import Experiment, Unanswered
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.reproducers.scripts import Script
from shapediag_server.reproducers.symptoms import Symptom

Order = pb.ScriptOrder
_OF_EAGER_TOO = ("shape_mismatch", "division_by_zero", "runtime_assert", "not_shape", "unknown")
_ONNX = ("onnxscript.optimizer", "torch.onnx._internal.exporter._compat")
_LEAST_SECONDS, _LEAST_EAGER_SECONDS, _TIMES_THE_SLOWEST = 60, 2, 4


class ScriptProcess:
    """An experiment that runs scripts. If it is lost, another takes its place."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self.trace = launcher, launcher.folder / "script.sdtrace"
        self._experiment: Experiment | None = self._start()

    def _start(self) -> Experiment:
        purpose = experiment_pb2.ExperimentOrder.SCRIPTS
        return self._launcher.start(experiment_pb2.ExperimentOrder(purpose=purpose))

    def ask(self, order: pb.ScriptOrder) -> pb.ScriptOutcome:
        experiment, self._experiment = self._experiment or self._start(), None
        self.trace.unlink(missing_ok=True)
        order.trace = str(self.trace)
        try:
            experiment.wait()
            outcome = experiment.ask(experiment_pb2.ExperimentRequest(script=order)).script
            self._experiment = experiment
        except Unanswered as reason:
            if experiment.error:
                raise Error(experiment.error) from None
            outcome = pb.ScriptOutcome(status="crashed", message=str(reason))
        finally:
            if self._experiment is None:
                experiment.close()
        return outcome


class Trials:
    def __init__(self, process: ScriptProcess, symptom: Symptom, seconds: float) -> None:
        """The program itself took that many `seconds`."""
        self._process, self.symptom, self.count = process, symptom, 0
        self.seconds = max(_LEAST_SECONDS, _TIMES_THE_SLOWEST * seconds)
        self._eager_seconds = self.seconds
        # The type of the exception that a script must end with in eager mode; empty for none.
        self.eager_error = ""
        # Whether scripts get the target's folder and arguments.
        self.as_target = False
        self._known: dict[object, bool] = {}

    def run(self, script: Script, way: Order.Way, seconds: float = 0) -> pb.ScriptOutcome:
        is_plain = way == Order.PLAIN
        order = Order(text=script.formatted() if is_plain else script.text, way=way)
        order.seconds, order.as_target = seconds or self.seconds, self.as_target and not is_plain
        order.libraries.extend(
            () if is_plain else (*script.libraries, *_ONNX * ("torch.onnx" in script.text))
        )
        return self._process.ask(order)

    def known_to_torch(self, words: Iterable[str]) -> Sequence[str]:
        order = Order(words=sorted(words))
        return self._process.ask(order).words if order.words else ()

    def passes(self, script: Script) -> bool:
        if (key := (script, self.as_target, self.eager_error)) not in self._known:
            self._known[key] = script.binds_every_name and self._try(script)
        return self._known[key]

    def _try(self, script: Script) -> bool:
        """Eager mode comes first, since it takes far less time."""
        self.count += 1
        eager, began = self.run(script, Order.EAGER, self._eager_seconds), time.monotonic()
        # Where eager mode fails only after the call that matters, that part may go.
        allowed = (self.eager_error, *[""] * (self.symptom.kind not in _OF_EAGER_TOO))
        if eager.status not in ("ok", "raised") or eager.type not in allowed:
            return False
        if not self.is_shown(script, self.run(script, Order.RECORDED)):
            return False
        self.eager_error = eager.type
        # A change may leave a loop without an end.
        self._eager_seconds = max(_LEAST_EAGER_SECONDS, _TIMES_THE_SLOWEST * (time.monotonic() - began))
        return True

    def is_shown(self, script: Script, outcome: pb.ScriptOutcome) -> bool:
        """Whether the recorded run that has just ended has the finding, at a line that comes from the program's."""
        if not self.symptom.ends_alike(outcome) or self.symptom.kind == "wrong_result":
            return self.symptom.ends_alike(outcome)
        try:
            found = self.symptom.findings_in(Program.of(Trace.open(self._process.trace)))
        except (OSError, TraceFormatError):
            return False
        steps = (step.place for each in found for step in (each.cause, *each.related) if step and step.place)
        lines = {each.line for each in steps if os.path.basename(each.file) == "repro.py"}
        return bool(found) and (not script.causes or not lines or bool(lines & script.causes))

    def begin_anew(self, eager_error: str, as_target: bool = False) -> None:
        self.eager_error, self.as_target, self._eager_seconds = eager_error, as_target, self.seconds
