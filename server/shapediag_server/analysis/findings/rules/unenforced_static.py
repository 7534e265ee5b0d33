"""unenforced_guard: a filter dropped the guards that would have let torch notice another size."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, compose
from shapediag_server.analysis.findings.help import enforcing
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.export.runtimes import FILTER, Runtime, runtimes
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.torchtext import sources

KIND = "unenforced_guard"


def rule(program: Program) -> Iterator[Diagnosis]:
    for runtime in (each for compiled in program.compiles for each in runtimes(compiled)):
        if runtime.kind == FILTER:
            yield from _static(runtime)
            yield from _equal(runtime)


def _lost(runtime: Runtime, kind: str) -> list[str]:
    return [
        names.condition(each)
        for each in runtime.compile.conditions
        if each.kind == kind
        and not runtime.keeps(each)
        and not any(map(sources.is_layout, each.expr.symbols))
        if not sources.is_model_state(each.source)
    ]


def _static(runtime: Runtime) -> Iterator[Diagnosis]:
    """Whoever made some sizes dynamic has said that the others never change."""
    compiled, trace, read = runtime.compile, runtime.compile.trace, runtime.fact.size_read
    lost = _lost(runtime, "size")
    is_static = not any(sources.dimension_of(source) for source in compiled.symbol_of)
    if lost and is_static and (read or compiled.row.backend != "eager"):
        note = "reads a size as a plain number" if read else "the first call's sizes are taken for constants"
        yield compose(
            KIND,
            "static",
            f"{compiled.function} was compiled only for {listed(lost, 2)}, and nothing checks that",
            parts.concerning(trace, compiled.id),
            parts.blame(trace, places.innermost(trace, read) or runtime.place, note, read),
            enforcing.dropping(runtime),
            "a call with any other size runs this same graph; that is harmless only while no size changes",
            enforcing.KEEP_GUARDS,
            severity="warning" if read else "note",
        )


def _equal(runtime: Runtime) -> Iterator[Diagnosis]:
    """A note, since with one symbol for both, no guard tells whether the code needs them to be equal."""
    compiled = runtime.compile
    if lost := _lost(runtime, "duck"):
        yield compose(
            KIND,
            "duck_sizing",
            f"{compiled.function} was compiled only for {listed(lost, 2)}, and nothing checks that",
            parts.concerning(compiled.trace, compiled.id),
            parts.blame(compiled.trace, runtime.place, "they are equal in this call, so they share a symbol"),
            parts.fact(compiled.trace, runtime.id),
            "a filter drops that guard, so where they differ the graph may use one for the other",
            enforcing.KEEP_GUARDS,
            severity="note",
        )
