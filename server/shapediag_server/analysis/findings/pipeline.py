"""Runs each rule alone, and settles what they say into one list with the most important first."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from shapediag_server.analysis.findings import catalog
from shapediag_server.analysis.findings.diagnosis import SEVERITIES, Concerns, Diagnosis, Explained, Fact
from shapediag_server.analysis.findings.identity import identified
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.errors import Failure, fatal_failure
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.retries import attempts
from shapediag_server.analysis.model.runners import is_onnx_step
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import clip

Rule = Callable[[Program], Iterable[Diagnosis]]
# An error belongs to the first rule that explains it, so those with the firmest evidence come first.
_ORDER = (
    "stale_symbol",
    "unbound_symbol",
    "division_by_zero",
    "undecided_by_spec",
    "data_dependent",
    "constraint_violation",
    "contradicted_example",
    "runtime_assert",
    "symbolic_unsupported",
    "fake_kernel",
    "shape_mismatch",
    "graph_break",
    "not_shape",
    "failed_compile",
    "undecided_branch",
    "unbound_in_code",
    "unenforced_guard",
    "unenforced_static",
    "narrowed",
    "specialization",
    "changed_sizes",
    "failed_guard",
    "changed_values",
    "cuda_graphs",
)
RULES: Mapping[str, Rule] = {
    name: importlib.import_module(f"{__package__}.rules.{name}").rule for name in _ORDER
}


@dataclass(frozen=True)
class Findings:
    diagnoses: list[Diagnosis]
    # One for each rule that crashed.
    gaps: list[str]


def findings(program: Program, rules: Mapping[str, Rule] = RULES) -> Findings:
    claims: dict[Explained, list[Diagnosis]] = {}
    others, gaps = [], []
    for name, rule in rules.items():
        found: list[Diagnosis] = []
        try:
            found.extend(rule(program))
        except Exception as fault:
            gaps.append(
                f"the rule {name} crashed, so its findings may be missing; please report this bug in shapediag"
                f" with the trace: {type(fault).__name__}: {clip(str(fault), 200)}"
            )
        # That nothing else explains an error means little, if a rule that might have done so crashed.
        found = [each for each in found if not (gaps and each.kind == "not_shape")]
        taken = set(claims)
        for each in found:
            if each.explains is None:
                others.append(each)
            elif each.explains not in taken:
                claims.setdefault(each.explains, []).append(each)
    errors = list(_outcomes(program, claims)) if claims else []
    # A call that an exported program refused shows the same narrowing as an error.
    blamed = {places.line_key(each.cause.place) for each in errors if each.cause}
    others = [each for each in others if each.kind != "narrowed" or each.root[1] not in blamed]
    errors, others = _one_for_each_break(errors, others)
    others = _with_refusals(program, _ranked(program, others))
    told = _less_superseded([*errors, *others])
    every = sorted(_across_processes(told), key=lambda each: SEVERITIES.index(each.severity))
    return Findings(identified(every), gaps)


def _less_superseded(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """These kinds say that a call raises or recompiles, which is untrue where nothing checks their guard."""
    unenforced = {
        (each.root[1], label)
        for each in diagnoses
        if each.kind == "unenforced_guard" and each.severity != "note"
        for label in each.compiles
    }
    return [
        each
        for each in diagnoses
        if each.kind not in ("narrowed", "specialization", "constraint_violation")
        or each.severity == "error"
        or not each.compiles
        or not all((each.root[1], label) in unenforced for label in each.compiles)
    ]


def _outcomes(program: Program, claims: Mapping[Explained, list[Diagnosis]]) -> Iterator[Diagnosis]:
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
        if failure.fatal and child_failed and not failure.trace.name and diagnoses[0].kind == "not_shape":
            continue
        compiled = failure.failed_compile
        # Of an exporter's own attempts, it is the first that torch reports.
        if compiled and not failure.fatal and attempts(compiled)[0] is not compiled:
            continue
        new = [each for each in diagnoses if (failure.trace.name, each.root) not in seen]
        seen.update((failure.trace.name, each.root) for each in new)
        for each in new:
            if failure.fatal:
                yield each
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
    if is_onnx_step(compile_of(failure.trace, failure.event.compile)):
        # A pin stays in the file. What else the second export lost, another rule says.
        pinned = any(each.kind == "pinned" for each in failure.event.error.violations)
        diagnosis = diagnosis.plus("torch.onnx.export caught this error, and exported again in another way")
        return replace(diagnosis, severity="warning" if pinned else "note")
    if failure.broke_graph:
        diagnosis = diagnosis.plus("torch broke the graph here and ran this part eagerly")
        if diagnosis.kind == "symbolic_unsupported" and not failure.failed_compile:
            diagnosis = replace(diagnosis, kind="graph_break", mechanism="unsupported")
    elif (compiled := failure.failed_compile) and len(attempts(compiled)) > 1:
        diagnosis = diagnosis.plus(f"{compiled.row.retried_by} then tried again in another way")
    elif failure.in_compile:
        diagnosis = diagnosis.plus("the program went on: it caught this error, or torch fell back to eager")
    return replace(diagnosis, severity="warning") if failure.in_compile else diagnosis


def _one_for_each_break(
    errors: list[Diagnosis], others: list[Diagnosis]
) -> tuple[list[Diagnosis], list[Diagnosis]]:
    """A break stands for the error that caused it, unless the line then failed in earnest."""

    def line(each: Diagnosis) -> object:
        return each.process, places.line_key(each.cause.place if each.cause else None)

    failed = {line(each) for each in errors if each.severity == "error"}
    others = [each for each in others if each.kind != "graph_break" or line(each) not in failed]
    broken = {line(each) for each in others if each.kind == "graph_break"}
    return [each for each in errors if line(each) not in broken], others


def _ranked(program: Program, diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """What cost the most compiles comes first."""
    kinds = list(catalog.KINDS)
    order = {compiled.label: position for position, compiled in reversed(list(enumerate(program.compiles)))}

    def rank(each: Diagnosis) -> tuple[int, ...]:
        first = order.get(each.compiles[0], 0) if each.compiles else 0
        cost = len(each.compiles) if each.seconds_lost else 0
        return SEVERITIES.index(each.severity), -cost, kinds.index(each.kind), first

    return sorted(diagnoses, key=rank)


def _with_refusals(program: Program, diagnoses: list[Diagnosis]) -> list[Diagnosis]:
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


def _across_processes(diagnoses: list[Diagnosis]) -> Iterator[Diagnosis]:
    """A cause that several ranks or children share stands once."""
    shared: dict[object, list[Diagnosis]] = {}
    for position, each in enumerate(diagnoses):
        key = (each.root, each.severity, each.mechanism, each.subject) if each.process else position
        shared.setdefault(key, []).append(each)
    for first, *rest in shared.values():
        where = first.process and f"in {listed(each.process for each in (first, *rest))}"
        yield first.plus(where, [(each.evidence, map(Concerns, each.compiles)) for each in rest])
