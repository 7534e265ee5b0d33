"""specialization: a symbol was pinned to a constant. The recompiles that follow belong to this finding."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.help import pinning
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.pins import Pin
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.guard_failures import is_pin
from shapediag_server.analysis.model.recompiles.specializations import Specialization, specializations
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import show
from shapediag_server.torchtext import sources

KIND = "specialization"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for group in (each for process in program.processes for each in specializations(process)):
        asked = [pin for pin in group.pins if pin.env.asked_by_name(pin.symbol)]
        varied = [
            pin for pin in group.pins if not group.varied.keys().isdisjoint(pin.env.sources(pin.symbol))
        ]
        if asked or varied:
            yield _pinned(group, asked or varied, "warning")
        # dynamic=True makes every float of a model symbolic, and torch pins nearly all of them.
        elif any(pin.value.op == "Integer" for pin in group.pins) and not _is_torchs_own(group.pins[0]):
            yield _pinned(group, group.pins, "note")


def _is_torchs_own(pin: Pin) -> bool:
    """Whether it is in a compile that torch makes of its own code, on its way through an export."""
    trace = pin.env.trace
    return bool(trace.compile(pin.env.compile).parent) and not places.innermost(trace, pin.event.stack)


def _pinned(group: Specialization, shown: list[Pin], severity: str) -> Diagnosis:
    pin, env = shown[0], shown[0].env
    together = [each for each in shown if each.env is env]
    mechanism, title, told = _by_chance(group, pin) or (
        pinning.mechanism(pin),
        _title(group, together),
        pinning.chain(pin),
    )
    found = compose(
        KIND,
        mechanism,
        title,
        told,
        [pinning.ties(each) for each in together[1:3]],
        parts.concerning(env.trace, *(each.env.compile for each in group.pins)),
        parts.born(env, filter(env.asked_by_name, [pin.symbol])),
        parts.held_over(compile_of(env.trace, env.compile), [env.symbol(pin.symbol).source]),
        _consequences(group, pin),
        Advice(f"pass only {show(pin.value)}, and leave this size static")
        if pinning.is_by_design(pin)
        else None,
        severity=severity,
        subject=names.symbol(env, pin.root_symbol),
    )
    if not group.is_key:
        return found
    return replace(found, suggestions=()).plus(
        "the string is a key, so a graph also holds only for what the dict has under it",
        Inference("the key has the values of these sizes in it"),
        pinning.WITHOUT_LOOKUP,
    )


def _title(group: Specialization, pins: list[Pin]) -> str:
    env = pins[0].env
    sizes = [
        env.spell(source)
        for each in pins
        for source in env.sources(each.symbol)
        if source in group.varied or source == env.symbol(each.symbol).source
    ]
    verb, values = "is" if len(set(sizes)) == 1 else "are", listed((show(each.value) for each in pins), 2)
    return f"{listed(sizes, 2)} {verb} pinned to {values} in {compile_of(env.trace, env.compile).function}"


def _consequences(group: Specialization, pin: Pin) -> Iterator[Part]:
    on_pins = [(one, each) for one in group.misses for each in one.roots if is_pin(each)]
    for miss, failed in on_pins[:1]:
        yield Step(parts.call_of(miss), f"recompiles when {names.values(miss, failed)}")
    yield parts.charged(group.misses)
    if not group.varied:
        asked = pin.env.asked_by_name(pin.symbol)
        yield "any other size will need a new compile" if asked else "harmless while this size never changes"
    elif not group.misses:
        source, seen = next(iter(group.varied.items()))
        yield f"{pin.env.spell(source)} was {listed(sorted(map(str, seen)))}"


def _by_chance(group: Specialization, pin: Pin) -> tuple[str, str, Part] | None:
    """A size that varies was pinned only because it happened to equal one that does not."""
    env, shared = pin.env, pin.env.sources(pin.symbol)
    varying = [env.spell(source) for source in shared if source in group.varied]
    steady = [
        env.spell(source) for source in shared if source not in group.varied and sources.BASE not in source
    ]
    if not varying or not steady or pin.partner is None:
        return None
    call = places.call_place(env.trace, env.compile)
    told = (
        pinning.ties(pin),
        parts.at_event(env.trace, pin.root, f"this pins {steady[0]}, and their shared symbol with it"),
        Cause(
            call,
            f"{varying[0]} happens to equal {steady[0]} in this call, so torch gives them one symbol (duck sizing)",
        ),
        Inference(
            "of the sizes that share the symbol, the one that never changed is taken for the pinned one"
        ),
        parts.without_duck_sizing(varying[0], steady[0], call),
    )
    return (
        "duck_sizing",
        f"{varying[0]} is pinned to {show(pin.value)}, because it first equalled {steady[0]}",
        told,
    )
