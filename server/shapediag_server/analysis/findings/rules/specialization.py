"""specialization: a symbol was specialized to a constant. The recompiles that follow belong to this finding."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.help import specializing
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.guard_failures import is_specialization
from shapediag_server.analysis.model.recompiles.specialization_groups import (
    SpecializationGroup,
    specialization_groups,
)
from shapediag_server.analysis.model.specializations import Specialization
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import show
from shapediag_server.torchtext import sources

KIND = "specialization"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for group in (each for process in program.processes for each in specialization_groups(process)):
        asked = [
            specialization
            for specialization in group.specializations
            if specialization.env.asked_by_name(specialization.symbol)
        ]
        varied = [
            specialization
            for specialization in group.specializations
            if not group.varied.keys().isdisjoint(specialization.env.sources(specialization.symbol))
        ]
        if asked or varied:
            yield _specialized(group, asked or varied, "warning")
        # dynamic=True makes every float of a model symbolic, and torch specializes nearly all of them.
        elif any(
            specialization.value.op == "Integer" for specialization in group.specializations
        ) and not _is_torchs_own(group.specializations[0]):
            yield _specialized(group, group.specializations, "note")


def _is_torchs_own(specialization: Specialization) -> bool:
    """Whether it is in a compile that torch makes of its own code, on its way through an export."""
    trace = specialization.env.trace
    row = trace.compile(specialization.env.compile)
    return bool(row.parent) and not all(
        places.innermost(trace, each) for each in (specialization.event.stack, row.definition)
    )


def _specialized(group: SpecializationGroup, shown: list[Specialization], severity: str) -> Diagnosis:
    specialization, env = shown[0], shown[0].env
    together = [each for each in shown if each.env is env]
    mechanism, title, told = _by_chance(group, specialization) or (
        specializing.mechanism(specialization),
        _title(group, together),
        specializing.chain(specialization),
    )
    found = compose(
        KIND,
        mechanism,
        title,
        told,
        [specializing.ties(each) for each in together[1:3]],
        parts.concerning(env.trace, *(each.env.compile for each in group.specializations)),
        parts.born(env, filter(env.asked_by_name, [specialization.symbol])),
        parts.held_over(compile_of(env.trace, env.compile), [env.symbol(specialization.symbol).source]),
        _consequences(group, specialization),
        Advice(f"pass only {show(specialization.value)}, and leave this size static")
        if specializing.is_by_design(specialization)
        else None,
        severity=severity,
        subject=names.symbol(env, specialization.root_symbol),
    )
    if not group.is_key:
        return found
    return replace(found, suggestions=()).plus(
        "the string is a key, so a graph also holds only for what the dict has under it",
        Inference("the key has the values of these sizes in it"),
        specializing.WITHOUT_LOOKUP,
    )


def _title(group: SpecializationGroup, specializations: list[Specialization]) -> str:
    env = specializations[0].env
    sizes = [
        env.spell(source)
        for each in specializations
        for source in env.sources(each.symbol)
        if source in group.varied or source == env.symbol(each.symbol).source
    ]
    verb, values = (
        "is" if len(set(sizes)) == 1 else "are",
        listed((show(each.value) for each in specializations), 2),
    )
    return (
        f"{listed(sizes, 2)} {verb} specialized to {values} in {compile_of(env.trace, env.compile).function}"
    )


def _consequences(group: SpecializationGroup, specialization: Specialization) -> Iterator[Part]:
    on_specializations = [
        (one, each) for one in group.misses for each in one.roots if is_specialization(each)
    ]
    for miss, failed in on_specializations[:1]:
        yield Step(parts.call_of(miss), f"recompiles when {names.values(miss, failed)}")
    yield parts.charged(group.misses)
    if not group.varied:
        asked = specialization.env.asked_by_name(specialization.symbol)
        yield "any other size will need a new compile" if asked else "harmless while this size never changes"
    elif not group.misses:
        source, seen = next(iter(group.varied.items()))
        yield f"{specialization.env.spell(source)} was {listed(sorted(map(str, seen)))}"


def _by_chance(group: SpecializationGroup, specialization: Specialization) -> tuple[str, str, Part] | None:
    """A size that varies was specialized only because it happened to equal one that does not."""
    env, shared = specialization.env, specialization.env.sources(specialization.symbol)
    varying = [env.spell(source) for source in shared if source in group.varied]
    steady = [
        env.spell(source) for source in shared if source not in group.varied and sources.BASE not in source
    ]
    if not varying or not steady or specialization.partner is None:
        return None
    call = places.call_place(env.trace, env.compile)
    told = (
        specializing.ties(specialization),
        parts.at_event(
            env.trace, specialization.root, f"this specializes {steady[0]}, and their shared symbol with it"
        ),
        Cause(
            call,
            f"{varying[0]} happens to equal {steady[0]} in this call, so torch gives them one symbol (duck sizing)",
        ),
        Inference(
            "of the sizes that share the symbol, the one that never changed is taken for the specialized one"
        ),
        parts.without_duck_sizing(varying[0], steady[0], call),
    )
    return (
        "duck_sizing",
        f"{varying[0]} is specialized to {show(specialization.value)}, because it first equalled {steady[0]}",
        told,
    )
