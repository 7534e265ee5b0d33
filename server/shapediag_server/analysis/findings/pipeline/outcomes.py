"""What became of an error decides whether its diagnosis is told, and how severe it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from shapediag_server.analysis.findings.catalog import UNEXPLAINED
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Explained, Fact, Inference, Step
from shapediag_server.analysis.findings.pipeline.eager import with_eager
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile, compile_of
from shapediag_server.analysis.model.errors.failures import Failure, fatal_failure
from shapediag_server.analysis.model.export.retries import attempts, is_static_in_the_end
from shapediag_server.analysis.model.export.runtimes import ONNX, is_onnx_step, runtimes
from shapediag_server.analysis.model.program import Program
from shapediag_server.torchtext import errors

_OF_RUNTIME = (*UNEXPLAINED, "shape_mismatch")
_NARROWING = ("unenforced_guard", "constraint_violation", "specialization")


def outcomes(program: Program, claims: Mapping[Explained, list[Diagnosis]]) -> Iterator[Diagnosis]:
    """The diagnoses of errors, one for each root cause, by what became of each error."""
    explained = [
        (failure, claims[key])
        for failure in program.failures
        if (key := Explained(failure.trace.name, failure.id)) in claims
    ]
    # A launcher's own error says only that a process failed, so the process's comes first.
    explained.sort(key=lambda pair: not pair[0].trace.name)
    child_failed = any(failure.trace.name and failure.fatal for failure, _ in explained)
    seen: set[object] = set()
    for failure, diagnoses in explained:
        if failure.fatal and not failure.in_compile:
            diagnoses = _as_compiled(failure, diagnoses[0].kind, explained) or diagnoses
        if failure.fatal and child_failed and not failure.trace.name and diagnoses[0].kind in UNEXPLAINED:
            continue
        compiled = failure.failed_compile
        # Of an exporter's own attempts, it is the first that torch reports.
        if compiled and not failure.fatal and attempts(compiled)[0] is not compiled:
            continue
        new = [each for each in diagnoses if (failure.trace.name, each.root) not in seen]
        seen.update((failure.trace.name, each.root) for each in new)
        for each in new:
            if failure.fatal:
                yield with_eager(failure, each) if each is new[0] else each
            # A break on a tensor's data is everyday Dynamo, and no shape problem.
            elif each.mechanism != "tensor_data" or compiled:
                yield _outlived(failure, each)


def _as_compiled(
    fatal: Failure, kind: str, explained: list[tuple[Failure, list[Diagnosis]]]
) -> list[Diagnosis]:
    """Where torch gave up on a line and ran it eagerly, the compile knows more than the eager error."""
    same_line = [
        diagnoses
        for failure, diagnoses in explained
        if failure.trace is fatal.trace and failure is not fatal and diagnoses[0].kind == kind
        if places.line_key(failure.surfaced) == places.line_key(fatal.surfaced)
    ]
    return same_line[-1] if same_line else []


def _outlived(failure: Failure, diagnosis: Diagnosis) -> Diagnosis:
    if is_onnx_step(attempt := compile_of(failure.trace, failure.event.compile)):
        # A specialization stays in the file. What else the second export lost, another rule says.
        specialized = bool(failure.event.error.violations) and is_static_in_the_end(attempt)
        diagnosis = diagnosis.plus("torch.onnx.export caught this error, and exported again in another way")
        return replace(diagnosis, severity="warning" if specialized else "note")
    if failure.broke_graph:
        diagnosis = diagnosis.plus("torch broke the graph here and ran this part eagerly")
        if diagnosis.kind == "symbolic_unsupported" and not failure.failed_compile:
            diagnosis = replace(diagnosis, kind="graph_break", mechanism="unsupported")
    elif (compiled := failure.failed_compile) and len(attempts(compiled)) > 1:
        diagnosis = diagnosis.plus(f"{compiled.row.retried_by} then tried again in another way")
    elif failure.in_compile:
        diagnosis = diagnosis.plus("the program went on: it caught this error, or torch fell back to eager")
    return replace(diagnosis, severity="warning") if failure.in_compile else diagnosis


def with_refusals(program: Program, diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """Where torch refused to recompile and that ended a process, the recompile's cause is the error."""
    diagnoses = list(diagnoses)
    for fatal in filter(None, map(fatal_failure, program.processes)):
        label = fatal.trace.label(fatal.refused_compile)
        for position in [position for position, each in enumerate(diagnoses) if label in each.compiles][:1]:
            stopped = diagnoses[position].plus(
                f"the program stopped there: {fatal.headline}", Fact(fatal.trace.name, fatal.id)
            )
            diagnoses[position] = replace(stopped, severity="error")
    return diagnoses


def with_runtime_failures(program: Program, diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """ONNX Runtime's error about a shape stands under the finding by which the file holds only for some sizes."""
    for fatal in filter(None, map(fatal_failure, program.processes)):
        explained = Explained(fatal.trace.name, fatal.id)
        own = [each for each in diagnoses if each.explains == explained and each.kind in _OF_RUNTIME]
        converted = {each.label for one in program.compiles if _has_onnx(one) for each in attempts(one)}
        causes = [
            each
            for each in diagnoses
            if each.kind in _NARROWING and each.severity != "note" and converted.intersection(each.compiles)
        ]
        if own and causes and errors.is_shape_error_of_onnx_runtime(fatal.root.message):
            joined = causes[0].plus(
                Step(fatal.call, "ONNX Runtime then fails at this call"),
                fatal.headline,
                Fact(fatal.trace.name, fatal.id),
                Inference("the runtime's error is about a shape, and the file holds only for some"),
            )
            rest = (each for each in diagnoses if each is not causes[0] and each not in own)
            diagnoses = [replace(joined, severity="error"), *rest]
    return diagnoses


def _has_onnx(compiled: Compile) -> bool:
    return any(each.kind == ONNX for each in runtimes(compiled))
