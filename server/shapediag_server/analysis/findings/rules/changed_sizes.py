"""recompile, where the cause lies in the inputs: a size that changed, was 1, matched another, or a layout."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Part, Step
from shapediag_server.analysis.findings.help import size_remedies
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Rewrite
from shapediag_server.analysis.model import callers, places
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.causes import Recompiles
from shapediag_server.analysis.model.recompiles.guard_failures import Miss
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.torchtext import sources


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for group in program.recompiles:
        if tell := _TELLERS.get(group.mechanism):
            yield tell(group, group.cases[0].miss).plus(size_remedies.remedies(program, group))


def _sizes(group: Recompiles) -> list[str]:
    return [case.miss.cached.env.spell(each.subject) for case in group.cases for each in case.conditions]


def _against_cached(group: Recompiles, miss: Miss) -> Cause:
    failed = group.cases[0].conditions[0]
    return Cause(
        parts.call_of(miss),
        f"here {names.values(miss, failed)}, and the cached graph needs {names.condition(failed)}",
    )


def _automatic(group: Recompiles, miss: Miss) -> Diagnosis:
    numbers = [miss.cached.env.spell(each.text.split()[0]) for case in group.cases for each in case.checks]
    changed, failed = _sizes(group) + numbers, group.cases[0].conditions
    found = parts.recompile(
        group,
        f"{miss.new.function} recompiled to make {listed(changed, 2)} dynamic",
        Cause(
            parts.call_of(miss),
            f"here {names.values(miss, failed[0])}" if failed else f"{changed[0]} changes here",
        ),
        "torch compiles for the first sizes that it sees, and makes a size dynamic when it changes",
    )
    return replace(found, severity="note")


def _static(group: Recompiles, miss: Miss) -> Diagnosis:
    function, sizes = miss.new.function, listed(_sizes(group), 2)
    return parts.recompile(
        group,
        f"{function} recompiles for each value of {sizes}, which stays static"
        if miss.new.made_graph
        else f"{function} has no graph for this value of {sizes}, which was compiled as static",
        _against_cached(group, miss),
    )


def _zero_one(group: Recompiles, miss: Miss) -> Diagnosis:
    failed, size = group.cases[0].conditions[0], _sizes(group)[0]
    small, now = miss.values.get(failed.subject), names.values(miss, failed)
    told: Part = Cause(parts.call_of(miss), f"here {now}; torch takes a dynamic size to be at least 2")
    if small not in (0, 1):
        small, first = (
            miss.cached.recorded_values.get(failed.subject, 1),
            places.call_place(miss.cached.trace, miss.cached.id),
        )
        told = (
            Cause(first, f"here {size} was {small}, which torch treats as a constant"),
            Step(parts.call_of(miss), f"later {now}"),
        )
    return parts.recompile(
        group,
        f"{miss.new.function} needs a separate graph when {size} is {small}",
        told,
    )


def _duck(group: Recompiles, miss: Miss) -> Diagnosis:
    failed, cached = group.cases[0].conditions[0], miss.cached
    sizes, value = (
        [cached.env.spell(name) for name in sorted(failed.expr.symbols)],
        cached.recorded_values.get(failed.source),
    )
    return parts.recompile(
        group,
        f"{miss.new.function} recompiled because {listed(sizes)} were equal in its first call",
        Cause(failed.place, f"both are {value} here, so torch gives them one symbol (duck sizing)"),
        Step(parts.call_of(miss), f"here {names.values(miss, failed)}"),
        parts.without_duck_sizing(sizes[0], sizes[-1], failed.place),
    )


def _strides(group: Recompiles, miss: Miss) -> Diagnosis:
    failed = group.cases[0].conditions[0]
    tensor = miss.cached.env.spell(sources.holder(failed.source))
    return parts.recompile(
        group,
        f"{miss.new.function} recompiled because {tensor} has another memory layout",
        _against_cached(group, miss),
        Step(failed.place, "the cached graph was compiled for this call's layout"),
        Rewrite("contiguous", parts.call_of(miss), tensor, cost="it costs a copy")
        if callers.passed_as(miss.new, sources.holder(failed.source)) is not None
        else Advice(f"call .contiguous() where {tensor} is made", cost="it costs a copy"),
    )


_TELLERS = {
    "automatic_dynamic": _automatic,
    "static_size": _static,
    "zero_one": _zero_one,
    "duck_sizing": _duck,
    "strides": _strides,
}
