"""division_by_zero: the divisor of a Mod or a division on sizes is, or became, zero."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import report_pb2 as out
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis import dataflow, names, origins, places, sampling
from shapediag_server.analysis.drafts import Draft, birth_step
from shapediag_server.analysis.environment import Environment, environment
from shapediag_server.analysis.failures import Failure
from shapediag_server.symbolic import holds, value_of
from shapediag_server.symbolic.evaluation import Number

_DIVISIONS = {
    "Mod": "%",
    "PythonMod": "%",
    "FloorDiv": "//",
    "CleanDiv": "//",
    "IntTrueDiv": "/",
    "FloatTrueDiv": "/",
}


class _Division(NamedTuple):
    env: Environment
    dividend: Expr
    sign: str
    divisor: Expr
    # Where the division was made: an Arithmetic event, or one that stands for the first use of its result.
    event: pb.Event
    values: dict[str, Number]


class _Link(NamedTuple):
    """One step by which the divisor became zero. The lowest rank is the best line to change."""

    rank: int
    place: out.Place | None
    note: str
    stack: int = 0


def explain(failure: Failure) -> Draft | None:
    if failure.type != "ZeroDivisionError" and not (
        failure.match and failure.match.kind == "division_by_zero"
    ):
        return None
    division = _raised(failure) or (_embedded(failure) if failure.in_compile or failure.in_graph else None)
    if division is None:
        return _unrecorded(failure)
    env, trace = division.env, failure.trace
    links, divisor, mechanism = _links(failure, division)
    draft = failure.draft("division_by_zero", f"the divisor {divisor} became 0", mechanism)
    draft.concerns(env.compile)
    in_kernel = origins.in_fake_kernel(trace, division.event)
    where = places.event_place(trace, division.event)
    note = f"so this is {names.arithmetic(env.text(division.dividend), division.sign, '0')}"
    links.append(_Link(1 if in_kernel else 8, where, note, division.event.stack))
    cause = min(links, key=lambda link: link.rank if link.place else 99)
    for link in links:
        if link is cause:
            draft.cause(link.place, link.note, link.stack, *failure.stacks)
        else:
            draft.step(link.place, link.note)
    if not failure.in_compile:
        draft.step(failure.call, "the compiled graph divides on this call")

    if mechanism == "cond_leak":
        draft.note(
            "a torch._check inside one branch of torch.cond holds for the whole graph, the other branch too"
        )
        draft.help("remove the torch._check from the branch")
        return draft
    if in_kernel:
        draft.retitle(f"the fake kernel divides by {divisor}, which is 0", "fake_kernel")
        draft.note("the fake kernel's size formula must cover every case that the real kernel handles")
    elif origins.in_cond_branch(trace, division.event):
        draft.note("torch.cond traces both branches, so this fails even if the branch would never run")
    written = _written_divisor(where, division.sign) or divisor
    draft.help(f"if 0 is valid here, keep the divisor positive: torch.sym_max({written}, 1)")
    if mechanism in ("equal_sizes", "zero_size"):
        draft.help(
            f"if it is not, pass inputs for which {divisor} is not 0: these fail in eager mode too"
            if failure.in_compile and not in_kernel and not origins.in_cond_branch(trace, division.event)
            else ""
        )
    return draft


def _written_divisor(place: out.Place | None, sign: str) -> str:
    """The divisor as the line spells it, where the place points at the division itself."""
    if place is None or not place.end_column:
        return ""
    _, found, divisor = places.span(place).rpartition(f" {sign} ")
    if not found or divisor.count("(") != divisor.count(")"):
        return ""
    return (
        divisor[1:-1]
        if divisor.startswith("(") and divisor.count("(") == 1 and divisor.endswith(")")
        else divisor
    )


def _raised(failure: Failure) -> _Division | None:
    event = failure.trace.event(failure.last("arithmetic"))
    fact, trace = event.arithmetic, failure.trace
    if not fact.raised:
        return None
    env = environment(trace, event.environment)
    left, right = env.original(trace.expr(fact.left)), env.original(trace.expr(fact.right))
    return _Division(env, left, names.SIGNS.get(fact.op, "/"), right, event, env.hints)


def _stated_values(env: Environment) -> dict[str, Number]:
    """The values that runtime asserts of the form u == 3 give, even where torch made no replacement."""
    values: dict[str, Number] = {}
    for event_id in env.guards:
        condition = env.condition(event_id)
        if (
            condition.op == "Eq"
            and env.trace.event(event_id).guard.runtime_assert
            and len(condition.args) == 2
        ):
            for symbol, number in (condition.args, condition.args[::-1]):
                if symbol.op == "Symbol" and number.as_int is not None:
                    values[symbol.atom] = number.as_int
    return values


def _expressions(env: Environment) -> Iterator[tuple[Expr, pb.Event]]:
    """Guards first: inside a fake kernel they know the kernel's own line, which its operator does not."""
    for event_id in env.guards:
        yield env.condition(event_id), env.trace.event(event_id)
    for node in dataflow.operators_of(env.trace, env.id):
        event = pb.Event(compile=env.compile, operator=node, stack=env.trace.operator(node).stack)
        for size in dataflow.sizes_of(env.trace, node):
            yield env.original(size.expr), event


def _embedded(failure: Failure) -> _Division | None:
    """A division that was harmless when it was made, and whose divisor became zero later."""
    for env in failure.environments():
        real = failure.real_values(env)
        values = {**(env.hints if failure.in_compile else {}), **_stated_values(env), **real}
        every = [
            _Division(env, node.args[0], _DIVISIONS[node.op], node.args[1], event, values)
            for expr, event in _expressions(env)
            for node in expr.walk()
            if node.op in _DIVISIONS and len(node.args) == 2 and node.args[1].symbols
        ]
        found = [each for each in every if value_of(env.resolve(each.divisor), values) == 0]
        if not found and failure.in_graph:
            # A graph frees its values as it goes. What is left is the one divisor that could be zero.
            unknown = [each for each in every if value_of(each.divisor, values) is None]
            here = [each for each in unknown if each.event.stack == failure.event.stack] or unknown
            found = here if len({env.resolve(each.divisor) for each in here}) == 1 else []
        if found:
            same = [each for each in found if each[1:4] == found[0][1:4]]
            return min(same, key=lambda each: each.event.operator or len(env.trace.record.operators) + 1)
    return None


def _forces(fact: Expr, is_zero: Expr) -> bool:
    outcomes = [holds(is_zero, values) for values in sampling.samples(fact, is_zero) if holds(fact, values)]
    return bool(outcomes) and all(outcomes)


def _links(failure: Failure, division: _Division) -> tuple[list[_Link], str, str]:
    """The steps that made the divisor zero, the divisor in the user's words, and the mechanism."""
    env, trace, divisor = division.env, failure.trace, division.divisor
    text, mechanism, links = env.text(divisor), "zero_size", []
    computed = [
        event
        for event_id, event in env.events("arithmetic")
        if event_id < failure.id
        and not event.arithmetic.raised
        and trace.expr(event.arithmetic.result) is divisor
    ]
    if computed and not divisor.symbols:
        # Constants all look alike, so take the one that the division's own operand computed.
        operands = dataflow.operands(trace, division.event.operator)
        computed = [event for event in computed if event.operator in operands] or computed[-1:]
    for event in computed[:1]:
        left, right = trace.expr(event.arithmetic.left), trace.expr(event.arithmetic.right)
        divisor = Expr("Add", (left, right))
        sides = [env.text(left), env.text(right)]
        if left is right and left.op == "Symbol":
            mechanism = "equal_sizes"
            is_shared = functools.partial(operator.is_, left)
            found = [
                dataflow.size_origin(trace, size, is_shared)
                for size in dataflow.operand_sizes(trace, event.operator)
            ]
            sides = [dataflow.size_name(env, size) for size in found] if len(found) == 2 else sides
            shared = f"{names.listed(sides)} are both {env.hints.get(left.atom)}, so they share one symbol"
            links.append(_Link(9, env.birthplace(left.atom), shared))
        text = names.arithmetic(sides[0], event.arithmetic.op, sides[1])
        links.append(_Link(4, places.event_place(trace, event), f"computes {text}", event.stack))

    forcing = [env.root(each) for each in env.replacement_chain(divisor, failure.id)]
    # An equality between values from data is asserted without any replacement.
    is_zero = Expr("Eq", (division.divisor, Expr.integer(0)))
    asserts = (each for each in env.guards_on(divisor.symbols) if trace.event(each).guard.runtime_assert)
    forcing += [each for each in asserts if _forces(env.condition(each), is_zero)][:1]
    for event_id in sorted(set(forcing)):
        event = trace.event(event_id)
        if not event.HasField("guard"):
            continue
        leaks = origins.is_users_check(trace, event) and origins.in_cond_branch(trace, event)
        mechanism = "cond_leak" if leaks or mechanism == "cond_leak" else "replacement"
        note = f"{origins.asker(trace, event)} forces {env.text(env.condition(event_id))}"
        links.append(_Link(0 if leaks else 2, places.event_place(trace, event), note, event.stack))
    if not forcing and mechanism != "equal_sizes":
        for name in sorted(divisor.symbols & set(division.values))[:2]:
            passed = env.birthplace(name) if failure.in_compile else failure.call
            links.insert(0, _Link(9, passed, f"{env.name(name)} is {division.values[name]}"))
    for name in sorted(divisor.symbols - set(division.values))[:2] if not forcing else ():
        if not env.symbol(name).backed:
            links.insert(0, _Link(9, *birth_step(env, name)))
    if not text.strip("0") and (
        written := _written_divisor(places.event_place(trace, division.event), division.sign)
    ):
        text = written
    return links, text, mechanism


def _unrecorded(failure: Failure) -> Draft | None:
    """The sizes were plain numbers, so no ShapeEnv saw the division."""
    place = failure.surfaced
    reads_size = any(
        word in (place.source if place else "") for word in (".shape", ".size(", ".numel(", "len(")
    )
    sympy = "Modulo by zero" in failure.root.message or any(
        "sympy" in path for path in places.torch_files(failure.trace, failure.root.traceback)[:1]
    )
    in_kernel = failure.in_compile and bool(failure.trace.operator(failure.event.operator).fake_kernel)
    if not (sympy or in_kernel or failure.in_graph or (reads_size and failure.trace.record.compiles)):
        return None
    draft = failure.draft("division_by_zero", "a division on sizes has a divisor of 0", "unrecorded")
    draft.inferred()
    if sympy or failure.in_graph:
        draft.step(place, failure.headline)
        draft.note("the trace does not show which division this is, so the cause is unknown")
    else:
        draft.cause(place, failure.headline, *failure.stacks)
        draft.note(
            "the divisor was a plain 0, and not a symbol, so the trace does not hold how it was computed"
        )
    written = _written_divisor(place, "//") or _written_divisor(place, "%") or "divisor"
    draft.help(f"if 0 is valid here, keep the divisor positive: torch.sym_max({written}, 1)")
    return draft
