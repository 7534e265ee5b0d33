"""unenforced_guard: a graph holds only for some sizes, and what runs it does not check them."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import SEVERITIES, Diagnosis, Part, compose
from shapediag_server.analysis.findings.help import enforcing, specializing
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Rewrite
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.export.runtimes import FILTER, ONNX
from shapediag_server.analysis.model.export.unenforced import UncheckedGuard, unchecked_guards
from shapediag_server.analysis.model.heuristics import heuristic_behind
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.analysis.wording.runtimes import runtime_names


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    by_line: dict[object, list[UncheckedGuard]] = {}
    for each in program.view(unchecked_guards).found:
        trace = each.compile.trace
        line = places.line_key(places.event_place(trace, trace.event(each.guard)))
        by_line.setdefault((trace.name, line), []).append(each)
    for group in by_line.values():
        first = min(group, key=lambda each: SEVERITIES.index(_severity(each)))
        env, needed = first.compile.env, names.guard(first.compile.env, first.guard)
        beside = [each for each in group if each.compile is first.compile]
        alike = [each.runtime for each in beside if each.guard == first.guard]
        also = [names.guard(env, each.guard) for each in beside if each.guard != first.guard]
        yield compose(
            "unenforced_guard",
            first.effect,
            f"{runtime_names(alike)} {'hold' if len({each.kind for each in alike}) > 1 else 'holds'}"
            f" only for {needed}, and nothing checks that",
            parts.concerning(env.trace, *(each.compile.id for each in group), first.runtime.compile.id),
            [parts.fact(env.trace, each.guard) for each in group],
            _cause(first, needed),
            map(enforcing.dropping, alike),
            _consequences(first),
            parts.witness(env, first.call),
            also and f"this line also needs {listed(also, 1)}",
            enforcing.remedies(first, needed),
            severity=_severity(first),
        )


def _severity(unchecked: UncheckedGuard) -> str:
    trace = unchecked.compile.trace
    event = trace.event(unchecked.guard)
    place, heuristic = places.event_place(trace, event), heuristic_behind(trace, event)
    # Libraries take shortcuts for a single row or token, and their general branch serves it as well.
    is_shortcut = unchecked.needs_one and (
        unchecked.effect != "branch" or (place is not None and place.library)
    )
    if is_shortcut or (heuristic and heuristic.slug.endswith("int32")):
        return "note"
    return "error" if unchecked.runtime.kind == ONNX else "warning"


def _cause(unchecked: UncheckedGuard, needed: str) -> Iterator[Part]:
    trace = unchecked.compile.trace
    event = trace.event(unchecked.guard)
    place, asker = places.cause_place(trace, event), names.asker(trace, event)
    if unchecked.effect == "branch":
        note = "the graph keeps only the branch that the example takes here"
        yield Rewrite("traced_branch", place)
    elif unchecked.effect == "number":
        note = f"{asker} takes a plain number, which is baked into the graph"
        yield specializing.remedies(trace, unchecked.guard)
    else:
        purpose = heuristics.name(heuristic_behind(trace, event))
        note = f"{asker} has a branch for each side of {needed}, and the graph keeps only this one"
        note += purpose and f" ({purpose})"
    yield parts.blame(trace, place, note, event.stack, unchecked.compile.row.caller)


def _consequences(unchecked: UncheckedGuard) -> Iterator[Part]:
    runtime, call = unchecked.runtime, names.point(unchecked.compile.env, unchecked.call, unchecked.guard)
    harm = (
        "takes the same branch, and eager mode the other" if unchecked.effect == "branch" else "may be wrong"
    )
    yield f"when {call}, it is not refused: it {harm}"
    if unchecked.compile is not runtime.compile:
        yield "this contradicts the declaration, so torch.onnx.export narrowed that and exported again"
    elif (
        runtime.kind != FILTER and not runtime.stands_for_export and unchecked.guard not in runtime.own_guards
    ):
        yield "the exported program that it was made of does raise there"
