"""A compile failed, the program went on, and no other rule explains the error. Its message gives the kind."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import catalog, parts
from shapediag_server.analysis.findings.catalog.entries import FAILED_COMPILE
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.suggestions import Inquiry
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.export.retries import attempts
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.torchtext import reasons

MECHANISM = FAILED_COMPILE.slug


def rule(program: Program) -> Iterator[Diagnosis]:
    # One fault in a backend fails every frame that it is given.
    alike: dict[tuple[str, str], list[tuple[Failure, Compile]]] = {}
    for failure in (each for each in program.failures if not each.fatal):
        if (compiled := failure.failed_compile) and not attempts(compiled)[-1].made_graph:
            key = failure.trace.name, reasons.without_numbers(failure.headline)
            alike.setdefault(key, []).append((failure, compiled))
    for group in alike.values():
        first, functions = (
            group[0][0],
            listed(compiled.function or compiled.row.label for _, compiled in group),
        )
        named = first.match.kind if first.match and first.match.certain else ""
        is_open = not first.says("not_shape") and any(env.births for env in first.environments())
        kind = named if catalog.has_mechanism(named, MECHANISM) else "unknown" if is_open else "not_shape"
        for failure, _ in group:
            yield compose(
                kind,
                MECHANISM,
                f"compiling {functions} failed: {first.headline}",
                parts.explaining(failure, *(compiled.id for _, compiled in group)),
                Step(failure.surfaced, "raised here"),
                Step(failure.call, "the compile began here") if failure.call != failure.surfaced else None,
                _doubts(kind),
                subject=functions,
            )


def _doubts(kind: str) -> Iterator[Part]:
    if kind not in catalog.UNEXPLAINED:
        yield Inference("the kind is that of the message; nothing recorded shows its cause")
    elif kind == "unknown":
        yield "nothing recorded ties this error to the compile's symbolic sizes, and nothing rules them out"
        yield Inference("no rule explains this error, which does not prove that shapes played no part")
        yield Inquiry(
            "compile with static sizes: if it fails in the same way, they are not the cause",
            when="to rule them out",
        )
