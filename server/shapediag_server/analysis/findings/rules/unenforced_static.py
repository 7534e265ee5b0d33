"""unenforced_guard: a filter dropped the guards that would have let torch notice another size."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import enforcing, parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, compose
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.runners import FILTER, Runner, runners
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.torchtext import sources

KIND = "unenforced_guard"


def rule(program: Program) -> Iterator[Diagnosis]:
    for runner in (each for compiled in program.compiles for each in runners(compiled)):
        if runner.kind == FILTER:
            yield from _static(runner)
            yield from _equal(runner)


def _lost(runner: Runner, kind: str) -> list[str]:
    return [
        names.condition(each)
        for each in runner.compile.conditions
        if each.kind == kind and not runner.keeps(each) and not any(map(sources.is_layout, each.expr.symbols))
        if not sources.is_model_state(each.source)
    ]


def _static(runner: Runner) -> Iterator[Diagnosis]:
    """Whoever made some sizes dynamic has said that the others never change."""
    compiled, trace, read = runner.compile, runner.compile.trace, runner.fact.size_read
    lost = _lost(runner, "size")
    is_static = not any(sources.dimension_of(source) for source in compiled.symbol_of)
    if lost and is_static and (read or compiled.row.backend != "eager"):
        note = "reads a size as a plain number" if read else "the first call's sizes are taken for constants"
        yield compose(
            KIND,
            "static",
            f"{compiled.function} was compiled only for {listed(lost, 2)}, and nothing checks that",
            parts.concerning(trace, compiled.id),
            parts.blame(trace, places.innermost(trace, read) or runner.place, note, read),
            enforcing.dropping(runner),
            "a call with any other size runs this same graph; that is harmless only while no size changes",
            enforcing.KEEP_GUARDS,
            severity="warning" if read else "note",
        )


def _equal(runner: Runner) -> Iterator[Diagnosis]:
    """A note, since with one symbol for both, no guard tells whether the code needs them to be equal."""
    compiled = runner.compile
    if lost := _lost(runner, "duck"):
        yield compose(
            KIND,
            "duck_sizing",
            f"{compiled.function} was compiled only for {listed(lost, 2)}, and nothing checks that",
            parts.concerning(compiled.trace, compiled.id),
            parts.blame(compiled.trace, runner.place, "they are equal in this call, so they share a symbol"),
            parts.fact(compiled.trace, runner.id),
            "a filter drops that guard, so where they differ the graph may use one for the other",
            enforcing.KEEP_GUARDS,
            severity="note",
        )
