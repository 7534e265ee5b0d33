"""What a report has checked, and what it has not."""

from __future__ import annotations

from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.model.compiles import Compile, compile_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording.phrases import listed


def checked(program: Program) -> list[str]:
    if program.is_saved:
        return []
    exported = program.exported
    found = ["the calls that were made"] if len(exported) < len(program.compiles) else []
    return found + (["the sizes that were declared"] if exported else [])


def _undecided(program: Program) -> list[Compile]:
    if not (program.has_exports or program.holds("enforcement")):
        return []
    from shapediag_server.analysis.model.export.narrowings import narrowings
    from shapediag_server.analysis.model.export.unenforced import unchecked_guards

    return [*program.view(narrowings).undecided, *program.view(unchecked_guards).undecided]


def _converts_unrecorded(program: Program) -> bool:
    from shapediag_server.analysis.model.export.runtimes import FILTER

    return any(
        not compile_of(trace, event.compile).has_guards
        for trace in program.processes
        for _, event in trace.events("enforcement")
        if event.enforcement.runner != FILTER
    )


def unchecked(program: Program) -> list[str]:
    found = [] if program.compiles else ["nothing was compiled"]
    if program.is_saved:
        found.append("a saved program does not say what was declared")
    if not program.complete:
        found.append("the trace is incomplete")
    if program.view(findings).gaps:
        found.append("a rule crashed")
    elif undecided := _undecided(program):
        found.append(
            f"the solver gave up on the declared sizes of {listed(each.label for each in undecided)}"
        )
    if program.holds("enforcement") and _converts_unrecorded(program):
        found.append("the guards of a program that was converted, since its export was not recorded")
    return found
