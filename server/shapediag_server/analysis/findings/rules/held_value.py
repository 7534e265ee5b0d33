"""recompile, for a value that a graph break read. The code after the break takes it as an input, and guards on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, Step
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Option, Setting
from shapediag_server.analysis.model import syntax
from shapediag_server.analysis.model.compiles import FROM_INPUTS
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.causes import HELD, Case, held_in, only_turned_dynamic
from shapediag_server.analysis.model.recompiles.graph_break_outputs import BreakOutput
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic import clip
from shapediag_server.torchtext import sources

_MAX_STEPS = 3


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for group in (each for each in program.recompiles if each.mechanism == HELD):
        first = group.cases[0]
        if (read := held_in(first)) is None:
            continue
        trace, text = (
            first.miss.new.trace,
            first.conditions[0].subject if first.conditions else first.checks[0].text,
        )
        name = syntax.code(read.place) or sources.spell(sources.variable_of(text), first.miss.new.row.aliases)
        note = "runs outside the graph, and its result is an input of the next one"
        found = parts.recompile(
            group,
            f"{clip(name, 80)} breaks the graph, and the code after it recompiles when its result changes",
            parts.blame(trace, read.place, note, trace.event(read.event).stack, first.miss.new.row.caller),
            parts.fact(trace, read.event),
            list(dict.fromkeys(map(_needed, group.cases)))[:_MAX_STEPS],
            _remedies(read),
        )
        yield replace(found, severity="note") if all(map(only_turned_dynamic, group.cases)) else found


def _needed(case: Case) -> str | Step:
    miss = case.miss
    if not case.conditions:
        return f"a graph holds only for {names.failed(miss, [], case.checks)[0]}"
    failed = case.conditions[0]
    note = f"a graph needs {names.briefly(failed)}, and then {names.values(miss, failed)}"
    return note if failed.origin in FROM_INPUTS else Step(failed.place, note)


def _remedies(read: BreakOutput) -> Iterator[Part]:
    if read.capture:
        yield Setting(read.capture, "True", cost="a branch on the value then still breaks the graph")
        yield Option("torch.compile", "fullgraph", "True", cost="any other graph break is then an error")
    yield Advice("compute it outside the compiled function, and pass it in as an argument or a tensor")
