"""constraint_violation: a guard contradicts a declared dynamic dimension."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from shapediag_proto.tracefile import Expr, Trace
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Inference, Part, compose
from shapediag_server.analysis.findings.help import specializing
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.help.declaring import (
    checked,
    exact_declaration,
    other_example,
    relaxed,
)
from shapediag_server.analysis.findings.suggestions import (
    Advice,
    Declaration,
    Option,
    Rewrite,
    Suggestion,
    together,
)
from shapediag_server.analysis.model import dataflow, origins, places
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.errors.violating_guards import (
    Refusal,
    float_maker,
    guards_of,
    joint_refusal,
    limits_of,
    refusals,
)
from shapediag_server.analysis.model.errors.violations import Violation, is_violation, violations
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.model.size_tests import shortcuts
from shapediag_server.analysis.model.specializations import specialization_of
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import brief, listed, range_text
from shapediag_server.symbolic import show, value_of
from shapediag_server.symbolic.operators import CONDITIONS

KIND = "constraint_violation"
_MAX_ALSO = 3


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in filter(is_violation, program.failures):
        env = failure.env
        by_root: dict[object, tuple[Diagnosis, list[str]]] = {}
        unexplained, every = [], violations(failure)
        remedies = _Remedies(failure, every)
        for each in every:
            whole = _specialized(failure, each) or _tied(failure, each, remedies)
            several = [whole] if whole else list(_narrowed(failure, each, remedies))
            for found in several:
                found = _as_shortcut(failure, found, every) or found
                guessed = Inference("the size was read from the error's message") if each.guessed else None
                found = found.plus(parts.explaining(failure), parts.born(env, [each.symbol]), guessed)
                by_root.setdefault((found.root, found.mechanism, found.subject), (found, []))[1].append(
                    each.symbol
                )
            if not several:
                unexplained.append(each.symbol)
        ranked = sorted(by_root.values(), key=lambda pair: pair[0].mechanism == "unproved")
        for position, (found, (first, *same_cause)) in enumerate(ranked):
            own = env.resolve(Expr.symbol(first)).symbols
            others = [*same_cause, *([] if position else unexplained)]
            others = [name for name in others if own.isdisjoint(env.resolve(Expr.symbol(name)).symbols)]
            yield found.plus(
                others and f"torch's error also names {listed(names.symbol(env, name) for name in others)}"
            )


def _specialized(failure: Failure, violation: Violation) -> Diagnosis | None:
    env, symbol = failure.env, violation.symbol
    if (specialization := specialization_of(env, symbol)) is None:
        return None
    declaration: Part = relaxed(
        env, symbol, f"if {show(specialization.value)} is the only size that you need"
    )
    if specializing.is_by_design(specialization):
        static = replace(relaxed(env, symbol), how="Dim.STATIC")
        is_marked = relaxed(env, symbol).is_mark
        declaration = Advice("remove the mark, since this size cannot vary") if is_marked else static
    return compose(
        KIND,
        specializing.mechanism(specialization),
        f"{names.symbol(env, symbol)} is declared dynamic, but the code specializes it to {show(specialization.value)}",
        specializing.chain(specialization),
        declaration,
    )


def _as_shortcut(failure: Failure, found: Diagnosis, every: list[Violation]) -> Diagnosis | None:
    """A declaration that matched such a branch would keep it, and lose every other size."""
    env, trace = failure.env, failure.trace
    line = places.line_key(found.cause.place if found.cause else None)
    taken = [
        each
        for each in shortcuts(env)
        if places.line_key(places.event_place(trace, trace.event(each))) == line
    ]
    if not taken:
        return None
    example = other_example(env, taken, [each.symbol for each in every], failure.call)
    if example is None:
        return None
    if found.mechanism not in ("guard", "unproved", "equality"):
        return replace(found, suggestions=(example, *found.suggestions))
    text = " and ".join(names.guard(env, each) for each in taken)
    return compose(
        KIND,
        "shortcut",
        f"the example takes a shortcut, which is only for {text}",
        parts.blame_event(
            trace, taken[0], "tracing keeps only the branch that the example takes", *failure.stacks
        ),
        example,
        Advice("take the general branch for every size while torch.compiler.is_compiling()"),
    )


class _Remedies:
    """torch refuses a compile until every one of its violations is mended, so each finding offers it all."""

    def __init__(self, failure: Failure, every: list[Violation]) -> None:
        self._env = failure.env
        self._unspecialized = [each for each in every if specialization_of(self._env, each.symbol) is None]

    @property
    def symbols(self) -> set[str]:
        return {
            name
            for each in self._unspecialized
            for name in self._env.resolve(Expr.symbol(each.symbol)).symbols
        }

    @cached_property
    def _each_exact(self) -> list[list[Declaration]]:
        return [self._exact(violation) for violation in self._unspecialized]

    def exact(self, when: str) -> Suggestion | None:
        env, each = self._env, self._each_exact
        if not any(each):
            return None
        rest = (
            checked(env, one.symbol)
            for one, found in zip(self._unspecialized, each, strict=True)
            if not found
        )
        return together([*itertools.chain.from_iterable(each), *rest], when)

    def relaxed(self, when: str) -> Suggestion | None:
        """Every size that shares a Dim has to give it up, or torch would refuse the one that is left."""
        env, symbols = self._env, [each.symbol for each in self._unspecialized]
        dims = {env.symbol(name).declaration.name for name in symbols} - {""}
        symbols += [name for name in env.births if env.symbol(name).declaration.name in dims]
        return together([relaxed(env, name) for name in symbols], when)

    def _exact(self, violation: Violation) -> list[Declaration]:
        env, symbol = self._env, violation.symbol
        if violation.related:
            return list(filter(None, (_derived(env, name) for name in _related(env, violation))))
        guards = guards_of(env, symbol)
        unproved = [guards[each] for each in violation.unproved if each in guards]
        conditions = [*limits_of(violation), *guards.values()]
        found = exact_declaration(env, symbol, conditions, "", unproved) if guards else None
        return [found] if found else []


def _related(env: ShapeEnv, violation: Violation) -> list[str]:
    own = env.resolve(Expr.symbol(violation.symbol)).symbols if violation.related else frozenset()
    return [name for name in env.births if not own.isdisjoint(env.resolve(Expr.symbol(name)).symbols)]


def _tied(failure: Failure, violation: Violation, remedies: _Remedies) -> Diagnosis | None:
    """Two dimensions that were declared independent, and that the code makes depend on each other."""
    env, trace, symbol = failure.env, failure.trace, violation.symbol
    related = _related(env, violation)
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
        remedies.exact(""),
        remedies.relaxed("to let torch find the relation"),
    )


def _derived(env: ShapeEnv, symbol: str) -> Declaration | None:
    target, name = env.resolve(Expr.symbol(symbol)), env.symbol(symbol).declaration.name
    if not name or target.atom == symbol or len(target.symbols) != 1:
        return None
    # torch derives a Dim only by adding to a multiple of another.
    if any(node.op not in ("Symbol", "Integer", "Add", "Mul") for node in target.walk()) or not _rises(
        target
    ):
        return None
    equals = show(target, lambda each: env.symbol(each).declaration.name or names.symbol(env, each))
    return replace(relaxed(env, symbol), how="Dim", name=name, equals=equals)


def _rises(linear: Expr) -> bool:
    values = [value_of(linear, dict.fromkeys(linear.symbols, each)) or 0 for each in range(3)]
    return values[2] - values[1] == values[1] - values[0] > 0


def _narrowed(failure: Failure, violation: Violation, remedies: _Remedies) -> Iterator[Diagnosis]:
    """One for each line that refuses declared sizes of its own, and then one for all that torch could not prove."""
    env, trace = failure.env, failure.trace
    found = refusals(env, violation)
    joint = joint_refusal(env, remedies.symbols) if found.unproved and not found.real else None
    real = [joint] if joint else found.real
    declared = range_text(names.symbol(env, violation.symbol), max(violation.lower or 2, 2), violation.upper)
    own = _others(trace, [], [each.guard for each in real if not each.is_repeat])
    # A declaration that matches the code leaves torch nothing that it cannot prove.
    is_mended = bool(found.real and remedies.exact(""))
    unproved = [] if is_mended else _others(trace, own, list(found.unproved))
    also = _others(trace, own, [*(each.guard for each in real), *(found.unproved if is_mended else ())])
    for refusal in (each for each in real if each.guard in own):
        yield _refused(failure, refusal, declared, remedies).plus(_also(env, also))
        also = []
    for guard in unproved[:1]:
        yield _unproved(failure, guard, found.unproved[guard], declared, remedies).plus(
            _also(env, unproved[1:])
        )


def _others(trace: Trace, told: list[int], guards: list[int]) -> list[int]:
    """One guard for each operator of each line, less those that have one in `told`."""
    first: dict[object, int] = {}
    for each in (*told, *guards):
        event = trace.event(each)
        first.setdefault((places.line_key(places.event_place(trace, event)), names.asker(trace, event)), each)
    return list(first.values())[len(told) :]


def _also(env: ShapeEnv, guards: list[int]) -> Iterator[Part]:
    yield [parts.asking(env, each, "also needs") for each in guards[:_MAX_ALSO]]
    if more := guards[_MAX_ALSO:]:
        lines = (brief(places.event_place(env.trace, env.trace.event(each))) for each in more)
        yield f"there are more such guards at {listed(lines)}"


def _refused(failure: Failure, refusal: Refusal, declared: str, remedies: _Remedies) -> Diagnosis:
    env, trace, guard = failure.env, failure.trace, refusal.guard
    event, text = places.relayed(trace, trace.event(guard)), names.at(env, guard, refusal.condition)
    call = listed(
        f"{names.symbol(env, name)} == {refusal.refused[name]}" for name in sorted(refusal.condition.symbols)
    )
    remedy: Part = Advice("make this line work for every size, by padding or by removing the branch")
    if trace.expr(event.guard.asked).op not in CONDITIONS:
        remedy = specializing.remedies(trace, guard)
    elif event.guard.stated and event.environment != env.id:
        remedy = (
            "a check inside one branch of torch.cond holds for the whole graph, the other branch too",
            Rewrite("no_check", places.event_place(trace, event)),
        )
    elif event.guard.otherwise_raises or origins.asking_operator(trace, event):
        remedy = Advice("pad the input to a size that this line accepts")
    asker = names.asker(trace, event)
    cause = parts.blame_event(trace, guard, f"{asker} needs {text}", *failure.stacks)
    if (amount := refusal.amount) and amount.assigned:
        text = f"{amount.name} == 0"
        cause = (
            parts.blame(
                trace, places.innermost(trace, amount.assigned), "this is 0 for the example", *failure.stacks
            ),
            parts.at_event(trace, guard, f"{asker} has a rule for {text}, and export keeps only that one"),
            Inference(f"the guard held just where {text}, at each size that was tried"),
        )
        remedy = Advice(f"pad the input before the call, so that {text}, and declare it as a multiple")
    return compose(
        KIND,
        "guard",
        f"{declared} is declared, but the code needs {text}",
        cause,
        f"{call}, for one, is declared and does not satisfy it",
        # Any declaration would keep a guard on several sizes.
        remedy
        if len(refusal.condition.symbols) > 1
        else (
            remedies.exact("to match the code"),
            remedy,
            remedies.relaxed("to accept whatever torch finds"),
        ),
        subject=origins.asking_operator(trace, event),
    )


def _unproved(failure: Failure, guard: int, proved: bool, declared: str, remedies: _Remedies) -> Diagnosis:
    env, trace = failure.env, failure.trace
    condition = env.resolve(env.condition(guard))
    text = names.guard(env, guard)
    needs = f"{names.asker(trace, trace.event(guard))} needs {text}"
    told: Part = parts.blame_event(trace, guard, needs, *failure.stacks)
    if (made := float_maker(env, guard)) and (place := dataflow.operator_place(trace, made.operator)):
        note = f"computes {names.size(env, made)} through floats, which torch cannot reason about"
        told = (
            parts.blame_operator(trace, made.operator, note, *failure.stacks),
            parts.at_event(trace, guard, needs),
            Rewrite("whole_numbers", place),
        )
    return compose(
        KIND,
        "unproved",
        f"torch cannot prove {text} for every {declared}",
        told,
        "the solver proves it, so this is a limit of torch's reasoning"
        if proved
        else "the solver could neither prove it nor find a declared size that fails it",
        remedies.relaxed("to keep such guards as checks"),
        _deferred(failure, condition),
    )


def _deferred(failure: Failure, guard: Expr) -> Part:
    """Export defers only equalities, and would not have complained of one if it were doing so."""
    if guard.op not in ("Eq", "Ne") or failure.trace.compile(failure.event.compile).entry != "export":
        return None
    return Option("torch.export.export", "prefer_deferred_runtime_asserts_over_guards", "True", failure.call)
