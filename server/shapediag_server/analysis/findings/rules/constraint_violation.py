"""constraint_violation: a guard contradicts a declared dynamic dimension."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.findings import parts, pinning
from shapediag_server.analysis.findings.declaring import exact_declaration, relaxed
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Inference, Part, compose
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.analysis.model.errors import Failure
from shapediag_server.analysis.model.pins import pin_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import Environment, within
from shapediag_server.analysis.model.violations import Violation, is_violation, violations
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed, range_text
from shapediag_server.symbolic import show
from shapediag_server.symbolic.proofs import least
from shapediag_server.symbolic.solving import fails

KIND = "constraint_violation"


def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in filter(is_violation, program.failures):
        env = failure.env
        by_root: dict[object, tuple[Diagnosis, list[str]]] = {}
        unexplained = []
        for each in violations(failure):
            if found := _pinned(failure, each) or _tied(failure, each) or _narrowed(failure, each):
                guessed = Inference("the size was read from the error's message") if each.guessed else None
                found = found.plus(parts.explaining(failure), parts.born(env, [each.symbol]), guessed)
                by_root.setdefault((found.root, found.mechanism), (found, []))[1].append(each.symbol)
            else:
                unexplained.append(each.symbol)
        for position, (found, (first, *same_cause)) in enumerate(by_root.values()):
            own = env.resolve(Expr.symbol(first)).symbols
            others = [*same_cause, *([] if position else unexplained)]
            others = [name for name in others if own.isdisjoint(env.resolve(Expr.symbol(name)).symbols)]
            yield found.plus(
                others and f"torch's error also names {listed(names.symbol(env, name) for name in others)}"
            )


def _pinned(failure: Failure, violation: Violation) -> Diagnosis | None:
    env, symbol = failure.env, violation.symbol
    if (pin := pin_of(env, symbol)) is None:
        return None
    return compose(
        KIND,
        pinning.mechanism(pin),
        f"{names.symbol(env, symbol)} is declared dynamic, but the code pins it to {show(pin.value)}",
        pinning.chain(pin),
        relaxed(env, symbol, f"if {show(pin.value)} is the only size that you need"),
    )


def _tied(failure: Failure, violation: Violation) -> Diagnosis | None:
    """Two dimensions that were declared independent, and that the code makes depend on each other."""
    env, trace, symbol = failure.env, failure.trace, violation.symbol
    own = env.resolve(Expr.symbol(symbol)).symbols if violation.related else frozenset()
    related = [name for name in env.births if not own.isdisjoint(env.resolve(Expr.symbol(name)).symbols)]
    links = sorted({env.root(each) for name in related for each in env.replacement_chain(Expr.symbol(name))})
    links = [each for each in links if trace.event(each).HasField("guard") and trace.event(each).stack]
    if not links:
        return None
    relation, asker = names.guard(env, links[-1]), names.asker(trace, trace.event(links[-1]))
    return compose(
        KIND,
        "equality",
        f"the code needs {relation}, but they are declared independent",
        [parts.asking(env, each, "forces") for each in links[:-1]],
        parts.blame_event(trace, links[-1], f"{asker} forces {relation}", *failure.stacks),
        parts.born(env, [name for name in related if env.asked_by_name(name) and name != symbol]),
        [_derived(env, name) for name in related],
        relaxed(env, symbol, "to let torch find the relation"),
    )


def _derived(env: Environment, symbol: str) -> Part:
    target, name = env.resolve(Expr.symbol(symbol)), env.symbol(symbol).declaration.name
    if not name or target.atom == symbol or not target.symbols:
        return None
    equals = show(target, lambda each: env.symbol(each).declaration.name or names.symbol(env, each))
    return replace(relaxed(env, symbol), how="Dim", name=name, equals=equals)


def _narrowed(failure: Failure, violation: Violation) -> Diagnosis | None:
    env, trace, symbol = failure.env, failure.trace, violation.symbol
    # Sizes that share a Dim end up with one symbol, which need not be that of the size that torch names.
    free = env.resolve(Expr.symbol(symbol)).atom
    guards = {
        each: expr.substitute({free: Expr.symbol(symbol)})
        for each in env.guards
        if not trace.event(each).guard.runtime_assert
        if (expr := env.resolve(env.condition(each))).symbols == {free}
    }
    if not guards:
        return None
    name, lower = names.symbol(env, symbol), max(violation.lower or 2, 2)
    declared, limits = range_text(name, lower, violation.upper), within(symbol, lower, violation.upper)
    culprit = next((each for each in violation.unproved if each in guards), next(iter(guards)))
    refused, proved = None, True
    for each, expr in guards.items():
        search = least(symbol, [*limits, fails(expr)])
        proved &= search.proved
        if search.value is not None:
            culprit, refused = each, search.value
            break
    text = names.text(env, guards[culprit])
    cause = parts.blame_event(
        trace, culprit, f"{names.asker(trace, trace.event(culprit))} needs {text}", *failure.stacks
    )
    if refused is None:
        return compose(
            KIND,
            "unproved",
            f"torch cannot prove {text} for every {declared}",
            cause,
            "the solver proves it, so this is a limit of torch's reasoning"
            if proved
            else "the solver could neither prove it nor find a declared size that fails it",
            relaxed(env, symbol, "to keep such guards as checks"),
        )
    return compose(
        KIND,
        "guard",
        f"{declared} is declared, but the code needs {text}",
        cause,
        f"{name} == {refused}, for one, is declared and does not satisfy it",
        exact_declaration(env, symbol, [*limits, *guards.values()], "to match the code"),
        Advice("make this line work for every size, by padding or by removing the branch"),
        relaxed(env, symbol, "to accept whatever torch finds"),
    )
