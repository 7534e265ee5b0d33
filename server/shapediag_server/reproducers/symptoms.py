"""What a script must show to count as the same failure."""

from __future__ import annotations

import os
from dataclasses import dataclass

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.analysis import Program
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Fact
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.errors import failures
from shapediag_server.analysis.model.errors.failures import Failure

_BACKENDS = {"dynamo": "eager", "guards": "eager", "aot_autograd": "aot_eager"}
_COMPARISON = ("AssertionError", "assert_close")


@dataclass(frozen=True)
class Raised:
    # Of the exception that ends the program, with the innermost function of torch in its traceback.
    type: str
    function: str
    # Of its first cause: the type, and the family of its message or else its function.
    root: tuple[str, str] = ("", "")

    @classmethod
    def of(cls, failure: Failure) -> Raised:
        trace = failure.trace
        last = trace.event(trace.record.end.error).error.chain[0]
        root = failure.match.family if failure.match else _function(trace, failure.root)
        return cls(last.type.rpartition(".")[2], _function(trace, last), (failure.type, root))


def _function(trace: Trace, raised: trace_pb2.Raised) -> str:
    return next((name for file, name in places.calls(trace, raised.traceback) if "/torch/" in file), "")


@dataclass(frozen=True)
class Symptom:
    kind: str
    mechanism: str
    raised: Raised | None
    recompiles: bool

    @classmethod
    def of(cls, program: Program, finding: Diagnosis) -> Symptom:
        if finding.kind == "wrong_result":
            return cls(finding.kind, finding.mechanism, Raised(*_COMPARISON), False)
        fatal = fatal_failure(program, finding)
        is_behind = finding is program.view(findings).diagnoses[0] and finding.severity != "note"
        if fatal and not (is_behind or Fact(fatal.trace.name, fatal.id) in _facts(finding)):
            fatal = None
        recompiles = not fatal and (finding.kind == "recompile" or bool(finding.seconds_lost))
        return cls(finding.kind, finding.mechanism, Raised.of(fatal) if fatal else None, recompiles)

    @property
    def is_silent(self) -> bool:
        """Whether a plain run shows nothing of it."""
        return not (self.raised or self.recompiles or self.kind == "narrowed")

    def ends_alike(self, outcome: pb.ScriptOutcome) -> bool:
        """All that a plain run can tell."""
        if self.raised:
            return (outcome.type, outcome.function) == (self.raised.type, self.raised.function)
        if self.kind == "narrowed":
            return outcome.status == "raised"
        return outcome.status == "ok" and (outcome.compiles > 1 or not self.recompiles)

    def findings_in(self, program: Program) -> list[Diagnosis]:
        """Those that are the same."""
        own = failures.fatal_failure(program.main)
        if self.raised and (own is None or Raised.of(own) != self.raised):
            return []
        every = program.view(findings).diagnoses
        return [each for each in every if self._is_like(each)]

    def _is_like(self, found: Diagnosis) -> bool:
        if self.kind == "narrowed":
            # The script makes a call that the export refuses.
            return (found.kind, found.mechanism) == ("runtime_assert", "export_guard")
        if self.kind == "unknown" and self.raised:
            # A rule may explain in a short script what it could not in the program.
            return found.explains is not None
        if self.kind == "specialization" and self.recompiles and not found.seconds_lost:
            return False
        return (found.kind, found.mechanism) == (self.kind, self.mechanism)


def _facts(finding: Diagnosis) -> set[Fact]:
    return {Fact(each.process, each.event) for each in finding.evidence if isinstance(each, Fact)}


def fatal_failure(program: Program, finding: Diagnosis) -> Failure | None:
    """Of the process that has the finding."""
    return failures.fatal_failure(_process(program, finding))


def _process(program: Program, finding: Diagnosis) -> Trace:
    return next(each for each in program.processes if each.name == finding.process)


def quickest_backend(program: Program, finding: Diagnosis) -> str:
    """The first that has every stage in which the finding's events happened. Empty if it takes the program's own."""
    trace = _process(program, finding)
    phases = {trace.event(each.event).phase for each in _facts(finding) if each.event}
    return min((_BACKENDS.get(each, "") for each in phases), default="")


def named_lines(finding: Diagnosis) -> list[tuple[str, int]]:
    """The cause first."""
    steps = (each.place for each in (finding.cause, *finding.related) if each and each.place)
    return list(dict.fromkeys((os.path.realpath(each.file), each.line) for each in steps))
