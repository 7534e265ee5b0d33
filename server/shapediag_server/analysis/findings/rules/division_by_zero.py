"""division_by_zero: the divisor of a Mod or a division on sizes is, or became, zero."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, OtherInputs, Rewrite
from shapediag_server.analysis.model import dataflow, origins, places, syntax
from shapediag_server.analysis.model.errors.divisions import Division, failed_division
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.narration import birth
from shapediag_server.analysis.wording.phrases import arithmetic, listed
from shapediag_server.torchtext import frames

KIND = "division_by_zero"
_IF_VALID = "if 0 is valid here"


class _Link(NamedTuple):
    """One step by which the divisor became zero. The lowest rank is the best line to change."""

    rank: int
    place: Place | None
    note: str
    stack: int = 0


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        if failure.type == "ZeroDivisionError" or failure.says(KIND):
            division = failed_division(failure)
            yield from [_recorded(division)] if division else _unrecorded(failure)


def _recorded(division: Division) -> Diagnosis:
    failure, env, trace = division.failure, division.env, division.env.trace
    where, in_kernel = (
        places.event_place(trace, division.event),
        origins.in_fake_kernel(trace, division.event),
    )
    mechanism, divisor = _mechanism(division), _divisor(division)
    if divisor == "0":
        divisor = syntax.divisor(where) or divisor
    note = f"so this is {arithmetic(names.text(env, division.dividend), division.sign, '0')}"
    links = [*_links(division), _Link(1 if in_kernel else 8, where, note, division.event.stack)]
    cause = min(links, key=lambda link: link.rank if link.place else 99)
    blames_kernel = in_kernel and mechanism != "cond_leak"
    return compose(
        KIND,
        "fake_kernel" if blames_kernel else mechanism,
        f"the fake kernel divides by {divisor}, which is 0"
        if blames_kernel
        else f"the divisor {divisor} became 0",
        parts.explaining(failure, env.compile),
        [parts.fact(trace, each) for each in (division.computed, *division.forcing)],
        parts.fact(trace, operator=division.event.operator),
        (
            parts.blame(trace, link.place, link.note, link.stack, *failure.stacks)
            if link is cause
            else Step(link.place, link.note)
            for link in links
        ),
        None if failure.in_compile else Step(failure.call, "the compiled graph divides on this call"),
        _remedies(division, mechanism, cause.place, divisor),
    )


def _remedies(division: Division, mechanism: str, cause: Place | None, divisor: str) -> Iterator[Part]:
    trace, event = division.env.trace, division.event
    if mechanism == "cond_leak":
        yield "a torch._check inside one branch of torch.cond holds for the whole graph, the other branch too"
        yield Rewrite("no_check", cause)
        return
    where = places.event_place(trace, event)
    if written := syntax.divisor(where):
        yield Rewrite("positive_divisor", where, written, when=_IF_VALID)
    else:
        yield Advice(f"keep {divisor} positive, as with torch.sym_max", when=_IF_VALID)
    if origins.in_fake_kernel(trace, event):
        yield "the fake kernel's size formula must cover every case that the real kernel handles"
    elif origins.in_cond_branch(trace, event):
        yield "torch.cond traces both branches, so this fails even if the branch would never run"
    elif mechanism in ("equal_sizes", "zero_size") and division.failure.in_compile:
        yield OtherInputs(f"pass inputs for which {divisor} is not 0", when="if it is not")


def _leaks(division: Division, guard: int) -> bool:
    trace, event = division.env.trace, division.env.trace.event(guard)
    return origins.is_users_check(trace, event) and origins.in_cond_branch(trace, event)


def _guards(division: Division) -> list[int]:
    return [each for each in division.forcing if division.env.trace.event(each).HasField("guard")]


def _mechanism(division: Division) -> str:
    if guards := _guards(division):
        return "cond_leak" if any(_leaks(division, each) for each in guards) else "replacement"
    return "equal_sizes" if _shared_symbol(division) else "zero_size"


def _shared_symbol(division: Division) -> str:
    """The one symbol of two equal sizes whose difference is the divisor."""
    left, right = division.terms.args if division.computed else (None, None)
    return left.atom if left is not None and left is right and left.op == "Symbol" else ""


def _sides(division: Division) -> list[str]:
    env, trace = division.env, division.env.trace
    sizes = dataflow.operand_sizes(trace, trace.event(division.computed).operator)
    if _shared_symbol(division) and len(sizes) == 2:
        shared = division.terms.args[0]
        return [
            names.size(env, dataflow.size_origin(trace, size, lambda expr: expr is shared)) for size in sizes
        ]
    return [names.text(env, side) for side in division.terms.args]


def _divisor(division: Division) -> str:
    if not division.computed:
        return names.text(division.env, division.divisor)
    left, right = _sides(division)
    return arithmetic(left, division.env.trace.event(division.computed).arithmetic.op, right)


def _links(division: Division) -> Iterator[_Link]:
    failure, env, trace = division.failure, division.env, division.env.trace
    shared, symbols = _shared_symbol(division), division.terms.symbols if not division.forcing else set()
    for name in sorted(symbols - division.values.keys())[1::-1]:
        if not env.symbol(name).backed:
            yield _Link(9, *birth(env, name))
    for name in sorted(symbols & division.values.keys())[1::-1] if not shared else ():
        passed = env.birthplace(name) if failure.in_compile else failure.call
        yield _Link(9, passed, f"{names.symbol(env, name)} is {division.values[name]}")
    if shared:
        note = f"{listed(_sides(division))} are both {env.hints.get(shared)}, so they share one symbol"
        yield _Link(9, env.birthplace(shared), note)
    if division.computed:
        event = trace.event(division.computed)
        yield _Link(4, places.event_place(trace, event), f"computes {_divisor(division)}", event.stack)
    for guard in _guards(division):
        event = trace.event(guard)
        note = f"{names.asker(trace, event)} forces {names.guard(env, guard)}"
        yield _Link(0 if _leaks(division, guard) else 2, places.event_place(trace, event), note, event.stack)


def _unrecorded(failure: Failure) -> Iterator[Diagnosis]:
    """The sizes were plain numbers, so no ShapeEnv saw the division."""
    place, family = failure.surfaced, failure.match.family if failure.match else ""
    hidden = failure.in_graph or family == "symbolic_modulo" or any(map(frames.in_sympy, failure.calls[:1]))
    in_kernel = failure.in_compile and bool(failure.trace.operator(failure.event.operator).fake_kernel)
    tensors = {each.name for each in failure.held if each.value.is_tensor}
    if not (hidden or in_kernel or (failure.in_compiled_code and syntax.reads_size(place, tensors))):
        return
    divisor = syntax.divisor(place)
    yield compose(
        KIND,
        "unrecorded",
        "a division on sizes has a divisor of 0",
        parts.explaining(failure),
        Inference("no ShapeEnv saw this division, so the trace does not show that it is on sizes"),
        Step(place, failure.headline) if hidden else parts.blame_surfacing(failure, failure.headline),
        "the trace does not show which division this is, so the cause is unknown"
        if hidden
        else "the divisor was a plain 0, and not a symbol, so the trace does not hold how it was computed",
        Rewrite("positive_divisor", place, divisor, when=_IF_VALID)
        if divisor
        else Advice("keep the divisor positive with torch.sym_max", when=_IF_VALID),
    )
