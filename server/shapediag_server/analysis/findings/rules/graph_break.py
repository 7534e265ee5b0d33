"""graph_break: a symbolic size broke the graph. The recompiles on the break's result belong to this finding."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Option
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.size_breaks import (
    SizeBreak,
    following,
    size_break,
    size_breaks,
)
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.torchtext import folding

KIND = "graph_break"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        if (failure.fatal or failure.failed_compile) and (found := size_break(failure.trace, failure.id)):
            yield _broken(found, "error").plus(
                parts.explaining(failure), "this compile allows no graph break"
            )
    for group in (each for process in program.processes for each in size_breaks(process)):
        trace, later = group[0].env.trace, following(group)
        skipped = [each.compile.function for each in group if each.compile.end.outcome == "skipped"]
        yield _broken(group[0], "warning").plus(
            parts.concerning(trace, *(each.compile.id for each in group)),
            f"torch could not resume after it, and runs {listed(skipped)} eagerly" if skipped else None,
            "its result is an input of the graph after it, which recompiled when that changed"
            if later
            else None,
            parts.charged(later),
        )


def _broken(found: SizeBreak, severity: str) -> Diagnosis:
    env, call = found.env, found.call
    compared = [side for each in found.numbers for side in (each.args if each.op in CONDITIONS else [each])]
    sizes = listed((names.text(env, each) for each in compared if each.symbols), 2)
    callee = (call.callee if folding.only_passes_on(call.outer) else call.outer).removeprefix("builtins.")
    orders = folding.is_ordering(call.type)
    return compose(
        KIND,
        "ordering" if orders else "call",
        f"{callee} breaks the graph, because it {'compares' if orders else 'gets'} the symbolic {sizes}",
        parts.blame_event(env.trace, found.id, "Dynamo can trace this only with plain numbers"),
        parts.born(env, found.symbols, 2),
        _remedies(found),
        severity=severity,
    )


def _remedies(found: SizeBreak) -> Iterator[Part]:
    yield Advice("compute this outside the compiled function, and pass the result in")
    if found.compile.row.entry == "compile" and not any(map(found.env.asked_by_name, found.symbols)):
        yield Option("torch.compile", "dynamic", "False", cost="that takes one compile for each size")
